"""The steps from a group of documents to their translations. Every command runs these."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from nc_doc_mt.candidates.proposing import Proposal
from nc_doc_mt.candidates.requirements import with_terms
from nc_doc_mt.core.documents import Candidate, Document, DocumentResult, Pool, SentenceResult
from nc_doc_mt.core.pools import (
    Slot,
    as_one_document,
    choices,
    distinct,
    eligible,
    map_candidates,
    open_slots,
)
from nc_doc_mt.pipeline import revising
from nc_doc_mt.pipeline.review import reviewed
from nc_doc_mt.pipeline.roles import Roles
from nc_doc_mt.protection.keeping import keeping_spans
from nc_doc_mt.protection.masks import Masker
from nc_doc_mt.scores.filling import fill, fill_without_model, lacking
from nc_doc_mt.scores.own import OwnScore
from nc_doc_mt.scores.registry import SCORES
from nc_doc_mt.scores.score import Score, Unavailable
from nc_doc_mt.search.document_search import DocumentSearch, pool_of
from nc_doc_mt.search.objective import Weights

_TERM_ROUNDS = 3


@dataclass(frozen=True)
class Flow:
    """Each step takes a list of documents and returns one. `scores` are those to compute."""

    roles: Roles
    masker: Masker
    scores: Sequence[str]
    asks_proposal: bool  # for terms and variants; given candidates may have no model behind them
    context: Sequence[str] = ()
    annotate: Callable[[Pool], Pool] = lambda pool: pool
    related: bool = False  # the documents are to agree in their terms

    def translate(
        self, documents: Sequence[Document], search: DocumentSearch, weights: Weights
    ) -> list[DocumentResult]:
        return self.decode(self.prepare(self.propose(documents)), search, weights)

    def rerank(
        self, pools: Sequence[Pool], search: DocumentSearch, weights: Weights
    ) -> list[DocumentResult]:
        return self.decode(self.prepare(self.mark_given(pools)), search, weights)

    def prepare(self, pools: Sequence[Pool]) -> list[Pool]:
        """The pools as the search sees them, whatever its weights."""
        pools = self.require(self.score(self.select(pools)))
        return [self.annotate(pool) for pool in pools]

    def decode(
        self, pools: Sequence[Pool], search: DocumentSearch, weights: Weights
    ) -> list[DocumentResult]:
        results = self.search(pools, search, weights)
        if (offered := self.revise(results, search, weights)) != list(pools):
            results = self.search_again(results, self.score(self.select(offered)), search, weights)
        return [reviewed(result, self.roles, self.masker) for result in results]

    def propose(self, documents: Sequence[Document]) -> list[Pool]:
        if not open_slots(documents):
            return list(documents)
        proposal = self.roles.proposal(self.masker, self.context)
        return proposal.propose(self._marking(documents, lambda c: True), self.roles.settings.k)

    def mark_given(self, pools: Sequence[Pool]) -> list[Pool]:
        """Notes which candidates are other systems', for the score `outside`."""
        return self._marking(pools, lambda candidate: candidate.proposal is None)

    def select(self, pools: Sequence[Pool]) -> list[Pool]:
        """Leaves each sentence its distinct candidates that would not break the file."""

        def selected(slot: Slot) -> Sequence[Candidate]:
            mask, language = self.masker.mask(slot.source), self.roles.target_language
            return distinct(keeping_spans(eligible(slot.pool, slot.at), mask, language))

        return map_candidates(pools, selected)

    def require(self, pools: Sequence[Pool]) -> Sequence[Pool]:
        """A branch brings in one term, so a sentence may take several rounds."""
        glossary = self.roles.glossary
        if not (glossary and self.roles.settings.weights_in_use["glossary"] > 0 and self._reviser):
            return pools
        for _ in range(_TERM_ROUNDS if self._reviser.brancher else 1):
            if (offered := with_terms(pools, self._reviser, glossary)) == pools:
                break
            pools = self.score(self.select(offered))
        return pools

    def score(self, pools: Sequence[Pool]) -> list[Pool]:
        """A variant takes its parent's value of each score that is not computed here."""
        every = (c for slot in open_slots(pools) for c in slot.sentence.candidates)
        given = dict.fromkeys(name for candidate in every for name in candidate.features)
        for name in dict.fromkeys([*self.scores, *given]):
            is_stale = not SCORES.get(name, Score).keeps_given
            is_wanted = name in self.scores and (is_stale or lacking(pools, name))
            if not (is_wanted and (score := self._score(name))):
                pools = fill_without_model(pools, name)
            elif self.related and score.reads_document:
                pools = as_one_document(pools, functools.partial(_fill_one, name, score))
            else:
                pools = fill(pools, name, score)
        return list(pools)

    def search(
        self, pools: Sequence[Pool], search: DocumentSearch, weights: Weights
    ) -> list[DocumentResult]:
        def compute(missing: list[Pool]) -> Iterator[Any]:
            for result in DocumentSearch.decode(search, missing, weights):
                yield result.score, [(s.translation, dict(s.scores)) for s in result.sentences]

        settings = weights, search.mode, search.beam, search.fast, search.context, self.related
        keys = [
            (settings, [(s.source, s.pinned, s.candidates) for s in p.sentences]) for p in pools
        ]
        found = self._remember(search, compute, pools, keys)
        return [_result(pool, *each) for pool, each in zip(pools, found, strict=True)]

    def revise(
        self, drafts: Sequence[DocumentResult], search: DocumentSearch, weights: Weights
    ) -> list[Pool]:
        kinds = () if search.mode == "proposal" else self.roles.settings.vary
        proposal, language = self._reviser if kinds else None, self.roles.source_language
        remember = functools.partial(self._remember, search)
        return revising.Revision(drafts, proposal, search, weights, language, remember).pools(kinds)

    def search_again(
        self,
        drafts: Sequence[DocumentResult],
        pools: Sequence[Pool],
        search: DocumentSearch,
        weights: Weights,
    ) -> list[DocumentResult]:
        """Chooses between the drafts and what their revision has offered."""

        def contenders(slot: Slot) -> Sequence[Candidate]:
            draft = drafts[slot.number].sentences[slot.at].translation
            row = slot.sentence.candidates
            return [c for c in row if c.text == draft or revising.SCORE in c.features] or row

        pools, results = list(pools), list(drafts)
        revised = [n for n, pool in enumerate(pools) if pool != pool_of(drafts[n])]
        for number in revised:
            pools[number] = self.annotate(pools[number])
        narrow = map_candidates(pools, contenders)
        found = self.search([narrow[number] for number in revised], search, weights)
        for number, result in zip(revised, found, strict=True):
            chosen = [(s.translation, s.scores) for s in result.sentences]
            results[number] = _result(pools[number], result.score, chosen)
        return results

    @functools.cached_property
    def _reviser(self) -> Proposal | None:
        proposal = self.asks_proposal and self.roles.proposal(self.masker, self.context, alone=True)
        return proposal if proposal and not proposal.is_function else None

    def _marking(
        self, pools: Sequence[Pool], is_outside: Callable[[Candidate], bool]
    ) -> list[Pool]:
        def marked(slot: Slot) -> Iterator[Candidate]:
            for c in slot.sentence.candidates:
                yield replace(c, outside=True) if "outside" in self.scores and is_outside(c) else c

        return map_candidates(pools, marked)

    def _score(self, name: str) -> Score | None:
        if function := self.roles.settings.scores.get(name):
            return OwnScore(self.roles, self.masker, name, function)
        try:
            return SCORES[name](self.roles, self.masker)
        except Unavailable as reason:
            self.roles.notice(f"the {name} score is left out where it is missing: {reason}")
            return None

    def _remember(
        self, search: DocumentSearch, compute: Any, items: Sequence[Any], keys: Sequence[Any]
    ) -> Iterator[Any]:
        """What the LM decides is kept in the cache too."""
        if not (search.lm and self.roles.cache.megabytes):
            return iter(compute(items))
        s = self.roles.settings
        lm = self.roles.lm_fingerprint, s.max_context, s.precision
        return self.roles.cache.map(compute, items, [(lm, key) for key in keys])


@dataclass(frozen=True)
class FlowSearch(DocumentSearch):
    """The flow from the search on, so that tuning and analyses see what `rerank` would choose."""

    flow: Flow = field(kw_only=True)

    def decode(
        self, pools: Sequence[Pool], weights: Weights, label: str = "searching"
    ) -> list[DocumentResult]:
        return self.flow.decode(pools, self, weights)


def _fill_one(name: str, score: Score, pool: Pool) -> Pool:
    return fill([pool], name, score)[0]


def _result(pool: Pool, score: float, chosen: Sequence[Any]) -> DocumentResult:
    """From the text and the scores of each sentence's choice."""
    sentences = (
        SentenceResult(sentence, next(c for c in choices(sentence) if c.text == text), scores)
        for sentence, (text, scores) in zip(pool.sentences, chosen, strict=True)
    )
    return DocumentResult(pool.id, score, tuple(sentences), pool.extra)
