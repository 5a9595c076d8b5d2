import itertools
import math
from dataclasses import replace

import pytest
import sacrebleu

from nc_doc_mt.core.documents import Document, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.evaluation.perplexity import perplexity
from nc_doc_mt.evaluation.pools import diversity, reference_rate, with_references
from nc_doc_mt.evaluation.rate import Rate
from nc_doc_mt.evaluation.trials import ablate, nbest_curve, truncate
from nc_doc_mt.search.document_search import DocumentSearch
from nc_doc_mt.search.objective import Weights
from nc_doc_mt.search.tuning import tune_baseline
from tests.evaluation.toys import ToyLM, echo, noisy, noisy_pools, pool
from tests.search.test_beam import search


def bleu(pools, weights, **options):
    texts = [t for one in pools for t in search(one, ToyLM(noisy), weights, **options).translations]
    references = [sentence.references[0] for one in pools for sentence in one.sentences]
    return pytest.approx(sacrebleu.corpus_bleu(texts, [references]).score)


def test_an_ablation_has_the_papers_rows_and_scores_nothing_twice():
    pools, lm = noisy_pools(), ToyLM(noisy)
    rows = ablate(pools, DocumentSearch(lm), Weights())
    assert {row.name: row.estimate.score for row in rows} == {
        "proposal": bleu(pools, Weights(0, 1, 0, 1)),
        "proposal + lm": bleu(pools, Weights(1, 1, 0, 1)),
        "proposal + channel": bleu(pools, Weights(0, 1, 2, 1)),
        "channel + lm": bleu(pools, Weights(1, 0, 2, 1)),
        "proposal + channel + lm": bleu(pools, Weights()),
    }
    assert len(lm.scored) == len(set(lm.scored))


def test_an_ablation_tunes_each_row_on_dev_and_reports_on_test():
    test, dev = noisy_pools(2, 4), noisy_pools(2, 4, seed=1)
    rows = ablate(test, DocumentSearch(ToyLM(noisy), beam=2), Weights(proposal=3), dev=dev)
    for row in rows:
        used = {name for name, weight in row.weights.items() if weight} - {"length"}
        assert used <= set(row.name.split(" + "))
        assert row.estimate.score == bleu(test, Weights(**row.weights), beam=2)
    assert bleu(dev, Weights(**rows[0].weights)) == tune_baseline(dev).score


def test_a_feature_is_ablated_like_a_model():
    pools = [pool(["a b c d", ("e f g h", -1), ("a b c d", -2, None, {"qe": 5})])]
    rows = ablate(pools, DocumentSearch(), Weights(0, 1, 0, 0, {"qe": 1}))
    assert [(row.name, round(row.estimate.score)) for row in rows] == [
        ("proposal", 0),
        ("proposal + qe", 100),
    ]


def test_the_curve_runs_from_the_proposals_best_to_the_whole_pool():
    pools = noisy_pools(k=6)
    points = nbest_curve(
        pools, DocumentSearch(ToyLM(noisy)), Weights(), ks=(1, 6, 50), beams=(1, 3)
    )
    assert [(point.k, point.beam, point.estimate.score) for point in points] == [
        (1, 1, bleu(pools, Weights(), mode="proposal")),
        (1, 3, bleu(pools, Weights(), mode="proposal")),
        (6, 1, bleu(pools, Weights(), beam=1)),
        (6, 3, bleu(pools, Weights(), beam=3)),
    ]


def test_duplicates_and_empty_candidates_take_no_place_among_the_best_k():
    [sentence] = truncate(pool([("", 0), ("c", -3), ("a", -1), ("a", -2), ("d", -4)]), 2).sentences
    assert [candidate.text for candidate in sentence.candidates] == ["c", "a"]


def test_the_oracle_counts_only_sentences_that_could_choose_a_reference():
    sentences = pool(["a", ("b c",)], ["d e", "f g h", ("i j",)], [" k", ("k",)]).sentences
    pinned = Sentence("x", references=("l",), pinned="l")
    mixed = with_references(Document("d", (*sentences, pinned, Sentence(""))))
    assert [len(sentence.candidates) for sentence in mixed.sentences] == [2, 3, 1, 0, 0]
    longest = search(mixed, None, Weights(0, 0, 0, 1))
    assert reference_rate([longest]) == Rate(2, 3)


def test_wilsons_interval_matches_a_published_example():
    assert Rate(81, 263).interval == pytest.approx((25.53, 36.62), abs=0.01)


def test_pairwise_bleu_is_corpus_bleu_over_all_pairs():
    pools = noisy_pools(1, 3, k=4)
    groups = [dict.fromkeys(c.text for c in s.candidates) for s in pools[0].sentences]
    left, right = zip(*(p for g in groups for p in itertools.permutations(g, 2)), strict=True)
    found = diversity(pools)
    assert found.pairwise_bleu == pytest.approx(sacrebleu.corpus_bleu(left, [right]).score)
    assert found.candidates == sum(map(len, groups)) / 3


def test_perplexity_is_per_word_and_sentence_end_and_forgets_between_documents():
    documents = [["a b", "", "a c"], ["a"]]
    assert perplexity(ToyLM(echo), documents).per_word == pytest.approx(math.exp((6 + 4 + 3) / 8))
    alone = perplexity(ToyLM(echo), documents, in_context=False)
    assert alone == replace(alone, log_probability=-15, words=5, sentences=3)


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        (lambda: ablate(noisy_pools(1, 1), DocumentSearch(), Weights(0, 1, 0, 1)), "two or more"),
        (lambda: diversity([pool([("a",), ("a ",)])]), "two distinct"),
        (lambda: perplexity(ToyLM(echo), [[" "]]), "no text"),
        (lambda: reference_rate([]), "no sentence has a reference"),
    ],
)
def test_an_analysis_with_nothing_to_measure_says_so(analysis, message):
    with pytest.raises(UserError, match=message):
        analysis()
