"""From cues to sentences, and from translations back to cues."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from nc_doc_mt.core.documents import Document, Sentence
from nc_doc_mt.formats import inline, limits
from nc_doc_mt.formats.corpus import Block, Format, Piece, ReadOptions, fill_gaps, tagged_block
from nc_doc_mt.formats.inline import SPACE, Atom, Tagged, Token
from nc_doc_mt.formats.lines import TextFile
from nc_doc_mt.formats.subtitles import fitting
from nc_doc_mt.formats.subtitles.cues import ENDED, Cue, Dialect, Turn, peeled, spoken
from nc_doc_mt.text.sentences import guess_language, is_cjk

_LONGEST_PAUSE, _MOST_CUES = 2_000, 8  # within one sentence; milliseconds
_SOUND = re.compile(r"[\[(（【♪♫#*]")
_ELLIPSIS = re.compile(r"\.\.\.|…")
_NEXT_TURN = Atom(SPACE, "", "\n", "turn")

_Parser = Callable[[TextFile], tuple[list[Cue], list[str]]]


def subtitle_format(name: str, parse: _Parser, dialect: Dialect, start: str, *more: str) -> Format:
    """A file of the format begins with `start`. Its extensions are its `name`, and any `more`."""

    def read(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
        cues, gaps = parse(file)
        for cue in cues:
            if sum(map(len, cue.lines)) > limits.SEGMENT_CHARACTERS:
                raise limits.too_long(cue.place)
        if cues and not options.every_line:
            yield _by_sentence(cues, gaps, dialect, options.source_lang)
        else:
            yield _by_cue(cues, gaps, dialect) if cues else gaps[0]

    def by_cue(block: Block) -> Block:
        return _by_cue(block.layout[0], block.layout[1], dialect)

    render, recognises = functools.partial(_render, dialect), re.compile(start).match
    return Format(name, read, render, (f".{name}", *more), recognises, by_cue=by_cue)


def _by_cue(cues: Sequence[Cue], gaps: Sequence[str], dialect: Dialect) -> Block:
    """A cue is a sentence, with no tags: the form in which other files line up with it."""
    sentences, around = [], list(gaps)
    for index, cue in enumerate(cues):
        turn = peeled([a for x in cue.lines for a in (_NEXT_TURN, *dialect.atoms(x))], cue, "")
        bare = [atom for atom in turn.atoms if atom.kind in inline.WORDING]
        sentences.append(Sentence(Tagged(bare, "").source, place=cue.place))
        # Styles around the whole cue stay, and so do its position and its voice.
        edges = turn.before + turn.after
        kept = {edges[at] for at in inline.partners(edges)}
        kept.update(atom for atom in edges if atom.raw.startswith(("{", "<v")))
        around[index] += inline.raw([atom for atom in turn.before if atom in kept])
        around[index + 1] = inline.raw([a for a in turn.after if a in kept]) + around[index + 1]
    return Block(Document("d1", tuple(sentences)), tuple(around))


class _Passage:
    """Turns that sentences run across. `spans` has each sentence's place among the `atoms`."""

    def __init__(self, turns: list[Turn], language: str) -> None:
        for last, turn in itertools.pairwise(turns):  # dots that carry a sentence on are not in it
            if dots := re.search(r"\w ?(\.\.\.|…)$", inline.raw(last.atoms[-5:])):
                last.after[:0] = [last.atoms.pop() for _ in dots[1]]
            if dots := _ELLIPSIS.match(inline.raw(turn.atoms[:3])):
                turn.before += [turn.atoms.pop(0) for _ in dots[0]]
        self.turns, self.atoms = turns, [a for turn in turns for a in (_NEXT_TURN, *turn.atoms)][1:]
        cues = [turn.cue for turn in turns for _ in (_NEXT_TURN, *turn.atoms)][1:]
        self.spans: dict[Tagged, tuple[int, int]] = {}
        for start, end in inline.sentences(self.atoms, language):
            units = range(cues[start].number, cues[end - 1].number + 1)
            self.spans[Tagged(self.atoms[start:end], cues[start].place, units)] = start, end

    def divided(self, translations: dict[Tagged, str]) -> list[list[Token]]:
        """Returns what each turn says in translation."""
        runs, done = list[list[list[Token]]](), 0
        for tagged, (start, end) in self.spans.items():
            text = _without_stray_styles(translations[tagged], tagged.source) or tagged.source
            space = " " * (done == start > 0 and not is_cjk(text[0]))
            sizes = [len(part) for part in _by_turn(self.atoms[start:end])]
            runs += [_by_turn(self.atoms[done:start]), [[space]]]
            runs.append(fitting.divide(tagged.tokens(text), sizes))
            done = end
        parts = [list[Token]()]
        for first, *others in [*runs, _by_turn(self.atoms[done:])]:
            parts[-1:] = [parts[-1] + first, *others]
        # A translation with fewer words than cues stays on the screen.
        for index, (last, turn) in enumerate(itertools.pairwise(self.turns), 1):
            if last.cue.place != turn.cue.place and not fitting.text_of(parts[index]).strip():
                parts[index] = parts[index - 1]
        return parts


