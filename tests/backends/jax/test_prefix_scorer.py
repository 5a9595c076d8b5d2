import dataclasses

import jax
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nc_doc_mt.backends.jax import estimates, tree_programs
from nc_doc_mt.backends.jax.prefix_scorer import prefix_scorer
from nc_doc_mt.backends.jax.tree import NODE_COUNTS, subtrees
from nc_doc_mt.core.errors import UserError
from tests.tiny_models import ids_of, language_model, lm_score, sentence, translation_model


def from_scratch(model, prefixes, candidates):
    return [[lm_score(model, prefix, text) for text in candidates] for prefix in prefixes]


@pytest.mark.parametrize("kind", ["gpt2", "llama", "xl", "lstm"])
def test_cached_scores_equal_scoring_each_whole_prefix_from_scratch(kind):
    model, rng = language_model(kind), np.random.default_rng(0)
    scorer = prefix_scorer(model)
    states, prefixes = [scorer.start(["it was old"])] * 3, [("it was old",)] * 3
    for _ in range(4):
        candidates = ["the", "the clock", "the clock was", "", *(sentence(rng) for _ in range(4))]
        expected = from_scratch(model, prefixes, candidates)
        np.testing.assert_allclose(scorer.score(states, candidates), expected, atol=1e-3)
        parents, texts = rng.integers(3, size=3), rng.choice(candidates, 3).tolist()
        states = scorer.advance([states[p] for p in parents], texts)
        prefixes = [(*prefixes[p], text) for p, text in zip(parents, texts, strict=True)]


@pytest.mark.parametrize("options", [{"position": "t5"}, {"post_norm": True}])
def test_other_positions_and_norms_give_the_models_scores(options):
    model, texts = language_model("gpt2", **options), ["he was", "he hung"]
    scorer = prefix_scorer(model)
    scorer.score([scorer.start()], texts)
    scores = scorer.score(scorer.advance([scorer.start()] * 2, texts), texts)
    expected = from_scratch(model, [[text] for text in texts], texts)
    np.testing.assert_allclose(scores, expected, atol=1e-3)


@pytest.mark.parametrize("kind", ["gpt2", "xl"])
def test_survivors_of_several_calls_advance_without_being_run_again(kind, monkeypatch):
    model, texts = language_model(kind), ["it was old", "it hung on a wall", "he"]
    scorer = prefix_scorer(model)
    states = scorer.advance([scorer.start()] * 2, ["the clock", "he was"])
    scorer.score(states[:1], texts)
    scorer.score(states[1:], texts[1:])
    monkeypatch.delattr(tree_programs, "read_on")
    states = scorer.advance([states[1], states[0], states[1]], texts[::-1][:2] + texts[1:2])
    prefixes = [("he was", "he"), ("the clock", texts[1]), ("he was", texts[1])]
    expected = from_scratch(model, prefixes, texts)
    np.testing.assert_allclose(scorer.score(states, texts), expected, atol=1e-3)


def test_a_prefix_keeps_its_scores_while_its_descendants_advance():
    model, texts = language_model("gpt2"), ["he was", "it hung"]
    scorer = prefix_scorer(model)

    def after(states):
        scorer.score(states, texts)
        return scorer.advance(states, texts)

    kept = after([scorer.start()] * 2)
    states = after(kept)
    for _ in range(2):
        states = after(states)
    for found, count in (kept, 1), (states, 4):
        expected = from_scratch(model, [[text] * count for text in texts], texts)
        np.testing.assert_allclose(scorer.score(found, texts), expected, atol=1e-3)


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=12), min_size=1, max_size=20))
def test_estimates_are_exact_for_a_model_that_looks_no_further_back(rows):
    def tokens(ids):
        grams = [ids[max(0, i - estimates.CONTEXT) : i + 1] for i in range(len(ids))]
        return np.array([-(hash(gram) % 97) / 8 for gram in grams])

    candidates = list(map(tuple, rows))
    read = {i: tokens(candidates[i][:n]) for i, n in estimates.cover(candidates).items()}
    assert estimates.completed(candidates, read).tolist() == [tokens(c).sum() for c in candidates]


def test_a_candidate_made_of_known_phrases_is_estimated_without_being_read():
    middle = "was old it hung on"
    texts = [f"he {middle} a wall", f"it {middle} a wall", f"he {middle} the", f"it {middle} the"]
    assert estimates.cover([tuple(ids_of(text)) for text in texts]) == {0: 9, 1: 4, 2: 8}
    model = language_model("gpt2")
    scorer = prefix_scorer(model)
    guesses = scorer.estimate(scorer.start(), texts)
    he, it, short = (t[0] for t in scorer.score_tokens([scorer.start()], texts[:3]))
    expected = [he.sum(), it[:4].sum() + he[4:].sum(), short.sum(), it[:4].sum() + short[4:].sum()]
    np.testing.assert_allclose(guesses, expected, atol=1e-3)


