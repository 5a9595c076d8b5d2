"""The test sets of NIST and WMT: in SGML, in NIST's XML of the same shape, and in WMT's XML."""

import copy
import html
import html.entities
import logging
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from lxml import etree

from nc_doc_mt.core.documents import Candidate, Document, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats import markup
from nc_doc_mt.formats.corpus import Block, Format, Piece, ReadOptions, UniqueIds, fill_gaps
from nc_doc_mt.formats.lines import TextFile
from nc_doc_mt.formats.markup import PROLOGUE, SYSTEM, Element

logger = logging.getLogger(__name__)

_NOT_EXTRA = ("docid", "id", "sysid", "version")
_ROLES = {"srcset": "src", "refset": "ref", "tstset": "hyp"}
# Real SGML is not well-formed, so only comments, sets, documents and segments count as markup.
_SGML_TAG = re.compile(
    r'(?is)<!--.*?(?:-->|\Z)|<(/?(?:(?:src|ref|tst)set|doc|seg))(?=[\s/>])((?:"[^"<\n]*"|[^<>])*+)>'
)
_SEGMENT_END = re.compile(r"(?i)<(/?)seg(?:\s[^<>]*)?>")
_ATTRIBUTE = re.compile(r"""(?<![\w:-])([\w:-]++)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")
_ENTITY = re.compile(r"(?s)<!\[CDATA\[(.{0,20000}?)\]\]>|&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|\w+);")


@dataclass
class _Version:
    """A document as its source (`src`), a reference (`ref`) or a system's output (`hyp`) has it.

    A segment is an id, a text and a place. `gaps` is the SGML around the texts.
    """

    role: str
    system: str
    attributes: Mapping[str, str]
    place: str
    segments: list[tuple[str | None, str, str]] = field(default_factory=list)
    gaps: list[str] = field(default_factory=lambda: [""])

    def texts_for(self, source: "_Version") -> list[str]:
        """The texts in the order of the source's ids, if they have the same."""
        if len(self.segments) != len(source.segments):
            raise UserError(
                f"{self.place}: {len(self.segments)} segments, "
                f"but the same document has {len(source.segments)} at {source.place}"
            )
        by_id, ids = {id: text for id, text, _ in self.segments}, [s[0] for s in source.segments]
        agree = len(by_id) == len(ids) and set(by_id) == set(ids)
        return [by_id[id] for id in ids] if agree else [text for _, text, _ in self.segments]


def _document(id: str, source: _Version, others: Sequence[_Version]) -> Document:
    """Returns the source's sentences with the references and candidates of the other versions."""
    columns, sentences = [(version, version.texts_for(source)) for version in others], []
    has_source = source.role == "src" or all(version.role == "ref" for version in others)
    for index, (_, text, place) in enumerate(source.segments):
        hypotheses = ((v.system, texts[index]) for v, texts in columns if v.role == "hyp")
        offered = tuple(Candidate(own, extra={"system": system}) for system, own in hypotheses)
        references = tuple(texts[index] for version, texts in columns if version.role == "ref")
        sentences.append(Sentence(text if has_source else "", offered, references, place=place))
    extra = {key: text for key, text in source.attributes.items() if key not in _NOT_EXTRA}
    return Document(id, tuple(sentences), extra)


def _render(block: Block, translations: Sequence[str]) -> str:
    return fill_gaps(block.gaps, map(markup.escape, translations))


def _read_xml(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    """The output is the test set with one `<hyp>` in each document."""
    if not (text := file.text()).strip():
        return
    root = markup.parse_xml(text, file.name, "dataset")
    _keep_one_collection(root, options.collection, file.name)
    documents, unique, slot = [], UniqueIds(), uuid.uuid4().hex
    for doc in list(root.iter("{*}doc")):
        if len(doc.findall("{*}src")) != 1 or doc.find(".//{*}doc") is not None:
            raise UserError(f"{file.name}:{doc.sourceline}: a <doc> needs one <src>, and no <doc>")
        parts = (part for role in _ROLES.values() for part in doc.findall(f"{{*}}{role}"))
        source, *others = (_version(part, file.name) for part in parts)
        id = unique(doc.get("id") or "doc")
        documents.append(_document(id, source, [version for version in others if version.segments]))
        _add_hypothesis(doc, slot, options.target_lang)
    gaps = iter(etree.tostring(root, encoding="unicode").split(slot))
    yield markup.DECLARATION + next(gaps)
    yield from (Block(each, ("", *(next(gaps) for _ in each.sentences))) for each in documents)
    yield "\n"


def _keep_one_collection(root: Element, name: str | None, file: str) -> None:
    ids = {collection: collection.get("id", "") for collection in root.findall("{*}collection")}
    if name is not None and name not in ids.values():
        found = ", ".join(ids.values()) or "none"
        raise UserError(f"{file} has no collection {name!r}; it has {found}")
    for collection, id in ids.items():
        if id != (name or "general") and (name or "general") in ids.values():
            if name is None and len(collection):
                logger.info("%s: collection %r is left out; --collection reads it", file, id)
            root.remove(collection)


def _version(part: Element, file: str) -> _Version:
    role, attributes = markup.local_name(part), dict(part.getparent().attrib)
    version = _Version(role, part.get("system", ""), attributes, f"{file}:{part.sourceline}")
    for seg in part.iter("{*}seg"):
        text, place = markup.unwrap("".join(seg.itertext())), f"{file}:{seg.sourceline}"
        if seg.find(".//{*}seg") is not None:
            raise UserError(f"{place}: a <seg> inside a <seg>")
        version.segments.append((seg.get("id"), text, place))
    return version


def _add_hypothesis(doc: Element, slot: str, language: str | None) -> None:
    """Replaces other systems' outputs with a copy of the source that has `slot` for each text."""
    language = language or doc.xpath("string(*[local-name() != 'src']/@lang)")
    etree.strip_elements(doc, "{*}hyp")
    source = doc.find("{*}src")
    hypothesis = doc.makeelement(source.tag.removesuffix("src") + "hyp", system=SYSTEM)
    hypothesis.attrib.update({"lang": language} if language else {})
    hypothesis[:], hypothesis.text = list(copy.deepcopy(source)), source.text
    for seg in list(hypothesis.iter("{*}seg")):
        seg[:], seg.text = [], slot
    markup.add_after(doc[-1], hypothesis)


def _read_sgml(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    markup.refuse_entities(text := file.text(), file.name)
    by_id: dict[str, list[_Version]] = {}
    uniques: dict[tuple[str, str], UniqueIds] = {}
    for (place, attributes), doc in _sgml_documents(text, file.name):
        if not by_id:
            own = {k: SYSTEM if k == "sysid" else v for k, v in attributes.items() if k != "refid"}
            own["trglang"] = options.target_lang or own.get("trglang", "any")
        unique = uniques.setdefault((place, doc.system), UniqueIds())
        id = unique(doc.attributes.get("docid") or doc.attributes.get("id") or "doc")
        by_id.setdefault(id, []).append(doc)
    yield from [_start_tag("tstset", own) + "\n"] if by_id else ()
    for id, docs in by_id.items():
        main = next((doc for doc in docs if doc.role == "src"), docs[0])
        main.gaps[0] = _start_tag("doc", {**main.attributes, "sysid": SYSTEM}) + main.gaps[0]
        others = [doc for doc in docs if doc.role != "src"] if len(docs) > 1 else []
        yield Block(_document(id, main, others), tuple(main.gaps))
    yield from ["</tstset>\n"] if by_id else ()


def _sgml_documents(text: str, name: str) -> Iterator[tuple[tuple[str, dict[str, str]], _Version]]:
    """Yields each document, after its set's place and attributes."""
    role, within, unclosed, doc = "src", ("", dict[str, str]()), "", None
    position, done, counted, line = 0, 0, 0, 1
    while tag := _SGML_TAG.search(text, position):
        line, counted = line + text.count("\n", counted, tag.start()), tag.start()
        kind, place, position = (tag[1] or "").lower(), f"{name}:{line}", tag.end()
        if not kind:
            continue
        is_empty, attributes = tag[2].endswith("/"), _attributes(tag[2].removesuffix("/"))
        if doc and kind == "seg":
            end = None if is_empty else _SEGMENT_END.search(text, position)
            if not (is_empty or (end and end[1])):
                raise UserError(f"{place}: <seg> is never closed")
            content = _ENTITY.sub(_decoded, text[position : end.start()]) if end else ""
            doc.segments.append((attributes.get("id"), markup.unwrap(content), place))
            doc.gaps[-1] += f"{text[done : tag.start()]}<seg{tag[2].removesuffix('/')}>"
            doc.gaps.append("</seg>")
            done = position = end.end() if end else position
        elif doc and kind not in ("/doc", "/seg"):
            break
        elif kind.lstrip("/") in _ROLES:
            role, within = _ROLES[kind.lstrip("/")], (f"{place}:{position}", attributes)
            unclosed = f"{place}: <{kind}>" if kind in _ROLES else ""
        elif kind == "doc":
            system = within[1].get("sysid") or attributes.get("sysid", "")
            doc, done = _Version(role, system, attributes, place), position
        elif not doc or kind == "/seg":
            raise UserError(f"{place}: <{kind}> is out of place")
        if doc and (kind == "/doc" or (kind == "doc" and is_empty)):
            doc.gaps[-1] += f"{text[done : tag.start()]}</doc>\n"
            yield within, doc
            doc = None
    if unclosed := f"{doc.place}: <doc>" if doc else unclosed:
        raise UserError(f"{unclosed} is never closed; is the file cut short?")
    if not (done or within[0]) and text.strip():
        raise UserError(f"{name}:1: no <doc> here; is this SGML?")


def _attributes(text: str) -> dict[str, str]:
    """Of a repeated attribute the first counts: WMT puts the system before `sysid="ref"`."""
    found: dict[str, str] = {}
    for name, *values in _ATTRIBUTE.findall(text):
        found.setdefault(name.lower(), _ENTITY.sub(_decoded, "".join(values)))
    return found


def _start_tag(name: str, attributes: Mapping[str, str]) -> str:
    quoted = {key: markup.escape(text).replace('"', "&quot;") for key, text in attributes.items()}
    return f"<{name}" + "".join(f' {key}="{text}"' for key, text in quoted.items()) + ">"


def _decoded(entity: re.Match[str]) -> str:
    """Only whole entities are decoded, so that `R&D` and `?a=1&copy=2` stay as they are."""
    is_known = entity[0].startswith("&#") or entity[0][1:] in html.entities.html5
    return html.unescape(entity[0]) if is_known else entity[0] if entity[1] is None else entity[1]


_SGML_START = re.compile(rf"(?is){PROLOGUE}<((mteval|(src|ref|tst)set)[\s>]|doc\s[^<>]*id\s*=)")
_XML_START = re.compile(rf"(?s)\s*<\?xml\s|{PROLOGUE}<dataset[\s>]")
SGML = Format("sgml", _read_sgml, _render, (".sgm", ".sgml"), _SGML_START.match, restorable=True)
WMT_XML = Format("wmt-xml", _read_xml, _render, (".xml",), _XML_START.match, labelled=True)
