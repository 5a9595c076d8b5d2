"""Deciding which training lines to drop, and saying why."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from nc_doc_mt.preparation.corpus import TextRow
from nc_doc_mt.preparation.settings import Filters
from nc_doc_mt.text.words import count_words


class Sieve:
    """Judges tokenised rows. It remembers a 64-bit hash of each, so one sieve spans a corpus.

    For each side, `rejects` has its pattern, and `segmented` whether spaces mark all its words.
    """

    def __init__(
        self, filters: Filters, rejects: Sequence[str | None], segmented: Sequence[bool]
    ) -> None:
        self._filters = filters
        self._rejects = [re.compile(pattern) if pattern else None for pattern in rejects]
        self._segmented = segmented
        self._seen: set[int] = set()

    def judge(self, rows: Iterable[TextRow]) -> Iterator[tuple[TextRow, str | None]]:
        """Yields each row with the reason to drop it, or with None."""
        if self._filters.duplicates != "documents":
            yield from ((row, self._fault(row.texts)) for row in rows)
            return
        for _, group in itertools.groupby(rows, key=lambda row: row.document):
            document = list(group)
            repeated = self._is_repeat(text for row in document for text in row.texts)
            for row in document:
                yield row, "duplicate document" if repeated else self._fault(row.texts)

    def _fault(self, texts: tuple[str, ...]) -> str | None:
        filters = self._filters
        if not all(texts):
            return "empty"
        if any(p and p.search(text) for p, text in zip(self._rejects, texts, strict=True)):
            return "rejected by pattern"
        if filters.min_words > 1 or filters.max_words or filters.max_ratio:
            words = [
                len(text.split()) if segmented else count_words(text)
                for segmented, text in zip(self._segmented, texts, strict=True)
            ]
            if min(words) < filters.min_words:
                return "too short"
            if filters.max_words and max(words) > filters.max_words:
                return "too long"
            if filters.max_ratio and max(words) > filters.max_ratio * min(words):
                return "length ratio"
        if filters.duplicates == "sentences" and self._is_repeat(texts):
            return "duplicate"
        return None

    def _is_repeat(self, texts: Iterable[str]) -> bool:
        digest = hashlib.blake2b("\n".join(texts).encode(), digest_size=8).digest()
        before = len(self._seen)
        self._seen.add(int.from_bytes(digest))
        return len(self._seen) == before
