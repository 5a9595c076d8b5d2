"""The formats, and the choice among them. A new format is a module and a line in `FORMATS`."""

import re

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats import (
    fairseq,
    flat_lists,
    jsonl,
    markdown,
    nbest,
    plain,
    prose,
    sgml,
    tsv,
    wmt_xml,
    xliff,
)
from nc_doc_mt.formats.corpus import Format
from nc_doc_mt.formats.lines import EXPORT, TextFile
from nc_doc_mt.formats.subtitles import ass, srt, vtt

FORMATS = (
    flat_lists.SOCKEYE,
    jsonl.JSONL,
    sgml.SGML,
    xliff.XLIFF,
    wmt_xml.WMT_XML,
    srt.SRT,
    vtt.VTT,
    ass.ASS,
    flat_lists.FLAT,
    nbest.NBEST,
    fairseq.FAIRSEQ,
    plain.MARKED,
    tsv.TSV,
    markdown.MARKDOWN,
    plain.TEXT,
    prose.PROSE,
)
NAMES = tuple(format.name for format in FORMATS)
# Read as plain text, these would be ruined: by name, their extensions and how they begin.
UNSUPPORTED = {
    "HTML": (
        (".html", ".htm", ".xhtml"),
        re.compile(r"(?is)\A(?:\s|<\?.*?>|<!--.*?-->)*+<(?:!doctype html|html|head|body)[\s>]"),
    ),
    "a gettext file": (
        (".po", ".pot"),
        re.compile(r'(?m)^msgid ".*"\n(?:".*"\n)*+msg(?:str|id_plural)'),
    ),
}


def choose(file: TextFile, name: str | None) -> Format:
    """Returns the named format; else the first that knows the content; else the extension's."""
    if name is not None:
        if name not in NAMES:
            raise UserError(f"unknown format {name!r}; choose from {', '.join(NAMES)}")
        return FORMATS[NAMES.index(name)]
    if file.extension in markdown.MARKDOWN.extensions:  # which may begin like anything
        return markdown.MARKDOWN
    for kind, (extensions, start) in UNSUPPORTED.items():
        if file.extension in extensions or start.search(file.head):
            raise UserError(f"{file.name}: this is {kind}; {EXPORT}")
    by_content = (format for format in FORMATS if format.recognises(file.head))
    by_extension = (format for format in FORMATS if file.extension in format.extensions)
    return next(by_content, None) or next(by_extension, plain.TEXT)
