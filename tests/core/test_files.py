import os
import signal
import stat
import subprocess
import sys
import threading

import pytest

from nc_doc_mt.core import files, gcs, partial_files
from nc_doc_mt.core.errors import StorageError, UserError


@pytest.fixture(params=["disk", "bucket"])
def folder(request, tmp_path):
    return files.as_path(
        request.getfixturevalue("bucket") if request.param == "bucket" else tmp_path
    )


@pytest.fixture
def short_leases(monkeypatch):
    monkeypatch.setattr(gcs, "RENEW_SECONDS", 0.05)


def python(code, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], **options)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(folder):
    def write_half():
        with files.atomic_write(folder / "a b.txt") as file:
            file.write(b"new")
            raise RuntimeError

    files.write_text(folder / "a b.txt", "旧")
    with pytest.raises(RuntimeError):
        write_half()
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"a b.txt": "旧"}


def test_a_write_goes_through_a_link_and_keeps_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    files.write_text(link, "new")
    assert (link.is_symlink(), real.read_text()) == (True, "new")
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    files.write_text(tmp_path / "pipe", "text")
    assert os.read(reader, 10) == b"text"
    os.close(reader)


def test_a_full_disk_is_a_storage_error_and_a_missing_folder_a_mistake(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    with pytest.raises(UserError, match="missing/out: cannot write") as raised:
        files.write_text(tmp_path / "missing/out", "")
    assert not isinstance(raised.value, StorageError)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StorageError, match="out: cannot write: No space left"):
        files.write_text(tmp_path / "out", "text")
    assert not list(tmp_path.iterdir())


def test_a_missing_bucket_is_named(bucket):
    with pytest.raises(UserError, match="-typo/out: cannot write: no such bucket"):
        files.write_text(f"{bucket}-typo/out", "")


def test_other_schemes_are_refused_and_folders_named_like_them_are_local():
    with pytest.raises(UserError, match="only local paths and gs://"):
        files.as_path("s3://bucket/file")
    assert os.path.realpath(files.as_path("/hf/models")) == "/hf/models"


def test_a_local_copy_follows_changes_in_the_bucket(bucket):
    files.write_text(f"{bucket}/model/deep/a", "1")
    files.write_text(f"{bucket}/model-2/b", "another folder")
    first = files.local_copy(f"{bucket}/model/")
    assert [path.read_text() for path in first.parent.rglob("[ab]")] == ["1"]
    assert files.local_copy(f"{bucket}/model") == first
    files.write_text(f"{bucket}/model/deep/a", "2")
    assert (files.local_copy(f"{bucket}/model") / "deep/a").read_text() == "2"
    assert files.local_copy(f"{bucket}/model/deep/a").read_text() == "2"
    with pytest.raises(FileNotFoundError):
        files.local_copy(f"{bucket}/mode")


@pytest.mark.slow
def test_another_process_writes_to_a_bucket_without_tensorflow_and_is_seen(bucket):
    files.write_text(f"{bucket}/out/a", "")
    assert len(list(files.as_path(f"{bucket}/out").iterdir())) == 1
    code = (
        "import sys; from nc_doc_mt.core import files; files.as_path(sys.argv[1]).write_text('x');"
        "sys.exit('tensorflow' in sys.modules)"
    )
    assert python(code, f"{bucket}/out/b").wait() == 0
    assert len(list(files.as_path(f"{bucket}/out").iterdir())) == 2


def test_a_second_writer_is_refused_until_the_first_is_done(folder, short_leases):
    with (
        files.sole_writer(folder / "lock", "the model"),
        pytest.raises(UserError, match="the model is being written by another process"),
        files.sole_writer(folder / "lock", "the model"),
    ):
        pass
    with files.sole_writer(folder / "lock", "the model"):
        pass


@pytest.mark.slow
def test_a_killed_writer_blocks_nobody(folder, short_leases, monkeypatch):
    monkeypatch.setattr(gcs, "EXPIRE_SECONDS", 0.2)
    code = (
        "import os, sys; from nc_doc_mt.core import files\n"
        "with files.sole_writer(sys.argv[1], 'it'): os.kill(os.getpid(), 9)"
    )
    assert python(code, folder / "lock").wait() == -signal.SIGKILL
    assert (folder / "lock").exists()
    with files.sole_writer(folder / "lock", "it"):
        pass


def test_a_writer_that_loses_its_lease_is_stopped(bucket, short_leases):
    def write_on():
        with files.sole_writer(f"{bucket}/lock", "the model"):
            files.write_text(f"{bucket}/lock", "a rival")
            for _ in range(3000):
                threading.Event().wait(0.01)
            finished.append(True)

    finished = []
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(UserError, match="the model was taken over"):
            write_on()
    finally:
        signal.signal(signal.SIGINT, handler)
    assert not finished
    assert files.as_path(f"{bucket}/lock").read_text() == "a rival"


def test_a_write_removes_what_a_killed_one_left_and_spares_a_live_one(tmp_path):
    dead, other = tmp_path / ".out.0a1b2c3d.partial", tmp_path / ".outer.0a1b2c3d.partial"
    dead.touch(), other.touch()
    with files.atomic_write(tmp_path / "out") as live:
        assert (dead.exists(), other.exists()) == (False, True)
        partial_files._partial_files.cache_clear()
        files.write_text(tmp_path / "out", "second")
        live.write(b"first")
    assert (tmp_path / "out").read_text() == "first"
