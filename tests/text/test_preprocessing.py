import pytest

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.text.preprocessing import Preprocessing, learn_true_cases


def test_by_default_only_white_space_changes():
    assert Preprocessing().tokenize(" “A\u2028b”\t&  c ") == "“A b” & c"


def test_moses_tokenisation_is_undone_and_escapes_nothing():
    steps = Preprocessing("en", normalize_punctuation=True, moses=True)
    tokenized = steps.tokenize("“AT&T isn’t open”")
    assert tokenized == '" AT & T isn \'t open "'
    assert steps.restore("Well , it isn 't ( yet ) .") == "Well, it isn't (yet)."


def test_segmentation_is_undone_but_latin_words_stay_apart():
    steps = Preprocessing("zh", segment=True)
    tokenized = steps.tokenize("我们喜欢New York。")
    assert tokenized == "我们 喜欢 New York 。"
    assert steps.restore(tokenized) == "我们喜欢New York。"


@pytest.mark.parametrize(
    ("text", "cased"),
    [
        ("The man left.", "the man left."),
        ('"The end." Tom left. The end.', '"the end." Tom left. the end.'),
        ("I saw The Times.", "I saw The Times."),
        ("Zebras ran... the end", "Zebras ran... the end"),
    ],
)
def test_true_casing_changes_only_words_that_open_a_sentence(text, cased):
    forms = learn_true_cases(["The dog and the cat saw Tom.", "The Tom that I knew."])
    steps = Preprocessing(casing="true")
    assert steps.recase(text, forms) == cased
    assert steps.restore(cased) == text


def test_an_unknown_casing_is_refused():
    with pytest.raises(UserError, match="keep, lower, true"):
        Preprocessing(casing="upper")
