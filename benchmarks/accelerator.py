"""The paper's three models at full size, on this host's devices. It needs no network and no data.

Weights are random, and the lists that are reranked are generated: each candidate is an earlier one
with a word changed. A random LM finds all candidates alike, so the search prunes less than on text.
"""

import argparse
import collections
import contextlib
import gc
import itertools
import json
import resource
import string
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import flax.linen as nn
import jax
import numpy as np
import tokenizers

from nc_doc_mt import Translator
from nc_doc_mt.__main__ import GC_THRESHOLD
from nc_doc_mt.backends.jax import forest_runner, pair_scorer
from nc_doc_mt.backends.model import Direction, ModelOptions
from nc_doc_mt.backends.registry import open_model
from nc_doc_mt.checkpoints.folder import ARCHITECTURES, save_model
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core import config
from nc_doc_mt.core.documents import Candidate, Document, Sentence
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.models.parameters import abstract_parameters
from nc_doc_mt.planning.compiling import count_operations
from nc_doc_mt.text.trained_tokenizer import TrainedTokenizer
from nc_doc_mt.training.settings import Recipe
from nc_doc_mt.training.step import configured_trainer

DOCUMENTS, K, BEAM = 32, 50, 5
SENTENCES, WORDS = (10, 13), (20, 56)  # as in the paper's test sets; a word is one token here
MODELS = {"proposal": "transformer_big", "channel": "transformer_big", "lm": "transformer_xl_large"}
TINY = {"emb_dim": 16, "mlp_dim": 16, "num_heads": 1, "head_dim": 16, "vocab_size": 256}
TINY |= {"num_layers": 1, "num_encoder_layers": 1}
_TRAIN_STEPS = 10


def spellings(count: int) -> list[str]:
    letters = string.ascii_lowercase
    words = ("".join(w) for size in range(1, 5) for w in itertools.product(letters, repeat=size))
    return list(itertools.islice(words, count))


def save_random_model(folder: Path, name: str, bindings: list[str]) -> None:
    with config.isolated():
        config.parse([f"models/{name}.gin"], bindings)
        kind, sizes = ARCHITECTURES[Recipe().architecture]
        module, rng = kind(sizes()), np.random.default_rng(list(folder.name.encode()))
    words = ["<pad>", "</s>", "<unk>", "<s>", *spellings(module.config.vocab_size - 4)]
    vocabulary = {word: index for index, word in enumerate(words)}
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    params = jax.tree.map_with_path(
        lambda path, x: (rng.random(x.shape, np.float32) - 0.5) / 16 + (path[-1].key == "scale"),
        nn.unbox(abstract_parameters(module)),
    )
    tokenizer = TrainedTokenizer(backend)
    save_model(folder, LoadedModel(name, module, params, tokenizer, tokenizer))


def generated(count: int, k: int, seed: int) -> Iterator[Document]:
    rng, words = np.random.default_rng(seed), np.array(spellings(250)[26:])

    def sentence() -> Sentence:
        source, *rows = rng.choice(words, (2, rng.integers(*WORDS)))
        scores = [-rng.exponential(10)]
        while len(rows) < k:
            parent = rng.integers(len(rows))
            rows.append(rows[parent].copy())
            rows[-1][rng.integers(len(source))] = rng.choice(words)
            scores.append(scores[parent] - rng.exponential(1))
        return Sentence(" ".join(source), tuple(map(Candidate, map(" ".join, rows), scores)))

    for number in range(count):
        yield Document(str(number), tuple(sentence() for _ in range(rng.integers(*SENTENCES))))


@contextlib.contextmanager
def counting() -> Iterator[collections.Counter[str]]:
    """Counts compiled programs, fetches, and the scorers' operations with their padding."""
    counts: collections.Counter[str] = collections.Counter()
    operations: dict[Any, int] = {}

    def counted(owner: Any, name: str) -> Any:
        function = getattr(owner, name)

        def call(*arguments: Any) -> Any:
            if owner is jax:
                counts["fetches"] += 1
                return function(*arguments)
            key = name, *(x.shape for x in jax.tree.leaves(arguments[2:]))
            if key not in operations:
                operations[key] = count_operations(function.trace(*arguments).jaxpr.jaxpr)
            counts["operations"] += operations[key]
            return function(*arguments)

        return mock.patch.object(owner, name, call)

    def on_event(event: str, *_: Any, **__: Any) -> None:
        counts["programs"] += event.endswith("backend_compile_duration")

    jax.monitoring.register_event_duration_secs_listener(on_event)
    with counted(jax, "device_get"), counted(pair_scorer, "score_rows"):  # noqa: SIM117
        with counted(forest_runner, "score_forest"):
            yield counts


