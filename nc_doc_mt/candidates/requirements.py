"""Required words, which come into a pool through the proposal. The scores then judge them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from nc_doc_mt.candidates.proposing import Proposal
from nc_doc_mt.core.documents import Candidate, Pool
from nc_doc_mt.core.pools import Slot, translated_slots, with_added
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.text.dictionary import forms
from nc_doc_mt.text.glossary import Glossary, Occurrence
from nc_doc_mt.text.places import Places

_PLACES = 5  # of a translation, at which a required word is tried
_FINISHED = 2  # of those, from which the model writes an ending of its own
_FORMS = 2  # of a term whose source is inflected


@dataclass(frozen=True)
class Requirement:
    """The source's word at `start` should come out as one of `forms`, or the like.

    `end` is None where only its place is known, and not the word itself.
    """

    start: int
    end: int | None
    forms: Sequence[str]
    is_met: Callable[[str], object]


Lacking = tuple[Slot, str, Sequence[Requirement]]
"""A sentence, one of its candidates, and the requirements that this does not meet."""


def with_terms(pools: Sequence[Pool], proposal: Proposal, glossary: Glossary) -> list[Pool]:
    """Where no candidate has all of the glossary's terms, asks the proposal for some that do.

    It starts from the candidate with the most terms and, of those, the likeliest.
    """
    lacking = []
    for slot in translated_slots(pools):
        shown = proposal.masker.mask(slot.source).shown
        required = [_requirement(each, glossary) for each in glossary.occurrences(shown)]
        texts = [c.text for c in sorted(slot.sentence.candidates, key=_likelihood, reverse=True)]
        parent = max(texts, key=lambda text: sum(bool(r.is_met(text)) for r in required))
        if unmet := [each for each in required if not each.is_met(parent)]:
            lacking.append((slot, parent, unmet))
    return with_added(pools, offers(lacking, proposal, "glossary"))


def offers(
    lacking: Sequence[Lacking], proposal: Proposal, kind: str
) -> Iterator[tuple[Slot, Candidate]]:
    """Two ways to ask.

    A model copies terms that are written into its source: "Der carriage steht vor dem Haus". And
    one that can branch is forced to write a term at a few places. Such a branch is offered with the
    ending that the model then writes, and with the candidate's own.
    """
    asked = []
    for slot, parent, unmet in lacking:
        passage, text = proposal.passage(slot), proposal.hidden(slot, parent)
        passages = [replace(passage, text=each) for each in _mixed_sources(passage.text, unmet)]
        branches = _branches(passage.text, text, unmet) if proposal.brancher else []
        for rank, beginning, ending in branches:
            yield slot, proposal.variant(slot, parent, kind, beginning + ending)
            if rank < _FINISHED:
                passages.append(replace(passage, beginning=beginning))
        asked += [(slot, parent, unmet, each) for each in passages]
    answers = proposal.ask([passage for *_, passage in asked], 1)
    bar = progress_bar(answers, label="terms", unit="sentences", total=len(asked))
    for (slot, parent, unmet, _), candidates in zip(asked, bar, strict=True):
        for candidate in candidates:
            if any(each.is_met(candidate.text) for each in unmet):
                yield slot, proposal.variant(slot, parent, kind, candidate.text)


def _mixed_sources(source: str, unmet: Sequence[Requirement]) -> Iterator[str]:
    known = [each for each in unmet if each.end is not None]
    for number in range(max((len(each.forms) for each in known), default=0)):
        text = source
        for each in reversed(known):
            form = each.forms[number % len(each.forms)]
            text = _written(text[: each.start], form) + text[each.end :]
        yield text


def _branches(source: str, text: str, unmet: Sequence[Requirement]) -> list[tuple[int, str, str]]:
    """The rank of a place, the text up to the first term in it, and the text after that place."""
    places = Places(source, text)
    gap = places.gap(unmet[0].start, leans_right=True)
    words = [(at, word) for at, word in enumerate(places.translation) if _is_long(word.text)]
    nearest = sorted(words, key=lambda each: abs(each[0] - gap))[:_PLACES]
    return [
        (rank, _written(text[: word.start], form), text[word.end :])
        for rank, (_, word) in enumerate(nearest)
        for form in unmet[0].forms
    ]


def _requirement(occurrence: Occurrence, glossary: Glossary) -> Requirement:
    head, space, last = occurrence.entry.targets[0].rpartition(" ")
    inflected = (
        forms(last, glossary.target_language)[:_FORMS] if occurrence.is_inflected else [last]
    )
    return Requirement(
        occurrence.start,
        occurrence.end,
        [head + space + form for form in inflected],
        lambda text: glossary.uses(occurrence.entry, text),
    )


def _likelihood(candidate: Candidate) -> float:
    return (candidate.proposal or 0.0) + (candidate.channel or 0.0)


def _written(before: str, term: str) -> str:
    return before + term if before else term[0].upper() + term[1:]


def _is_long(word: str) -> bool:
    """Articles and their like are seldom what stands for a term."""
    return word.isalpha() and (len(word) > 3 or not word.isascii())
