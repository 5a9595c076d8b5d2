"""Revision by a model that can be given a beginning: it offers other words, and the LM judges them.

Where it can, the proposal also reads each sentence after an earlier one and its translation, as if
the two were one segment. So it has an opinion of the context too, and prefers "dein" after "du".
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from nc_doc_mt.candidates.proposing import Proposal
from nc_doc_mt.core.documents import DocumentResult
from nc_doc_mt.core.pools import Slot, is_read
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import BranchingModel, ModelInput
from nc_doc_mt.search import edits
from nc_doc_mt.search.document_search import DocumentSearch
from nc_doc_mt.search.edits import Edit
from nc_doc_mt.search.lockstep import lockstep
from nc_doc_mt.text import swaps
from nc_doc_mt.text.swaps import Swap, edited

_WORDS = 8  # other words of the proposal's at each place
_UNLIKELIEST = -5.0  # log-ratio of a word that the LM is asked about
_LEAST_ADDED = 0.3  # to a word that is followed up
_CLEARLY_ADDED = 1.8  # to one that is followed up even if the other words disagree with it
_LIKELY = -2.0  # log-ratio of a word that may begin a phrase
_NEAR = -1.5  # by which an edit may fall short, since other words or scores may make up for it
_FINISHED = 4  # edits of a sentence from which the proposal writes on
_INFLECTED = 2  # edits of a sentence whose neighbours are tried in other forms
_JUDGED = 7  # edits of a sentence that the LM judges in the end
_LONGEST = 480  # bytes of two sentences, which so fit in any published model


@dataclass(eq=False)
class Draft:
    """A sentence under revision, as the proposal would write it.

    The proposal reads it `alone`, or in a `passage` whose `beginning` is the earlier translation.
    """

    slot: Slot
    text: str
    alone: ModelInput
    passage: ModelInput
    edits: Sequence[Edit] = ()


@dataclass(frozen=True)
class Branching:
    """`weight` is that of an edit's gain, against 1 for the proposal's log-ratio."""

    results: Sequence[DocumentResult]
    proposal: Proposal
    model: BranchingModel
    search: DocumentSearch
    weight: float
    remember: Callable[..., Iterator[Any]]  # as `Cache.map`, for what the LM decides
    _scores: dict[tuple[ModelInput, str], float] = field(default_factory=dict)

    def variants(self, slots: Sequence[Slot]) -> Iterator[tuple[Slot, str, float]]:
        """Edited sentences, each with what the context gains by it."""
        drafts = [self._draft(slot) for slot in slots if self._has_context(slot)]
        self._branch(drafts)
        self._judge(drafts, is_rough=True)
        self._finish(drafts)
        self._score(drafts)
        self._inflect(drafts)
        self._score(drafts)
        self._separate(drafts)
        self._judge(drafts, is_rough=False)
        for draft in drafts:
            gaining = [edit for edit in draft.edits if edit.gain > edits.LEAST_GAIN]
            near = [[edit] for edit in gaining if edit.value(self.weight) > _NEAR]
            for group in filter(None, [edits.wins(draft.edits, self.weight), *near]):
                text = edited(draft.text, (swap for edit in group for swap in edit.swaps))
                yield draft.slot, text, sum(edit.gain for edit in group)

    @property
    def _language(self) -> str:
        return self.proposal.target_language

    def _has_context(self, slot: Slot) -> bool:
        return bool(slot.at or self.search.context or _pinned_next(slot))

    def _draft(self, slot: Slot) -> Draft:
        chosen, passage = self.results[slot.number].sentences, self.proposal.passage(slot)
        text = self.proposal.hidden(slot, chosen[slot.at].translation)
        source, before = self._earlier(slot)
        sizes = (len(f"{source} {passage.text}".encode()), len(f"{before} {text}".encode()))
        if self.proposal.reads_segments and source and before and max(sizes) <= _LONGEST:
            passage = replace(passage, text=f"{source} {passage.text}", beginning=f"{before} ")
        return Draft(slot, text, self.proposal.passage(slot), passage)

    def _earlier(self, slot: Slot) -> tuple[str, str]:
        """The nearest translation that the user has given, or else the draft's last sentence.

        A sample of the target language stands for its own source.
        """
        chosen = self.results[slot.number].sentences
        pins = (at for at in reversed(range(slot.at)) if chosen[at].sentence.pinned)
        at = next(pins, None if self.search.context else slot.at - 1)
        if at is None:
            sample = self.proposal.masker.mask(self.search.context[-1]).shown
            return sample, sample
        if at < 0 or not is_read(chosen[at].candidate):
            return "", ""
        earlier, translation = slot._replace(at=at), chosen[at].translation
        return self.proposal.passage(earlier).text, self.proposal.hidden(earlier, translation)

    def _branch(self, drafts: Sequence[Draft]) -> None:
        """Each word that is likely in place of one of the draft's is an edit.

        The proposal is asked with and without the earlier sentence, which may confuse it.
        """
        asked = [
            (draft, p) for draft in drafts for p in dict.fromkeys([draft.alone, draft.passage])
        ]
        texts = [passage.beginning + draft.text for draft, passage in asked]
        rows = self.model.branches([passage for _, passage in asked], texts, _WORDS)
        ratios: dict[Draft, dict[Swap, float]] = {draft: {} for draft in drafts}
        for (draft, passage), row in zip(asked, rows, strict=True):
            for branch in row:
                swap = swaps.at(draft.text, branch.offset - len(passage.beginning), branch.word)
                if self._is_tried(draft.text, swap, branch.log_ratio):
                    ratios[draft][swap] = max(branch.log_ratio, ratios[draft].get(swap, -math.inf))
        for draft in drafts:
            draft.edits = [Edit((swap,), ratio) for swap, ratio in ratios[draft].items()]

    def _is_tried(self, text: str, swap: Swap, log_ratio: float) -> bool:
        """A likely word may also begin another form of several words: "will wash" for "washed"."""
        if log_ratio > _LIKELY and swaps.has_short_word(swap):
            return True
        return log_ratio > _UNLIKELIEST and swaps.is_grammar(text, swap, self._language)

    def _finish(self, drafts: Sequence[Draft]) -> None:
        """The proposal writes on from the promising edits, which brings other words to agree."""
        seeds = [self._promising(draft.edits, _FINISHED) for draft in drafts]
        asked = [
            replace(d.alone, beginning=d.text[: swap.start] + swap.word)
            for d, row in zip(drafts, seeds, strict=True)
            for [swap] in (edit.swaps for edit in row)
        ]
        answers = self.model.propose(asked, 1) if asked else ()
        finished = iter(progress_bar(answers, label="revising", unit="branches", total=len(asked)))
        for draft, row in zip(drafts, seeds, strict=True):
            grown = [self._grown(draft, edit, next(finished)[0].text) for edit in row]
            draft.edits = list(itertools.chain(*grown))

    def _promising(self, row: Iterable[Edit], count: int) -> list[Edit]:
        """Edits that nearly pay, and those that the context asks for but that do not yet fit."""
        kept = [
            edit
            for edit in row
            if (edit.added > _LEAST_ADDED and edit.value(self.weight) > _NEAR)
            or (edit.added > _CLEARLY_ADDED and edit.promise(self.weight) > _NEAR)
        ]
        return sorted(kept, key=lambda edit: -edit.promise(self.weight))[:count]

    def _grown(self, draft: Draft, edit: Edit, finished: str) -> list[Edit]:
        """An edit alone, and with the words that the proposal then writes in another form."""
        text, [word] = draft.text, edit.swaps
        phrase = swaps.phrase(text, finished, word)
        favoured = {e.swaps[0] for e in draft.edits if e.added > _LEAST_ADDED}
        later = [
            other
            for other in swaps.differences(text, finished)
            if other.start >= phrase.end
            if other in favoured
            or other.word == word.word
            or swaps.is_inflection(text[other.start : other.end], other.word, self._language)
        ]
        return [
            replace(edit, swaps=version)
            for version in dict.fromkeys([(word,), (phrase,), (phrase, *later)])
            if all(swaps.is_grammar(text, swap, self._language) for swap in version)
        ]

    def _inflect(self, drafts: Sequence[Draft]) -> None:
        """Where the LM objects to a word, its neighbour may change: "Hast du" for "Haben Sie"."""
        for draft in drafts:
            known = {edited(draft.text, edit.swaps): edit for edit in draft.edits}
            for edit in [edit for edit in draft.edits if edit.margin < 0][:_INFLECTED]:
                for form in swaps.neighbours_forms(draft.text, edit.swaps[0], self._language):
                    others = (s for s in edit.swaps if not s.start <= form.start < s.end)
                    longer = replace(edit, swaps=tuple(sorted([form, *others])))
                    known.setdefault(edited(draft.text, longer.swaps), longer)
            draft.edits = list(known.values())

    def _score(self, drafts: Sequence[Draft]) -> None:
        """Keeps the most promising edits, by the proposal's log-ratio for the whole sentence."""
        for draft, ratios in self._log_ratios(drafts, alone=False):
            pairs = zip(draft.edits, ratios, strict=True)
            draft.edits = self._promising((replace(e, log_ratio=r) for e, r in pairs), _JUDGED)

    def _separate(self, drafts: Sequence[Draft]) -> None:
        """Tells what the earlier sentence has added to a log-ratio from the rest of it."""
        for draft, ratios in self._log_ratios(drafts, alone=True):
            draft.edits = [
                replace(edit, log_ratio=ratio, by_proposal=edit.log_ratio - ratio)
                for edit, ratio in zip(draft.edits, ratios, strict=True)
            ]

    def _log_ratios(
        self, drafts: Sequence[Draft], alone: bool
    ) -> Iterator[tuple[Draft, list[float]]]:
        """For each draft that has edits, their log-ratios. No sentence is scored twice."""
        rows = {}
        for draft in (draft for draft in drafts if draft.edits):
            passage = draft.alone if alone else draft.passage
            texts = [draft.text, *(edited(draft.text, edit.swaps) for edit in draft.edits)]
            rows[draft] = [(passage, passage.beginning + text) for text in texts]
        pairs = dict.fromkeys(itertools.chain(*rows.values()))
        if new := [pair for pair in pairs if pair not in self._scores]:
            self._scores.update(zip(new, self.model.score(*zip(*new, strict=True)), strict=True))
        for draft, (own, *others) in rows.items():
            yield draft, [float(self._scores[pair] - self._scores[own]) for pair in others]

    def _judge(self, drafts: Sequence[Draft], is_rough: bool) -> None:
        """The LM reads the documents as the proposal would write them, without tags."""
        lm = self.search.lm
        assert lm is not None
        documents: list[Any] = [
            ([s.translation if is_read(s.candidate) else "" for s in result.sentences], {}, {})
            for result in self.results
        ]
        for draft in drafts:
            texts, following, rows = documents[draft.slot.number]
            texts[draft.slot.at], following[draft.slot.at] = draft.text, _pinned_next(draft.slot)
            if draft.edits:
                rows[draft.slot.at] = draft.edits

        def compute(missing: list[Any]) -> Iterator[Any]:
            tasks = (
                edits.judged(lm, self.search.context, texts, following, rows, self.weight, is_rough)
                for texts, following, rows in missing
            )
            for rows in lockstep(tasks, lm, self.search.documents):
                yield {str(at): [(e.added, e.margin) for e in row] for at, row in rows.items()}

        keys = [(self.search.context, each, self.weight, is_rough) for each in documents]
        found = list(self.remember(compute, documents, keys))
        for draft in drafts:
            verdicts = found[draft.slot.number].get(str(draft.slot.at), ())
            draft.edits = [
                replace(edit, added=added, margin=margin)
                for edit, (added, margin) in zip(draft.edits, verdicts, strict=True)
            ]


def _pinned_next(slot: Slot) -> str:
    return "".join(s.pinned or "" for s in slot.pool.sentences[slot.at + 1 : slot.at + 2]).strip()
