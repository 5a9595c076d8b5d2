"""Asking an LLM for a translation."""

import functools
import itertools
import re
from dataclasses import dataclass

from nc_doc_mt.backends import examples, replies
from nc_doc_mt.backends.model import Direction, ModelOptions
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.text.languages import language

Message = dict[str, str]
"""A turn of a chat, as templates and servers take it: its "role" and its "content"."""

_FIELD = re.compile(r"\{(text|context|translated|terms|note|source_lang|target_lang|target_code)\}")
# With the examples and a long sentence, this much fits into a context of 1,024 tokens.
_MOST_TRANSLATED_BYTES = 1500
_MOST_NOTE_CHARACTERS = 1000
_LEADS = {
    "sample": "The translation so far, not to be repeated",
    "earlier": "Earlier text, not to be translated",
    "terms": "Use these terms",
    "note": "A note for the translator, not to be translated",
    "instruction": "Follow this instruction",
}


@dataclass(frozen=True)
class Prompt:
    """A request to translate from `source_lang` into `target_lang`; either may be unknown.

    The chat holds examples, then the earlier sentences that have translations, as if the model had
    given those, and then the request. That shows up to `context` other source sentences, the
    glossary's terms, the segment's note and the user's `instruction`. With `delimited`, the model
    is asked to put its translation between tags.

    The user's `template` replaces all of this but the instruction. Its fields are listed in
    docs/models.md; with no {text}, the sentence follows it.
    """

    source_lang: str | None
    target_lang: str | None
    template: str | None = None
    context: int = 0
    instruction: str | None = None
    delimited: bool = False
    backwards: bool = False

    @classmethod
    def of(cls, direction: Direction, options: ModelOptions, delimited: bool = False) -> "Prompt":
        """The channel's request has the languages swapped, and shows nothing but a candidate."""
        source, target, template = direction.source_lang, direction.target_lang, direction.prompt
        if direction.backwards:
            return cls(source or "en", target, template, backwards=True)
        shown = options.proposal_context, options.instruction
        return cls(source, target or "en", template, *shown, delimited)

    def messages(self, passage: ModelInput) -> list[Message]:
        """The chat up to the reply. There is no system turn, which some models refuse."""
        passage = ModelInput(passage.text) if self.backwards else passage
        if self.template is None:
            turns = [*self._examples, *self._document(passage)]
            turns[0] = f"{self._task}\n\n{turns[0]}"
        else:
            turns = ["\n\n".join(filter(None, [self.instruction, self._filled(passage)]))]
        return [
            {"role": "assistant" if index % 2 else "user", "content": content}
            for index, content in enumerate(turns)
        ]

    def translation(self, reply: str, source: str, is_cut: bool = False) -> str:
        """The translation in a reply to this prompt; empty if there is none."""
        return replies.translation(reply, source, self._labels, is_cut)

    @functools.cached_property
    def _names(self) -> list[str | None]:
        return [tag and language(tag).full_name for tag in (self.source_lang, self.target_lang)]

    @property
    def _labels(self) -> tuple[str, str]:
        return self._names[0] or "Text", self._names[1] or "Translation"

    @property
    def _task(self) -> str:
        source, target = self._names
        direction = f"{f'from {source} ' if source else ''}into {target or 'another language'}"
        form = f", between {replies.OPENING} and {replies.CLOSING}" if self.delimited else ""
        return f"Translate {direction}. Reply with the translation alone{form}."

    @functools.cached_property
    def _examples(self) -> list[str]:
        """Requests and their replies, in turn. Small models copy or chat without them."""
        pairs, turns = examples.pairs(self.source_lang, self.target_lang), []
        for index, (source, target) in enumerate(pairs):
            earlier = pairs[0][0] if index == 1 else ""
            turns += [self._request(source, earlier=earlier), self._reply(target)]
        return turns

    def _document(self, passage: ModelInput) -> list[str]:
        """The earlier translations as requests and replies, and the request for the passage."""
        turns, samples, translated = [], list[str](), _newest(passage.translated)
        for source, target in translated:
            if source:
                turns += [self._request(source, sample=" ".join(samples)), self._reply(target)]
                samples = []
            else:
                samples.append(target)
        sources = {source for source, _ in translated}
        earlier = " ".join(text for text in self._earlier(passage) if text not in sources)
        details = {"sample": " ".join(samples), "earlier": earlier, **_guidance(passage)}
        return [*turns, self._request(passage.text, **details, instruction=self.instruction)]

    def _request(self, text: str, **details: str | None) -> str:
        lines = [f"{_LEADS[name]}: {value}" for name, value in details.items() if value]
        return "\n".join([*lines, f"{self._labels[0]}: {text}", f"{self._labels[1]}:"])

    def _reply(self, text: str) -> str:
        return f"{replies.OPENING}{text}{replies.CLOSING}" if self.delimited else text

    def _filled(self, passage: ModelInput) -> str:
        fields = {
            "text": passage.text,
            "context": " ".join(self._earlier(passage)),
            "translated": " ".join(target for _, target in _newest(passage.translated)),
            **_guidance(passage),
            "source_lang": self._names[0] or "another language",
            "target_lang": self._names[1] or "another language",
            "target_code": language(self.target_lang).code if self.target_lang else "",
        }
        template = self.template or ""
        whole = template if "{text}" in template else template + "{text}"
        return _FIELD.sub(lambda field: fields[field[1]], whole)

    def _earlier(self, passage: ModelInput) -> tuple[str, ...]:
        return passage.context[-self.context :] if self.context else ()


def _newest(translated: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
    """The last pairs that fit into `_MOST_TRANSLATED_BYTES`, and at least one."""
    sizes = itertools.accumulate(len("".join(pair).encode()) for pair in reversed(translated))
    return translated[-max(1, sum(size <= _MOST_TRANSLATED_BYTES for size in sizes)) :]


def _guidance(passage: ModelInput) -> dict[str, str]:
    terms = "; ".join(f"{source} = {target}" for source, target in passage.terms)
    return {"terms": terms, "note": " ".join(passage.note.split())[:_MOST_NOTE_CHARACTERS]}
