"""Asking the proposal, which is shown masks and answers in real text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from nc_doc_mt.core.documents import Candidate, Document, Pool
from nc_doc_mt.core.pools import CONTEXT, Slot, open_slots, with_candidates
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import BranchingModel, ModelInput, Proposer
from nc_doc_mt.protection.marks import Marked
from nc_doc_mt.protection.masks import Masker
from nc_doc_mt.text.glossary import Glossary


@dataclass(frozen=True)
class Proposal:
    """The proposal, with all that it may be told. `context` is a sample of the target language."""

    proposer: Proposer
    brancher: BranchingModel | None
    masker: Masker
    target_language: str
    glossary: Glossary | None = None
    context: Sequence[str] = ()
    is_llm: bool = False
    reads_segments: bool = False
    is_function: bool = False  # which is called once for a document, with just its sentences
    backwards: Callable[[str], Sequence[Candidate]] = lambda text: ()

    def propose(self, documents: Sequence[Document], k: int) -> list[Pool]:
        """Adds candidates. Any that were there stay, and lose their likelihoods."""
        if self.is_function and len(documents) > 1:
            return [pool for document in documents for pool in self.propose([document], k)]
        slots = open_slots(documents)
        rows = (
            [*ours, *(replace(c, proposal=None, channel=None) for c in slot.sentence.candidates)]
            or [Candidate("")]  # a refusal
            for slot, ours in zip(slots, self._candidates(slots, k), strict=True)
        )
        bar = progress_bar(rows, label="proposing", unit="sentences", total=len(slots))
        return with_candidates(documents, slots, bar)

    def passage(self, slot: Slot, draft: Sequence[str] = ()) -> ModelInput:
        """What the model reads. An LLM also sees earlier pins, or the `draft` so far."""
        passage = self.masker.shown(slot.model_input)
        if not self.is_llm:
            return passage
        earlier = [
            (slot.pool.sentences[at].source, draft[at] if draft else slot.pool.sentences[at].pinned)
            for at in range(max(0, slot.at - CONTEXT), slot.at)
        ]
        pairs = [("", text) for text in self.context] + [(s, t) for s, t in earlier if t]
        terms = self.glossary.terms_in(slot.source) if self.glossary else ()
        return replace(
            passage, terms=terms, note=slot.sentence.note, translated=(*pairs[-CONTEXT:],)
        )

    def sample(self) -> tuple[str, str] | None:
        """The last line of `context` after its source, which `backwards` has to make up."""
        if not self.context:
            return None
        shown = self.masker.mask(self.context[-1]).shown
        sources = self.backwards(shown) if self.reads_segments else ()
        return next((c.text for c in sources), shown), shown

    def ask(self, passages: Sequence[ModelInput], k: int) -> Iterable[list[Candidate]]:
        """The model's own answers, which are still masked."""
        return self.proposer.propose(passages, k) if passages else ()

    def hidden(self, slot: Slot, text: str) -> str:
        """A translation as the model would have written it."""
        return self.masker.mask(slot.source).hide(text, self.target_language)

    def variant(self, slot: Slot, parent: str, kind: str, answer: str) -> Candidate:
        """An answer of the model's as a variant. Tags enclose what the parent's do."""
        mask = self.masker.mask(slot.source)
        phrases = zip(mask.marked.phrases, Marked.of(parent).phrases, strict=False)
        text = mask.restore(answer, {ours: [theirs] for ours, theirs in phrases})
        review = next((c.review for c in slot.sentence.candidates if c.text == parent), ())
        return Candidate(text.strip(), variant=kind, variant_of=parent, review=review)

    def _candidates(self, slots: Sequence[Slot], k: int) -> Iterator[list[Candidate]]:
        """What tags enclose is also translated alone, to find it in the candidates."""
        masks, mask_of = [self.masker.mask(slot.source) for slot in slots], self.masker.mask
        phrases = [[] if self.is_function else dict.fromkeys(m.marked.phrases) for m in masks]
        phrases = [[p for p in own if not mask_of(p).is_verbatim] for own in phrases]
        asked = []
        for slot, mask, own in zip(slots, masks, phrases, strict=True):
            if not mask.is_verbatim:
                asked += [ModelInput(mask_of(phrase).shown, place=slot.place) for phrase in own]
                asked.append(self.passage(slot))
        answers = iter(self.ask(asked, k))
        for mask, own in zip(masks, phrases, strict=True):
            if mask.is_verbatim:
                yield [Candidate(mask.source, proposal=0.0, verbatim=True)]
                continue
            hints = {p: [mask_of(p).restore(c.text) for c in next(answers)] for p in own}
            yield [replace(c, text=mask.restore(c.text, hints)) for c in next(answers)]
