"""Turning text that was prepared for another system back into raw text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from nc_doc_mt.text.preprocessing import detokenize
from nc_doc_mt.text.sentences import CJK

_JOINER = re.compile(r"(?<=\S)@@(?: |$)")
_PIECE = re.compile(r"(?:^| )▁\S")
_ESCAPES = {
    **{"&apos;": "'", "&quot;": '"', "&amp;": "&", "&lt;": "<", "&gt;": ">"},
    **{"&#124;": "|", "&#91;": "[", "&#93;": "]"},
}
_ESCAPE = re.compile("|".join(_ESCAPES))
# French sets a space before ? ! : and ; so those are no evidence.
_DETACHED = re.compile(r"(?<!\.) [.,](?: (?!\.)|$)| @-@ |\w (?:'|&apos;)(?:s|t|re|ll|ve|m)\b")
_ATTACHED = re.compile(r"[^\W\d]{2}(?:, |[.?!]$)")
_HAN_RUN = re.compile(r"[\u4e00-\u9fff]+")
_HAN_GAP = re.compile(r"(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])")
_CJK_GAP = re.compile(f"(?<=[{CJK}]) +| +(?=[{CJK}])")
_SPLIT_CONTRACTION = re.compile(r"(?<=\w) (?:' (s|t|re|ll|ve|m|d)|(n't))\b")
_ELISION = re.compile(r"\b(?:[cdjlmn]|qu|dell|all|un)' \w", re.IGNORECASE)


@dataclass(frozen=True)
class Processing:
    """What was done to a text. It is false where the text is raw."""

    subwords: bool = False
    pieces: bool = False
    escapes: bool = False
    tokenisation: bool = False
    segmentation: bool = False

    def __bool__(self) -> bool:
        return bool(self.describe())

    def describe(self) -> list[str]:
        names = {
            "subwords (@@)": self.subwords,
            "subwords (▁)": self.pieces,
            "escapes": self.escapes,
            "tokenisation": self.tokenisation,
            "word segmentation": self.segmentation,
        }
        return [name for name, done in names.items() if done]

    def undo(self, text: str, language: str | None = None) -> str:
        if self.pieces:
            text = text.replace(" ", "").replace("▁", " ")
        # A sample may hold no rare word and no quotation mark, though the rest of its file does.
        if self.subwords or self.tokenisation:
            text = _JOINER.sub("", text)
        if self.escapes or self.subwords or self.tokenisation:
            text = _ESCAPE.sub(lambda match: _ESCAPES[match[0]], text)
        if self.tokenisation:
            text = _detokenise(text, language)
        if self.segmentation:
            text = _CJK_GAP.sub("", text)
        return text.strip()


def diagnose(sample: Sequence[str]) -> Processing:
    """Judges many lines together, so that one odd line of raw text changes nothing."""
    lines = [line for line in sample if line]

    def share(pattern: re.Pattern[str]) -> float:
        return sum(bool(pattern.search(line)) for line in lines) / max(1, len(lines))

    pieces, subwords = share(_PIECE) > 0.5, share(_JOINER) > 0.02
    lines = [Processing(pieces=pieces).undo(line) for line in lines]
    lines = [_JOINER.sub("", line) for line in lines]
    tokenisation = share(_DETACHED) > max(0.1, 4 * share(_ATTACHED))
    text = "\n".join(lines)
    escaped_throughout = share(_ESCAPE) > 0.1 and not re.search("['\"]", text)
    escapes = escaped_throughout or ((tokenisation or subwords) and share(_ESCAPE) > 0)
    # Words have one or two characters. Subtitles put spaces between clauses, which have more.
    runs = _HAN_RUN.findall(text)
    segmentation = len(_HAN_GAP.findall(text)) >= 8 and len("".join(runs)) < 2.2 * len(runs)
    return Processing(subwords, pieces, escapes, tokenisation, segmentation)


def _detokenise(text: str, language: str | None) -> str:
    text = re.sub(r"(?<!\S)(?:``|'')(?!\S)", '"', text)
    text = _SPLIT_CONTRACTION.sub(lambda match: match[2] or f"'{match[1]}", text)
    return detokenize(text, (language or ("fr" if _ELISION.search(text) else "en"))[:2].lower())
