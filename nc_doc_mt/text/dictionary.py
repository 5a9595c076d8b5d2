"""Dictionaries of many languages, which take a moment to read and so are read late."""

import functools


@functools.lru_cache(2**16)
def lemma(word: str, language: str) -> str:
    """The word's dictionary form; the word itself in a language that has no dictionary."""
    import simplemma

    return simplemma.lemmatize(word, language) if has_dictionary(language) else word


@functools.lru_cache(2**12)
def forms(word: str, language: str) -> list[str]:
    """The word, and then its inflected forms, the shortest first."""
    found = (form for form in _forms_by_lemma(language).get(word, ()) if form.isalpha())
    alike = (form for form in found if form[0].isupper() == word[0].isupper())
    return list(dict.fromkeys([word, *sorted(alike, key=lambda form: (len(form), form))]))


@functools.cache
def _forms_by_lemma(language: str) -> dict[str, list[str]]:
    from simplemma.strategies.dictionaries import DefaultDictionaryFactory

    by_lemma: dict[str, list[str]] = {}
    if has_dictionary(language):
        for form, word in DefaultDictionaryFactory().get_dictionary(language).items():
            by_lemma.setdefault(word, []).append(form)
    return by_lemma


def is_word(word: str, language: str) -> bool:
    import simplemma

    return has_dictionary(language) and simplemma.is_known(word, language)


@functools.cache
def stop_words(language: str) -> set[str]:
    """The commonest words; none in a language that has no list."""
    import stopwordsiso

    return stopwordsiso.stopwords(language)


def has_dictionary(language: str) -> bool:
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    return language in SUPPORTED_LANGUAGES
