"""The variants of a draft: the proposal is asked again, in the light of the document."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from nc_doc_mt.candidates.pronouns import pronoun_variants
from nc_doc_mt.candidates.proposing import Proposal
from nc_doc_mt.candidates.requirements import Requirement, offers
from nc_doc_mt.core.documents import Candidate, DocumentResult, Pool
from nc_doc_mt.core.pools import Slot, translated_slots, with_added
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import BranchingModel
from nc_doc_mt.pipeline.branching import Branching
from nc_doc_mt.pipeline.drafts import drafts_of
from nc_doc_mt.scores.terms import Term, settled_terms
from nc_doc_mt.search.document_search import DocumentSearch, pool_of
from nc_doc_mt.search.edits import applied
from nc_doc_mt.search.objective import Weights
from nc_doc_mt.text.terms import content_words, stems

SCORE, WEIGHT = "revision", 1.0

Offers = Iterator[tuple[Slot, Candidate]]


@dataclass(frozen=True)
class Revision:
    """Offers variants of `drafts`. Each has the score `revision`: what the context gains by it."""

    drafts: Sequence[DocumentResult]
    proposal: Proposal | None
    search: DocumentSearch
    weights: Weights
    source_language: str | None
    remember: Callable[..., Iterator[Any]]  # as `Cache.map`, for what the LM decides

    def pools(self, kinds: Collection[str]) -> list[Pool]:
        """Of two offers of one text, the greater gain counts."""
        pools = list(map(pool_of, self.drafts))
        offered = [each for kind in kinds for each in KINDS[kind](self, translated_slots(pools))]
        gains: dict[tuple[int, int, str], float] = {}
        for slot, candidate in offered:
            key, gain = (slot.number, slot.at, candidate.text), candidate.features.get(SCORE, 0.0)
            gains[key] = max(gain, gains.get(key, gain))
        return with_added(
            pools, ((s, c.with_scores({SCORE: gains[s.number, s.at, c.text]})) for s, c in offered)
        )

    def _draft(self, slot: Slot) -> str:
        return self.drafts[slot.number].sentences[slot.at].translation

    def context(self, slots: Sequence[Slot]) -> Offers:
        proposal, weights = self.proposal, self.weights
        if not (proposal and self.search.mode == "doc" and weights[SCORE] > 0):
            return
        if proposal.is_llm:
            yield from self._shown_the_draft(slots, proposal)
        elif proposal.brancher and self.search.lm:
            yield from self._branched(proposal, proposal.brancher)

    def _branched(self, proposal: Proposal, model: BranchingModel) -> Offers:
        weight = self.weights[SCORE] / (self.weights.proposal if self.weights.proposal > 0 else 1)
        sample = proposal.sample()
        drafts = [list(drafts_of(*each, proposal, sample)) for each in enumerate(self.drafts)]
        language = proposal.target_language
        branching = Branching(drafts, model, self.search, language, weight, self.remember)
        for slot, edits in branching.variants():
            text = applied(proposal.hidden(slot, self._draft(slot)), edits)
            variant = proposal.variant(slot, self._draft(slot), "context", text)
            yield slot, variant.with_scores({SCORE: sum(edit.gain for edit in edits)})

    def _shown_the_draft(self, slots: Sequence[Slot], proposal: Proposal) -> Offers:
        drafts = [draft.translations for draft in self.drafts]
        asked = [(slot, proposal.passage(slot, drafts[slot.number])) for slot in slots]
        asked = [(slot, passage) for slot, passage in asked if passage != proposal.passage(slot)]
        answers = proposal.ask([passage for _, passage in asked], 1)
        bar = progress_bar(answers, label="revising", unit="sentences", total=len(asked))
        for (slot, _), candidates in zip(asked, bar, strict=True):
            for each in candidates:
                variant = proposal.variant(slot, self._draft(slot), "context", each.text)
                yield slot, replace(variant, features={**each.features, SCORE: 1.0})

    def terms(self, slots: Sequence[Slot]) -> Offers:
        """The translation that the document has settled on for a recurring word."""
        terms = {n: settled_terms(pool) for n, pool in {s.number: s.pool for s in slots}.items()}
        lacking = [
            (slot, self._draft(slot), [self._requirement(slot, term)])
            for slot in slots
            for term in terms[slot.number]
            if slot.at in term.places and term.stem not in stems(self._draft(slot))
        ]
        yield from offers(lacking, self.proposal, "terms") if self.proposal else ()

    def _requirement(self, slot: Slot, term: Term) -> Requirement:
        """The term is spelt as in the draft's other sentences, where it opens none."""
        texts = (self.drafts[slot.number].sentences[at].translation for at in term.places)
        words = ((text, word) for text in texts for word in content_words(text))
        forms = [text[w.start : w.end] for text, w in words if w.stem == term.stem and w.start]
        start = int(term.places[slot.at] * len(slot.source))
        return Requirement(start, None, forms[:1], lambda text: term.stem in stems(text))

    def pronouns(self, slots: Sequence[Slot]) -> Offers:
        for slot in slots:
            draft = self.drafts[slot.number]
            for text in pronoun_variants(draft, slot.at, self.source_language):
                yield slot, Candidate(text, variant="pronouns", variant_of=self._draft(slot))


KINDS = {"context": Revision.context, "pronouns": Revision.pronouns, "terms": Revision.terms}
