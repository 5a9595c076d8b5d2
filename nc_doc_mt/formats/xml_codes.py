"""The content of a source or target in XLIFF or TMX: text, inline codes and ICU messages."""

import re
from collections.abc import Iterator, Sequence

from nc_doc_mt.formats import icu, inline, limits, markup
from nc_doc_mt.formats.inline import Atom, Tagged
from nc_doc_mt.formats.markup import Element
from nc_doc_mt.text.spans import CLOSE, CODE, OPEN

XML_SPACE = f"{markup.XML}space"
_HALVES = dict.fromkeys(("bpt", "bx", "sc", "sm"), OPEN)
_HALVES |= dict.fromkeys(("ept", "ex", "ec", "em"), CLOSE)


class Content:
    """An element's content as `parts`: one sentence, and one more for each ICU branch."""

    def __init__(self, element: Element, place: str) -> None:
        if element.xpath("string-length() + count(.//*)") > limits.SEGMENT_CHARACTERS:
            raise limits.too_long(place)
        preserve = markup.inherited(element, XML_SPACE) == "preserve"
        atoms = _with_kept_spans(list(_atoms(element, preserve)))
        self.raw = inline.raw(atoms)
        self.parts = {key: Tagged(part, place) for key, part in icu.parts(atoms, place).items()}

    def matching(self, target: "Content | None") -> list[str]:
        """A target's text for each of these parts, with its tags numbered as the part's are."""
        if target is None:
            return [""] * len(self.parts)
        last = list(target.parts.values())[-1]
        return [part.renumbered(target.parts.get(key, last)) for key, part in self.parts.items()]

    def written(self, translations: Sequence[str]) -> str:
        """Returns the XML of a translation, or nothing if one of its parts has none."""
        written = {}
        for (key, part), text in zip(self.parts.items(), translations, strict=True):
            if part.has_words and not text:
                return ""
            written[key] = part.written(text, self._escape)
        return icu.joined(written)

    def _escape(self, text: str) -> str:
        return markup.escape(icu.escape(text) if len(self.parts) > 1 else text)


def _atoms(element: Element, preserve: bool) -> Iterator[Atom]:
    yield from _characters(element.text, preserve)
    for child in element:
        if isinstance(child.tag, str):
            name, xml = markup.local_name(child), markup.serialised(child, element)
            kept = child.get("translate") == "no" or child.get("mtype") == "protected"
            if name in ("g", "pc", "mrk", "hi") and not kept and (len(child) or child.text):
                yield Atom(OPEN, xml[: xml.index(">") + 1], key=name)
                yield from _atoms(child, preserve)
                yield Atom(CLOSE, xml[xml.rindex("<") :], key=name)
            else:
                id = next(filter(None, map(child.get, ("startRef", "rid", "id", "i", "x"))), "")
                yield Atom(_HALVES.get(name, CODE), xml, key=f"#{id}")
        yield from _characters(child.tail, preserve)


def _with_kept_spans(atoms: Sequence[Atom]) -> list[Atom]:
    """All between an `<sm translate="no"/>` and its `<em/>` becomes one code."""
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
