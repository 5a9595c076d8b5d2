"""Which English pronouns the words of a source sentence leave open.

A language is a list of patterns, each with the referents that it can stand for. The first pattern
that matches at a place counts. In a language that is not listed, any third person may be meant.
"""

import functools
import re
from collections.abc import Collection

from nc_doc_mt.text.pronouns.personal import FORMS

Group = tuple[str, ...]

_OPENS = r"(?:^|(?<=[\"„“»«(-])|(?<=[.!?:–»«-] ))"  # where a capital letter tells nothing
_ENDING = r"(?:e[mnrs]?)?"
_GERMAN = {
    rf"{_OPENS}Sie (?=sind\b|(?!\w*schien\b|\w*ann\b|von\b|in\b)[a-zäöüß]+n\b)": "they you",
    rf"{_OPENS}Sie (?!alle|beide|selb|[dw]ie\b|und\b|oder\b|als\b|sind\b)(?=[a-zäöüß]+[^n\W]\b)": (
        "she it"
    ),
    rf"{_OPENS}(?:Sie|Ihr{_ENDING})\b": "she it they you",
    rf"{_OPENS}Ihnen\b": "they you",
    rf"(?:Sie|Ihr{_ENDING}|Ihnen)\b": "you",
    r"ihr\b": "she it they you",
    rf"(?:sie|ihr{_ENDING})\b": "she it they",
    r"(?:[Ee]r|[Ii]h[nm]|[Ss]eine[mnrs]?)\b|[Ss]ein(?= (?:\w+ )?[A-ZÄÖÜ])": "he it",
}
_CLITICS = ("je", "tu", "il", "elle", "on", "nous", "vous", "ils", "elles", "ne", "me", "te", "qui")
_BEFORE_OBJECT = "|".join(rf"(?<=\b{word} )" for word in _CLITICS)
_FRENCH = {
    r"(?i:il (?:ne |n['’])?(?:y|faut|fallait|faudra\w*|s['’]agi\w+|pleu\w+))\b": "it",
    r"(?i:il)\b": "he it",
    r"(?i:elle)\b": "she it",
    r"(?i:lui|son|sa|ses)\b": "he she it",
    rf"(?i:(?:{_BEFORE_OBJECT}|(?<=-))le\b|le(?= [a-zé]+(?:er|ir)\b))": "he it",
    rf"(?i:(?:{_BEFORE_OBJECT}|(?<=-))la\b|la(?= [a-zé]+(?:er|ir)\b))": "she it",
    rf"(?i:(?:{_BEFORE_OBJECT})l['’]|l['’](?=(?:a|ai|as|ont|av(?:ai\w+|o\w+|ez))\b))": "he she it",
}
_CHINESE = {
    "其[他它]|吉他|他人|自我": "",
    "[我咱]们|[我咱]們": "we",
    "[他她它][们們]": "they",
    "我": "I",
    "[你您妳]": "you",
    "他": "he",
    "她": "she",
    "它": "it",
}
_TABLES = {"de": _GERMAN, "fr": _FRENCH, "zh": _CHINESE}
_DROPPING = ("zh", "ja", "ko", "th", "vi")  # leave out a pronoun of any person
_THIRD = ("he", "she", "it", "they")
_HAN = re.compile("[\u4e00-\u9fff]")


def open_groups(source: str, language: str | None, used: Collection[str]) -> list[Group]:
    """Sets of referents among which the source does not choose, one for each place.

    `used` are the referents of a translation: one that no source word stands for was dropped.
    """
    language = language or ("zh" if _HAN.search(source) else None)
    groups = shared_words(source, language)
    if language in _DROPPING:
        said = {referent for group in _words(source, language) for referent in group}
        unsaid = tuple(referent for referent in FORMS if referent not in said)
        return [unsaid] if set(used) - said else []
    return groups if language in _TABLES else [_THIRD]


def shared_words(source: str, language: str | None) -> list[Group]:
    """For each source word that is the same for several referents, those referents."""
    return [group for group in _words(source, language) if len(group) > 1]


def unanswered(source: str, language: str | None, used: Collection[str]) -> list[Group]:
    """Those of `shared_words` for which a translation with the referents `used` has no pronoun."""
    return [group for group in shared_words(source, language) if not set(group) & set(used)]


def _words(source: str, language: str | None) -> list[Group]:
    if language not in _TABLES:
        return []
    groups = list(_TABLES[language].values())
    found = _pattern(language).finditer(source.strip())
    return [tuple(groups[(match.lastindex or 1) - 1].split()) for match in found]


@functools.cache
def _pattern(language: str) -> re.Pattern[str]:
    either = "|".join(f"({pattern})" for pattern in _TABLES[language])
    return re.compile(either if language in _DROPPING else rf"(?<!\w)(?:{either})")
