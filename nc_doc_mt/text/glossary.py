"""Required terms, and how they are found in a sentence and its translations."""

import collections
import functools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import regex
from anyascii import anyascii

from nc_doc_mt.text.capitals import in_usual_case, is_in_capitals
from nc_doc_mt.text.dictionary import is_word, lemma
from nc_doc_mt.text.spans import TAG, UNSPACED, protected_spans

_TOKEN = regex.compile(rf"[\w\p{{Cf}}--[{UNSPACED}]]+|\S", regex.V1)
_ACRONYM = 4  # letters, at most, of a term in capitals that may also be an ordinary word
_USUAL_SOURCES = ("de", "fr")  # tried where no language is named


@dataclass(frozen=True)
class Entry:
    source: str
    targets: tuple[str, ...]  # any is accepted; the first is supplied

    def __str__(self) -> str:
        return f"{' or '.join(map(repr, self.targets))} for {self.source!r}"


@dataclass(frozen=True)
class Occurrence:
    """Where a source sentence has a term."""

    entry: Entry
    start: int
    end: int
    is_inflected: bool


@dataclass(eq=False)
class _Node:
    """A beginning of terms. `children` has, for each form of a next word, the nodes that follow."""

    children: dict[str, dict["_Node", None]] = field(default_factory=dict)
    entry: Entry | None = None


