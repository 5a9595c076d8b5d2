"""Required terms, and how they are found in a sentence and its translations."""

import re
import unicodedata
from collections.abc import Iterable

from nc_doc_mt.core.documents import Pool
from nc_doc_mt.text.words import split_words

_Term = tuple[str, ...]


class Glossary:
    """Source terms, each with the translations that are accepted for it.

    Terms match whole words in any letter case. Where source terms overlap, the longest counts.
    """

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._targets: dict[_Term, dict[_Term, str]] = {}
        self._names: dict[_Term, str] = {}
        for source, target in pairs:
            self._names.setdefault(_tokens(source), source)
            self._targets.setdefault(_tokens(source), {})[_tokens(target)] = target
        self._lengths = sorted({len(term) for term in self._targets if term}, reverse=True)

    def identity(self) -> object:
        """What a batch job's fingerprint holds of the glossary. Its form must never change."""
        return {"_targets": self._targets, "_names": self._names, "_lengths": self._lengths}

    def terms_in(self, source: str) -> tuple[tuple[str, str], ...]:
        """Each term of a source sentence, with its first translation."""
        required = self._required(source)
        return tuple((self._names[t], next(iter(self._targets[t].values()))) for t in required)

    def count_used(self, source: str, texts: Iterable[str]) -> list[int]:
        """For each translation, how many of the source's terms it renders as required."""
        required = self._required(source)
        return [sum(self._uses(_tokens(text), term) for term in required) for text in texts]

    def applies_to(self, pool: Pool) -> bool:
        return any(self._required(sentence.source) for sentence in pool.sentences)

    def unmet(self, pool: Pool) -> list[str]:
        """Returns a message for each sentence with a term that none of its candidates uses."""
        messages = []
        for index, sentence in enumerate(pool.sentences):
            if not sentence.candidates or sentence.pinned is not None:
                continue
            texts = [_tokens(candidate.text) for candidate in sentence.candidates]
            missing = [
                f"{' or '.join(map(repr, self._targets[term].values()))} for {self._names[term]!r}"
                for term in self._required(sentence.source)
                if not any(self._uses(text, term) for text in texts)
            ]
            if missing:
                messages.append(f"{pool.locate(index)}: no candidate has {', '.join(missing)}")
        return messages

    def _required(self, source: str) -> list[_Term]:
        tokens, found, start = _tokens(source), {}, 0
        while start < len(tokens):
            spans = (tokens[start : start + length] for length in self._lengths)
            term = next((span for span in spans if span in self._targets), ())
            if term:
                found[term] = True
            start += len(term) or 1
        return list(found)

    def _uses(self, text: _Term, term: _Term) -> bool:
        return any(
            text[start : start + len(target)] == target
            for target in self._targets[term]
            for start in range(len(text))
        )


def _tokens(text: str) -> _Term:
    folded = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return tuple(token for word in split_words(folded) for token in re.findall(r"\w+|\W", word))
