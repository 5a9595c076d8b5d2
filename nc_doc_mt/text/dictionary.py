"""Words by simplemma's dictionaries, which take a moment to read and so are read late."""

import functools


@functools.lru_cache(2**16)
def lemma(word: str, language: str) -> str:
    """The word's dictionary form; the word itself in a language that has no dictionary."""
    import simplemma

    return simplemma.lemmatize(word, language) if has_dictionary(language) else word


def is_word(word: str, language: str) -> bool:
    import simplemma

    return has_dictionary(language) and simplemma.is_known(word, language)


def has_dictionary(language: str) -> bool:
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    return language in SUPPORTED_LANGUAGES
