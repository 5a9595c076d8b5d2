"""From examples to the rows of a batch: packed side by side, or as streams of documents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from flax import struct

from nc_doc_mt.core.first_fit import first_fit
from nc_doc_mt.models.tokens import Ids, Tokens

Example = Mapping[str, np.ndarray]
"""Token ids by feature ("inputs", "context", "targets"), with their end tokens."""

# Packing stops after this many examples have found no room. They are the first of the next batch.
_MISFITS = 48


@struct.dataclass
class Batch:
    """`tokens["targets"]` is what the decoder reads, and `labels` what it should predict."""

    tokens: Mapping[str, Tokens]
    labels: Ids


@dataclass(frozen=True)
class Shape:
    """The batches that a model takes. With `streams`, a row runs on in the next batch."""

    rows: int
    lengths: Mapping[str, int]
    streams: bool


class ExampleSource(Protocol):
    def take(self) -> Example | None:
        """Returns the next example, or None at the end."""
        ...

    def put_back(self, examples: Sequence[Example]) -> None: ...


def packed_batch(examples: ExampleSource, shape: Shape, start_id: int, pack: bool = True) -> Batch:
    """Puts each example in the first row with room for all of its features.

    No example may be longer than a row. Without `pack`, each has a row to itself.
    """
    lengths = list(shape.lengths.values())
    sized = (
        (example, [len(example[name]) for name in shape.lengths] if pack else lengths)
        for example in iter(examples.take, None)
    )
    rows, misfits = first_fit(sized, lengths, shape.rows, _MISFITS)
    rows += [[]] * (shape.rows - len(rows))
    examples.put_back(misfits)
    tokens = {
        name: Tokens.pack([[example[name] for example in row] for row in rows], length)
        for name, length in shape.lengths.items()
    }
    targets = tokens["targets"]
    shifted = np.where(targets.positions == 0, start_id, np.roll(targets.ids, 1, axis=1))
    tokens["targets"] = Tokens(shifted.astype(np.int32), targets.positions, targets.segments)
    return Batch(tokens, targets.ids)


@dataclass
class Stream:
    """One row's place: the last token that it predicted, then the rest of the document."""

    rest: np.ndarray
    position: int = 0


def stream_batch(
    examples: ExampleSource, shape: Shape, start_id: int, streams: Sequence[Stream]
) -> Batch:
    """Moves each stream on by a row. One that finishes its document begins the next."""
    length = shape.lengths["targets"]
    ids, positions, segments, labels = np.zeros((4, shape.rows, length), np.int32)
    for row, stream in enumerate(streams):
        filled = segment = 0
        while filled < length:
            if len(stream.rest) < 2:
                if (example := examples.take()) is None:
                    break
                stream.rest, stream.position = np.insert(example["targets"], 0, start_id), 0
            count = min(length - filled, len(stream.rest) - 1)
            span = np.s_[row, filled : filled + count]
            segment += 1
            ids[span], labels[span] = stream.rest[:count], stream.rest[1 : count + 1]
            positions[span], segments[span] = stream.position + np.arange(count), segment
            stream.rest, stream.position = stream.rest[count:], stream.position + count
            filled += count
    return Batch({"targets": Tokens(ids, positions, segments)}, labels)


def whole_sentences(document: np.ndarray, end_id: int, length: int) -> list[np.ndarray]:
    """Cuts a document between sentences into pieces of at most `length` tokens.

    A sentence that is longer than that is a piece of its own.
    """
    ends = np.union1d(np.flatnonzero(document == end_id) + 1, [len(document)])
    pieces, start = [], 0
    while start < len(document):
        first, beyond = np.searchsorted(ends, [start, start + length], side="right")
        end = ends[max(first, beyond - 1)]
        pieces.append(document[start:end])
        start = end
    return pieces
