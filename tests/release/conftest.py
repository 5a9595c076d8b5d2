import shutil

import pytest

from tests.release.calls import HERE


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Makes a copy of the release's files the working folder."""
    folder = shutil.copytree(HERE / "stored", tmp_path / "stored")
    shutil.copytree(HERE / "given", folder / "given")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def succeed(cli, stored):
    def run(arguments):
        status, _, errors = cli(*arguments)
        assert status == 0, errors

    return run
