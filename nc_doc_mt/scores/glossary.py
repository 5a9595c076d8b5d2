"""`glossary`: how many of the source's required terms a candidate uses."""

from collections.abc import Sequence

from nc_doc_mt.core.documents import Sentence
from nc_doc_mt.scores.score import Resources, Score, Unavailable
from nc_doc_mt.text.glossary import Glossary

WEIGHT = 20.0  # from this weight up, a term is required, whatever the models make of it


class GlossaryScore(Score):
    keeps_given = False  # they may be of another glossary

    def __init__(self, glossary: Glossary) -> None:
        self._glossary = glossary

    def of(self, sentence: Sentence) -> Sequence[float]:
        return self._glossary.count_used(sentence.source, (c.text for c in sentence.candidates))


def glossary_score(resources: Resources) -> Score:
    if resources.glossary is None:
        raise Unavailable("there is no --glossary")
    return GlossaryScore(resources.glossary)
