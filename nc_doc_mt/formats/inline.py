"""Text with inline markup: out to the models as sentences with tags, and back into its file."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nc_doc_mt.text.sentences import join_lines, sentence_spans
from nc_doc_mt.text.spans import CODE, paired

TEXT, SPACE = "text", "space"
WORDING = (TEXT, SPACE)
NUMBERED = re.compile(r"</?g\d+>|<x\d+/>")
_LETTER = re.compile(r"[^\W\d_]")


class Atom(NamedTuple):
    """A character, a break between words, or a piece of markup. `raw` is what the file has.

    An `OPEN` and a `CLOSE` of the same `key` are a pair. Markup is shown to the models as its
    `text` or, with none, as a numbered tag. Around a changed text it is written as `rewritten`,
    if it has that. A translation may do without `optional` markup.
    """

    kind: str
    raw: str
    text: str = ""
    key: str = ""
    rewritten: str = ""
    optional: bool = False

    @property
    def markup(self) -> str:
        return self.rewritten or self.raw


@functools.lru_cache(1 << 14)
def character(text: str, raw: str | None = None) -> Atom:
    return Atom(SPACE if text in " \t\r\n" else TEXT, text if raw is None else raw, text)


def raw(atoms: Sequence[Atom]) -> str:
    return "".join(atom.raw for atom in atoms)


def has_words(atoms: Sequence[Atom]) -> bool:
    return any(atom.kind == TEXT and _LETTER.search(atom.text) for atom in atoms)


def partners(atoms: Sequence[Atom]) -> dict[int, int]:
    """Maps the index of each half of a properly nested pair to that of the other half."""
    pairs = paired((atom.kind, atom.key) for atom in atoms)
    return pairs | {closing: opening for opening, closing in pairs.items()}


def sentences(atoms: Sequence[Atom], language: str) -> Iterator[tuple[int, int]]:
    """Yields where each sentence starts and ends. No pair of tags has one half in a sentence."""
    pairs, spans = partners(atoms), list[tuple[int, int]]()
    for start, end in sentence_spans("".join(map(_masked, atoms)), language):
        reached = index = max(start, spans[-1][1] if spans else 0)
        while index < end:
            other = pairs.get(index, index)
            start, end, index = min(start, other), max(end, other + 1), index + 1
        while spans and start < spans[-1][1]:
            start, end = min(start, spans.pop()[0]), max(end, reached)
        spans.append((start, end))
    return (span for span in spans if has_words(atoms[span[0] : span[1]]))


def _masked(atom: Atom) -> str:
    """To the splitter, a code is a word, and tags are spaces unless they must be rewritten."""
    if atom.kind == TEXT:
        return atom.text[0]
    return "X" if atom.kind == CODE else "x" if atom.rewritten else " "


class Tag(NamedTuple):
    """A code, or a pair with its `closing` half, and what the models see of each."""

    opening: Atom
    shown: str
    closing: Atom | None = None
    shown_closing: str = ""
    enclosed: str = ""

    @property
    def identity(self) -> str:
        """What this tag has in common with its counterpart in a target."""
        markup = self.opening.raw + (self.closing.markup if self.closing else "")
        return self.opening.key if self.opening.key.startswith("#") else markup


Token = str | Atom
"""Text, or markup."""


class Tagged:
    """A sentence. Its `source` has tags, which `tokens` turns into markup again.

    `units` numbers the paragraph, or the cues, that it stands in. `key` is its first atom's.
    """

    def __init__(self, atoms: Sequence[Atom], place: str, units: range = range(0)) -> None:
        self.raw, self.place, self.units, self.tags = raw(atoms), place, units, list[Tag]()
        self.key = atoms[0].key if atoms else ""
        self.has_words = has_words(atoms)
        shown = [atom.text if atom.kind != SPACE else "" for atom in atoms]
        self._literal = set(NUMBERED.findall("".join(shown)))
        taken = {int(tag.strip("</gx>")) for tag in self._literal if len(tag) < 12}
        numbers = (number for number in itertools.count(1) if number not in taken)
        pairs = partners(atoms)
        for index, atom in enumerate(atoms):
            other = pairs.get(index, index)
            if atom.kind in WORDING or other < index:
                continue
            number, closing = next(numbers), atoms[other] if other > index else None
            shown[other] = atoms[other].text or f"</g{number}>"
            shown[index] = atom.text or (f"<g{number}>" if closing else f"<x{number}/>")
            inner = atoms[index + 1 : min(other, index + 500)]
            enclosed = "".join(a.text or " " for a in inner if a.kind in WORDING)
            self.tags.append(Tag(atom, shown[index], closing, shown[other], enclosed))
        self.source = _spaced(atoms, shown)

    def tokens(self, translation: str, *, spelt_out: bool = False) -> list[Token]:
        """Returns a translation with each tag once and properly nested, even if a pin's are not.

        A tag that is lost goes to the end: with `spelt_out`, around the words that it had.
        """
        unused: dict[str, list[Tag]] = {}
        for tag in reversed(self.tags):
            unused.setdefault(tag.shown, []).append(tag)
        known = {*unused, *(tag.shown_closing for tag in self.tags if tag.closing)}
        own = (re.escape(tag) for tag in known if not NUMBERED.match(tag))
        pattern, tokens, opened = "|".join([NUMBERED.pattern, *own]), list[Token](), list[Tag]()
        for index, part in enumerate(re.split(f"({pattern})", translation)):
            if index % 2 == 0 or part in self._literal:
                tokens += [part] if part else []
            elif unused.get(part):
                tokens.append((tag := unused[part].pop()).opening)
                opened += [tag] if tag.closing else []
            while index % 2 and any(tag.shown_closing == part for tag in opened):
                _close(tokens, tag := opened.pop(), spelt_out)
                if tag.shown_closing == part:
                    break
        lost = {id(tag) for tags in unused.values() for tag in tags}
        for tag in reversed(opened):
            _close(tokens, tag, spelt_out)
        for tag in (tag for tag in self.tags if id(tag) in lost and not tag.opening.optional):
            tokens += [" ", tag.opening]
            _close(tokens, tag, spelt_out)
        return tokens

    def keeps_source(self, translation: str) -> bool:
        """Whether the file's own text stays: it does where the translation is equal, or empty."""
        return translation in ("", self.source)

    def written(self, translation: str, escape: Callable[[str], str]) -> str:
        """Returns a translation as its file has it, within the white space around the source."""
        if self.keeps_source(translation):
            return self.raw
        before, after = self.raw.removesuffix(self.raw.lstrip()), self.raw[len(self.raw.rstrip()) :]
        return before + written(self.tokens(translation), escape) + after

    def renumbered(self, target: "Tagged") -> str:
        """Returns a target's text, with its tags numbered as this sentence's are."""
        ours: dict[str, list[Tag]] = {}
        for tag in reversed(self.tags):
            ours.setdefault(tag.identity, []).append(tag)
        names: dict[str, str] = {}
        for tag in target.tags:
            same = ours[tag.identity].pop() if ours.get(tag.identity) else Tag(tag.opening, "")
            names |= {tag.shown: same.shown, tag.shown_closing: same.shown_closing}
        return NUMBERED.sub(lambda match: names.get(match[0], match[0]), target.source).strip()


