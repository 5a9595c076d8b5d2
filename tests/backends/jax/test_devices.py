import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


def test_four_devices_translate_as_one_does(cli, models, tmp_path):
    (tmp_path / "in.txt").write_text("the clock stopped\nit was old\nhe\n")
    command = ["translate", tmp_path / "in.txt", "-k4", *(f"--{r}={m}" for r, m in models.items())]
    assert cli(*command, "-o", tmp_path / "one.jsonl")[0] == 0
    command += ["--gin.Translator.model_parallelism=2"]  # and two on the data axis
    subprocess.run(
        [sys.executable, "-m", "nc_doc_mt", *command, "-o", tmp_path / "four.jsonl"],
        env={**os.environ, "JAX_NUM_CPU_DEVICES": "4"},
        check=True,
    )
    one, four = (json.loads((tmp_path / f"{n}.jsonl").read_text()) for n in ("one", "four"))
    for expected, found in zip(one["sentences"], four["sentences"], strict=True):
        assert found["translation"] == expected["translation"]
        assert found["scores"] == pytest.approx(expected["scores"], abs=1e-3)
