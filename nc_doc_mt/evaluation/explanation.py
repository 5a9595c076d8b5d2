"""Why each sentence's translation was chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nc_doc_mt.core.documents import Candidate, DocumentResult
from nc_doc_mt.core.pools import choices, map_candidates
from nc_doc_mt.scores.context import needs_lm
from nc_doc_mt.search.document_search import DocumentSearch, pool_of
from nc_doc_mt.search.edits import Edit, judged
from nc_doc_mt.search.lockstep import lockstep
from nc_doc_mt.search.objective import Weights, own_scores
from nc_doc_mt.text.swaps import differences

RUNNERS_UP = 4
_EARLIER = 3  # sentences that may have asked for a revision
_CLEAR = 1.0  # nats by which the one that did stands out


@dataclass(frozen=True)
class Option:
    """A candidate, with each weighted score after the sentences that were chosen before it."""

    text: str
    parts: Mapping[str, float]
    variant: str = ""  # its kind, if it is one
    parent: str = ""

    @property
    def total(self) -> float:
        return sum(self.parts.values())


@dataclass(frozen=True)
class Decision:
    """`proposed` is the proposal's own choice, and `alone` the choice without any context.

    `asked_by` is the number of the earlier sentence that called for a revision, if one did.
    """

    number: int
    source: str
    pinned: bool
    candidates: int
    chosen: Option
    proposed: Option
    alone: Option
    runners_up: tuple[Option, ...]
    review: tuple[str, ...]
    asked_by: int | None = None

    @property
    def changed(self) -> bool:
        return self.chosen.text != self.proposed.text

    @property
    def by_context(self) -> bool:
        return self.chosen.text != self.alone.text

    @property
    def outscored(self) -> bool:
        """Whether a runner-up scores higher here, and lost on the sentences that follow."""
        return any(other.total > self.chosen.total + 1e-3 for other in self.runners_up)

    @property
    def rival(self) -> Option | None:
        """The candidate that the choice is best explained against."""
        if self.changed:
            return self.proposed
        return self.alone if self.by_context else next(iter(self.runners_up), None)

    @property
    def margins(self) -> dict[str, float]:
        """How much each score favours the choice over its rival."""
        rival = self.rival
        return {n: part - rival.parts[n] for n, part in self.chosen.parts.items()} if rival else {}


def weights_in_use(weights: Weights, mode: str) -> dict[str, float]:
    return {name: weight for name, weight in weights.in_use(mode).as_dict().items() if weight}


def explain(result: DocumentResult, decoder: DocumentSearch, weights: Weights) -> list[Decision]:
    """Returns a decision for each sentence that is not empty."""
    pool, used = pool_of(result), weights_in_use(weights, decoder.mode)
    revised = _asking_sentences(result, decoder)
    decoder = decoder.remembering() if needs_lm(used, [pool]) else replace(decoder, lm=None)
    proposed = replace(decoder, mode="proposal").decode([pool], weights)[0].translations
    alone = result.translations
    if decoder.mode == "doc" or decoder.context:
        plain = map_candidates([pool], lambda slot: _before_revision(slot.sentence.candidates))
        unrevised = weights.updated({"revision": 0.0})
        alone = replace(decoder, mode="sent", context=()).decode(plain, unrevised)[0].translations
    decisions = []
    for index, lm_scores in enumerate(decoder.lm_scores([result], weights)[0]):
        sentence, text = pool.sentences[index], result.sentences[index].translation
        if not (sentence.source.strip() or text):
            continue
        options = {}
        for at, candidate in enumerate(choices(sentence)):
            scores = {name: float(row[at]) for name, row in lm_scores.items()}
            scores |= own_scores(candidate)
            parts = {name: weight * scores.get(name, 0.0) for name, weight in used.items()}
            marks = candidate.variant, candidate.variant_of
            options[candidate.text] = Option(candidate.text, parts, *marks)
        others = sorted((o for o in options.values() if o.text != text), key=lambda o: -o.total)
        decisions.append(
            Decision(
                number=index + 1,
                source=sentence.source,
                pinned=sentence.pinned is not None,
                candidates=len(options),
                chosen=options[text],
                proposed=options[proposed[index]],
                alone=options[alone[index]],
                runners_up=tuple(others[:RUNNERS_UP]),
                review=result.sentences[index].review,
                asked_by=revised.get(index),
            )
        )
    return decisions


def _asking_sentences(result: DocumentResult, decoder: DocumentSearch) -> dict[int, int]:
    """For revised sentences, the number of the earlier one that alone adds most to the change."""
    found: dict[int, int] = {}
    for index, chosen in enumerate(result.sentences):
        draft, earlier = chosen.candidate.variant_of, range(max(0, index - _EARLIER), index)
        edit = Edit(tuple(differences(draft, chosen.translation)))
        if decoder.lm and chosen.candidate.variant == "context" and edit.swaps and earlier:
            before = ((result.sentences[at].translation, "", ()) for at in earlier)
            tasks = (judged(decoder.lm, (), [s, (draft, "", [edit])], 1, False) for s in before)
            added = [each[1][0].added for each in lockstep(tasks, decoder.lm, decoder.documents)]
            *_, second, best = sorted([0.0, *added])
            if best - second >= _CLEAR:
                found[index] = earlier[added.index(best)] + 1
    return found


def _before_revision(candidates: Sequence[Candidate]) -> Sequence[Candidate]:
    return [c for c in candidates if c.variant != "context"] or candidates
