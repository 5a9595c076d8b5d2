"""NIST and WMT SGML, and NIST's XML of the same shape.

Real files are not well-formed, so only the tags of sets, documents and segments count as markup.
"""

import html
import html.entities
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from nc_doc_mt.core.documents import Document
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats import markup
from nc_doc_mt.formats.corpus import Block, Format, Piece, ReadOptions, UniqueIds
from nc_doc_mt.formats.lines import TextFile
from nc_doc_mt.formats.markup import Segment, Version

_ROLES = {"srcset": "src", "refset": "ref", "tstset": "hyp"}
_TAG = re.compile(
    r'<!--|<(/?)(srcset|refset|tstset|doc|seg)(?=[\s/>])((?:"[^"<\n]*"|[^<>])*+)>', re.IGNORECASE
)
_SEGMENT_END = re.compile(r"<(/?)seg(?:\s[^<>]*)?>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(?<![\w:-])([\w:-]++)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")
_ENTITY = re.compile(r"<!\[CDATA\[(.{0,20000}?)\]\]>|&(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|\w+);", re.S)


@dataclass
class _Doc:
    """A `<doc>`. `gaps` is the text around its segments' contents."""

    role: str
    set_number: int
    set_attributes: Mapping[str, str]
    attributes: Mapping[str, str]
    place: str
    segments: list[Segment] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)

    @property
    def system(self) -> str:
        return self.set_attributes.get("sysid") or self.attributes.get("sysid", "")

    def version(self) -> Version:
        return Version(self.role, self.system, self.segments, self.place)


class _Scanner:
    """Walks over the tags of sets and documents, and over whole segments."""

    def __init__(self, text: str, name: str) -> None:
        self._text, self._name = text, name
        self._position, self._line, self._counted = 0, 1, 0

    def documents(self) -> Iterator[_Doc]:
        role, sets, attributes, opened = "src", 0, dict[str, str](), None
        while tag := self._next_tag():
            name, place = tag[2].lower(), self._place(tag.start())
            if name in _ROLES:
                opened = None if tag[1] else f"{place}: <{name}>"
                role, sets, attributes = _ROLES[name], sets + 1, _attributes(tag[3])
            elif name == "doc" and not tag[1]:
                yield self._filled(_Doc(role, sets, attributes, _attributes(tag[3]), place), tag)
            else:
                raise UserError(f"{place}: <{tag[1]}{name}> outside a document")
        if opened:
            raise UserError(f"{opened} is never closed; is the file cut short?")
        if not sets and not self._position and self._text.strip():
            raise UserError(f"{self._name}:1: no <doc> here; is this SGML?")

    def _filled(self, doc: _Doc, opening: re.Match[str]) -> _Doc:
        gap_start, pending = self._position, ""
        if opening[3].endswith("/"):
            return replace(doc, gaps=[""])
        while (tag := self._next_tag()) and tag[2].lower() == "seg":
            place = self._place(tag.start())
            if tag[1]:
                raise UserError(f"{place}: </seg> without <seg>")
            attributes = tag[3].removesuffix("/")
            doc.gaps.append(f"{pending}{self._text[gap_start : tag.start()]}<seg{attributes}>")
            text = "" if tag[3].endswith("/") else self._content(place)
            doc.segments.append(Segment(_attributes(attributes).get("id"), text, place))
            gap_start, pending = self._position, "</seg>"
        if not (tag and tag[1] and tag[2].lower() == "doc"):
            raise UserError(f"{doc.place}: <doc> is never closed")
        doc.gaps.append(pending + self._text[gap_start : tag.start()])
        return doc

    def _content(self, place: str) -> str:
        end = _SEGMENT_END.search(self._text, self._position)
        if not (end and end[1]):
            raise UserError(f"{place}: <seg> is never closed")
        content, self._position = self._text[self._position : end.start()], end.end()
        return markup.unwrap(_unescape(content))

    def _next_tag(self) -> re.Match[str] | None:
        while (tag := _TAG.search(self._text, self._position)) and not tag[2]:
            end = self._text.find("-->", tag.end())
            if end < 0:
                raise UserError(f"{self._place(tag.start())}: a comment is never closed")
            self._position = end
        if tag:
            self._position = tag.end()
        return tag

    def _place(self, position: int) -> str:
        self._line += self._text.count("\n", self._counted, position)
        self._counted = position
        return f"{self._name}:{self._line}"


def _read(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    text = file.text()
    markup.refuse_entities(text, file.name)
    by_id: dict[str, list[_Doc]] = {}
    uniques: dict[tuple[int, str], UniqueIds] = {}
    for doc in _Scanner(text, file.name).documents():
        unique = uniques.setdefault((doc.set_number, doc.system), UniqueIds())
        id = unique(doc.attributes.get("docid") or doc.attributes.get("id") or "doc")
        by_id.setdefault(id, []).append(doc)
    if not by_id:
        return
    attributes = dict(next(iter(by_id.values()))[0].set_attributes)
    attributes["trglang"] = options.target_lang or attributes.get("trglang", "any")
    attributes.pop("refid", None)
    if "sysid" in attributes:
        attributes["sysid"] = markup.SYSTEM
    yield _start_tag("tstset", attributes) + "\n"
    yield from (_block(id, docs) for id, docs in by_id.items())
    yield "</tstset>\n"


def _block(id: str, docs: list[_Doc]) -> Block:
    main = next((doc for doc in docs if doc.role == "src"), docs[0])
    others = [doc.version() for doc in docs if doc.role != "src"] if len(docs) > 1 else []
    sentences = markup.join_versions(main.version(), others)
    if others and main.role != "src" and any(doc.role == "hyp" for doc in docs):
        sentences = tuple(replace(sentence, source="") for sentence in sentences)
    gaps = list(main.gaps)
    gaps[0] = _start_tag("doc", {**main.attributes, "sysid": markup.SYSTEM}) + gaps[0]
    gaps[-1] += "</doc>\n"
    extra = {
        k: v for k, v in main.attributes.items() if k not in ("docid", "id", "sysid", "version")
    }
    return Block(Document(id, sentences, extra), tuple(gaps))


def _attributes(text: str) -> dict[str, str]:
    """Of a repeated attribute the first counts: WMT puts the system before `sysid="ref"`."""
    found: dict[str, str] = {}
    for name, *values in _ATTRIBUTE.findall(text):
        found.setdefault(name.lower(), _unescape("".join(values)))
    return found


def _start_tag(name: str, attributes: Mapping[str, str]) -> str:
    quoted = {key: markup.escape(text).replace('"', "&quot;") for key, text in attributes.items()}
    return f"<{name}" + "".join(f' {key}="{text}"' for key, text in quoted.items()) + ">"


def _unescape(text: str) -> str:
    """Decodes whole entities only, so that `R&D` and `?a=1&copy=2` stay as they are."""

    def decode(match: re.Match[str]) -> str:
        if match[2] is None:
            return match[1]
        if match[2].startswith("#"):
            return html.unescape(match[0])
        return html.entities.html5.get(f"{match[2]};", match[0])

    return _ENTITY.sub(decode, text)


SGML = Format(
    "sgml",
    _read,
    markup.render,
    extensions=(".sgm", ".sgml"),
    recognises=re.compile(
        markup.PROLOGUE + r"<(?:(?:mteval|srcset|refset|tstset)[\s>]|doc\s[^<>]*id\s*=)",
        re.IGNORECASE | re.DOTALL,
    ).match,
    restorable=True,
)
