"""Small edits of a draft, and the language model's judgement of them.

The LM is asked two things about an edit. Its `margin` is how much likelier the new words are than
the draft's own, in context. What the context has `added` is that margin, less the same without any
context. After "There is a park.", "It" for "He" may have a margin of 4, of which the context has
added 3. An edit gains only if it has both: a word that is merely commoner has a margin alone, and
one that is hardly possible in its place may seem to get much from any context.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nc_doc_mt.core.protocols import PrefixScorer, Query, Spans
from nc_doc_mt.search.lockstep import Task, sums
from nc_doc_mt.text.swaps import Swap, edited

_NOISE = 0.5  # nats that a context adds to a word by chance
_MOST_ALONE = 3.0  # by one model, since a word of the topic gets much, right or wrong
LEAST_GAIN = 1.0  # of an edit that is made
_DOUBT = 1.0  # by which the LM may prefer the draft's word, and the edit still gain


@dataclass(frozen=True)
class Edit:
    """Swaps that go together. `log_ratio` is the proposal's, against the draft.

    `by_proposal` is what an earlier sentence adds to that, and `added` and `margin` are the LM's.
    """

    swaps: tuple[Swap, ...]
    log_ratio: float = 0.0
    by_proposal: float = 0.0
    added: float = 0.0
    margin: float = 0.0

    @property
    def gain(self) -> float:
        """What the context adds by both models. Neither counts for much more than the other."""
        by_proposal = min(self.by_proposal, self.added + _MOST_ALONE)
        by_lm = min(self.added, self.margin + _DOUBT, max(0.0, by_proposal) + _MOST_ALONE)
        return by_proposal + by_lm - _NOISE

    def value(self, weight: float) -> float:
        """Above 0 for an edit that is better than the draft."""
        return self.log_ratio + weight * self.gain

    def promise(self, weight: float) -> float:
        """Its value at best, when only one word is judged: "du" may yet get a verb that agrees."""
        words = sum(len(swap.word.split()) for swap in self.swaps)
        return self.log_ratio + weight * (self.added * min(words, 2) - _NOISE)


def wins(edits: Sequence[Edit], weight: float) -> list[Edit]:
    """The edits that are better than the draft; of those that touch one word, the best."""
    chosen, taken = [], set[int]()
    for edit in sorted(edits, key=lambda edit: -edit.value(weight)):
        places = {at for swap in edit.swaps for at in range(swap.start, swap.end)}
        if edit.value(weight) > 0 and edit.gain > LEAST_GAIN and not places & taken:
            chosen.append(edit)
            taken |= places
    return chosen


def judged(
    lm: PrefixScorer[object],
    context: Sequence[str],
    draft: Sequence[str],
    following: Mapping[int, str],
    edits: Mapping[int, Sequence[Edit]],
    weight: float,
    is_rough: bool,
) -> Task[dict[int, list[Edit]]]:
    """Each sentence's edits, with `added` and `margin`.

    Later sentences are judged after the earlier ones as edited, so a repair carries on.
    """
    state, found = lm.start(context), {}
    for index, text in enumerate(draft[: max(edits, default=-1) + 1]):
        if row := edits.get(index):
            # Each edit is compared with the draft's own words in the same places.
            kept = [[Swap(a, b, text[a:b]) for a, b, _ in edit.swaps] for edit in row]
            versions = [*(edit.swaps for edit in row), *kept]
            texts, spans = [edited(text, swaps) for swaps in versions], [*map(_spans, versions)]
            query = Query(lm.start(), texts, spans=spans, is_rough=is_rough)
            answers = yield [replace(query, prefix=state, following=following[index]), query]
            after, alone = (sums(each[: len(row)]) - sums(each[len(row) :]) for each in answers)
            found[index] = [
                replace(edit, added=float(margin - before), margin=float(margin))
                for edit, margin, before in zip(row, after, alone, strict=True)
            ]
        if text:
            swaps = (swap for edit in wins(found.get(index, ()), weight) for swap in edit.swaps)
            [state] = lm.advance([state], [edited(text, swaps)])
    return found


def _spans(swaps: Sequence[Swap]) -> Spans:
    """Where the new words stand in the edited text."""
    spans, shift = [], 0
    for start, end, word in sorted(swaps):
        spans.append((start + shift, start + shift + len(word)))
        shift += len(word) - (end - start)
    return tuple(spans)
