"""The steps from a document to its translation. Every command runs a stretch of them."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from nc_doc_mt.candidates.glossary import ask_with_terms, only_with_terms, warn_of_unused
from nc_doc_mt.candidates.pronouns import reading
from nc_doc_mt.candidates.proposing import propose
from nc_doc_mt.candidates.substitution import substitute_terms
from nc_doc_mt.candidates.varying import vary
from nc_doc_mt.core.documents import Document, DocumentResult, Pool
from nc_doc_mt.core.pools import eligible, open_sentences, with_candidates
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import Hurried
from nc_doc_mt.core.turns import Turns
from nc_doc_mt.pipeline.checks import check_candidates, check_sources
from nc_doc_mt.pipeline.roles import Roles
from nc_doc_mt.pipeline.settings import Settings
from nc_doc_mt.pipeline.work import Work, deciding, kept_search
from nc_doc_mt.protection.masks import Masker
from nc_doc_mt.protection.mending import mend
from nc_doc_mt.scores import outside
from nc_doc_mt.scores.context import needs_lm
from nc_doc_mt.scores.filling import Filler, Scores, lacking
from nc_doc_mt.scores.glossary import WEIGHT as REQUIRED
from nc_doc_mt.search.document_search import DocumentSearch
from nc_doc_mt.search.fast import FastSearch
from nc_doc_mt.text.glossary import Glossary

_SENTENCES_TOGETHER = 128  # enough to batch by length; few enough for results to keep coming


class Flow:
    def __init__(
        self,
        settings: Settings,
        glossary: Glossary | None,
        annotate: Callable[[Pool], Pool] | None,
        work: Work,
    ) -> None:
        self.settings, self.roles, self._work = settings, Roles(settings, glossary, work), work
        self.scores = Scores(self.roles, settings.scores)
        self._annotate = annotate
        self._turns = Turns()

    def process(
        self,
        documents: Sequence[Document],
        *,
        proposing: bool,
        searching: bool,
        context: Sequence[str] = (),
    ) -> Iterator[Any]:
        """Checks all the documents, then yields each one's result or, if not searching, pool."""
        names = self._wanted_scores(pools_for_later=proposing and not searching)
        with self._turns.held():
            needed = self._check(documents, names, proposing, searching)
        # Analyses only score, and may have added references to a pool, so they lose no candidate.
        masker = self.roles.masker(*needed) if proposing or searching else None
        shortcut = self.settings.shortcut if searching else None
        # Fewer beams already lead to other choices than the exact search's, so the LM may round.
        hurried = shortcut if proposing and self.roles.takes_more_requests else None

        def proposed(group: list[Document]) -> list[Pool]:  # the models are shown masks
            if self.settings.weights_in_use[outside.NAME]:
                group = [outside.marked(document, all_given=proposing) for document in group]
            return self._propose(group, hurried) if proposing else group

        def finished(pool: Pool) -> Any:
            fill = self.scores.filler()
            pool = self._narrow(pool, masker, searching, quiet=False)
            pool = self._halve(pool, fill, names, shortcut) if shortcut else pool
            pool = self._vary(fill(pool, names), fill, names, hurried=bool(shortcut))
            pool = self._narrow(pool, masker, searching, quiet=True)
            pool = self._annotate(pool) if self._annotate else pool
            outcome = self._choose(pool, context, bool(hurried)) if searching else pool
            if self.roles.glossary:
                warn_of_unused(outcome, self.roles.glossary)
            return outcome

        if len(documents) > 1 and self._works_side_by_side:
            outcomes = self._turns.side_by_side(lambda d: finished(*proposed([d])), documents)
        else:
            # Sharing batches changes how scores round, which only the fast search allows.
            shares = hurried and "proposal" in needed and self.roles.shares_batches
            groups = _groups(documents, _SENTENCES_TOGETHER if shares else 0)
            outcomes = self._turns.one_by_one(finished(p) for g in groups for p in proposed(g))
        with contextlib.closing(outcomes):
            yield from (next(outcomes) for _ in _counted(documents))

    def map(self, work: Callable[[Any], Any], items: Iterator[Any]) -> Iterator[Any]:
        """`map` over a stream, for `work` on one document. The first loads the models."""
        for item in items:
            if self._works_side_by_side:
                yield from self._turns.side_by_side(work, itertools.chain([item], items))
            else:
                yield work(item)

    def search(self, context: Sequence[str] = (), pools: Sequence[Pool] = ()) -> DocumentSearch:
        """The search of these settings. It loads the LM, if that has a weight."""
        s, lines = self.settings, context.split("\n") if isinstance(context, str) else context
        lm = self.roles.lm if needs_lm(s.weights_in_use.as_dict(), pools) else None
        by_reading = functools.partial(reading, language=self.roles.source_language)
        before = [*filter(None, map(str.strip, lines))]
        return DocumentSearch(
            lm, s.mode, s.beam, s.shortcut, before, by_reading if "pronouns" in s.vary else None
        )

    @property
    def _works_side_by_side(self) -> bool:
        """The user's functions run in the user's thread, in the documents' order."""
        calls_user = self.settings.scores or self._annotate or not self.roles.takes_more_requests
        return self.roles.keep_cpu_busy and not calls_user

    def _propose(self, documents: list[Document], shortcut: FastSearch | None) -> list[Pool]:
        if not any(map(open_sentences, documents)):
            return documents
        proposer, glossary = self.roles.proposer, self.roles.glossary
        k = shortcut.beams(self.settings.k) if shortcut else self.settings.k
        pools = propose(documents, proposer, k, glossary)
        if glossary and self._glossary_weight > 0 and self.roles.takes_more_requests:
            return [ask_with_terms(pool, proposer, k, glossary) for pool in pools]
        return pools

    def _narrow(self, pool: Pool, masker: Masker | None, searching: bool, quiet: bool) -> Pool:
        """Drops the candidates that lose part of the source and, for a search, a required term."""
        if masker and self.settings.protect:
            pool = mend(pool, masker, self.roles.target_language, quiet)
        if searching and self.roles.glossary and self._glossary_weight >= REQUIRED:
            return only_with_terms(pool, self.roles.glossary)
        return pool

    def _halve(self, pool: Pool, fill: Filler, names: Sequence[str], shortcut: FastSearch) -> Pool:
        """Spares the channel the candidates that the proposal and the cheap scores speak against.

        The user's own scores may read the channel's and may favour any candidate, so they see all.
        """
        weights, unscored = self.settings.weights_in_use, lacking(pool, "channel")
        applies = unscored and "channel" in names and weights.proposal > 0
        if self.settings.scores or self._annotate or not (applies and self.scores.get("channel")):
            return pool
        pool = fill(pool, [name for name in names if name != "channel"])
        rows = {index: eligible(pool, index) for index in unscored}
        halves = {
            index: shortcut.for_channel(row, weights)
            for index, row in rows.items()
            if all(c.proposal is not None and c.channel is None for c in row)
        }
        return with_candidates(pool, halves)

    @property
    def _glossary_weight(self) -> float:
        return self.settings.weights_in_use["glossary"]

    def _vary(self, pool: Pool, fill: Filler, names: Sequence[str], hurried: bool) -> Pool:
        s, weights = self.settings, self.settings.weights.as_dict()
        if self.roles.glossary and self._glossary_weight > 0:
            varied = substitute_terms(pool, self.roles.glossary, weights, self.scores.names)
            pool = fill(varied, names)
        if not s.vary or s.mode == "proposal":
            return pool
        varied = vary(pool, s.vary, weights, self.roles.source_language, self.scores.names, hurried)
        return fill(varied, names)

    def _choose(self, pool: Pool, context: Sequence[str], hurried: bool) -> DocumentResult:
        if not pool.sentences:
            return DocumentResult(pool.id, 0.0, (), pool.extra)
        search, weights = self.search(context, [pool]), self.settings.weights
        if hurried and isinstance(search.lm, Hurried):
            search = replace(search, lm=search.lm.hurried())
        if not (search.lm and self._work.megabytes):
            return search.decode([pool], weights)[0]
        unnamed = replace(self.settings, proposal=(), channel=None, lm=None, scores={})
        key = self.roles.lm_fingerprint, deciding(vars(unnamed)), search.context, hurried
        return kept_search(self._work, key, pool, lambda: search.decode([pool], weights)[0])

    def _wanted_scores(self, pools_for_later: bool) -> list[str]:
        """Those with a weight. A pool that is kept has the proposal's, which later runs rank by."""
        wanted = {name for name in self.scores.names if self.settings.weights_in_use[name]}
        if self.roles.glossary:
            wanted.add("glossary")
        if pools_for_later:
            wanted = {*wanted, "proposal"} - (set() if self.settings.channel else {"channel"})
            wanted.discard("terms")  # which a later run's pins would change
        return [name for name in self.scores.names if name in wanted]

    def _check(
        self, documents: Sequence[Document], names: Sequence[str], proposing: bool, searching: bool
    ) -> list[str]:
        """Loads the models and checks the input against them, so that nothing fails late.

        Returns the roles of the translation models that are needed.
        """
        if not proposing:
            for pool in documents:
                check_candidates(pool)
            names = [name for name in names if any(lacking(pool, name) for pool in documents)]
        elif any(map(open_sentences, documents)):
            self.roles.required("proposal")
            names = ["proposal", *names]
        with_lm = needs_lm(self.settings.weights_in_use.as_dict(), documents)
        with_lm = with_lm and searching and any(d.sentences for d in documents)
        if with_lm:
            self.roles.required("lm")
        needed = [role for role in ("proposal", "channel") if role in names]
        check_sources(documents, self.roles, needed, self.settings.protect)
        if with_lm:
            self.roles.lm.start()
        return needed


def _groups(documents: Sequence[Document], sentences: int) -> Iterator[list[Document]]:
    """Runs of documents with no more than so many sentences together, or single ones."""
    group: list[Document] = []
    for document in documents:
        if group and sum(len(each.sentences) for each in (*group, document)) > sentences:
            yield group
            group = []
        group.append(document)
    yield group


def _counted(documents: Sequence[Document]) -> Iterable[Document]:
    several = len(documents) > 1
    return progress_bar(documents, label="documents", unit="documents") if several else documents
