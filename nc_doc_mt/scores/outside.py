"""`outside`: by how much the proposal prefers its favourite to another system's candidate.

A weak proposal finds a right translation unlikely only because it would not have written it. At
the proposal's weight this gives all of that back, and leaves the judgement to the other scores.
"""

from collections.abc import Sequence
from dataclasses import replace

from nc_doc_mt.core.documents import Pool, Sentence
from nc_doc_mt.core.pools import open_sentences, originals, parent_text, with_candidates
from nc_doc_mt.scores.score import Score

NAME = "outside"  # also a candidate's key for having come with no likelihood


def marked(pool: Pool, all_given: bool) -> Pool:
    """Marks the candidates that have no proposal score yet or, with `all_given`, every one."""
    rows = {index: pool.sentences[index].candidates for index in open_sentences(pool)}
    changes = {
        index: [
            replace(c, extra={**c.extra, NAME: True}) if all_given or c.proposal is None else c
            for c in row
        ]
        for index, row in rows.items()
    }
    return with_candidates(pool, changes)


class Outside(Score):
    is_relative = True

    def of(self, sentence: Sentence) -> Sequence[float]:
        given = [c for c in originals(sentence.candidates) if c.text.strip()]
        best = max((c.proposal or 0.0 for c in given), default=0.0)
        gaps = {c.text.strip(): 0.0 for c in sentence.candidates}
        gaps |= {c.text.strip(): best - (c.proposal or 0.0) for c in given if c.extra.get(NAME)}
        return [gaps[parent_text(c, gaps) or c.text.strip()] for c in sentence.candidates]