def test_a_repeated_phrase_does_not_borrow_from_its_first_mention():
    loop = (1, 2) * 4
    candidates = [(0, *loop), (3, *loop[:6])]
    assert estimates.cover(candidates) == {0: 9, 1: 4}
    read = {0: -np.arange(9.0, 0, -1), 1: np.zeros(4)}
    assert estimates.completed(candidates, read).tolist() == [-45, -5 - 4 - 3]


def test_a_score_does_not_depend_on_the_other_candidates():
    model, rng = language_model("xl"), np.random.default_rng(1)
    scorer = prefix_scorer(model)
    crowd = ["he", *(sentence(rng, 40) for _ in range(30))]
    assert len(subtrees([tuple(ids_of(text)) for text in crowd])) > 1
    scores = scorer.score([scorer.start()], crowd)
    np.testing.assert_allclose(scores, from_scratch(model, [()], crowd), atol=1e-3)
    assert scorer.score([scorer.start()], ["he"])[0, 0] == pytest.approx(scores[0, 0], abs=1e-3)


def test_a_long_document_loses_its_oldest_sentences_in_flat_memory_and_few_programs(monkeypatch):
    shapes, score_tree = set(), tree_programs.score_tree

    def noting(module, params, *inputs):
        shapes.add(str(jax.tree.map(np.shape, inputs)))
        return score_tree(module, params, *inputs)

    monkeypatch.setattr(tree_programs, "score_tree", noting)
    model, rng = language_model("gpt2"), np.random.default_rng(2)
    scorer = prefix_scorer(model, max_context=24)
    state, kept, programs = scorer.start(), [], []
    for _ in range(60):
        kept.append(sentence(rng))
        [state] = scorer.advance([state], kept[-1:])
        if 1 + sum(len(ids_of(text)) for text in kept) > 24:
            while sum(len(ids_of(text)) for text in kept) > 12:
                kept.pop(0)
        expected = lm_score(model, kept, "it hung")
        assert scorer.score([state], ["it hung"])[0, 0] == pytest.approx(expected, abs=1e-3)
        assert state.cache.keys.shape[3] == 24
        programs.append(len(shapes))
    assert programs[-1] == programs[5] > 0


def test_a_long_candidate_stays_whole_and_pushes_the_oldest_context_out():
    model, long = language_model("gpt2"), " ".join(["old"] * 55)
    scorer, context = prefix_scorer(model), ["the clock hung on a wall", "it was old"]
    scores = scorer.score([scorer.start(context)], [long, "he"])
    expected = [lm_score(model, context[1:], long), lm_score(model, context, "he")]
    np.testing.assert_allclose(scores[0], expected, atol=1e-3)
    cut = scorer.score_tokens([scorer.start(context)], [long, "he was old"], [2, 1])
    assert [tokens.shape[1] for tokens in cut] == [56, 1]
    whole = scorer.score_tokens([scorer.start(context)], ["he was old"])[0]
    np.testing.assert_allclose(cut[1], whole[:, :1], atol=1e-3)
    with pytest.raises(UserError, match="111 tokens is too long for tiny, which takes 64"):
        scorer.score([scorer.start()], [f"{long} {long}"])


def test_bfloat16_stays_close():
    model = language_model("xl")
    config = dataclasses.replace(model.module.config, dtype="bfloat16")
    scorer = prefix_scorer(dataclasses.replace(model, module=model.module.clone(config=config)))
    score = scorer.score([scorer.start(["he"])], ["it was old"])[0, 0]
    assert score == pytest.approx(lm_score(model, ["he"], "it was old"), abs=0.2)


def test_a_translation_model_is_refused():
    with pytest.raises(UserError, match="not a language model"):
        prefix_scorer(translation_model())


@given(st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=40), min_size=1, max_size=30))
@example([[last] for last in range(300)])
def test_trees_spell_every_candidate_and_run_each_beginning_once(rows):
    candidates, spelt = list(map(tuple, rows)), []
    for piece in subtrees(candidates):
        tree, nodes = piece.tree, set()
        assert len(tree.ids) in NODE_COUNTS
        for candidate, path in zip(piece.candidates, piece.paths, strict=True):
            spelt.append(tuple(tree.edge_ids[path]))
            lineage = tree.edge_nodes[path]
            assert tuple(tree.ids[lineage[1:]]) == candidate[:-1]
            assert list(tree.depths[lineage]) == list(range(len(candidate)))
            assert set(np.flatnonzero(tree.sees[lineage[-1]])) == set(lineage)
            nodes |= set(lineage)
        assert len(nodes) == len({c[:n] for c in piece.candidates for n in range(len(c))})
    assert sorted(spelt) == sorted(set(candidates))
