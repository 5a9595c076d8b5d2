"""Which sentences of a pool have a choice to make, and which candidates may be chosen."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace

from nc_doc_mt.core.documents import Candidate, Document, Pool, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.protocols import ModelInput

VOTES = "votes"  # a candidate's key for the number of sources that gave its text
VARIANT, VARIANT_OF = "variant", "variant_of"  # a variant's keys: its kind, and its parent's text
VERBATIM = "verbatim"  # marks the copy of a line that has nothing to translate
CONTEXT = 32  # more sentences than any model reads


def open_sentences(document: Document) -> list[int]:
    """The indices of the sentences that have a choice to make: neither empty nor pinned."""
    return [
        index
        for index, sentence in enumerate(document.sentences)
        if sentence.source.strip() and sentence.pinned is None
    ]


def model_input(document: Document, index: int) -> ModelInput:
    earlier = (s.source.strip() for s in document.sentences[max(0, index - CONTEXT) : index])
    source = document.sentences[index].source.strip()
    return ModelInput(source, tuple(filter(None, earlier)), document.locate(index))


def with_candidates(pool: Pool, changes: Mapping[int, Iterable[Candidate]]) -> Pool:
    """The pool with other candidates for the sentences at the given indices."""
    sentences = (
        replace(sentence, candidates=tuple(changes[index])) if index in changes else sentence
        for index, sentence in enumerate(pool.sentences)
    )
    return replace(pool, sentences=tuple(sentences))


def votes(candidate: Candidate) -> int:
    given = candidate.extra.get(VOTES)
    return given if type(given) is int and given > 0 else 1


def originals(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those that are no variant of another of them."""
    texts = {c.text.strip() for c in candidates if VARIANT_OF not in c.extra}
    return [c for c in candidates if parent_text(c, texts) is None]


def without_variants(pool: Pool) -> Pool:
    return with_candidates(pool, dict(enumerate(originals(s.candidates) for s in pool.sentences)))


def parent_text(candidate: Candidate, texts: Container[str]) -> str | None:
    """The text that a variant was made from, if it is among `texts`."""
    parent = candidate.extra.get(VARIANT_OF)
    return parent if isinstance(parent, str) and parent in texts else None


def is_read(sentence: Sentence, candidate: Candidate) -> bool:
    """The LM reads neither an empty line of aligned input nor one that holds no language."""
    return bool(sentence.source.strip() or candidate.text) and not candidate.extra.get(VERBATIM)


def distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Merges candidates of equal text into the first of them, which takes the best scores."""
    by_text: dict[str, Candidate] = {}
    for candidate in candidates:
        text = candidate.text.strip()
        first = by_text.get(text)
        if first is None:
            by_text[text] = candidate if text == candidate.text else replace(candidate, text=text)
            continue
        known = first.scores
        best = {name: max(v, known.get(name, v)) for name, v in candidate.scores.items()}
        by_text[text] = replace(first.with_scores(best), extra={**candidate.extra, **first.extra})
    return list(by_text.values())


def eligible(pool: Pool, index: int) -> list[Candidate]:
    """Returns the distinct candidates that the sentence at `index` chooses among; at least one."""
    sentence = pool.sentences[index]
    candidates = distinct(sentence.candidates)
    if sentence.pinned is not None or not sentence.source.strip():
        text = (sentence.pinned or "").strip()
        return [c for c in candidates if c.text == text] or [Candidate(text)]
    if not candidates:
        raise UserError(f"{pool.locate(index)} has no candidates")
    # Every model finds the empty string likelier than a real translation.
    return [c for c in candidates if c.text] or candidates