def merged(tokens: Sequence[Token]) -> Iterator[Token]:
    """Makes one text of each run of texts."""
    for is_text, group in itertools.groupby(tokens, lambda token: isinstance(token, str)):
        run = list(group)
        yield from ["".join(map(str, run))] if is_text else run


def written(tokens: Sequence[Token], escape: Callable[[str], str]) -> str:
    return "".join(escape(t) if isinstance(t, str) else t.markup for t in merged(tokens))


def _close(tokens: list[Token], tag: Tag, spelt_out: bool) -> None:
    if tag.closing:
        empty = tokens[-1] is tag.opening
        tokens += [tag.enclosed, tag.closing] if empty and spelt_out else [tag.closing]


def _spaced(atoms: Sequence[Atom], shown: Sequence[str]) -> str:
    """Joins what is shown. A run of white space is a space; a line break in Chinese is none."""
    parts, start = list[str](), 0
    for is_space, run in itertools.groupby(atoms, lambda atom: atom.kind == SPACE):
        texts = [atom.text for atom in run]
        end = start + len(texts)
        if not is_space:
            parts += shown[start:end]
        elif start and end < len(atoms):
            parts.append(join_lines(shown[start - 1], shown[end]) if "\n" in texts else " ")
        start = end
    return "".join(parts).strip()
