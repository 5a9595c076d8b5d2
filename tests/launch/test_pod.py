"""The real program, sent by the real launcher to two workers, with everything in a bucket."""

import json

import pytest

from nc_doc_mt.core import files

pytestmark = [pytest.mark.slow, pytest.mark.long]

WORDS = {"一": "one", "二": "two", "三": "three", "四": "four"}
TINY = """
include 'runs/transformer_small.gin'
TRAIN_STEPS = 60
BATCH_SIZE = 4
TASK_FEATURE_LENGTHS = {'inputs': 16, 'targets': 16}
TransformerConfig.emb_dim = 16
TransformerConfig.mlp_dim = 16
TransformerConfig.num_heads = 1
TransformerConfig.head_dim = 16
TransformerConfig.num_layers = 1
TransformerConfig.num_encoder_layers = 1
TransformerConfig.dropout_rate = 0.0
Optimizer.learning_rate = 0.02
Optimizer.warmup_steps = 5
Checkpoints.period = 20
"""


def test_a_pod_trains_resumes_after_preemption_and_decodes(cloud, cli, bucket):
    home = files.as_path(bucket) / "my study"
    files.write_text(home / "train.zh", ("\n".join(WORDS) + "\n") * 5)
    files.write_text(home / "train.en", ("\n".join(WORDS.values()) + "\n") * 5)
    files.write_text(home / "test.zh", "一\n二\n\n三\n\n四\n")
    files.write_text(home / "tiny.gin", TINY)
    sides = ("--source", home / "train.zh", "--target", home / "train.en")
    assert cli("prepare", *sides, "-o", home / "prepared")[0] == 0

    def finish():
        logs = [cloud.launch("logs", "pod", "--worker", worker) for worker in (0, 1)]
        assert cloud.launch("status", "pod").count(": finished") == 2, "\n".join(logs)
        return cloud.launch("logs", "pod")

    cloud.launch("create", "pod", "--zone", "z", "--type", "v3-16", "--spot")
    cloud.launch(
        *("run", "pod", "--", "train", "--gin_file", home / "tiny.gin"),
        f"--gin.MIXTURE_OR_TASK_NAME='{home}/prepared'",
        f'--gin.MODEL_DIR="{home}/model"',
    )
    assert "on 2 device(s)" in finish()

    # As if the pod had been taken away in the middle of saving the last checkpoint.
    (home / "model/checkpoints/60/commit_success.txt").unlink()
    cloud.preempt("pod")
    cloud.launch("resume", "pod")
    assert "resuming from step 40" in finish()

    job = ("batch", home / "test.zh", "--output-dir", home / "job")
    cloud.launch("run", "pod", "--", *job, "--proposal", home / "model", "--mode=proposal", "-k", 2)
    finish()
    second = (home / "job/results.jsonl-00001-of-00002").read_text()
    assert json.loads(second)["id"] == "d2"
    assert cli(*job, "--merge", "-o", home / "test.en")[0] == 0
    assert (home / "test.en").read_text() == "one\ntwo\n\nthree\n\nfour\n"
