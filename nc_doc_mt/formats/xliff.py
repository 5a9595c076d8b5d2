"""XLIFF 1.2 and 2.0. A segment is a sentence, and a `<file>` a document."""

import copy
import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nc_doc_mt.core.documents import Document, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats import markup, xliff_states
from nc_doc_mt.formats.corpus import Block, Format, Piece, ReadOptions, UniqueIds
from nc_doc_mt.formats.lines import TextFile
from nc_doc_mt.formats.markup import Element, inherited, local_name
from nc_doc_mt.formats.xliff_states import State
from nc_doc_mt.formats.xml_codes import XML_SPACE, Content
from nc_doc_mt.text.languages import short_code

logger = logging.getLogger(__name__)

_UNITS = ("{*}trans-unit", "{*}segment")


class _Segment(NamedTuple):
    """A unit, or the part `mid` of one. `unit` counts the units of its `<file>`.

    `old` is the target that it has, which stays if it `is_kept`. `label` begins its review notes.
    """

    unit: int
    mid: str | None
    label: str
    source: Content
    old: Content | None
    state: State
    note: str
    is_kept: bool = False


def _read(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    if not (text := file.text()).strip():
        return
    root = markup.parse_xml(text, file.name, "xliff", keep_comments=True)
    _check_languages(root, options, file.name)
    files = {part: list(_segments(part, file.name)) for part in root.findall("{*}file")}
    every = [segment for segments in files.values() for segment in segments]
    # Okapi and others export each source with a copy of it as the target.
    copied = all(s.old and s.old.raw == s.source.raw for s in every)
    # Read beside another file, this one stands for its targets.
    has_targets = options.every_line and any(segment.old for segment in every)
    gaps, unique, kept = markup.around(root, "{*}file"), UniqueIds(), 0
    for part, segments in files.items():
        segments = [s._replace(is_kept=_is_kept(s, copied, options.retranslate)) for s in segments]
        sentences = tuple(s for segment in segments for s in _sentences(segment, has_targets))
        document = Document(unique(part.get("original") or part.get("id") or "file"), sentences)
        pins = [sentence.pinned for sentence in sentences]
        yield next(gaps)
        block = Block(document, ("",) * (len(pins) + 1), layout=(part, segments, pins))
        yield block if sentences else markup.serialised(part, root)
        kept += sum(segment.is_kept for segment in segments)
    yield next(gaps)
    if kept and not (options.every_line or options.retranslate):
        logger.info("%s: %d targets are kept; see --retranslate", file.name, kept)


def _check_languages(root: Element, options: ReadOptions, name: str) -> None:
    """Refuses a file of other languages than the run's, and names the target's where it is not."""
    newer = root.get("version", "").startswith("2")
    keys = ("srcLang", "trgLang") if newer else ("source-language", "target-language")
    for element in [root] if newer else root.findall("{*}file"):
        for key, tag in zip(keys, (options.source_lang, options.target_lang), strict=True):
            theirs, ours = short_code(element.get(key)), short_code(tag)
            if len(theirs) == len(ours) == 2 and theirs != ours and not options.every_line:
                problem = f"{name}:{element.sourceline}: {key} is {theirs}, but this run's is {tag}"
                raise UserError(f"{problem}; choose another --preset, or name the languages")
        if not element.get(keys[1]) and (newer or options.target_lang):
            element.set(keys[1], options.target_lang or "und")


def _segments(file: Element, name: str) -> Iterator[_Segment]:
    for index, unit in enumerate(file.iter(*_UNITS)):
        place = f"{name}:{unit.sourceline}"
        if inherited(unit, "translate") == "no":
            continue
        if next(unit.iterancestors(*_UNITS), None) is not None:
            raise UserError(f"{place}: one <{local_name(unit)}> inside another")
        source, target = unit.find("{*}source"), unit.find("{*}target")
        if source is None:
            raise UserError(f"{place}: a <{local_name(unit)}> with no <source>")
        parts, olds = _marks(unit.find("{*}seg-source")), _marks(target)
        if not parts or (_is_filled(target) and not olds):
            parts, olds = {None: source}, {None: target}
        for mid, part in parts.items():
            content = Content(part, place := f"{name}:{part.sourceline}")
            old = Content(olds[mid], place) if _is_filled(olds.get(mid)) else None
            state = xliff_states.state_of(unit, mid, old is not None and old.raw == content.raw)
            # New text in one part would take the approval from the unit's other parts.
            settled = state is State.APPROVED and any(map(_is_filled, olds.values()))
            if old or not (settled or state is State.LOCKED):
                label, note = _label(unit, mid, len(parts)), xliff_states.translators_notes(unit)
                yield _Segment(index, mid, label, content, old, state, note)


def _marks(element: Element | None) -> dict[str | None, Element]:
    """The parts into which a CAT tool has divided an XLIFF 1.2 unit, by their `mid`."""
    marks = () if element is None else element.iter("{*}mrk")
    outermost = (mark for mark in marks if not mark.xpath("ancestor::*[@mtype = 'seg']"))
    return {mark.get("mid", ""): mark for mark in outermost if mark.get("mtype") == "seg"}


def _is_filled(target: Element | None) -> bool:
    return target is not None and bool(target.xpath("* or normalize-space()"))


def _label(unit: Element, mid: str | None, parts: int) -> str:
    siblings = unit.getparent().findall("{*}segment") if local_name(unit) == "segment" else []
    if len(siblings) > 1:
        return f"segment {siblings.index(unit) + 1}: "
    return f"segment {mid}: " if parts > 1 else ""


def _is_kept(segment: _Segment, copied: bool, retranslate: bool) -> bool:
    if segment.old is None or segment.state in (State.APPROVED, State.LOCKED):
        return segment.old is not None
    is_new = segment.state is State.NEW or (segment.state is State.UNKNOWN and copied)
    return not (is_new or retranslate)


def _sentences(segment: _Segment, has_targets: bool) -> Iterator[Sentence]:
    olds = segment.source.matching(segment.old)
    for part, old in zip(segment.source.parts.values(), olds, strict=True):
        pinned = old if segment.is_kept else None if part.has_words else part.source
        references = (old,) if has_targets else ()
        yield Sentence(part.source, (), references, pinned, place=part.place, note=segment.note)


def _render(block: Block, translations: Sequence[str]) -> str:
    original, segments, pins = block.layout
    file = copy.deepcopy(original)
    units = list(file.iter(*_UNITS))
    rows = zip(translations, block.reviews, block.document.sentences, pins, strict=True)
    for segment in segments:
        own = itertools.islice(rows, len(segment.source.parts))
        texts, reviews, sentences, olds = zip(*own, strict=True)
        unit, reasons = units[segment.unit], list(dict.fromkeys(sum(reviews, ())))
        # Only a person's own pin replaces a target that is kept.
        is_pinned_anew = tuple(sentence.pinned for sentence in sentences) != olds
        if segment.is_kept and (segment.state is State.LOCKED or not is_pinned_anew):
            continue
        if content := segment.source.written(texts):
            markup.set_content(_target(unit, segment.mid), content)
            xliff_states.mark_as_machine_translated(unit, segment.mid)
        xliff_states.replace_review_notes(unit, segment.label, reasons)
    return markup.serialised(file, original.getparent())


def _target(unit: Element, mid: str | None) -> Element:
    """Returns the element that takes a translation, which is added where it is missing."""
    source, segmented, target = (unit.find(f"{{*}}{n}") for n in ("source", "seg-source", "target"))
    if target is None:
        target = unit.makeelement(source.tag.removesuffix("source") + "target")
        target.attrib.update({XML_SPACE: source.get(XML_SPACE)} if source.get(XML_SPACE) else {})
        markup.add_after(source if segmented is None else segmented, target)
    if mid is None:
        return target
    if mid not in (olds := _marks(target)):
        outline = copy.deepcopy(segmented)
        for other, mark in _marks(outline).items():
            mark[:], mark.text = list(olds.get(other, ())), getattr(olds.get(other), "text", "")
        target[:], target.text = list(outline), outline.text
    return _marks(target)[mid]


_START = re.compile(rf"(?s){markup.PROLOGUE}<(?:\w+:)?xliff[\s>]")
_EXTENSIONS = (".xlf", ".xliff", ".sdlxliff", ".mqxliff")
XLIFF = Format("xliff", _read, _render, _EXTENSIONS, _START.match, one_piece=True)
