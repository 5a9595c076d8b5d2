"""English words by lemminflect's tables, which take a moment to read and so are read late."""

import functools
from collections.abc import Mapping


@functools.lru_cache(4096)
def lemmas(word: str) -> Mapping[str, tuple[str, ...]]:
    """A lower-case word's lemmas by part of speech. It has none if it is no English word."""
    import lemminflect

    return dict(lemminflect.getAllLemmas(word)) if word.isalpha() else {}


def forms(word: str, kind: str) -> Mapping[str, tuple[str, ...]]:
    """All forms of a word as a "NOUN" or a "VERB", by their Penn Treebank tags."""
    import lemminflect

    found = lemmas(word).get(kind)
    return dict(lemminflect.getAllInflections(found[0], kind)) if found else {}
