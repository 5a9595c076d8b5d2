"""Asking an LLM for a translation, and finding the translation in its reply."""

import functools
import re
from dataclasses import dataclass

from nc_doc_mt.backends import examples
from nc_doc_mt.backends.model import Direction, ModelOptions
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.text.languages import language

Message = dict[str, str]
"""A turn of a chat, as templates and servers take it: its "role" and its "content"."""

_FIELD = re.compile(r"\{(text|context|terms|source_lang|target_lang)\}")
_THOUGHTS = re.compile(r"<think>.*?(</think>|\Z)", re.S)
_FENCE = re.compile(r"```\w*")
_ASSENT = r"(?:sure|certainly|of course|okay|ok)\b[,.!]*"
_LEAD_IN = (
    r"(?:here(?: is|'s|’s)|the|this|my)\b[^:.]{0,60}\btranslat[^:.]{0,60}"
    r"|(?:\w+ )?translat(?:ion|ed)(?: \w+){0,3}"
)
_NOTE = re.compile(r"\s*[(\[](?:note|literally|translat\w+)\b.*[)\]]$", re.I)
_QUOTES = "\"'“”„‘’‚«»‹›「」『』"
_WRAPPED = re.compile(r'"([^"]+)"|“([^“”]+)”|„([^„“]+)“|«([^«»]+)»|「([^「」]+)」|\'(.+)\'')
_BOLD = re.compile(r"\*\*([^*]+)\*\*")


@dataclass(frozen=True)
class Prompt:
    """A request to translate from `source_lang` into `target_lang`; either may be unknown.

    It shows the `context` source sentences before the one to translate, and its glossary terms.
    The user's `template` replaces the whole request, examples and all. In it, {text}, {context},
    {terms}, {source_lang} and {target_lang} are filled in; with no {text}, the sentence follows it.
    The channel's request is the same, with the languages swapped and a candidate as its sentence.
    """

    source_lang: str | None
    target_lang: str | None
    template: str | None = None
    context: int = 0

    @classmethod
    def of(cls, direction: Direction, options: ModelOptions) -> "Prompt":
        context = 0 if direction.backwards else options.proposal_context
        return cls(direction.source_lang, direction.target_lang, direction.prompt, context)

    def messages(self, passage: ModelInput) -> list[Message]:
        """The chat up to the reply. There is no system turn, which some models refuse."""
        if self.template is None:
            turns = [*self._examples, self._request(passage)]
            turns[0] = f"{self._instruction}\n\n{turns[0]}"
        else:
            turns = [self._filled(self.template, passage)]
        return [
            {"role": "assistant" if index % 2 else "user", "content": content}
            for index, content in enumerate(turns)
        ]

    def translation(self, reply: str, source: str) -> str:
        """The first line of a reply that is not chatter, unwrapped; empty if there is none.

        Colons, quotes and brackets that the source has too are taken for part of the translation.
        """
        lines = [" ".join(line.split()) for line in _THOUGHTS.sub("", reply).split("\n")]
        lines = [line for line in lines if line and not _FENCE.fullmatch(line)]
        echoes = (source, f"{self._labels[0]}: {source}")
        while len(lines) > 1 and (lines[0] in echoes or self._only_leads_in(lines)):
            del lines[0]
        found = (_unwrapped(self._unlabelled(line, source), source) for line in lines)
        return next(filter(None, found), "")

    def _only_leads_in(self, lines: list[str]) -> bool:
        assents = re.fullmatch(_ASSENT, lines[0], re.I) and self._label.match(lines[1])
        return bool(assents or self._label.fullmatch(lines[0]))

    def _unlabelled(self, line: str, source: str) -> str:
        label = self._label.match(line)
        return line[label.end() :] if label and _colons(line) > _colons(source) else line

    @functools.cached_property
    def _label(self) -> re.Pattern[str]:
        name = re.escape(self._labels[1])
        return re.compile(rf"(?:{_ASSENT} )?\**(?:{_LEAD_IN}|(?:in )?{name})\**[:：]\**\s*", re.I)

    @functools.cached_property
    def _names(self) -> list[str | None]:
        return [tag and language(tag).full_name for tag in (self.source_lang, self.target_lang)]

    @property
    def _labels(self) -> tuple[str, str]:
        return self._names[0] or "Text", self._names[1] or "Translation"

    @property
    def _instruction(self) -> str:
        source, target = self._names
        direction = f"{f'from {source} ' if source else ''}into {target or 'another language'}"
        return f"Translate {direction}. Reply with the translation alone."

    @functools.cached_property
    def _examples(self) -> list[str]:
        """Requests and their replies, in turn. Small models copy or chat without them."""
        sources, targets = map(examples.sentences, (self.source_lang, self.target_lang))
        turns = []
        for index, (source, target) in enumerate(zip(sources, targets, strict=False)):
            turns += [self._request(ModelInput(source, sources[:1] if index == 1 else ())), target]
        return turns

    def _request(self, passage: ModelInput) -> str:
        earlier, terms = self._earlier(passage), _terms(passage)
        lines = [
            earlier and f"Earlier text, not to be translated: {earlier}",
            terms and f"Use these terms: {terms}",
            f"{self._labels[0]}: {passage.text}",
            f"{self._labels[1]}:",
        ]
        return "\n".join(filter(None, lines))

    def _filled(self, template: str, passage: ModelInput) -> str:
        fields = {
            "text": passage.text,
            "context": self._earlier(passage),
            "terms": _terms(passage),
            "source_lang": self._names[0] or "another language",
            "target_lang": self._names[1] or "another language",
        }
        whole = template if "{text}" in template else template + "{text}"
        return _FIELD.sub(lambda field: fields[field[1]], whole)

    def _earlier(self, passage: ModelInput) -> str:
        return " ".join(passage.context[-self.context :]) if self.context else ""


def _terms(passage: ModelInput) -> str:
    return "; ".join(f"{source} = {target}" for source, target in passage.terms)


def _colons(text: str) -> int:
    return text.count(":") + text.count("：")


def _unwrapped(line: str, source: str) -> str:
    if not re.search(r"[(\[（【]", source):
        line = _NOTE.sub("", line)
    if (bold := _BOLD.fullmatch(line)) and "*" not in source:
        line = bold[1]
    is_quoted = source[:1] in _QUOTES or source.rstrip(".。")[-1:] in _QUOTES
    if (wrapped := _WRAPPED.fullmatch(line)) and not is_quoted:
        line = next(filter(None, wrapped.groups()))
    return line.strip()
