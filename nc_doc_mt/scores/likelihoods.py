"""log q(candidate | source) by the proposal, and log p(source | candidate) by the channel."""

import copy
from collections.abc import Iterator, Sequence

from nc_doc_mt.core.documents import Pool
from nc_doc_mt.core.pools import distinct, model_input
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.scores.score import Resources, Score

_WINDOW = 128  # enough sentences to batch by length; few enough to keep memory flat


class Proposal(Score):
    role = "proposal"

    def __init__(self, resources: Resources) -> None:
        self._scorer = resources.pair_scorer(self.role)
        self._found: dict[tuple[int, str], float] = {}  # a variant's parent is asked for again

    def afresh(self) -> "Proposal":
        fresh = copy.copy(self)
        fresh._found = {}
        return fresh

    def pair(self, source: ModelInput, text: str) -> tuple[ModelInput, str]:
        """The model's input and output."""
        return source, text

    def values(self, pool: Pool, indices: Sequence[int]) -> Iterator[list[float]]:
        with progress_bar(label=self.role, unit="sentences", total=len(indices)) as bar:
            for start in range(0, len(indices), _WINDOW):
                window = {i: pool.sentences[i].candidates for i in indices[start : start + _WINDOW]}
                sources = {index: model_input(pool, index) for index in window}
                keys = [(i, c.text) for i, given in window.items() for c in distinct(given)]
                if keys := [key for key in keys if key not in self._found]:
                    pairs = zip(*(self.pair(sources[i], t) for i, t in keys), strict=True)
                    self._found |= zip(keys, self._scorer.score(*pairs).tolist(), strict=True)
                yield from (
                    [self._found[i, c.text.strip()] for c in given] for i, given in window.items()
                )
                bar.update(len(window))


class Channel(Proposal):
    role = "channel"

    def pair(self, source: ModelInput, text: str) -> tuple[ModelInput, str]:
        return ModelInput(text, place=source.place), source.text
