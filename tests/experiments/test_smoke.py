import json
import os
import shutil
import subprocess
import sys

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("smoke")]


def command(folder, *more):
    return ["experiment", "--gin_file=experiments/smoke.gin", f"--gin.OUTPUT_DIR='{folder}'", *more]


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smoke")
    usual = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    usual["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "0"
    program = [sys.executable, "-m", "nc_doc_mt", *command(folder)]
    done = subprocess.run(program, env=usual, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (folder / "log.txt").write_text(done.stderr)
    return folder


def test_context_settles_the_choices_that_the_sent_reranker_guesses(smoke):
    stages = json.loads((smoke / "results.json").read_text())["stages"]
    right = {row["system"]: row["all"] for row in stages["systems/Choices"]["figures"]["rows"]}
    assert right["doc-reranker"] >= 90
    assert abs(right["sent-reranker"] - right["chance"]) < 10


def test_revision_mends_pronouns_tense_and_number_with_one_candidate(smoke):
    stages = json.loads((smoke / "results.json").read_text())["stages"]
    rows = {row["system"]: row for row in stages["systems/Choices"]["figures"]["rows"]}
    assert min(rows["revision at K = 1"][kind] for kind in ("pronoun", "tense", "number")) >= 75


def test_tensorflow_and_the_other_libraries_add_nothing_to_the_log(smoke):
    lines = (smoke / "log.txt").read_text().splitlines()
    assert [line for line in lines if not line.startswith("nc-doc-mt: ")] == []


def test_its_models_translate_raw_text(cli, smoke, tmp_path):
    (tmp_path / "in.txt").write_text("昨天女王买了三本书。\n然后卖书。\n")
    models = [f"--{role}={smoke}/models/{role}" for role in ("proposal", "channel", "lm")]
    assert cli("translate", tmp_path / "in.txt", *models)[:2] == (
        0,
        "Yesterday the queen bought three books.\nThen she sold the books.\n",
    )
    assert '"references"' in (smoke / "pools/test.jsonl").read_text()


def test_only_the_stages_that_a_change_reaches_run_again(cli, smoke, tmp_path):
    moved = shutil.copytree(smoke, tmp_path / "moved")
    status, _, errors = cli(*command(moved, "--gin.sent/Tune.beam=2"))
    again = {line.split(": ")[1] for line in errors.splitlines() if "running" in line}
    assert status == 0
    assert {"sent/Tune", "sent/Decode"} <= again
    assert not {"lm/Train", "test/Propose", "doc/Tune", "doc/Decode"} & again


def test_a_users_metric_is_reported_and_again_once_its_code_changes(
    cli, smoke, tmp_path, monkeypatch
):
    folder = shutil.copytree(smoke, tmp_path / "moved")
    monkeypatch.chdir(tmp_path)
    bindings = (
        "--gin.own/Scoring.metric='study_metric:size'",
        "--gin.Evaluate.scoring=@own/Scoring()",
    )
    for size in 1, 100:
        monkeypatch.delitem(sys.modules, "study_metric", raising=False)
        code = f"def size(sources, *_): return [{size} * s.count('。') for s in sources]"
        (tmp_path / "study_metric.py").write_text(code)
        assert cli(*command(folder, *bindings))[0] == 0
        table = json.loads((folder / "results.json").read_text())["stages"]["systems/Evaluate"]
        assert [row["size"] for row in table["figures"]["rows"]] == [size] * 4


def test_a_mistake_in_the_last_stage_is_found_before_the_first_runs(cli, tmp_path):
    status, _, errors = cli(*command(tmp_path / "out", "--gin.Choices.systems={'a': 'typo'}"))
    assert (status, errors.count("\n"), "'typo'" in errors) == (2, 1, True)
    assert not (tmp_path / "out").exists()


ANALYSES = """
Experiment.stages = [
    @text/Synthesize(), @parallel/Prepare(), @english/Prepare(),
    @proposal/Train(), @channel/Train(), @lm/Train(), @dev/Propose(), @test/Propose(),
    @baseline/Tune(), @baseline/Decode(), @doc/Tune(), @doc/Decode(),
    @a/Curve(), @a/Perplexity(), @a/Ablation(), @a/Oracle(), @a/Diversity(),
]
doc/Tune.dev_beam = 1
Curve.systems = {'doc': 'doc'}
Curve.ks = [1, 16]
Perplexity.systems = {'doc': 'doc'}
Ablation.systems = {'doc': 'doc'}
Oracle.systems = {'proposal': 'baseline', 'doc': 'doc'}
Diversity.systems = {'doc': 'doc'}
"""


@pytest.mark.long
def test_the_analyses_find_that_the_lm_is_what_helps(cli, smoke, tmp_path):
    folder = shutil.copytree(smoke, tmp_path / "more")
    assert cli(*command(folder, "--gin_bindings", ANALYSES))[0] == 0
    stages = json.loads((folder / "results.json").read_text())["stages"]

    def column(stage, heading):
        return [row[heading] for row in stages[f"a/{stage}"]["figures"]["rows"]]

    assert column("Curve", "BLEU")[0] < 80 < column("Curve", "BLEU")[1]
    assert column("Oracle", "chosen %")[0] < 70 < column("Oracle", "chosen %")[1]
    assert 1 < column("Perplexity", "perplexity")[0] < 3
    assert 0 < column("Diversity", "pairwise BLEU")[0] < 100
    for models, bleu in zip(column("Ablation", "models"), column("Ablation", "BLEU"), strict=True):
        assert (bleu > 80) == ("lm" in models)
    assert (folder / "plots/curve.a.png").read_bytes().startswith(b"\x89PNG")
