"""What the SGML and XML formats share: parsing, escaping, and parallel lists of segments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lxml import etree

from nc_doc_mt.core.documents import Candidate, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats.corpus import Block, fill_gaps, one_line

SYSTEM = "nc-doc-mt"
# What may stand before the first element: a declaration, a document type, comments.
PROLOGUE = r"(?:\s|<\?[^>]*>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?>)*+"
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Segment(NamedTuple):
    id: str | None
    text: str
    place: str


@dataclass(frozen=True)
class Version:
    """A document as its source, a reference (`ref`) or a system's output (`hyp`) has it."""

    role: str
    name: str
    segments: Sequence[Segment]
    place: str


def join_versions(source: Version, others: Sequence[Version]) -> tuple[Sentence, ...]:
    """Returns the source's sentences with the references and candidates of the other versions."""
    columns = [(version, _aligned(version, source)) for version in others]
    return tuple(
        Sentence(
            segment.text,
            tuple(
                Candidate(texts[index], extra={"system": version.name})
                for version, texts in columns
                if version.role == "hyp"
            ),
            tuple(texts[index] for version, texts in columns if version.role == "ref"),
            place=segment.place,
        )
        for index, segment in enumerate(source.segments)
    )


def _aligned(version: Version, source: Version) -> list[str]:
    if len(version.segments) != len(source.segments):
        raise UserError(
            f"{version.place}: {len(version.segments)} segments, "
            f"but the same document has {len(source.segments)} at {source.place}"
        )
    by_id = {segment.id: segment.text for segment in version.segments}
    ids = [segment.id for segment in source.segments]
    if len(by_id) == len(ids) and set(by_id) == set(ids):
        return [by_id[id] for id in ids]
    return [segment.text for segment in version.segments]


def unwrap(text: str) -> str:
    """Returns a segment's text without the line breaks and indentation of a pretty-printer."""
    return " ".join(part for line in text.split("\n") if (part := line.strip()))


def escape(text: str) -> str:
    text = _NOT_XML.sub("", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def render(block: Block, translations: Sequence[str]) -> str:
    return fill_gaps(block.gaps, (escape(one_line(text)) for text in translations))


def refuse_entities(text: str, name: str) -> None:
    if match := re.search("<!ENTITY", text, re.IGNORECASE):
        line = text.count("\n", 0, match.start()) + 1
        raise UserError(f"{name}:{line}: entities are never expanded; write out their text")


def parse_xml(text: str, name: str, keep_comments: bool = False) -> etree._Element:
    refuse_entities(text, name)
    parser = etree.XMLParser(
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=not keep_comments,
        remove_pis=not keep_comments,
    )
    # The text is decoded already, whatever its declaration says. Line numbers must stay.
    text = re.sub(r"\A\s*<\?xml[^>]*>", lambda match: "\n" * match[0].count("\n"), text)
    try:
        root = etree.fromstring(text.encode(), parser)
    except etree.XMLSyntaxError as error:
        reason = re.split(
            r",? (?:use XML_PARSE_HUGE|try XML_PARSE_HUGE|line \d+, column)", error.msg
        )
        raise UserError(f"{name}:{error.lineno}: not well-formed XML: {reason[0]}") from None
    for entity in root.iter(etree.Entity):
        line = entity.getparent().sourceline
        raise UserError(f"{name}:{line}: {entity.text} is never expanded; write out its text")
    return root
