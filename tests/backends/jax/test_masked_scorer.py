import jax
import numpy as np

from nc_doc_mt.backends.jax.prefix_scorer import prefix_scorer
from nc_doc_mt.core.protocols import Query
from nc_doc_mt.models.tokens import Tokens
from tests.tiny_models import apply, masked_model, sentence

MODEL = masked_model()
WORDS = MODEL.input_tokenizer


def log_probs(ids):
    """Of every token at every place of one sequence, which is read alone."""
    tokens = Tokens.pack([[[WORDS.start_id, *ids, *WORDS.end_ids]]], 64)
    return np.asarray(
        jax.nn.log_softmax(apply(MODEL.module, MODEL.params, tokens, np.arange(1, 64)))
    )


def test_a_sentence_scores_each_token_with_every_fourth_one_hidden():
    scorer, rng = prefix_scorer(MODEL), np.random.default_rng(0)
    texts, before = [sentence(rng, 9) for _ in range(20)], WORDS.encode("the clock hung")
    expected = []
    for ids in map(WORDS.encode, texts):
        hidden = [
            [WORDS.mask_id if at % 4 == n else i for at, i in enumerate(ids)] for n in range(4)
        ]
        tables = [log_probs([*before, *version]) for version in hidden]
        expected.append(sum(tables[at % 4][len(before) + at, i] for at, i in enumerate(ids)))
    found = scorer.score([scorer.start(["the clock hung"])], texts)
    np.testing.assert_allclose(found[0], expected, atol=1e-3)


def test_words_are_compared_with_the_rest_of_the_sentence_in_view():
    scorer = prefix_scorer(MODEL)
    texts, spans = ["on it was", "on he was"], [((3, 5),)] * 2
    query = Query(
        scorer.start(["the clock"]), texts, spans=spans, following="a wall", is_rough=True
    )
    [[it], [he]] = scorer.score_tokens([query])[0]
    head = [*WORDS.encode("the clock"), *WORDS.encode("on")]
    table = log_probs([*head, WORDS.mask_id, *WORDS.encode(" was a wall")])[len(head)]
    wanted = [table[WORDS.encode(text)[1]] for text in query.texts]
    np.testing.assert_allclose(it - he, wanted[0] - wanted[1], atol=1e-3)


def test_several_words_are_hidden_together_and_revealed_from_the_left():
    scorer, (he, was, on, it), mask = (
        prefix_scorer(MODEL),
        WORDS.encode("he was on it"),
        WORDS.mask_id,
    )
    [found] = scorer.score_tokens(
        [Query(scorer.start(), ["he was on it"], spans=[((0, 2), (7, 9))])]
    )[0]
    wanted = [log_probs([mask, was, mask, it])[0, he], log_probs([he, was, mask, it])[2, on]]
    np.testing.assert_allclose(found, wanted, atol=1e-3)