def _by_sentence(cues: list[Cue], gaps: list[str], dialect: Dialect, language: str | None) -> Block:
    shown = spoken(cues, dialect)
    said = {turn: turn.text for turns in shown for turn in turns}
    language = language or guess_language(" ".join(list(said.values())[:200]))
    punctuated = 4 * sum(bool(ENDED.search(text)) for text in said.values()) >= len(said)
    runs, latest = list[list[Turn]](), dict[str, list[Turn]]()
    for turn in said:
        if not _runs_on(run := latest.get(turn.cue.track, []), turn, punctuated):
            runs.append(run := [])
        latest[turn.cue.track] = run
        run.append(turn)
    passages = [_Passage(run, language) for run in runs]
    found = [tagged for passage in passages for tagged in passage.spans]
    return tagged_block(found, (cues, gaps, shown, passages))


def _runs_on(run: Sequence[Turn], turn: Turn, marks: bool) -> bool:
    """Where a file has few end `marks`, only a comma or a small letter says that text goes on."""
    if not (run and run[-1].cue is not turn.cue and (last := run[-1].text) and (text := turn.text)):
        return False
    voices = set(re.findall(r"<v[ .][^>]*", inline.raw(run[-1].before + turn.before)))
    is_near = -500 <= turn.cue.times[0] - run[-1].cue.times[-1] <= _LONGEST_PAUSE
    recent = (re.search(r"[.!?] |[。！？]", each.text) for each in run[1 - _MOST_CUES :])
    is_long = len(run) >= _MOST_CUES and not any(recent)
    if turn.dashed or _SOUND.match(text) or len(voices) > 1 or is_long or not is_near:
        return False
    if last.endswith(("...", "…")):
        return text[0].islower() or bool(_ELLIPSIS.match(text))
    if ENDED.search(last) or (last.isupper() != text.isupper() and last[-1] not in ",，、"):
        return False
    return (marks and not turn.cue.is_sign) or last[-1] in ",，、" or text[0].islower()


def _render(dialect: Dialect, block: Block, translations: Sequence[str]) -> str:
    if block.layout is None:
        pairs = zip(translations, block.document.sentences, strict=True)
        return fill_gaps(block.gaps, (_cue_text(text or s.source, dialect) for text, s in pairs))
    cues, gaps, shown, passages = block.layout
    texts, lines, changed = dict(zip(block.tagged, translations, strict=True)), {}, set[Turn]()
    for passage in passages:
        if not all(tagged.keeps_source(texts[tagged]) for tagged in passage.spans):
            changed.update(passage.turns)
        for turn, tokens in zip(passage.turns, passage.divided(texts), strict=True):
            (before,), (after,) = _by_turn(turn.before), _by_turn(turn.after)
            lines[turn] = fitting.wrap([*before, *tokens, *after], dialect.escape)
    chosen = (
        [line for turn in turns for line in lines[turn]] if changed & {*turns} else cue.lines
        for cue, turns in zip(cues, shown, strict=True)
    )
    return fill_gaps(gaps, map(dialect.line_break.join, chosen))


def _by_turn(atoms: Sequence[Atom]) -> list[list[Token]]:
    parts = [list[Token]()]
    for atom in atoms:
        if atom is _NEXT_TURN:
            parts.append([])
        else:
            parts[-1].append({SPACE: " ", inline.TEXT: atom.text}.get(atom.kind, atom))
    return parts


def _without_stray_styles(text: str, source: str) -> str:
    """A translator may add a style, but half of one would run on to the end of the cue."""
    for name in "ibus":
        if text.count(f"<{name}>") != text.count(f"</{name}>") and f"{name}>" not in source:
            text = re.sub(f"</?{name}>", "", text)
    return text.strip()


def _cue_text(text: str, dialect: Dialect) -> str:
    speakers = re.split(r"(?<=[.!?…]) (?=- ?\w)", text) if text.startswith("-") else [text]
    return dialect.line_break.join(x for s in speakers for x in fitting.wrap([s], dialect.escape))
