"""The formats, and the choice among them. A new format is a module and a line in `FORMATS`."""

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats import fairseq, jsonl, nbest, plain, prose, sgml, srt, tsv, wmt_xml
from nc_doc_mt.formats.corpus import Format
from nc_doc_mt.formats.lines import TextFile

FORMATS = (
    jsonl.JSONL,
    sgml.SGML,
    wmt_xml.WMT_XML,
    srt.SRT,
    nbest.NBEST,
    fairseq.FAIRSEQ,
    plain.MARKED,
    tsv.TSV,
    plain.TEXT,
    prose.PROSE,
)
NAMES = tuple(format.name for format in FORMATS)


def choose(file: TextFile, name: str | None) -> Format:
    """Returns the named format; else the first that knows the content; else the extension's."""
    if name is not None:
        if name not in NAMES:
            raise UserError(f"unknown format {name!r}; choose from {', '.join(NAMES)}")
        return FORMATS[NAMES.index(name)]
    by_content = (format for format in FORMATS if format.recognises(file.head))
    by_extension = (format for format in FORMATS if file.extension in format.extensions)
    return next(by_content, None) or next(by_extension, plain.TEXT)
