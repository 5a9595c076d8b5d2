"""The reasons for a person to look at a translation."""

from collections.abc import Iterator
from dataclasses import replace

from nc_doc_mt.core.documents import NO_TRANSLATION, DocumentResult, SentenceResult
from nc_doc_mt.core.pools import is_open
from nc_doc_mt.protection.keeping import is_copy, is_reordered
from nc_doc_mt.protection.masks import Masker
from nc_doc_mt.scores.fidelity import size
from nc_doc_mt.scores.score import Resources
from nc_doc_mt.text.numbers import number_differences
from nc_doc_mt.text.words import has_loop


def reviewed(result: DocumentResult, resources: Resources, masker: Masker) -> DocumentResult:
    sentences = (
        replace(s, review=tuple(_reasons(s, resources, masker))) if is_open(s.sentence) else s
        for s in result.sentences
    )
    return replace(result, sentences=tuple(sentences))


def _reasons(chosen: SentenceResult, resources: Resources, masker: Masker) -> Iterator[str]:
    source, text = chosen.sentence.source.strip(), chosen.translation
    if not text:
        yield NO_TRANSLATION
        return
    yield from chosen.candidate.review
    mask, languages = masker.mask(source), (resources.source_language, resources.target_language)
    if is_copy(text, mask, resources.target_language):
        yield "it is the source itself, untranslated"
    if text != source:
        for number in number_differences(source, text, *languages).lost:
            yield f"the number {number.text} differs or is missing"
    for entry in resources.glossary.unused(source, [text]) if resources.glossary else ():
        yield f"the glossary's term is not used: {entry}"
    if is_reordered(text, mask):
        yield "placeholders that are filled in turn have changed their order"
    ours, theirs = size(text), size(source)
    if 2 * ours + 10 < theirs:
        yield "it is much shorter than the source"
    if ours > 2.5 * theirs + 20:
        yield "it is much longer than the source"
    if has_loop(text) and not has_loop(source):
        yield "it repeats itself"
