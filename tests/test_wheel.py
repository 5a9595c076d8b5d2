import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_an_installed_copy_has_its_gin_files_and_templates(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline]
    subprocess.run([*pip, "--target", site, source], check=True)

    def gin_files(folder):
        return {path.relative_to(folder) for path in folder.glob("gin_configs/**/*.gin")}

    assert gin_files(site / "nc_doc_mt") == gin_files(ROOT)
    environment = {**os.environ, "PYTHONPATH": str(site)}

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert str(site) in run(sys.executable, "-c", "import nc_doc_mt; print(nc_doc_mt)")
    story = ROOT / "examples/story"
    printed = run(
        *(site / "bin/nc-doc-mt", "rerank", f"{story}.nbest", "--source", f"{story}.de.txt"),
        *("--preset", "de-en", "--mode", "proposal", "--report", "report.html"),
    )
    assert printed.startswith("My grandmother had an old watch.\n")
    assert "Meine Großmutter" in (tmp_path / "report.html").read_text()
