"""The sentences under revision, each with what the proposal is shown of its context.

A model that has learnt from single sentences pays little heed to what stands before a full stop. So
the two are joined into one: "Where are you; what do you see?" is to be translated with the
beginning "Wo bist du;". The model then goes on with "du", and not with "Sie".
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import regex

from nc_doc_mt.candidates.proposing import Proposal
from nc_doc_mt.candidates.segments import sentence_pairs
from nc_doc_mt.core.documents import DocumentResult
from nc_doc_mt.core.pools import Slot, is_open, is_read
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.search.document_search import pool_of
from nc_doc_mt.search.edits import Edit
from nc_doc_mt.text.capitals import mid_sentence

_LONGEST = 480  # bytes of two sentences, which so fit in any published model
_NOTHING = "OK", "OK"
_LAST_STOP = regex.compile(r"[\p{Terminal_Punctuation}…\s]+$")
_INNER_STOP = regex.compile(r"\s*\p{Sentence_Terminal}+(?=\s+\p{Lu})")

Pair = tuple[str, str]
"""A source and its translation."""


@dataclass(eq=False)
class Draft:
    """A sentence as the proposal would write it. In its segment, it begins at `start`.

    The proposal reads it `alone`, or in a `passage` whose `beginning` is the earlier translation.
    The `control` has an earlier sentence that says nothing, and shows what mere joining does.
    One that `is_open` may be edited, and the others are only read.
    """

    slot: Slot
    start: int
    text: str
    alone: ModelInput
    passage: ModelInput
    control: ModelInput
    is_open: bool
    edits: Sequence[Edit] = ()

    @property
    def following(self) -> str:
        """The next sentence, if it is pinned."""
        after = self.slot.pool.sentences[self.slot.at + 1 : self.slot.at + 2]
        return "".join(sentence.pinned or "" for sentence in after).strip()


def drafts_of(
    number: int, result: DocumentResult, proposal: Proposal, sample: Pair | None
) -> Iterator[Draft]:
    """The earlier sentence is the nearest pinned one, else the `sample`, else the one before."""
    pool, given, before = pool_of(result), sample, None
    languages = proposal.masker.language, proposal.target_language
    for at, chosen in enumerate(result.sentences):
        if not is_read(chosen.candidate):
            continue
        slot, end = Slot(number, pool, at), 0
        segment, whole = proposal.passage(slot), proposal.hidden(slot, chosen.translation)
        if not is_open(chosen.sentence):
            given = segment.text, whole
            yield Draft(slot, 0, whole, segment, segment, segment, is_open=False)
            continue
        parts = sentence_pairs(segment, whole, *languages)
        for alone, text in parts if all(t in whole for _, t in parts) else [(segment, whole)]:
            start, earlier = whole.find(text, end), given or before
            shown = earlier if proposal.reads_segments else None
            passage = _after(shown, alone, text, languages[0]) if shown else alone
            control = _after(_NOTHING, alone, text, languages[0]) if passage.beginning else alone
            draft = Draft(slot, start, text, alone, passage, control, is_open=True)
            yield draft if earlier or draft.following else replace(draft, is_open=False)
            before, end = (alone.text, text), start + len(text)


def _after(earlier: Pair, alone: ModelInput, text: str, language: str | None) -> ModelInput:
    source, before = (_INNER_STOP.sub(",", _LAST_STOP.sub("", side)) for side in earlier)
    joined = f"{source}; {mid_sentence(alone.text, language)}"
    if not (source and before) or max(len(x.encode()) for x in (joined, before + text)) > _LONGEST:
        return alone
    return replace(alone, text=joined, beginning=f"{before}; ")
