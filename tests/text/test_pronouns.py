import pytest
from hypothesis import given
from hypothesis import strategies as st

from nc_doc_mt.text.pronouns.personal import FORMS, mentions
from nc_doc_mt.text.pronouns.rewriting import rewritten
from nc_doc_mt.text.pronouns.sources import open_groups


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        (
            "She sings, and her son loves her.",
            "she",
            "they",
            "They sing, and their son loves them.",
        ),
        ("They're waiting and have no time.", "they", "it", "It's waiting and has no time."),
        ("She buys apples and oranges.", "she", "they", "They buy apples and oranges."),
        (
            "Then it slowly grows and becomes big.",
            "it",
            "they",
            "Then they slowly grow and become big.",
        ),
        ("Doesn't she know?", "she", "you", "Don't you know?"),
        ("Why is it so hard?", "it", "they", "Why are they so hard?"),
        ("It’s been sold.", "it", "they", "They’ve been sold."),
        ("I think it works.", "it", "he", "I think he works."),
        ("I made it work.", "it", "he", "I made him work."),
        ("I gave her a book.", "she", "he", "I gave him a book."),
        ("And I love her very much.", "she", "it", "And I love it very much."),
        ("The book is his.", "he", "she", "The book is hers."),
        ("I'm not sure, but I like it.", "I", "he", "He's not sure, but he likes it."),
        ("He isn't here.", "he", "I", "I am not here."),
        ("She put herself first.", "she", "we", "We put ourselves first."),
        ("You know what you want.", "you", "she", "She knows what she wants."),
        ("She is a doctor.", "she", "they", None),
        ("They were all there.", "they", "she", None),
        ("See example.it/he and the IT team.", "it", "he", None),
    ],
)
def test_case_and_verbs_follow_the_new_pronoun(text, old, new, expected):
    assert rewritten(text, old, new) == expected


def test_one_mention_can_change_alone():
    assert rewritten("It opened it.", "it", "he", only=[0]) == "He opened it."


words = st.sampled_from(
    [*sum(FORMS.values(), ()), *["is", "has", "n't", "'s", "and", "works", "?", ".", "İt", "ſhe"]]
)


@given(st.lists(words, max_size=8), st.sampled_from([*FORMS]), st.sampled_from([*FORMS]))
def test_rewriting_changes_the_one_referent_and_no_other(words, old, new):
    text = " ".join(words)
    if changed := rewritten(text, old, new):
        assert mentions(changed) == [new if each == old else each for each in mentions(text)]


@pytest.mark.parametrize(
    ("source", "language", "groups"),
    [
        ("Er öffnete sie.", "de", ["he it", "she it they"]),
        ("Sie ist alt.", "de", ["she it"]),
        ("Sie kann nicht.", "de", ["she it they you"]),
        ("Sie haben Zeit.", "de", ["they you"]),
        ("Haben Sie Zeit?", "de", []),
        ("Es soll so sein.", "de", []),
        ("Il y a un chat.", "fr", []),
        ("Elle est sur la table, et je le vois.", "fr", ["she it", "he it"]),
        ("她喜欢其他的。", None, []),
        ("我很喜欢。", None, ["he she it they you we"]),
        ("Hän tuli.", "fi", ["he she it they"]),
    ],
)
def test_a_source_leaves_open_only_what_its_words_do(source, language, groups):
    assert [" ".join(group) for group in open_groups(source, language, ["she"])] == groups
