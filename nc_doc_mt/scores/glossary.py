"""`glossary`: how many of the source's required terms a candidate uses."""

import logging
from collections.abc import Iterable, Sequence

from nc_doc_mt.core.documents import Pool, Sentence
from nc_doc_mt.scores.score import Resources, Score, Unavailable
from nc_doc_mt.text.glossary import Glossary

WEIGHT = 20.0  # outweighs the models' usual preference for one term over another

logger = logging.getLogger(__name__)


class GlossaryScore(Score):
    keeps_given = False  # they may be of another glossary

    def __init__(self, glossary: Glossary) -> None:
        self._glossary = glossary

    def of(self, sentence: Sentence) -> Sequence[float]:
        return self._glossary.count_used(sentence.source, (c.text for c in sentence.candidates))

    def values(self, pool: Pool, indices: Sequence[int]) -> Iterable[Sequence[float]]:
        for message in self._glossary.unmet(pool):
            logger.warning("glossary: %s", message)
        return super().values(pool, indices)


def glossary_score(resources: Resources) -> Score:
    if resources.glossary is None:
        raise Unavailable("there is no --glossary")
    return GlossaryScore(resources.glossary)
