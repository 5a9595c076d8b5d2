"""Which of a sentence's candidates may be chosen."""

from collections.abc import Iterable
from dataclasses import replace

from nc_doc_mt.core.documents import Candidate, Pool
from nc_doc_mt.core.errors import UserError


def distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Merges candidates of equal text into the first of them, which takes the best scores."""
    by_text: dict[str, Candidate] = {}
    for candidate in candidates:
        text = candidate.text.strip()
        first = by_text.get(text)
        if first is None:
            by_text[text] = candidate if text == candidate.text else replace(candidate, text=text)
            continue
        features = dict(first.features)
        for name, value in candidate.features.items():
            features[name] = max(value, features.get(name, value))
        by_text[text] = Candidate(
            text,
            _best(first.proposal, candidate.proposal),
            _best(first.channel, candidate.channel),
            features,
            {**candidate.extra, **first.extra},
        )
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


def _best(first: float | None, second: float | None) -> float | None:
    return max((score for score in (first, second) if score is not None), default=None)
