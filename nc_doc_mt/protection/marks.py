"""Tags and emoji: taken out of a sentence, and put into its translation at the like place.

A stand-in or a bracket in their place makes a model leave the words beside it untranslated.
"""

import collections
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import regex

from nc_doc_mt.text.places import Places, Token, tokens
from nc_doc_mt.text.spans import EMOJI, TAG, UNSPACED, half_of, paired, protected_spans

_BREAK = r"(?i:<br ?/?>)|\\[nNth]"
_MARK = regex.compile(rf"{_BREAK}|(?!<[^<>]*/>)(?:{TAG})|{EMOJI}", regex.V1)
_PARTS_WORDS = regex.compile(rf"{_BREAK}|{EMOJI}", regex.V1)
_ENDS_WORD = regex.compile(r"[\s,.;:!?)，。！？]|$")
_IS_UNSPACED = regex.compile(f"[{UNSPACED}]")
_NEAREST = 10  # of the words that a phrase may begin with, so many are tried
_ENOUGH = 0.5  # of the words of a phrase, for it to count as found


@dataclass(frozen=True)
class Mark:
    text: str  # with the white space that left the sentence with it
    offset: int  # in the sentence without its marks
    leans_right: bool  # it belongs to the word after it
    is_space: bool = False  # nothing else parts the words on its two sides