class Glossary:
    """Source terms, each with the translations that are accepted for it.

    Terms match whole words, in any form and any letter case; acronyms only in capitals. Where
    source terms overlap, the longest counts, and then one that is spelt as in the sentence.
    """

    def __init__(
        self,
        pairs: Iterable[tuple[str, str]],
        source_language: str | None = None,
        target_language: str = "en",
    ) -> None:
        self.pairs = tuple(pairs)
        self.source_language, self.target_language = source_language, target_language
        self._words = {_folded(word) for term, _ in self.pairs for word in _TOKEN.findall(term)}
        self._beginnings = set(map(_beginning, self._words))

    @functools.cached_property
    def _index(self) -> _Node:
        """A tree of the terms' words, so that a look-up does not grow with their number."""
        grouped = collections.defaultdict(list)
        for source, target in (row for pair in self.pairs for row in self._spellings(*pair)):
            grouped[tuple(map(_key, _TOKEN.findall(source)))].append((source, target))
        nodes = {tuple[str, ...](): _Node()}
        for keys, rows in grouped.items():
            for size, word in enumerate(_TOKEN.findall(rows[0][0]), 1):
                node = nodes.setdefault(keys[:size], _Node())
                for form in self._source_forms(word) if len(keys) > 1 else [word]:
                    nodes[keys[: size - 1]].children.setdefault(_folded(form), {})[node] = None
            nodes[keys].entry = Entry(rows[0][0], tuple(dict.fromkeys(t for _, t in rows)))
        return nodes[()]

    def _spellings(self, source: str, target: str) -> Iterator[tuple[str, str]]:
        """Ordinary words in capitals, `UHR` and `CLOCK`, also stand for `Uhr` and `clock`."""
        if source.isupper() and target.isupper() and source != target:
            languages = [self.source_language] if self.source_language else _USUAL_SOURCES
            usual = next(filter(None, (_as_words(source, code) for code in languages)), None)
            if usual and (translation := _as_words(target, self.target_language)):
                yield usual, translation
        yield source, target

    def _entries_at(self, words: Sequence[str], at: int) -> Iterator[Entry]:
        """The terms that may start at a word."""
        nodes = [self._index]
        while nodes and at < len(words):
            forms = [*map(_folded, [*self._source_forms(words[at]), words[at].removesuffix("s")])]
            following = (n for node in nodes for form in forms for n in node.children.get(form, ()))
            nodes, at = list(dict.fromkeys(following)), at + 1
            yield from (node.entry for node in nodes if node.entry)

    def idle_acronyms(self, sources: Iterable[str]) -> list[str]:
        """The terms that match only in capitals, where the text has them only in small letters."""
        terms = [term for term, _ in self.pairs if _is_acronym(term)]
        words = {word for text in sources for word in _TOKEN.findall(text)} if terms else set()
        spelt = (t for t in terms if t not in words and {t.lower(), t.capitalize()} & words)
        return [term for term in spelt if not self.occurrences(f"{term.capitalize()} a")]

    def occurrences(self, source: str) -> list[Occurrence]:
        for start, end in protected_spans(source):
            source = source[:start] + " " * (end - start) + source[end:]
        if is_in_capitals(source):
            source = in_usual_case(source, self.source_language)
        tokens, found, at = list(_TOKEN.finditer(source)), [], 0
        words = [token[0] for token in tokens]
        while at < len(words):
            entries = self._entries_at(words, at)
            fits = {entry: fit for entry in entries if (fit := self._fit(entry, words, at))}
            if fits:
                entry = max(fits, key=fits.__getitem__)
                size, is_exact, _ = fits[entry]
                end = tokens[at + size - 1].end()
                found.append(Occurrence(entry, tokens[at].start(), end, not is_exact))
                at += size - 1
            at += 1
        return found

    def required(self, source: str) -> list[Entry]:
        return list(dict.fromkeys(each.entry for each in self.occurrences(source)))

    def terms_in(self, source: str) -> tuple[tuple[str, str], ...]:
        """Each term of a source sentence, with its first translation."""
        return tuple((entry.source, entry.targets[0]) for entry in self.required(source))

    def uses(self, entry: Entry, text: str) -> list[tuple[int, int]]:
        """The start and end of each place where a translation has the term."""
        tokens = list(_TOKEN.finditer(regex.sub(TAG, lambda tag: " " * len(tag[0]), text)))
        return [
            (tokens[at].start(), tokens[at + len(term) - 1].end())
            for term in map(_TOKEN.findall, entry.targets)
            for at in range(len(tokens) - len(term) + 1)
            if all(self._renders(tokens[at + i][0], word) for i, word in enumerate(term))
        ]

    def count_used(self, source: str, texts: Iterable[str]) -> list[int]:
        """For each translation, how many of the source's terms it renders as required."""
        required = self.required(source)
        return [sum(bool(self.uses(entry, text)) for entry in required) for text in texts]

    def unused(self, source: str, texts: Sequence[str]) -> list[Entry]:
        """The source's terms that none of these translations has."""
        return [e for e in self.required(source) if not any(self.uses(e, text) for text in texts)]

    def _fit(self, entry: Entry, words: Sequence[str], at: int) -> tuple[int, bool, bool] | None:
        """If the term starts there: its length, and whether its form and its case are the same."""
        term = _TOKEN.findall(entry.source)
        found = words[at : at + len(term)]
        if len(found) < len(term):
            return None
        for word, wanted in zip(found, term, strict=True):
            forms = self._source_forms(word)
            # Within a term, an adjective is inflected in the glossary too.
            accepted = self._source_forms(wanted) if len(term) > 1 else [wanted]
            if _is_acronym(wanted):
                fits = _normal(word).removesuffix("s") == _normal(wanted)
            elif self.source_language == "de" and wanted[0].isupper() and len(term) == 1:
                fits = not forms[-1].islower() and _folded(wanted) in map(_folded, forms)  # wagen
            else:
                fits = bool({*map(_folded, forms)} & {*map(_folded, accepted)})
            if not fits:
                return None
        return len(term), [*map(_folded, found)] == [*map(_folded, term)], found == term

    def _source_forms(self, word: str) -> list[str]:
        """The word, and then its dictionary forms."""
        word = _normal(word)
        languages: Sequence[str] = [self.source_language] if self.source_language else []
        if not languages and _beginning(word) in self._beginnings:
            languages = () if _folded(word) in self._words else _USUAL_SOURCES
        if word.lower() == word.upper():
            return [word]
        usual = word.capitalize() if word.isupper() else word
        return [word, *(lemma(usual, language) for language in languages)]

    def _renders(self, word: str, wanted: str) -> bool:
        if _is_acronym(wanted):
            return _normal(word).removesuffix("s") == _normal(wanted)
        word, wanted = _folded(word), _folded(wanted)
        if word in (wanted, f"{wanted}s"):
            return True
        is_cased = word != word.upper()
        return (
            is_cased
            and word[0] == wanted[0]
            and _folded(lemma(word, self.target_language)) == wanted
        )


def _as_words(term: str, language: str) -> str | None:
    """A term in capitals as the dictionary writes it, if all of its words are in there."""
    words = term.lower().split()
    if not all(is_word(word, language) and not lemma(word, language).isupper() for word in words):
        return None
    return " ".join(w.capitalize() if lemma(w, language)[0].isupper() else w for w in words)


def _is_acronym(word: str) -> bool:
    return word.isupper() and 1 < len(word) <= _ACRONYM


def _key(word: str) -> str:
    return _normal(word) if _is_acronym(word) else _folded(word)


@functools.lru_cache(2**16)
def _normal(word: str) -> str:
    return unicodedata.normalize("NFKC", regex.sub(r"\p{Cf}", "", word) or word).replace("’", "'")


def _folded(word: str) -> str:
    return _normal(word).casefold()


def _beginning(word: str) -> str:
    return anyascii(_folded(word))[:3]
