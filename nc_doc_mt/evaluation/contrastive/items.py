"""A contrastive item in the pool format.

The right candidate has `"correct": true`, and its sentence a `"phenomenon"`. The sentences before
it are the context, and are pinned.
"""

from collections.abc import Iterable, Sequence

from nc_doc_mt.core.documents import Candidate, Pool, Sentence

CORRECT = "correct"
PHENOMENON = "phenomenon"

Pair = tuple[str, str]
"""A source sentence and its translation."""


def make_item(
    id: str, context: Sequence[Pair], right: Pair, wrong: Iterable[str], phenomenon: str
) -> Pool:
    before = [Sentence(source, pinned=text) for source, text in context if text]
    source, text = right
    candidates = (Candidate(text, extra={CORRECT: True}), *map(Candidate, wrong))
    item = Sentence(source, candidates, (text,), extra={PHENOMENON: phenomenon})
    return Pool(id, (*before, item))
