"""ASS and SSA. pysubs2 reads each line of dialogue, and its text is replaced where it stands."""

import re
import warnings

from nc_doc_mt.core.errors import UserError, first_line
from nc_doc_mt.formats.lines import TextFile
from nc_doc_mt.formats.subtitles.cues import Cue, Dialect
from nc_doc_mt.formats.subtitles.script import subtitle_format

_FIELDS = 10
# Drawings are no text, and karaoke is timed by the syllable.
_NOT_SPEECH = re.compile(r"\\(?:p[1-9]|[kK][fo]?\d)")


def _parse(file: TextFile) -> tuple[list[Cue], list[str]]:
    import pysubs2

    if file.head.strip() and not re.search(
        r"^\s*\[(?:Script Info|Events)\]", file.head, re.I | re.M
    ):
        raise UserError(f"{file.name}:1: ASS begins with a line [Script Info]")
    cues, gaps = [], [list[str]()]
    for line, place, _ in file.lines():
        if not line.lstrip().startswith("Dialogue:"):
            gaps[-1].append(f"{line}\n")
            continue
        try:
            if line.count(",") < _FIELDS - 1:
                raise ValueError(f"expected {_FIELDS} fields, with commas between them")
            with warnings.catch_warnings(action="ignore"):  # about numbers that we do not use
                (event,) = pysubs2.SSAFile.from_string(line.replace("\r", " "), "ass")
        except ValueError as error:
            raise UserError(f"{place}: {first_line(error)}") from None
        if _NOT_SPEECH.search(event.text):
            gaps[-1].append(f"{line}\n")
            continue
        lines = event.text.split("\\N")
        cues.append(Cue(event.start, event.end, lines, place, f"{event.style},{event.name}"))
        gaps[-1].append(line.removesuffix(line.split(",", _FIELDS - 1)[-1]))
        gaps.append(["\n"])
    return cues, ["".join(gap) for gap in gaps]


def _escape(text: str) -> str:
    """Braces would hide text, and no escape works in every player, so they are written wide."""
    text = re.sub(r"\\(?=[nNh])", "＼", text)
    return text.replace("{", "｛").replace("}", "｝").replace("\xa0", "\\h")


_DIALECT = Dialect(
    re.compile(r"(\{[^{}]*\})"),
    _escape,
    lambda text: text.replace("\\h", "\xa0").replace("\\n", " "),
    "\\N",
)
ASS = subtitle_format("ass", _parse, _DIALECT, (".ass", ".ssa"), r"\s*\[Script Info\]")
