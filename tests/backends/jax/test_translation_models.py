import jax
import numpy as np
import pytest

from nc_doc_mt.backends import loops
from nc_doc_mt.backends.jax import placement
from nc_doc_mt.backends.jax.brancher import PackedBrancher
from nc_doc_mt.backends.jax.pair_scorer import PackedPairScorer
from nc_doc_mt.backends.jax.proposer import BeamProposer
from nc_doc_mt.backends.jax.token_search import Sampling
from nc_doc_mt.candidates.experts import Experts, MeanScorer
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.models.config import TransformerConfig
from nc_doc_mt.models.embedding import Embedder
from tests.tiny_models import ids_of, pair_score, sentence, tokenizer, translation_model

PASSAGES = [ModelInput(text) for text in ("he", "the clock stopped", "it hung on a wall")]


def test_a_packed_pair_scores_as_it_does_alone_beside_a_much_longer_one():
    model, rng = translation_model(), np.random.default_rng(0)
    pairs = [(sentence(rng), sentence(rng)) for _ in range(20)]
    pairs += [("he", ""), (" ".join(["old"] * 150), "it")]
    scores = PackedPairScorer(model).score([ModelInput(x) for x, _ in pairs], [y for _, y in pairs])
    np.testing.assert_allclose(
        scores, [pair_score(model, x, ids_of(y)) for x, y in pairs], atol=1e-3
    )


def test_a_document_transformer_reads_the_last_two_sentences():
    model = translation_model(context_sentences=2)
    contexts = [("she", "he", "it was"), ("he", "it was"), ("old",), ()]
    scores = PackedPairScorer(model).score([ModelInput("it", c) for c in contexts], ["he"] * 4)
    read = [ids_of("he") + ids_of("it was")] * 2 + [ids_of("old"), ids_of("")]
    expected = [pair_score(model, "it", ids_of("he"), context) for context in read]
    np.testing.assert_allclose(scores, expected, atol=1e-3)
    assert len(set(scores.round(3))) == 3


def test_a_sentence_gets_the_same_candidates_alone_and_among_others_that_come_and_go(monkeypatch):
    """The others are searched a page at a time, as with a large model on a CPU."""
    model, rng = translation_model(position="t5"), np.random.default_rng(0)
    passages = [ModelInput(sentence(rng, 12)) for _ in range(11)] + [ModelInput("it was " * 35)]
    alone = [BeamProposer(model).propose([passage], 32)[0] for passage in passages[-4:]]
    monkeypatch.setattr(placement, "LIGHT_MODEL", 0)
    for expected, found in zip(alone, BeamProposer(model).propose(passages, 32)[-4:], strict=True):
        assert len({c.text for c in found} - {""}) == len(found) > 16
        assert [c.text for c in found] == [c.text for c in expected]
        assert [c.proposal for c in found] == pytest.approx(
            [c.proposal for c in expected], abs=1e-3
        )


def test_candidates_begin_as_asked_and_have_the_whole_score(monkeypatch):
    model, beginnings = translation_model(), ["", "she was", "the 钟", "old " * 70 + "wall"]
    found, decode = {}, type(tokenizer()).decode

    def remembering(self, ids):
        found[decode(self, ids)] = [*ids, *self.end_ids]
        return decode(self, ids)

    monkeypatch.setattr(type(tokenizer()), "decode", remembering)
    pools = BeamProposer(model).propose([ModelInput("he", beginning=b) for b in beginnings], 4)
    for beginning, pool in zip(beginnings, pools, strict=True):
        assert all(candidate.text.startswith(beginning) for candidate in pool)
    for candidate in pools[1] + pools[3]:
        wanted = pair_score(model, "he", found[candidate.text])
        assert candidate.proposal == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize(("source", "allowed"), [("the clock was old", 2), ("it was " * 3, 4)])
def test_a_model_that_loops_is_held_to_what_its_source_repeats(monkeypatch, source, allowed):
    def most_repeats():
        said = []
        monkeypatch.setattr(type(tokenizer()), "decode", lambda _, ids: said.append(ids) or "")
        BeamProposer(translation_model()).propose([ModelInput(source)], 4)
        return max(map(loops.repeats, said))

    assert most_repeats() == allowed
    monkeypatch.setattr(loops, "allowance", lambda _: 1000)
    assert most_repeats() > allowed


def test_a_branch_has_the_ratio_of_its_word_to_the_drafts_own():
    model, drafts = translation_model(position="t5"), ["the clock hung", "it was old", ""]
    found = PackedBrancher(model).branches(PASSAGES, drafts, 3)
    assert [len({branch.offset for branch in each}) for each in found] == [3, 3, 0]
    checked = 0
    for passage, draft, branches in zip(PASSAGES, drafts, found, strict=True):
        for branch in branches:
            own = draft[: branch.offset] + draft[branch.offset :].split()[0]
            begun = draft[: branch.offset] + branch.word
            assert begun != own
            other, own = (pair_score(model, passage.text, ids_of(x)[:-1]) for x in (begun, own))
            checked += branch.log_ratio == pytest.approx(other - own, abs=1e-3)
    assert checked >= 6  # a random model spells other words in ways that the tokenizer does not


def test_samples_depend_on_the_seed_and_the_sentence_alone():
    def draw(seed, passages):
        proposer = BeamProposer(translation_model(), sampling=Sampling(top_k=20), seed=seed)
        return [c.text for c in proposer.propose(passages, 4)[-1]]

    assert draw(0, PASSAGES) == draw(0, PASSAGES[-1:]) != draw(1, PASSAGES)


def test_every_expert_adds_candidates_and_scores_them_all():
    models = [translation_model(0), translation_model(1)]
    proposers = [BeamProposer(model) for model in models]
    [pool] = Experts(proposers).propose(PASSAGES[:1], 4)
    scorer = MeanScorer([PackedPairScorer(m) for m in models])
    bests = [proposer.propose(PASSAGES[:1], 4)[0][0].text for proposer in proposers]
    assert [c.text for c in pool[:2]] == bests
    for candidate in pool:
        mean = np.mean([pair_score(m, "he", ids_of(candidate.text)) for m in models])
        assert scorer.score(PASSAGES[:1], [candidate.text])[0] == pytest.approx(mean, abs=1e-3)


@pytest.mark.parametrize(("size", "count"), [(5, 4), (5000, 8)])
def test_the_likeliest_tokens_are_those_that_sorting_finds(size, count):
    rng, output = np.random.default_rng(0), Embedder(TransformerConfig(emb_dim=8), size)
    table, hidden, sums = (rng.normal(size=s).astype("f4") for s in ((size, 8), (2, 3, 8), (2, 3)))
    usable = np.arange(size) % 3 > 0
    inputs = {"params": {"embedding": table}}, hidden, sums, jax.numpy.array(usable), count
    _, places, tokens, _ = output.apply(*inputs, method="likeliest")
    totals = np.where(usable, sums[..., None] + jax.nn.log_softmax(hidden @ table.T), -np.inf)
    expected = np.argsort(-totals.reshape(2, -1))[:, :count]
    np.testing.assert_array_equal(places * size + tokens, expected)