@dataclass(frozen=True)
class Marked:
    """A sentence as its `plain` text and its marks."""

    plain: str
    marks: tuple[Mark, ...] = ()

    @classmethod
    def of(cls, text: str) -> "Marked":
        spans = [span for span in protected_spans(text) if _MARK.fullmatch(text, *span)]
        closing = set(paired(half_of(text[start:end]) for start, end in spans).values())
        run_ends = dict(spans)  # for the start of each mark, where the marks that touch it end
        for start, end in reversed(spans):
            run_ends[start] = run_ends.get(end, end)
        plain, marks, done = "", [], 0
        for index, (start, end) in enumerate(spans):
            plain, mark, done = plain + text[done:start], text[start:end], end
            stands_apart = bool(_ENDS_WORD.match(text, run_ends[start]))
            is_space = bool(plain[-1:].strip() and not stands_apart and _PARTS_WORDS.match(mark))
            if not plain:
                done = len(text) - len(text[end:].lstrip())
                mark = text[start:done]
            elif stands_apart:
                plain, mark = plain.rstrip(), plain[len(plain.rstrip()) :] + mark
            plain += " " * is_space
            marks.append(
                Mark(mark, len(plain), not stands_apart and index not in closing, is_space)
            )
        return cls(plain + text[done:], tuple(marks))

    @property
    def phrases(self) -> list[str]:
        """What each outer pair of tags encloses, if that is only part of the sentence."""
        enclosed = (self._enclosed(*pair) for pair in self._outer_pairs())
        every = sum(map(str.isalpha, self.plain))
        return [phrase for phrase in enclosed if 0 < sum(map(str.isalpha, phrase)) < every]

    def is_kept_by(self, other: "Marked") -> bool:
        ours, theirs = ([mark.text.strip() for mark in each.marks] for each in (self, other))
        is_balanced = len(other._pairs) >= len(self._pairs)
        return collections.Counter(ours) == collections.Counter(theirs) and is_balanced

    def put_into(self, text: str, hints: Mapping[str, Sequence[str]] | None = None) -> str:
        """A translation with these marks. `hints` are translations of the `phrases`."""
        if not self.marks or self.is_kept_by(theirs := Marked.of(text)):
            return text
        text, pieces, done = theirs.plain, [], 0
        for offset, _, index in sorted(self._by_phrase(self._by_place(text), text, hints or {})):
            mark, before = self.marks[index], text[done:offset]
            pieces += [before.rstrip() if mark.is_space else before, mark.text]
            done = offset
        return "".join([*pieces, text[done:]])

    def _by_place(self, text: str) -> list[int]:
        """An offset in the translation for each mark, in their order."""
        places = Places(self.plain, text)
        gaps = [places.gap(mark.offset, mark.leans_right) for mark in self.marks]
        for first, last in self._pairs.items():
            if gaps[first] >= gaps[last] and self._enclosed(first, last):
                gaps[first] = places.word_near(gaps[first])
                gaps[last] = min(gaps[first] + 1, len(places.translation))
        offsets = [places.offset(g, m.leans_right) for g, m in zip(gaps, self.marks, strict=True)]
        edges = {0: 0, len(self.plain): len(text)}
        offsets = [edges.get(m.offset, at) for m, at in zip(self.marks, offsets, strict=True)]
        return list(itertools.accumulate(offsets, max))

    def _by_phrase(
        self, offsets: list[int], text: str, hints: Mapping[str, Sequence[str]]
    ) -> list[tuple[int, int, int]]:
        """Moves outer pairs to where their phrases are found, unless two would then overlap.

        Gives for each mark its offset, that of the start of its outer pair, and its index.
        """
        ranges, phrases, words = {}, set(self.phrases), tokens(text)
        by_stem = collections.defaultdict(list)
        for index, word in enumerate(words):
            by_stem[word.stem].append(index)
        for first, last in self._outer_pairs():
            phrase, guess = self._enclosed(first, last), (offsets[first], offsets[last])
            wanted = [*hints.get(phrase, ()), phrase] if phrase in phrases else []
            ranges[first, last] = _found(wanted, words, by_stem, guess[0]) or guess
        if any(a[1] > b[0] for a, b in itertools.pairwise(sorted(ranges.values()))):
            return [(offset, 0, index) for index, offset in enumerate(offsets)]
        placed = [(offset, offset, index) for index, offset in enumerate(offsets)]
        for (first, last), (start, end) in ranges.items():
            begins, ends = self.marks[first].offset, self.marks[last].offset
            marks = (replace(m, offset=m.offset - begins) for m in self.marks[first : last + 1])
            inner = Marked(self.plain[begins:ends], tuple(marks))._by_place(text[start:end])
            placed[first : last + 1] = [(start + at, start, i) for i, at in enumerate(inner, first)]
        return placed

    @property
    def _pairs(self) -> dict[int, int]:
        return paired(half_of(mark.text.strip()) for mark in self.marks)

    def _outer_pairs(self) -> list[tuple[int, int]]:
        outer: list[tuple[int, int]] = []
        for first, last in sorted(self._pairs.items()):
            if not outer or first > outer[-1][1]:
                outer.append((first, last))
        return outer

    def _enclosed(self, first: int, last: int) -> str:
        return self.plain[self.marks[first].offset : self.marks[last].offset].strip()


def _found(
    wanted: Sequence[str], words: Sequence[Token], by_stem: Mapping[str, list[int]], near: int
) -> tuple[int, int] | None:
    """The start and end of the words that are most like one of the `wanted` phrases."""
    best, found = (_ENOUGH, -float("inf")), None
    for phrase in dict.fromkeys(wanted):
        stems = {token.stem: _weight(token) for token in tokens(phrase) if token.is_word}
        hits = [index for stem in stems for index in by_stem.get(stem, ())]
        hits.sort(key=lambda index: abs(words[index].start - near))
        for first in sorted(hits[:_NEAREST]):
            unseen, size, whole = dict(stems), 0.0, sum(stems.values())
            for word in words[first : first + 2 * len(stems) + 1]:
                size += _weight(word)
                if unseen.pop(word.stem, None):
                    likeness = 2 * (whole - sum(unseen.values())) / (size + whole)
                    if (rank := (round(likeness, 6), -abs(words[first].start - near))) > best:
                        best, found = rank, (words[first].start, word.end)
    return found


def _weight(token: Token) -> float:
    """An article counts for less than a noun."""
    return 1.0 if len(token.text) > 3 or _IS_UNSPACED.match(token.text) else 0.4
