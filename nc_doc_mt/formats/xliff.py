"""XLIFF 1.2 and 2.0. A segment is a sentence, and a `<file>` a document."""

import copy
import re
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lxml import etree

from nc_doc_mt.core.documents import Document, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats import inline, markup
from nc_doc_mt.formats.corpus import Block, Format, Piece, ReadOptions, UniqueIds, fill_gaps
from nc_doc_mt.formats.inline import CLOSE, CODE, OPEN, Atom, Tagged
from nc_doc_mt.formats.lines import TextFile

_Element = Any
_FINAL = ("final", "signed-off", "reviewed")
_HALVES = {"bpt": OPEN, "bx": OPEN, "sc": OPEN, "sm": OPEN}
_HALVES |= {"ept": CLOSE, "ex": CLOSE, "ec": CLOSE, "em": CLOSE}
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


@dataclass(frozen=True)
class _Segment:
    """`before` and `after` are the white space at its edges; `old` is a target that it had."""

    source: Tagged
    before: str
    after: str
    old: Tagged | None
    pinned: str | None
    final: bool


def _read(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    if not (text := file.text()).strip():
        return
    root = markup.parse_xml(text, file.name, keep_comments=True)
    if _name(root) != "xliff":
        raise UserError(f"{file.name}:{root.sourceline}: expected <xliff>, not <{_name(root)}>")
    slot, unique = uuid.uuid4().hex, UniqueIds()
    files = [(part, list(_segments(part, slot, file.name))) for part in root.findall("{*}file")]
    _check_languages(root, options, file.name)
    gaps = iter(etree.tostring(root.getroottree(), encoding="unicode").split(slot))
    yield f'<?xml version="1.0" encoding="utf-8"?>\n{next(gaps)}'
    # Read beside another file, this one stands for its targets.
    targets = options.every_line and any(s.old for _, segments in files for s in segments)
    for part, segments in files:
        sentences = tuple(
            Sentence(
                s.source.source,
                references=(_as_in(s.source, s.old),) if targets else (),
                pinned=s.pinned,
                place=s.source.place,
            )
            for s in segments
        )
        if sentences:
            document = Document(unique(part.get("original") or part.get("id") or "file"), sentences)
            yield Block(document, ("", *(next(gaps) for _ in segments)), layout=segments)
    yield "\n"


def _check_languages(root: _Element, options: ReadOptions, name: str) -> None:
    """Refuses a file of other languages than the run's, and names the target's where it is not."""
    newer = root.get("version", "").startswith("2")
    keys = ("srcLang", "trgLang") if newer else ("source-language", "target-language")
    for element in [root] if newer else root.findall("{*}file"):
        for key, ours in zip(keys, (options.source_lang, options.target_lang), strict=True):
            theirs = re.split("[-_]", element.get(key, "").lower())[0]
            known = ours and len(theirs) == len(re.split("[-_]", ours)[0]) == 2
            if ours and known and theirs != ours[:2].lower() and not options.every_line:
                raise UserError(
                    f"{name}:{element.sourceline}: {key} is {theirs}, but this run's is {ours}; "
                    "choose another --preset, --source-lang or --target-lang"
                )
        if not element.get(keys[1]) and (newer or options.target_lang):
            element.set(keys[1], options.target_lang or "und")


def _segments(file: _Element, slot: str, name: str) -> Iterator[_Segment]:
    """Yields what is to be translated, and puts `slot` in the place of each target's content."""
    for unit in list(file.iter("{*}trans-unit", "{*}segment")):
        if _inherited(unit, "translate") == "no":
            continue
        if unit.xpath("ancestor::*[local-name() = 'trans-unit' or local-name() = 'segment']"):
            raise UserError(f"{name}:{unit.sourceline}: one <{_name(unit)}> inside another")
        source, segmented, old = (
            unit.find(f"{{*}}{n}") for n in ("source", "seg-source", "target")
        )
        if source is None:
            raise UserError(f"{name}:{unit.sourceline}: a <{_name(unit)}> with no <source>")
        stated = unit if _name(unit) == "segment" else old
        filled = old is not None and bool(len(old) or (old.text or "").strip())
        final = filled and (unit.get("approved") == "yes" or stated.get("state") in _FINAL)
        marks, place = _marks(segmented), f"{name}:{source.sourceline}"
        parts = _marks(old) if marks else [old] if filled else []
        olds = {part.get("mid"): Tagged(_content_of(part), place) for part in parts}
        if final and marks and set(olds) != {mark.get("mid") for mark in marks}:
            continue  # It is not divided as its source is, so it cannot be pinned part by part.
        last = source if segmented is None else segmented
        target = _target(segmented if marks else source, old, last)
        for part in _marks(target) if marks else [target]:
            yield _segment(part, olds.get(part.get("mid")), final, place)
            part[:], part.text = [], slot
        if not final and stated is unit:
            unit.set("state", "translated")
            unit.attrib.pop("subState", None)
        elif not final:
            target.set("state", "needs-review-translation")
            target.set("state-qualifier", "mt-suggestion")


def _marks(element: _Element | None) -> list[_Element]:
    """The segments into which a CAT tool has divided an XLIFF 1.2 unit."""
    marks = () if element is None else element.iter("{*}mrk")
    outermost = (mark for mark in marks if not mark.xpath("ancestor::*[@mtype = 'seg']"))
    return [mark for mark in outermost if mark.get("mtype") == "seg"]


def _target(source: _Element, old: _Element | None, previous: _Element) -> _Element:
    """Puts a copy of the source in the place of the target."""
    target = copy.deepcopy(source)
    target.tag = re.sub(r"[\w-]+$", "target", source.tag)
    target.attrib.clear()
    target.attrib.update({_SPACE: source.get(_SPACE)} if source.get(_SPACE) else {})
    if old is None:
        target.tail, previous.tail = previous.tail, _indent(previous)
        previous.addnext(target)
    else:
        target.attrib.update(old.attrib)
        target.tail = old.tail
        old.getparent().replace(old, target)
    return target


def _indent(element: _Element) -> str | None:
    before = element.getprevious()
    return element.getparent().text if before is None else before.tail


def _segment(source: _Element, old: Tagged | None, final: bool, place: str) -> _Segment:
    tagged = Tagged(atoms := _content_of(source), place)
    pinned = _as_in(tagged, old) if final else None
    if pinned is None and not inline.has_words(atoms):
        pinned = tagged.source
    before = tagged.raw.removesuffix(tagged.raw.lstrip())
    return _Segment(tagged, before, tagged.raw[len(tagged.raw.rstrip()) :], old, pinned, final)


def _as_in(source: Tagged, target: Tagged | None) -> str:
    """Returns a target's text, with its tags numbered as the source's are."""
    if target is None:
        return ""
    ours = {tag.opening.raw: tag for tag in source.tags}
    names = {}
    for tag in target.tags:
        same = ours.get(tag.opening.raw)
        names[tag.shown] = same.shown if same else ""
        names[tag.shown_closing] = same.shown_closing if same else ""
    return inline.NUMBERED.sub(lambda match: names.get(match[0], match[0]), target.source).strip()


def _atoms(element: _Element, preserve: bool) -> Iterator[Atom]:
    yield from _characters(element.text, preserve)
    for child in element:
        if isinstance(child.tag, str):
            name = _name(child)
            kept = child.get("translate") == "no" or child.get("mtype") == "protected"
            if name in ("g", "pc", "mrk") and not kept and (len(child) or child.text):
                start, end = _serialised(child, "\ue000").split(">\ue000<")
                yield Atom(OPEN, f"{start}>", key=name)
                yield from _atoms(child, preserve)
                yield Atom(CLOSE, f"<{end}", key=name)
            else:
                id = child.get("startRef") or child.get("rid") or child.get("id")
                key = f"#{id}"
                yield Atom(_HALVES.get(name, CODE), _serialised(child), key=key)
        yield from _characters(child.tail, preserve)


def _content_of(element: _Element) -> list[Atom]:
    """All between an `<sm translate="no"/>` and its `<em/>` becomes one code."""
    atoms = list(_atoms(element, _inherited(element, _SPACE) == "preserve"))
    pairs, merged, index = inline.partners(atoms), [], 0
    while index < len(atoms):
        kept = atoms[index].kind == OPEN and 'translate="no"' in atoms[index].raw
        end = pairs.get(index, index) + 1 if kept else index + 1
        merged.append(Atom(CODE, inline.raw(atoms[index:end])) if kept else atoms[index])
        index = end
    return merged


def _characters(text: str | None, preserve: bool) -> Iterator[Atom]:
    """Where white space is to be preserved, a line break within the text is a code."""
    for index, part in enumerate(re.split(r"(?<=\S)([ ]*+[\n\t]\s*+)(?=\S)", text or "")):
        if index % 2 and preserve:
            yield Atom(CODE, part)
        else:
            yield from (inline.character(c, markup.escape(c)) for c in part)


def _serialised(element: _Element, text: str | None = None) -> str:
    """Without the declarations of namespaces that hold around it anyway."""
    alone = (
        copy.deepcopy(element)
        if text is None
        else etree.Element(element.tag, element.attrib, element.nsmap)
    )
    alone.text = text or alone.text
    start, rest = etree.tostring(alone, encoding="unicode", with_tail=False).split(">", 1)
    for prefix, uri in element.getparent().nsmap.items():
        start = start.replace(f' xmlns{":" + prefix if prefix else ""}="{uri}"', "")
    return f"{start}>{rest}"


def _inherited(element: _Element, key: str) -> str | None:
    return next(filter(None, (e.get(key) for e in (element, *element.iterancestors()))), None)


def _name(element: _Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _render(block: Block, translations: Sequence[str]) -> str:
    return fill_gaps(block.gaps, map(_content, block.layout, translations))


def _content(segment: _Segment, translation: str) -> str:
    source = segment.source
    if segment.final and segment.old and translation.strip() in ("", segment.pinned):
        return segment.old.raw
    if source.keeps_source(translation):
        return source.raw
    tokens, sound = source.tokens(translation)
    if not sound:
        source.warn()
    return segment.before + inline.written(tokens, markup.escape) + segment.after


XLIFF = Format(
    "xliff",
    _read,
    _render,
    extensions=(".xlf", ".xliff", ".sdlxliff", ".mqxliff"),
    recognises=re.compile(markup.PROLOGUE + r"<(?:\w+:)?xliff[\s>]", re.DOTALL).match,
    one_piece=True,
)
