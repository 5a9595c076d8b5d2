"""From examples to the rows of a batch: packed side by side, or as streams of documents."""

import collections
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flax import struct

from nc_doc_mt.core.first_fit import first_fit
from nc_doc_mt.models.tokens import Ids, Tokens

Example = dict[str, np.ndarray]
"""Token ids by feature ("inputs", "context", "targets"), with their end tokens."""

# Packing stops after this many examples have found no room. They are the first of the next batch.
_MISFITS = 48
HIDDEN = 0.15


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


class Queue(collections.deque[Example]):
    """The examples that batches are made of. A subclass may fetch more as it runs empty."""

    def take(self) -> Example | None:
        return self.popleft() if self else None


def packed_batch(examples: Queue, shape: Shape, start_id: int, pack: bool = True) -> Batch:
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
    examples.extendleft(reversed(misfits))
    tokens = {
        name: Tokens.pack([[example[name] for example in row] for row in rows], length)
        for name, length in shape.lengths.items()
    }
    targets = tokens["targets"]
    shifted = np.where(targets.positions == 0, start_id, np.roll(targets.ids, 1, axis=1))
    tokens["targets"] = Tokens(shifted.astype(np.int32), targets.positions, targets.segments)
    return Batch(tokens, targets.ids)


def masked_batch(examples: Queue, shape: Shape, tokenizer: Any, rng: np.random.Generator) -> Batch:
    """For a masked LM: hides 15% of the tokens of each row. The other labels are -1."""
    length = shape.lengths["targets"]
    sized = ((example, [len(example["targets"]) + 2]) for example in iter(examples.take, None))
    rows, misfits = first_fit(sized, [length], shape.rows, _MISFITS)
    examples.extendleft(reversed(misfits))
    start, end = tokenizer.start_id, tokenizer.end_ids[-1]
    marked = [[[start, *example["targets"], end] for example in row] for row in rows]
    tokens = Tokens.pack(marked + [[]] * (shape.rows - len(rows)), length)
    ids, labels = np.array(tokens.ids), np.full((shape.rows, length), -1, np.int32)
    for row, is_text in enumerate((tokens.positions > 0) & (ids != end)):
        places = rng.permutation(np.flatnonzero(is_text))[: math.ceil(HIDDEN * is_text.sum())]
        labels[row, places], ids[row, places] = ids[row, places], tokenizer.mask_id
    return Batch({"targets": Tokens(ids, tokens.positions, tokens.segments)}, labels)


@dataclass
class Stream:
    """One row's place: the last token that it predicted, then the rest of the document."""

    rest: np.ndarray
    position: int = 0


def stream_batch(examples: Queue, shape: Shape, start_id: int, streams: Sequence[Stream]) -> Batch:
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


def whole_sentences(document: np.ndarray, ends: np.ndarray, length: int) -> list[np.ndarray]:
    """Cuts a document, where sentences end, into pieces of at most `length` tokens.

    A sentence that is longer than that is a piece of its own.
    """
    ends = np.union1d(ends, [len(document)])
    pieces, start = [], 0
    while start < len(document):
        first, beyond = np.searchsorted(ends, [start, start + length], side="right")
        end = ends[max(first, beyond - 1)]
        pieces.append(document[start:end])
        start = end
    return pieces
