"""A batch of token sequences, as the models take it."""

from collections.abc import Sequence

import numpy as np
from flax import struct
from jaxtyping import Array, Bool, Int

Ids = Int[Array | np.ndarray, "batch length"]


@struct.dataclass
class Tokens:
    """Rows that may each hold several sequences, one after another.

    `segments` numbers a row's sequences from 1, and is 0 on padding. `positions` counts from 0
    in each sequence.
    """

    ids: Ids
    positions: Ids
    segments: Ids

    @classmethod
    def pack(cls, rows: Sequence[Sequence[Sequence[int] | np.ndarray]], length: int) -> "Tokens":
        """Lays out each row's sequences, and pads the rows to `length`."""
        ids, positions, segments = np.zeros((3, len(rows), length), np.int32)
        for row, sequences in enumerate(rows):
            start = 0
            for segment, sequence in enumerate(sequences, start=1):
                end = start + len(sequence)
                ids[row, start:end] = sequence
                positions[row, start:end] = np.arange(len(sequence))
                segments[row, start:end] = segment
                start = end
        return cls(ids, positions, segments)


def same_segment(queries: Ids, keys: Ids) -> Bool[Array | np.ndarray, "batch queries keys"]:
    """The mask that keeps packed sequences apart, from the two sides' segment numbers."""
    return queries[:, :, None] == keys[:, None, :]
