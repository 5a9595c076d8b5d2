import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.launch import gcloud_stand_in

LAUNCH = Path(__file__).parents[2] / "launch"

# Installs nothing: the "environment" runs the code that was sent, with the tests' own Python.
UV = """\
if [[ $1 == venv ]]; then mkdir -p venv/bin; exit; fi
project=${!#}
[[ -e ${project%%[*}/setup.py ]] || exit 1
echo installed >>"$HOME/installs"
cp "$STAND_IN_CLOUD/program" venv/bin/nc-doc-mt
"""


class Cloud:
    """The launcher, with stand-ins for gcloud, uv and ssh-add ahead of any real ones."""

    def __init__(self, folder):
        self.folder = folder
        tools = folder / "tools"
        tools.mkdir(parents=True)
        python = shlex.quote(sys.executable)
        stand_in = shlex.quote(gcloud_stand_in.__file__)
        self._script(tools / "gcloud", f'exec {python} -IS {stand_in} "$@"')
        self._script(tools / "uv", UV)
        self._script(tools / "ssh-add", 'cat "$STAND_IN_CLOUD/agent"')
        (folder / ".ssh").mkdir()
        for key in ".ssh/google_compute_engine.pub", "agent":
            (folder / key).write_text("ssh-rsa AAAA user\n")
        self.set_program(f'exec {python} -m nc_doc_mt "$@"')
        self._variables = {
            "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder),
            "STAND_IN_CLOUD": str(folder),
            "XDG_STATE_HOME": str(folder / "state"),
        }
        assert shutil.which("gcloud", path=self._variables["PATH"]) == str(tools / "gcloud")

    @staticmethod
    def _script(path, body):
        path.write_text(f"#!/usr/bin/env bash\n{body}\n")
        path.chmod(0o755)

    def set_program(self, body):
        """Sets what the workers get as `nc-doc-mt`."""
        self._script(self.folder / "program", body)

    def launch(self, *arguments, status=0):
        done = subprocess.run(
            [LAUNCH / "tpu.sh", *map(str, arguments)],
            env={**os.environ, **self._variables},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def calls(self):
        """The gcloud commands since this was last asked."""
        record = self.folder / "calls"
        lines = record.read_text().splitlines() if record.exists() else []
        record.unlink(missing_ok=True)
        return [json.loads(line) for line in lines]

    def homes(self, name):
        return sorted((self.folder / name).glob("worker *"))

    def preempt(self, name):
        tpu = self.folder / name
        gcloud_stand_in.kill_jobs(tpu)
        (tpu / "state").write_text("PREEMPTED")
        if (tpu / "queue").exists():
            (tpu / "queue").write_text("SUSPENDED")


@pytest.fixture
def cloud(tmp_path):
    if not shutil.which("setsid"):
        pytest.skip("the stand-in workers need Linux")
    cloud = Cloud(tmp_path / "the cloud")
    yield cloud
    for tpu in cloud.folder.iterdir():
        gcloud_stand_in.kill_jobs(tpu)
