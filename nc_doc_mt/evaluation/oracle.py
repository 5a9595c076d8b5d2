"""The oracle test: with the references among the candidates, how often is one chosen?"""

from collections.abc import Sequence
from dataclasses import replace

from nc_doc_mt.core.documents import Candidate, DocumentResult, Pool, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.evaluation.rate import Rate


def with_references(pool: Pool) -> Pool:
    """Adds the references as candidates without scores, after the others so that they lose ties."""
    sentences = []
    for sentence in pool.sentences:
        present = {candidate.text.strip() for candidate in sentence.candidates}
        added = [Candidate(text) for text in _targets(sentence) if text not in present]
        sentences.append(replace(sentence, candidates=(*sentence.candidates, *added)))
    return replace(pool, sentences=tuple(sentences))


def reference_rate(results: Sequence[DocumentResult]) -> Rate:
    """Counts the sentences whose translation is a reference, of those that had the choice."""
    hits = [
        chosen.translation in _targets(chosen.sentence)
        for result in results
        for chosen in result.sentences
        if _targets(chosen.sentence)
    ]
    if not hits:
        raise UserError("no sentence has a reference to choose")
    return Rate(sum(hits), len(hits))


def _targets(sentence: Sentence) -> list[str]:
    if sentence.pinned is not None or not sentence.source.strip():
        return []
    return list(dict.fromkeys(text.strip() for text in sentence.references if text.strip()))
