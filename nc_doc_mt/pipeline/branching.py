"""Revision by a model that can be given a beginning: it offers words, and both models judge."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from nc_doc_mt.backends.branching import LEAST_RATIO
from nc_doc_mt.core.pools import Slot
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import BranchingModel, ModelInput
from nc_doc_mt.pipeline.drafts import Draft
from nc_doc_mt.search import edits
from nc_doc_mt.search.document_search import DocumentSearch
from nc_doc_mt.search.edits import Edit
from nc_doc_mt.search.lockstep import lockstep
from nc_doc_mt.text import swaps
from nc_doc_mt.text.capitals import mid_sentence
from nc_doc_mt.text.swaps import Swap, edited

_WORDS = 8  # other words of the proposal's at each place
_LIKELY = -2.5  # log-ratio of a word that the LM is asked about, or that may begin a phrase
_FINISHED = 3  # edits of a sentence from which the proposal writes on
_INFLECTED = 2  # edits of a sentence whose neighbours are tried in other forms
_JUDGED = 7  # edits of a sentence that the LM judges in the end


@dataclass(frozen=True)
class Branching:
    """`weight` is that of an edit's gain, against 1 for the proposal's log-ratio."""

    documents: Sequence[Sequence[Draft]]
    model: BranchingModel
    search: DocumentSearch
    language: str
    weight: float
    remember: Callable[..., Iterator[Any]]  # as `Cache.map`, for what the LM decides
    _scores: dict[tuple[ModelInput, str], float] = field(default_factory=dict)

    def variants(self) -> Iterator[tuple[Slot, list[Edit]]]:
        """Edits for a segment: each that wins, and each that nearly does with those that win."""
        drafts = [draft for draft in itertools.chain(*self.documents) if draft.is_open]
        self._branch(drafts)
        self._judge(drafts, is_rough=True)
        self._finish(drafts)
        self._score(drafts)
        self._inflect(drafts)
        self._score(drafts)
        self._separate(drafts)
        self._judge(drafts, is_rough=False)
        for _, same in itertools.groupby(drafts, lambda d: (d.slot.number, d.slot.at)):
            sentences = list(same)
            row = [edit.moved(draft.start) for draft in sentences for edit in draft.edits]
            won = edits.wins(row, self.weight)
            groups = [[edit] for edit in won] + [
                [edit, *(other for other in won if not other.places & edit.places)]
                for edit in row
                if edit.nearly_wins(self.weight)
            ]
            yield from ((sentences[0].slot, group) for group in groups)

    def _branch(self, drafts: Sequence[Draft]) -> None:
        """Each word that is likely in place of one of the draft's is an edit.

        Where the proposal reads an earlier sentence, that must make the word likelier.
        """
        asked = [(d, passage) for d in drafts for passage in dict.fromkeys([d.alone, d.passage])]
        texts = [self._output(passage, draft.text) for draft, passage in asked]
        rows = self.model.branches([passage for _, passage in asked], texts, _WORDS)
        ratios: dict[tuple[Draft, ModelInput], dict[Swap, float]] = {each: {} for each in asked}
        for (draft, passage), row in zip(asked, rows, strict=True):
            for branch in row:
                swap = swaps.at(draft.text, branch.offset - len(passage.beginning), branch.word)
                ratios[draft, passage].setdefault(swap, branch.log_ratio)
        for draft in drafts:
            alone, in_context = ratios[draft, draft.alone], ratios[draft, draft.passage]
            found = [
                Edit((swap,), own := alone.get(swap, LEAST_RATIO), by_proposal=ratio - own)
                for swap, ratio in in_context.items()
                if swaps.is_new(draft.alone.text, draft.text, swap)
            ]
            draft.edits = [edit for edit in found if self._is_tried(draft, edit)]

    def _is_tried(self, draft: Draft, edit: Edit) -> bool:
        [swap], is_likely = edit.swaps, edit.in_context > _LIKELY
        if draft.passage.beginning and not (is_likely and edit.by_proposal > 0):
            return False
        may_begin = is_likely and swaps.may_begin_phrase(draft.text, swap, self.language)
        return may_begin or swaps.is_grammar(draft.text, swap, self.language)

    def _output(self, passage: ModelInput, text: str) -> str:
        return passage.beginning + mid_sentence(text, self.language) if passage.beginning else text

    def _finish(self, drafts: Sequence[Draft]) -> None:
        """The proposal writes on from the promising edits, which brings other words to agree."""
        seeds = list(map(self._seeds, drafts))
        begun = [
            (draft, draft.text[: swap.start] + swap.word)
            for draft, row in zip(drafts, seeds, strict=True)
            for [swap] in (edit.swaps for edit in row)
        ]
        asked = [replace(d.passage, beginning=self._output(d.passage, text)) for d, text in begun]
        answers = self.model.propose(asked, 1) if asked else ()
        bar = progress_bar(answers, label="revising", unit="branches", total=len(asked))
        finished = (
            text + best.text[len(passage.beginning) :]
            for (_, text), passage, (best, *_) in zip(begun, asked, bar, strict=True)
        )
        for draft, row in zip(drafts, seeds, strict=True):
            favoured = {edit.swaps[0] for edit in draft.edits if edit.added > edits.NOISE}
            draft.edits = [
                replace(edit, swaps=version)
                for edit in row
                for version in swaps.grown(
                    draft.text, next(finished), edit.swaps[0], favoured, self.language
                )
                if all(swaps.is_new(draft.alone.text, draft.text, swap) for swap in version)
            ]

    def _seeds(self, draft: Draft) -> list[Edit]:
        """A word that only begins a phrase is followed up if the LM clearly asks for it."""
        kept = (
            edit
            for edit in draft.edits
            if edit.added > edits.CLEAR
            or swaps.is_grammar(draft.text, edit.swaps[0], self.language)
        )
        return self._promising(kept, _FINISHED)

    def _promising(self, row: Iterable[Edit], count: int) -> list[Edit]:
        kept = (edit for edit in row if edit.is_promising(self.weight))
        return sorted(kept, key=lambda edit: -edit.promise(self.weight))[:count]

    def _inflect(self, drafts: Sequence[Draft]) -> None:
        """Where the LM objects to a word, its neighbour may change: "Hast du" for "Haben Sie"."""
        for draft in drafts:
            known = {edited(draft.text, edit.swaps): edit for edit in draft.edits}
            misfits = [e for e in draft.edits if e.margin < 0 and e.is_asked_for]
            for edit in misfits[:_INFLECTED]:
                for form in swaps.neighbours_forms(draft.text, edit.swaps[0], self.language):
                    others = (s for s in edit.swaps if not s.start <= form.start < s.end)
                    longer = replace(edit, swaps=tuple(sorted([form, *others])))
                    known.setdefault(edited(draft.text, longer.swaps), longer)
            draft.edits = list(known.values())

    def _score(self, drafts: Sequence[Draft]) -> None:
        """Keeps the most promising edits, by the proposal's log-ratio for the whole sentence."""
        for draft, [ratios] in self._log_ratios(drafts, lambda d: [d.passage]):
            pairs = zip(draft.edits, ratios, strict=True)
            scored = (replace(edit, log_ratio=ratio - edit.by_proposal) for edit, ratio in pairs)
            draft.edits = self._promising(scored, _JUDGED)

    def _separate(self, drafts: Sequence[Draft]) -> None:
        """Tells what the earlier sentence has added to a log-ratio from the rest of it."""
        for draft, (alone, joined) in self._log_ratios(drafts, lambda d: [d.alone, d.control]):
            draft.edits = [
                replace(edit, log_ratio=own, by_proposal=edit.in_context - max(own, other))
                for edit, own, other in zip(draft.edits, alone, joined, strict=True)
            ]

    def _log_ratios(
        self, drafts: Sequence[Draft], passages: Callable[[Draft], list[ModelInput]]
    ) -> Iterator[tuple[Draft, list[list[float]]]]:
        """For each draft that has edits, their log-ratios in each passage. None is scored twice."""
        tables = {}
        for draft in (draft for draft in drafts if draft.edits):
            texts = [draft.text, *(edited(draft.text, edit.swaps) for edit in draft.edits)]
            tables[draft] = [
                [(p, self._output(p, text)) for text in texts] for p in passages(draft)
            ]
        pairs = dict.fromkeys(pair for table in tables.values() for row in table for pair in row)
        if new := [pair for pair in pairs if pair not in self._scores]:
            self._scores.update(zip(new, self.model.score(*zip(*new, strict=True)), strict=True))
        for draft, table in tables.items():
            rows = ([float(self._scores[pair]) for pair in row] for row in table)
            yield draft, [[score - own for score in others] for own, *others in rows]

    def _judge(self, drafts: Sequence[Draft], is_rough: bool) -> None:
        """The LM reads the documents as the proposal would write them, without tags."""
        lm, context = self.search.lm, self.search.context
        assert lm is not None
        documents = [[(d.text, d.following, d.edits) for d in each] for each in self.documents]

        def compute(missing: list[Any]) -> Iterator[Any]:
            tasks = (edits.judged(lm, context, each, self.weight, is_rough) for each in missing)
            for rows in lockstep(tasks, lm, self.search.documents):
                yield [[(edit.added, edit.margin) for edit in row] for row in rows]

        keys = [(context, each, self.weight, is_rough) for each in documents]
        verdicts = itertools.chain(*self.remember(compute, documents, keys))
        for draft, row in zip(itertools.chain(*self.documents), verdicts, strict=True):
            draft.edits = [
                replace(edit, added=added, margin=margin)
                for edit, (added, margin) in zip(draft.edits, row, strict=True)
            ]
