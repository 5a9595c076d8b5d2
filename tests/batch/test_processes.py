import signal
import subprocess
import sys

import flax.linen as nn
import jax
import pytest

from nc_doc_mt.checkpoints.folder import save_model
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.models.causal_lm import CausalLM
from nc_doc_mt.models.config import TransformerConfig
from nc_doc_mt.models.encoder_decoder import EncoderDecoder
from nc_doc_mt.models.parameters import initial_parameters
from nc_doc_mt.text.trained_tokenizer import train_tokenizer
from tests.batch.test_batch import contents

pytestmark = pytest.mark.slow

WORDS = ["er", "kam", "nach", "hause", "sie", "ging", "weg", "und", "las"]
DOCUMENTS = [f"{WORDS[i]} {WORDS[i - 2]}\n{WORDS[i - 5]}\n" for i in range(8)]
# The program, killed between writing its fourth file (its third document) and renaming it.
DOOMED = """
import itertools, os, signal, sys
from nc_doc_mt.cli.main import main
calls = itertools.count(1)
os.fsync = lambda descriptor: next(calls) == 4 and os.kill(os.getpid(), signal.SIGKILL)
main()
"""


def random_model(folder, kind):
    tokenizer = train_tokenizer(DOCUMENTS, 30)
    sizes = {"emb_dim": 16, "mlp_dim": 16, "num_heads": 1, "head_dim": 16, "max_positions": 64}
    module = kind(TransformerConfig(tokenizer.size, num_layers=1, num_encoder_layers=1, **sizes))
    params = jax.jit(lambda: nn.unbox(initial_parameters(module, jax.random.key(0))))()
    save_model(folder, LoadedModel("", module, params, tokenizer, tokenizer))
    return folder


def test_a_killed_and_restarted_job_gives_the_bytes_of_a_clean_one_and_of_translate(cli, tmp_path):
    text, job = tmp_path / "in.txt", tmp_path / "job"
    text.write_text("\n".join(DOCUMENTS))
    pairs, lm = (
        random_model(tmp_path / "mt", EncoderDecoder),
        random_model(tmp_path / "lm", CausalLM),
    )
    models = ["--proposal", pairs, "--channel", pairs, "--lm", lm, "-k", "2", "-b", "1"]

    def command(folder, index):
        return [
            "batch",
            text,
            "--output-dir",
            folder,
            f"--shard_id={index}",
            "--num_shards=2",
            *models,
        ]

    assert [cli(*command(tmp_path / "clean", index))[0] for index in (0, 1)] == [0, 0]
    processes = [
        subprocess.Popen([sys.executable, "-m", "nc_doc_mt", *command(job, 0)]),
        subprocess.Popen([sys.executable, "-c", DOOMED, *command(job, 1)]),
    ]
    assert [process.wait() for process in processes] == [0, -signal.SIGKILL]
    assert cli("batch", text, "--output-dir", job, "--merge")[0] == 2

    status, _, errors = cli(*command(job, 1))
    assert (status, "resuming after 2 of 4 documents" in errors) == (0, True)
    assert contents(job) == contents(tmp_path / "clean")
    for name in ("txt", "jsonl"):
        merged, whole = tmp_path / f"merged.{name}", tmp_path / f"whole.{name}"
        assert cli("batch", text, "--output-dir", job, "--merge", "-o", merged)[0] == 0
        assert cli("translate", text, *models, "-o", whole)[0] == 0
        assert merged.read_bytes() == whole.read_bytes()

    status, _, errors = cli(*command(job, 1), "-b", "2")
    assert (status, "other models or settings" in errors) == (2, True)
