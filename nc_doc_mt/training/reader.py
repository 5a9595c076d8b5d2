"""From a stream of examples to batches, with a position that can be saved.

No thread reads batches ahead: the next is built while the devices work on the last. So the
position is always that of the step.
"""

import io
from typing import Any

import numpy as np

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.text.tokenizer import Tokenizer
from nc_doc_mt.training import packing
from nc_doc_mt.training.packing import Batch, Example, Shape

_MOST_SKIPPED_IN_A_ROW = 10_000


class Reader(packing.Queue):
    """`source` yields lists of examples; a source of training data also has `position` and `seek`.

    `skipped` counts the examples that were longer than a row. None is trimmed: that would teach a
    model to stop short.
    """

    def __init__(self, source: Any, shape: Shape, tokenizer: Tokenizer, pack: bool = True) -> None:
        super().__init__()
        self._source, self._shape, self._tokenizer, self._pack = source, shape, tokenizer, pack
        self._names = tuple(shape.lengths)
        self._streams = [packing.Stream(np.zeros(0, np.int32)) for _ in range(shape.rows)]
        self.skipped = 0

    def batch(self) -> Batch | None:
        """Returns the next batch, or None when no example is left."""
        start = self._tokenizer.start_id
        if self._shape.streams:
            batch = packing.stream_batch(self, self._shape, start, self._streams)
        else:
            batch = packing.packed_batch(self, self._shape, start, self._pack)
        return batch if batch.tokens["targets"].segments.any() else None

    def take(self) -> Example | None:
        skipped = self.skipped
        while not self:
            if (block := next(self._source, None)) is None:
                return None
            for example in block:
                self.extend(self._fitted(example))
            if not self and self.skipped - skipped > _MOST_SKIPPED_IN_A_ROW:
                raise UserError(
                    f"the examples do not fit in rows of {dict(self._shape.lengths)} tokens: "
                    "raise Recipe.lengths (TASK_FEATURE_LENGTHS)"
                )
        return self.popleft()

    def position(self) -> bytes:
        """The source's position, the examples taken from it but not yet used, and the streams."""
        ragged = {name: [example[name] for example in self] for name in self._names}
        ragged["streams"] = [stream.rest for stream in self._streams]
        arrays: dict = {"positions": np.array([stream.position for stream in self._streams])}
        for name, rows in ragged.items():
            arrays[f"ids.{name}"] = np.concatenate([np.zeros(0, np.int32), *rows])
            arrays[f"ends.{name}"] = np.cumsum([len(row) for row in rows], dtype=np.int64)
        np.savez(saved := io.BytesIO(), **arrays, **self._source.position())
        return saved.getvalue()

    def seek(self, position: bytes) -> None:
        arrays = np.load(io.BytesIO(position))

        def rows(name: str) -> list[np.ndarray]:
            return np.split(arrays[f"ids.{name}"], arrays[f"ends.{name}"])[:-1]

        queued = zip(*map(rows, self._names), strict=True)
        self.clear()
        self.extend(dict(zip(self._names, row, strict=True)) for row in queued)
        self._streams = list(map(packing.Stream, rows("streams"), arrays["positions"].tolist()))
        self._source.seek(arrays)

    def _fitted(self, example: Example) -> list[Example]:
        """A long context loses its oldest tokens, and a long document is cut between sentences."""
        lengths, pieces = self._shape.lengths, [example]
        if not len(example["targets"]):
            return []
        if self._shape.streams:
            return [example]
        if "context" in example:
            example["context"] = example["context"][-lengths["context"] :]
        if "inputs" not in example and len(example["targets"]) > lengths["targets"]:
            ends = np.flatnonzero(example["targets"] == self._tokenizer.end_ids[-1]) + 1
            cut = packing.whole_sentences(example["targets"], ends, lengths["targets"])
            pieces = [{"targets": piece} for piece in cut]
        kept = [p for p in pieces if all(len(p[name]) <= lengths[name] for name in lengths)]
        self.skipped += len(pieces) - len(kept)
        return kept
