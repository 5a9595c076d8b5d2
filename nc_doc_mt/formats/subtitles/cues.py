"""What the subtitle formats share: cues, and the speakers' turns in them."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from nc_doc_mt.formats import inline
from nc_doc_mt.formats.inline import SPACE, Atom
from nc_doc_mt.text.spans import CLOSE, OPEN, half_of

_DASHES = "-–—‐"
_WORD_TIMING = re.compile(r"<\d[\d:.]*>|</?c>")
ENDED = re.compile(r"[.!?…。！？:：♪♫\])）】][\"'”“’»«」』]*$")


@dataclass(frozen=True)
class Dialect:
    """How a format writes a cue's text. `tags` has one group, which is the whole tag."""

    tags: re.Pattern[str]
    escape: Callable[[str], str]
    unescape: Callable[[str], str] = str
    line_break: str = "\n"

    def atoms(self, line: str) -> list[Atom]:
        atoms: list[Atom] = []
        for index, part in enumerate(self.tags.split(line.strip())):
            if index % 2 == 0:
                atoms += (inline.character(c, self.escape(c)) for c in self.unescape(part))
            else:
                kind, name = half_of(part)
                atoms.append(Atom(kind, part, part, name))
        return atoms


@dataclass
class Cue:
    """`times` are its start and end in milliseconds. No sentence runs into another `track`."""

    times: Sequence[int]
    lines: list[str]
    place: str
    track: str = ""
    is_sign: bool = False
    number: int = 0


@dataclass(eq=False)
class Turn:
    """What one speaker says in a cue, between the tags and the dash that go with all of it."""

    before: list[Atom]
    atoms: list[Atom]
    after: list[Atom]
    cue: Cue
    dashed: bool

    @property
    def text(self) -> str:
        return "".join(atom.text for atom in self.atoms if atom.kind in inline.WORDING).strip()


def spoken(cues: Sequence[Cue], dialect: Dialect) -> list[list[Turn]]:
    """Returns each cue's turns.

    Each line counts as a cue of its own where the cue is placed on the screen, and in rolling
    captions. Those show a line again above the next, and then both cues share its turn.
    """
    bare = [[dialect.tags.sub("", line).strip() for line in cue.lines] for cue in cues]
    repeated = [
        next((n for n in (3, 2, 1) if len(now) >= n and now[:n] == before[-n:]), 0)
        for before, now in itertools.pairwise([[], *bare])
    ]
    rolls = 4 * sum(0 < n < len(own) for n, own in zip(repeated, bare, strict=True)) >= len(cues)
    shown, last = [], list[list[Turn]]()
    for number, (cue, own, count) in enumerate(zip(cues, bare, repeated, strict=True)):
        count, new = count * rolls, [cue := replace(cue, number=number)]
        if rolls or (len(own) > 1 and re.search(r"\\(?:pos|move)\(", cue.lines[0])):
            if not (rolls or ENDED.search(own[-1])):
                cue = replace(cue, track=cue.place, is_sign=True)
            lines = (_WORD_TIMING.sub("", line) for line in cue.lines[count:])
            new = [replace(cue, lines=[x], times=cue.times[n > 0 :]) for n, x in enumerate(lines)]
        if count and not new:  # the last line stays on the screen until then
            last[-1][0].cue.times = [last[-1][0].cue.times[0], cue.times[-1]]
        last = last[len(last) - count :] + [_turns(each, dialect) for each in new]
        shown.append([turn for turns in last for turn in turns])
    return shown


def _turns(cue: Cue, dialect: Dialect) -> list[Turn]:
    """A line that opens with a dash or a voice begins a turn; so does `- Yes? - No.`"""
    groups: list[list[Atom]] = []
    for line in cue.lines:
        if dialect.tags.sub("", line).lstrip().startswith(tuple(_DASHES)):
            groups += map(dialect.atoms, re.split(r"(?<=[.!?…。！？]) +(?=[-–] ?\w)", line))
        elif not groups or re.match(r"<v[ .]", line):
            groups.append(dialect.atoms(line))
        else:
            last, atoms = groups[-1], dialect.atoms(line)
            # A style that ends with one line and begins again with the next never ended.
            while last and atoms and last[-1].kind == CLOSE and atoms[0] in last[:100]:
                if (atoms[0].kind, atoms[0].key) != (OPEN, last[-1].key):
                    break
                del last[-1], atoms[0]
            last += [Atom(SPACE, " ", "\n"), *atoms]
    return [peeled(atoms, cue) for atoms in groups]


def peeled(atoms: list[Atom], cue: Cue, dashes: str = _DASHES) -> Turn:
    """Takes off the edges all that is not text, but for tags that close or open within it."""
    start, end, pairs = 0, len(atoms), inline.partners(atoms)
    while start < end and (atoms[start].kind != inline.TEXT or atoms[start].text in dashes):
        if atoms[start].text in dashes and inline.raw(atoms[start + 1 : start + 2]).isdigit():
            break
        start += 1
    dashed = any(atom.text in dashes for atom in atoms[:start] if atom.kind == inline.TEXT)
    while end > start and atoms[end - 1].kind != inline.TEXT:
        end -= 1
    within = [pairs[index] for index in range(start, end) if index in pairs]
    if within and not (dashed and min(within) < start):
        start = min(start, *within)
    end = max([end, *(index + 1 for index in within)])
    return Turn(atoms[:start], atoms[start:end], atoms[end:], cue, dashed)