def reranking(folder: Path, count: int, k: int, dtype: str) -> dict[str, float]:
    """The channel and the exact search. A first pass over other lists compiles their programs."""
    models = {role: str(folder / role) for role in ("channel", "lm")}
    translator = Translator(**models, beam=BEAM, search="exact", dtype=dtype)
    seconds = host_seconds = sentences = 0.0
    with counting() as counts:
        list(translator.rerank_all(list(generated(min(count, DOCUMENTS), k, seed=0))))
        counts["fetches"] = counts["operations"] = 0
        for group in translator.groups(generated(count, k, seed=1)):
            started, host_started = time.perf_counter(), time.thread_time()
            sentences += sum(len(result.sentences) for result in translator.rerank_all(group))
            seconds += time.perf_counter() - started
            host_seconds += time.thread_time() - host_started
    return {
        "reranking, documents a second": count / seconds,
        "reranking, share of peak": counts["operations"] / seconds / peak_rate(dtype),
        "fetches a sentence": counts["fetches"] / sentences,
        "programs compiled": counts["programs"],
        "host's milliseconds a sentence": 1000 * host_seconds / sentences,
        "host's peak GiB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def proposing(folder: Path, count: int, k: int, dtype: str) -> dict[str, float]:
    """A random model never ends a sentence, so it is stopped near the length of its source."""
    options = ModelOptions(dtype=dtype, max_length_ratio=0.75)
    proposer = open_model(str(folder / "proposal"), options).proposer(Direction(), 0)
    passages = [ModelInput(s.source) for d in generated(count, 1, seed=1) for s in d.sentences]
    for _ in range(2):
        started = time.perf_counter()
        list(proposer.propose(passages, k))
    return {"proposing, documents a second": count / (time.perf_counter() - started)}


def training(bindings: list[str], rows: int) -> dict[str, float]:
    """Transformer big in its recipe's precision, on `rows` full rows for each device."""
    config.parse(
        ["runs/transformer_big.gin"], [*bindings, f"BATCH_SIZE={rows * jax.device_count()}"]
    )
    trainer = configured_trainer()
    batch = trainer.placed(
        jax.tree.map(lambda x: np.ones(x.shape, x.dtype), trainer.abstract_batch)
    )
    state = trainer.initial_state(0)
    for steps in 1, _TRAIN_STEPS:
        started = time.perf_counter()
        for _ in range(steps):
            state, _ = trainer.update(state, batch)
        jax.block_until_ready(state)
    rate = _TRAIN_STEPS * batch.labels.size / (time.perf_counter() - started)
    return {"training, target tokens a second": rate}


def peak_rate(dtype: str) -> float:
    """All devices' operations a second, if each ran one large matrix product in this precision."""
    size = 1024 if jax.default_backend() == "cpu" else 8192
    matrix = jax.random.normal(jax.random.key(0), (size, size), dtype)
    product = jax.jit(lambda x: jax.numpy.matmul(x, x, precision="highest"))
    times = []
    for _ in range(10):
        started = time.perf_counter()
        product(matrix).block_until_ready()
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times) * (1 if size == 1024 else jax.local_device_count())


def main(arguments: list[str] | None = None) -> None:
    stages = ["reranking", "proposing", "training"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=DOCUMENTS)
    parser.add_argument("-k", type=int, default=K)
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--tiny", action="store_true", help="models small enough for a CPU")
    parser.add_argument("--stages", nargs="+", choices=stages, default=stages)
    args = parser.parse_args(arguments)
    bindings = [f"TransformerConfig.{name}={size}" for name, size in TINY.items() if args.tiny]
    report: dict[str, Any] = {"devices": f"{jax.device_count()} x {jax.devices()[0].device_kind}"}
    with tempfile.TemporaryDirectory() as folder:
        for role, name in MODELS.items():
            save_random_model(Path(folder, role), name, bindings)
        for stage in reranking, proposing:
            if stage.__name__ in args.stages:
                report |= stage(Path(folder), args.documents, args.k, args.dtype)
    if "training" in args.stages:
        report |= training(bindings, 1 if args.tiny else 16)
    if len(rates := [v for name, v in report.items() if "documents a second" in name]) == 2:
        report["translating, documents a second"] = 1 / sum(1 / rate for rate in rates)
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    gc.set_threshold(GC_THRESHOLD)  # as the commands run
    main()
