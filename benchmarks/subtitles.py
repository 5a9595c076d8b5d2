"""Chinese subtitles, and the pronouns that their source leaves out."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks import wmt
from nc_doc_mt import Document, DocumentResult, Sentence, formats
from nc_doc_mt.text.pronouns.personal import mentions

_PRONOUN = re.compile("[我你您他她它]们?")
_MARK = re.compile(r"<([^>]*)>_[A-Za-z]+")
_ENGLISH = {"我": "I", "你": "you", "您": "you", "他": "he", "她": "she", "它": "it"}
_PLURAL = {"I": "we", "you": "you"}


def referents(chinese: str) -> list[str]:
    found = ((_ENGLISH[word[0]], len(word) > 1) for word in _PRONOUN.findall(chinese))
    return [_PLURAL.get(one, "they") if is_plural else one for one, is_plural in found]


def mzprt(folder: Path) -> list[Document]:
    """The source without the pronouns that people have marked as dropped."""
    sides = ((folder / f"Movie_Subtitle_test.{side}").read_text("utf-8") for side in ("zh", "en"))
    chinese, english = (text.split("[doc]\n")[1:] for text in sides)
    documents = []
    for number, texts in enumerate(zip(chinese, english, strict=True)):
        sentences = (
            _sentence(_MARK.sub("", marked), reference, referents(" ".join(_MARK.findall(marked))))
            for marked, reference in zip(*map(str.splitlines, texts), strict=True)
        )
        documents.append(Document(str(number), tuple(sentences)))
    return documents


def development(folder: Path) -> list[Document]:
    """TVsub has no marks, so a reference's pronoun counts as dropped if the source lacks it."""
    options = formats.ReadOptions(docids=folder / "dev.docids", references=(folder / "dev.en",))
    documents = []
    for document in formats.read(folder / "dev.zh", options).documents:
        sentences = []
        for each in wmt.beginning(document, 200).sentences:
            dropped = set(mentions(each.references[0])) - set(referents(each.source))
            sentences.append(_sentence(each.source, each.references[0], list(dropped)))
        documents.append(replace(document, sentences=tuple(sentences)))
    return documents


def _sentence(source: str, reference: str, dropped: Sequence[str]) -> Sentence:
    """Only a pronoun that the reference has, and the source has not elsewhere, is counted."""
    counted = set(dropped).intersection(mentions(reference)) - set(referents(source))
    return Sentence(source, references=(reference,), extra={"dropped": sorted(counted)})


def recovered(results: Sequence[DocumentResult]) -> tuple[float, int]:
    """The percentage of dropped pronouns that the translations have, and their number."""
    found = [
        pronoun in mentions(each.translation)
        for result in results
        for each in result.sentences
        for pronoun in each.sentence.extra["dropped"]
    ]
    return 100 * sum(found) / len(found), len(found)
