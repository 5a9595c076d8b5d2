"""Small edits of a draft, and the language model's judgement of them.

The LM is asked two things about an edit. Its `margin` is how much likelier the new words are than
the draft's own, in context. What the context has `added` is that margin, less the same without any
context. After "There is a park.", "It" for "He" may have a margin of 4, of which the context has
added 3. The LM backs an edit only if it has both: a word that is merely commoner has a margin
alone, and one that is hardly possible in its place may seem to get much from any context.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nc_doc_mt.core.protocols import PrefixScorer, Query, Spans
from nc_doc_mt.search.lockstep import Task, sums
from nc_doc_mt.text.swaps import Swap, edited

NOISE = 0.5  # nats that a context adds to a word by chance
_PROPOSALS_SAY = 1.5  # the weight of `by_proposal`; a sentence model understates its context
_MOST_BY_PROPOSAL = 5.0  # more means that the earlier sentence has made it lose its place
_MOST_ALONE = 3.0  # by which the LM may exceed the proposal; it favours any word of the topic
_LEAST_GAIN = 1.5  # of an edit that is made
CLEAR = 2.0  # nats by which one model shows that the context asks for a word
_NEAR = -1.0  # by which an edit may fall short, since other words or scores may make up for it
_DOUBT = 2.0  # by which the LM may prefer the draft's word, and the edit still gain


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
        """What the context adds by both models. The LM counts for little more than the other."""
        by_proposal = _PROPOSALS_SAY * min(self.by_proposal, _MOST_BY_PROPOSAL)
        by_lm = min(self.added, self.margin + _DOUBT, max(0.0, by_proposal) + _MOST_ALONE)
        return by_proposal + by_lm - NOISE

    @property
    def in_context(self) -> float:
        """The proposal's log-ratio after the earlier sentence."""
        return self.log_ratio + self.by_proposal

    @property
    def places(self) -> set[int]:
        return {at for swap in self.swaps for at in range(swap.start, swap.end)}

    def moved(self, by: int) -> "Edit":
        return replace(self, swaps=tuple(Swap(a + by, b + by, word) for a, b, word in self.swaps))

    def value(self, weight: float) -> float:
        """Above 0 for an edit that is better than the draft."""
        return self.log_ratio + weight * self.gain

    def nearly_wins(self, weight: float) -> bool:
        return self.gain > _LEAST_GAIN and self.value(weight) > _NEAR

    @property
    def is_asked_for(self) -> bool:
        """By either model, even if the other words do not yet agree with it."""
        return self.added > CLEAR or (self.by_proposal > CLEAR and self.in_context > _NEAR)

    def is_promising(self, weight: float) -> bool:
        may_yet = self.is_asked_for and max(self.in_context, self.promise(weight)) > _NEAR
        return may_yet or self.nearly_wins(weight)

    def promise(self, weight: float) -> float:
        """Its value at best, when only one word is judged: "du" may yet get a verb that agrees."""
        words = sum(len(swap.word.split()) for swap in self.swaps)
        return self.in_context + weight * (self.added * min(words, 2) - NOISE)


def wins(edits: Sequence[Edit], weight: float) -> list[Edit]:
    """The edits that are better than the draft; of those that touch one word, the best."""
    chosen: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: -edit.value(weight)):
        is_free = not any(edit.places & other.places for other in chosen)
        if edit.nearly_wins(weight) and edit.value(weight) > 0 and is_free:
            chosen.append(edit)
    return chosen


def judged(
    lm: PrefixScorer[object],
    context: Sequence[str],
    sentences: Sequence[tuple[str, str, Sequence[Edit]]],
    weight: float,
    is_rough: bool,
) -> Task[list[Sequence[Edit]]]:
    """From each sentence's text, following text and edits, the edits with `added` and `margin`.

    Later sentences are judged after the earlier ones as edited, so a repair carries on.
    """
    state, found = lm.start(context), list[Sequence[Edit]]()
    last = max((at for at, (*_, row) in enumerate(sentences) if row), default=0)
    for text, following, row in sentences:
        if row:
            # Each edit is compared with the draft's own words in the same places.
            kept = [[Swap(a, b, text[a:b]) for a, b, _ in edit.swaps] for edit in row]
            versions = [*(edit.swaps for edit in row), *kept]
            texts, spans = [edited(text, swaps) for swaps in versions], [*map(_spans, versions)]
            query = Query(lm.start(), texts, spans=spans, is_rough=is_rough)
            answers = yield [replace(query, prefix=state, following=following), query]
            after, alone = (sums(each[: len(row)]) - sums(each[len(row) :]) for each in answers)
            row = [
                replace(edit, added=float(margin - before), margin=float(margin))
                for edit, margin, before in zip(row, after, alone, strict=True)
            ]
        found.append(row)
        if len(found) <= last:
            [state] = lm.advance([state], [applied(text, wins(row, weight))])
    return found


def applied(text: str, edits: Sequence[Edit]) -> str:
    return edited(text, (swap for edit in edits for swap in edit.swaps))


def _spans(swaps: Sequence[Swap]) -> Spans:
    """Where the new words stand in the edited text."""
    spans, shift = [], 0
    for start, end, word in sorted(swaps):
        spans.append((start + shift, start + shift + len(word)))
        shift += len(word) - (end - start)
    return tuple(spans)
