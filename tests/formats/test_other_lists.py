"""The n-best lists of CTranslate2, OpenNMT-py and Sockeye, and oddities of Moses and fairseq."""

import math

import pytest

from nc_doc_mt import UserError
from tests.formats.samples import SAMPLES, candidates, read

LISTS = {
    "CTranslate2": "-0.51 ||| ▁It ▁is . </s>\n-0.9 ||| ▁She ▁is .\n0 ||| \n0 ||| \n"
    "-1e-2 ||| ▁Yes .\n-2 ||| ▁Ay .\n",
    "OpenNMT-py": "It is.\t-0.51\nShe is.\t-0.9\n\t0.0\n\t0.0\nYes.\t-0.01\nAy.\t-2.0\n",
    "Sockeye": '{"scores": [[0.51], [0.9]], "translations": ["It is.", "She is."]}\n'
    '{"score": Infinity, "translation": ""}\n'
    '{"scores": [0.01, 2], "translations": ["Yes.", "Ay."]}\n',
}
EXPECTED = [["It is.", "She is."], ["Yes.", "Ay."]]


@pytest.mark.parametrize("system", LISTS)
def test_a_list_is_grouped_by_its_source(save, system):
    source, path = save("s", "Sie ist.\n\nJa.\n"), save("n", LISTS[system])
    for corpus in (read(path, source=source), read(source, candidates=(path,))):
        assert candidates(corpus) == EXPECTED
        assert corpus.sentences[0].candidates[0].scores == {"total": -0.51}
    taken = read(path, source=source, score_feature="total")
    assert [c.proposal for c in taken.sentences[1].candidates] == [-0.01, -2]


def test_a_list_without_scores_is_grouped_only_as_the_input(save):
    source, path = save("s", "Sie ist.\nJa.\n"), save("n", "It is.\nShe is.\nYes.\nAy.\n")
    assert candidates(read(path, source=source)) == EXPECTED
    with pytest.raises(UserError, match="n has 4 lines but s has 2"):
        read(source, candidates=(path,))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("-1 ||| a\n-1 ||| b\n-1 ||| c\n", "n has 3 sentences but s has 2"),
        ("-1 ||| a\n-1 ||| b\nc\n-1 ||| d\n", "n:3: expected"),
        ('{"translations": ["a", "b"], "scores": [1]}\n', "n:1: expected"),
    ],
)
def test_a_list_that_does_not_fit_is_refused(save, text, message):
    with pytest.raises(UserError, match=message):
        read(save("n", text), source=save("s", "a\nb\n"))


def test_sparse_features_and_end_marks(save):
    line = "0 ||| It stopped. </s> ||| LM0= -3 wt_:~:= 1 pp_a=b~c=2 dlm_<s>:it= 1 ||| -1.2\n"
    (candidate,) = read(save("n", line)).sentences[0].candidates
    assert (candidate.text, candidate.features) == ("It stopped.", {"total": -1.2})


def test_old_fairseq_has_natural_logs(save):
    new, old = (
        read(save("f", SAMPLES["fairseq"]), log_base=base).sentences[0].candidates[0].proposal
        for base in (None, "e")
    )
    assert (new, old) == (pytest.approx(-2 * math.log(2)), -2)
