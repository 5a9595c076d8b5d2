"""Other systems' candidates: n-best lists, fairseq's output and parallel files."""

import math

import pytest

from nc_doc_mt import Candidate, UserError
from tests.formats.samples import SAMPLES, candidates, read, sources, written

MOSES = "0 ||| a house |0-1| ||| d: 0 -1.5 lm: -36 tm: -5 -14 ||| -16.5 ||| 0-0 1-1\n"


def first(corpus):
    return corpus.sentences[0].candidates[0]


def test_marian_gives_its_raw_sum_and_not_its_normalised_total(save):
    assert first(read(save("f", SAMPLES["nbest"]))) == Candidate("Über uns ist Platz.", -1.5)


def test_an_ensemble_gives_its_mean_and_other_fields_become_features(save):
    path = save("f", "0 ||| a ||| 0-0 ||| WordScores= -1 -1 ||| F0=-2 F1= -4 R2L= -7 ||| -3.5\n")
    assert first(read(path)) == Candidate("a", -3.0, features={"R2L": -7.0})
    assert first(read(path, score_feature="R2L")).proposal == -7
    assert first(read(path, score_feature="total")).proposal == -3.5
    assert first(read(path, score_feature="none")).proposal is None


def test_the_total_of_moses_is_a_feature_unless_it_is_chosen(save):
    assert first(read(save("f", MOSES))) == Candidate("a house", features={"total": -16.5})
    assert first(read("f", score_feature="total")) == Candidate("a house", -16.5)
    with pytest.raises(UserError, match=r"f:1: .*'tm'; --score-feature can be lm, total, none"):
        read("f", score_feature="tm")


def test_fairseq_is_put_in_order_with_natural_log_sums(save):
    corpus = read(save("f", "2024-01-01 | INFO | loading\n" + SAMPLES["fairseq"] + "BLEU4 = 6\n"))
    assert sources(corpus) == [["Über uns ist Platz.", "Er grüßt.", "Sie lächelt."]]
    probabilities = [math.exp(s.candidates[0].proposal) for s in corpus.sentences]
    assert probabilities == pytest.approx([1 / 4, 1 / 16, 1 / 2])


def test_fairseq_sums_hold_under_a_length_penalty_and_need_token_scores(save):
    text = "S-0\ta\nT-0\tR\nH-0\t-0.75\t▁A\nD-0\t-0.75\tA\nP-0\t-1.0 -2.0\n"
    text += "H-0\t-2.0\t▁B\nD-0\t-2.0\tB\n"
    (sentence,) = read(save("f", text)).sentences
    assert sentence.references == ("R",)
    assert sentence.candidates == (Candidate("A", pytest.approx(math.log(1 / 8))), Candidate("B"))


def test_a_list_takes_its_documents_and_layout_from_the_source(save):
    text = "0 ||| A ||| F0= -1\n1 ||| made up ||| F0= -1\n2 ||| B ||| F0= -1\n0 ||| AA ||| F0= -2\n"
    corpus = read(save("n", text), source=save("s", "a\n\nb\n"))
    assert (sources(corpus), candidates(corpus)) == ([["a"], ["b"]], [["A", "AA"], ["B"]])
    assert written(corpus, "AB") == "A\n\nB\n"


def test_a_list_may_number_sentences_or_follow_document_ids(save):
    save("n", SAMPLES["nbest"])
    assert candidates(read("n", source=save("s", "a\nb\n\nc\n")))[2] == ["Sie lächelt."]
    corpus = read("n", source=save("s", "a\nb\nc\n"), docids=save("i", "x\ny\ny\n"))
    assert sources(corpus) == [["a"], ["b", "c"]]
    assert len(read("n", source=save("s", SAMPLES["sgml"])).documents) == 2


def test_parallel_outputs_become_candidates_that_name_their_system(save):
    systems = (save("one", "A\n\nB\n"), save("two", "\n\nBB\n"))
    corpus = read(save("s", "a\n\nb\n"), candidates=systems)
    assert candidates(corpus) == [["A", ""], ["B", "BB"]]
    assert [c.extra["system"] for c in corpus.sentences[0].candidates] == ["one", "two"]


def test_scores_from_two_lists_never_compete(save):
    save("s", "a\nb\nc\n")
    corpus = read(
        save("n", SAMPLES["nbest"]), source="s", candidates=(save("f", SAMPLES["fairseq"]),)
    )
    assert [c.proposal for c in corpus.sentences[0].candidates] == [None] * 3


def test_prepared_text_is_restored_file_by_file_with_a_notice(save, caplog):
    caplog.set_level("INFO")
    prepared, raw = "it &apos;s won@@ der@@ ful , no ?", 'Write &amp; for "and", or @@@.'
    files = {"candidates": (save("one", prepared), save("two", raw))}
    assert candidates(read(save("s", "a"), **files)) == [["it's wonderful, no?", raw]]
    assert "one: undid subwords (@@), escapes, tokenisation; --no-restore" in caplog.text
    assert candidates(read("s", **files, restore=False)) == [[prepared, raw]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 ||| a ||| F0= -inf ||| -1\n", "f:1: a score must be a finite number"),
        ("0 ||| a\nb\n", "f:2: expected `NUMBER"),
        ("0 ||| a\n99999999999 ||| b\n", "f:2: sentence number 99999999999"),
        ("0 ||| a\n" * 10_001, "f:10001: sentence 0 has more than 10,000 candidates"),
        (SAMPLES["fairseq"] * 2, "f:10: S-2 again"),
        ("0 ||| a\n1 ||| b\n", "f has 2 sentences but s has 3 lines"),
    ],
    ids=range(6),
)
def test_damage_is_named(save, text, message):
    with pytest.raises(UserError, match=message):
        read(save("f", text), source=save("s", "a\nb\nc\n"))
