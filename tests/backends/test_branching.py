"""Branches from a small table of choices, worked out on paper."""

import pytest

from nc_doc_mt.backends.branching import ROUNDS, Draft

TABLE = {
    (): {" und": -0.1, " aber": -3.0, ",": -4.0},
    (" und",): {" sie": -0.5, " ": -1.0, "s": -5.0, " ihr": -2.0},
    (" und", " "): {"er": -0.9, "e": -0.5},
    (" und", " ", "e"): {"s": -0.01, " ist": -6.0},
    (" und", " ihr"): {"e": -0.7, " Haus": -0.7},
}


def branches(text, tokens, table, count=5, given=0):
    draft = Draft(text, tokens, str, given)
    paths = draft.prefixes
    for _ in range(ROUNDS):
        draft.choices.update({path: table.get(path, {".": 0.0}) for path in paths})
        paths = draft.unread(count, 10)
    return [(b.offset, b.word, pytest.approx(b.log_ratio)) for b in draft.branches(count)]


def test_branches_are_whole_words_likeliest_first_with_the_capital_of_the_text():
    assert branches("Und sie", [" und", " sie"], TABLE) == [
        (0, "Aber", -2.9),
        (4, "es", -1.01),
        (4, "er", -1.4),
        (4, "ihr", -1.5),
        (4, "ihre", -2.2),
    ]


def test_a_given_beginning_is_not_branched():
    assert {offset for offset, *_ in branches("Und sie", [" und", " sie"], TABLE, given=4)} == {4}


def test_a_word_may_differ_from_the_drafts_in_its_last_token_alone():
    table = {(): {" ihr": -1.0}, (" ihr",): {"e": -1.0, "en": -2.0}}
    assert branches("ihre", [" ihr", "e"], table) == [(0, "ihren", -1.0)]


def test_each_character_of_chinese_is_a_word():
    table = {(): {"是": 0.0}, ("是",): {"他": -1.0, "她": -2.0}}
    assert branches("是他", ["是", "他"], table) == [(1, "她", -1.0)]
