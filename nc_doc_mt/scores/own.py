"""A user's own score: `function(source, candidates)` gives a number for each candidate."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from nc_doc_mt.core.documents import Pool
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.plugins import failure, load_function, name_of
from nc_doc_mt.core.pools import distinct
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.scores.score import Score

WEIGHT = 1.0
_RESERVED = ("lm", "proposal", "channel", "length")


def checked_functions(given: Any) -> dict[str, Any]:
    """The functions by name, with those given as "module:function" imported."""
    if not isinstance(given, Mapping):
        raise UserError(f"scores must map names to functions, not be {given!r:.40}")
    for name, function in given.items():
        if not isinstance(name, str) or name in _RESERVED:
            raise UserError(f"a score of your own cannot be named {name!r}")
        if not (callable(function) or isinstance(function, str)):
            raise UserError(f"the score {name!r} must be a function, not {function!r:.40}")
    return {name: load_function(f) if isinstance(f, str) else f for name, f in given.items()}


class OwnScore(Score):
    def __init__(self, name: str, function: Any) -> None:
        self._function, self._label = function, f"the score {name!r} ({name_of(function)})"

    def values(self, pool: Pool, indices: Sequence[int]) -> Iterator[list[Any]]:
        for index in progress_bar(indices, label="scoring", unit="sentences"):
            sentence, where = pool.sentences[index], f"{pool.locate(index)}: {self._label}"
            texts = [candidate.text for candidate in distinct(sentence.candidates)]
            try:
                given = self._function(sentence.source, list(texts))
                values = list(given) if hasattr(given, "__iter__") else None
            except Exception as error:
                raise UserError(f"{where} raised {failure(error)}") from error
            if values is None or len(values) != len(texts):
                got = f"{given!r:.40}" if values is None else f"{len(values)} numbers"
                raise UserError(f"{where} gave {got} for {len(texts)} candidates")
            by_text = dict(zip(texts, values, strict=True))
            yield [by_text[candidate.text.strip()] for candidate in sentence.candidates]
