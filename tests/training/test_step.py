import dataclasses
import functools

import gin
import jax
import numpy as np
import optax
import pytest

from nc_doc_mt.training.loss import cross_entropy
from nc_doc_mt.training.optimizers import Optimizer
from nc_doc_mt.training.packing import Queue, packed_batch
from nc_doc_mt.training.step import Trainer
from tests.tiny_models import (
    ids_of,
    language_model,
    pair_score,
    sentence,
    tokenizer,
    translation_model,
)

RNG = np.random.default_rng(0)
TEXTS = [{name: sentence(RNG, 4) for name in ("inputs", "context", "targets")} for _ in range(8)]
RECIPE = """
Recipe.batch_size = 8
Recipe.lengths = {'inputs': 16, 'context': 16, 'targets': 16}
Optimizer.name = 'averaged_sgd'
Optimizer.learning_rate = 0.1
Optimizer.warmup_steps = 0
Optimizer.decay = 'constant'
"""


def batch_of(trainer, pack=True):
    examples = Queue({name: np.array(ids_of(t)) for name, t in row.items()} for row in TEXTS)
    return packed_batch(examples, trainer.shape, tokenizer().start_id, pack)


def trainer_of(model, binding="", **options):
    gin.parse_config(RECIPE + binding)
    config = dataclasses.replace(model.module.config, dropout_rate=0.0, **options)
    return Trainer(model.module.clone(config=config), steps=10)


@pytest.mark.parametrize("context", [0, 2])
def test_packing_changes_no_loss(context):
    model = translation_model(context_sentences=context)
    trainer = trainer_of(model)
    alone = [
        pair_score(
            model, t["inputs"], ids_of(t["targets"]), ids_of(t["context"]) if context else None
        )
        for t in TEXTS
    ]
    for pack in (True, False):
        batch = batch_of(trainer, pack)
        assert (batch.tokens["targets"].segments.max() > 1) == pack
        metrics, _ = trainer.evaluate(model.params, None, batch)
        assert metrics["loss"] == pytest.approx(-sum(alone), rel=1e-5)


@pytest.mark.slow
def test_accumulation_and_rematerialisation_change_no_step():
    model, results = translation_model(), []
    for binding, remat in ("", False), ("Optimizer.microbatches = 4", True):
        trainer = trainer_of(model, binding, remat=remat)
        state, _ = trainer.update(trainer.initial_state(0, model.params), batch_of(trainer))
        results.append(state.params)
    assert optax.tree.norm(optax.tree.sub(results[0], model.params)) > 0.01
    assert optax.tree.norm(optax.tree.sub(*results)) < 1e-5


def test_microbatches_leave_each_row_its_own_memory():
    model, results = language_model("xl"), []
    for binding in "", "Optimizer.microbatches = 4":
        trainer = trainer_of(model, binding)
        memory = trainer.empty_memory()
        memory = jax.tree.map(lambda x: x + np.arange(8, dtype="f")[:, None, None, None], memory)
        batch = batch_of(trainer, pack=False)
        batch.tokens["targets"].positions[:] += 5  # so that the memory is in sight
        results.append(trainer.evaluate(model.params, memory, batch))
    jax.tree.map(functools.partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-5), *results)


@pytest.mark.slow
def test_averaged_sgd_gives_the_mean_of_its_steps():
    model = translation_model()
    trainer = trainer_of(model)
    state, seen = trainer.start_averaging(trainer.initial_state(0, model.params)), [model.params]
    for _ in range(3):
        state, _ = trainer.update(state, batch_of(trainer))
        seen.append(jax.tree.map(np.array, state.params))
    mean = jax.tree.map(lambda *steps: np.mean(steps, axis=0), *seen)
    assert optax.tree.norm(optax.tree.sub(trainer.current_parameters(state), mean)) < 1e-5


def test_muon_evens_out_each_layers_kernel_and_leaves_the_rest_to_adam():
    gradient = RNG.normal(size=(2, 8, 32)) * np.geomspace(1, 0.05, 8)[:, None]
    gradient[1] *= 100
    gradients = {"mlp": {"kernel": gradient.astype("f"), "bias": np.array([3, -0.1], "f")}}
    muon = Optimizer("muon", learning_rate=1.0, warmup_steps=0, decay="constant").build(1)
    updates, _ = jax.jit(muon.update)(gradients, muon.init(gradients), gradients)
    np.testing.assert_allclose(updates["mlp"]["bias"], [-1, 1], atol=1e-3)
    left, _, right = np.linalg.svd(gradient, full_matrices=False)
    exact = -0.2 * 32**0.5 * left @ right
    # Five Newton-Schulz steps bring each singular value to within a third of the exact one.
    error = np.linalg.norm(updates["mlp"]["kernel"] - exact, 2, axis=(1, 2))
    assert (error < 0.2 * 32**0.5 / 3).all()


def test_the_smoothed_loss_and_its_gradient_are_those_of_optax():
    logits, labels = RNG.normal(size=(5, 7)).astype(np.float32), RNG.integers(7, size=5)
    smoothed = optax.smooth_labels(np.eye(7, dtype=np.float32)[labels], 0.1)
    ours = jax.value_and_grad(lambda x: cross_entropy(x, labels, 0.1)[0].sum())(logits)
    theirs = jax.value_and_grad(lambda x: optax.softmax_cross_entropy(x, smoothed).sum())(logits)
    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("decay", "step", "rate"),
    [("rsqrt", 0, 0.25), ("rsqrt", 15, 0.5), ("linear", 14, 0.5), ("cosine", 24, 0)],
)
def test_learning_rates(decay, step, rate):
    optimizer = Optimizer(learning_rate=1.0, warmup_steps=4, decay=decay)
    assert optimizer.rate(step, 24) == pytest.approx(rate, abs=1e-6)
