import errno
import itertools
import json
import os
from dataclasses import replace

import pytest

from nc_doc_mt import batch
from nc_doc_mt.core import files
from nc_doc_mt.core.documents import Candidate, DocumentResult, SentenceResult
from nc_doc_mt.core.errors import DocumentError, StorageError, UserError
from nc_doc_mt.formats import ReadOptions

TEXT = "eins\nzwei\n\n\ndrei\n\nvier\nfünf\n\nsechs\n\nsieben\n"
NO_MODELS = ("--weights", "lm=0,proposal=1,channel=0,length=0")


class Shouter:
    """Translates into capitals, and remembers which documents it was given."""

    def __init__(self, model="one", together=1):
        def groups(items):
            while group := list(itertools.islice(items, together)):
                yield group

        self.seen = []
        self.work = batch.Work(lambda g: map(self.translate, g), lambda: {"lm": model}, groups)

    def translate(self, document):
        self.seen.append(document.id)
        for index, sentence in enumerate(document.sentences):
            if sentence.source == "bad":
                raise DocumentError(f"{document.locate(index)} is too long")
        chosen = (SentenceResult(s, Candidate(s.source.upper()), {}) for s in document.sentences)
        return DocumentResult(document.id, -1.0, tuple(chosen))


@pytest.fixture
def text(tmp_path):
    (tmp_path / "in.txt").write_text(TEXT)
    return tmp_path / "in.txt"


def run(input, folder, index=0, count=1, shouter=None, **options):
    source = batch.Source(str(input), ReadOptions(**options))
    shard = batch.Shard(files.as_path(folder), index, count)
    return batch.run_shard(source, shard, (shouter or Shouter()).work)


def merged(folder, input=None, name="out.txt"):
    output = files.as_path(folder).parent / name
    batch.merge(folder, output, input and str(input), ReadOptions())
    return output.read_text()


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def full_at(failing):
    calls = itertools.count()

    def fsync(descriptor):
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    return fsync


def pool_line(id, *texts):
    candidates = [{"text": text, "proposal": -1.0 - i, "by": i} for i, text in enumerate(texts)]
    return json.dumps(
        {"id": id, "error": 0, "sentences": [{"source": "s", "candidates": candidates}]}
    )


@pytest.mark.parametrize("count", [1, 2, 7])
def test_shards_have_t5x_names_and_merge_into_the_inputs_layout(text, tmp_path, count):
    shouter = Shouter()
    for index in reversed(range(count)):
        assert run(text, tmp_path / "job", index, count, shouter) == 0
    assert sorted(shouter.seen) == ["d1", "d2", "d3", "d4", "d5"]
    names = {f"results.jsonl-0000{index}-of-0000{count}" for index in range(count)}
    assert set(os.listdir(tmp_path / "job")) == {
        ".batch",
        *names,
        *(f"{n}.COMPLETED" for n in names),
    }
    assert merged(tmp_path / "job", text) == TEXT.upper()


def test_an_empty_input_gives_an_empty_output(text, tmp_path):
    text.write_text("")
    run(text, tmp_path / "job")
    assert merged(tmp_path / "job") == ""


def test_a_disk_that_fills_at_any_write_loses_only_the_document_in_hand(
    text, tmp_path, monkeypatch
):
    monkeypatch.setattr(os, "fsync", lambda descriptor: writes.append(descriptor))
    writes = []
    run(text, tmp_path / "clean")
    assert len(writes) == 8  # the manifest, five lines, the shard and its marker
    for failing in range(len(writes)):
        monkeypatch.setattr(os, "fsync", full_at(failing))
        shouter, folder = Shouter(), tmp_path / str(failing)
        with pytest.raises(StorageError, match=r"No space left on device; run .* again"):
            run(text, folder, shouter=shouter)
        run(text, folder, shouter=shouter)
        assert len(shouter.seen) == (5 if failing in (6, 7) else 6)
        assert contents(folder) == contents(tmp_path / "clean")


def test_a_job_that_resumes_within_a_group_translates_that_whole_group(text, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_at(4))
        with pytest.raises(StorageError):
            run(text, tmp_path / "job")
    run(text, tmp_path / "job", shouter=(shouter := Shouter(together=2)))
    assert (shouter.seen, merged(tmp_path / "job")) == (["d3", "d4", "d5"], TEXT.upper())


def test_what_a_killed_run_leaves_is_used_or_removed(text, tmp_path, monkeypatch):
    run(text, tmp_path / "clean")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_at(3))
        with pytest.raises(StorageError):
            run(text, tmp_path / "job")
    # Earlier releases joined lines, and may have died before they removed the single ones.
    journal = tmp_path / "job/.batch/00000-of-00001"
    joined = b"".join(path.read_bytes() for path in sorted(journal.iterdir()))
    (journal / "000000000-000000002.jsonl").write_bytes(joined)
    (journal / "000000000-000000001.jsonl").unlink()
    (tmp_path / "job/.results.jsonl-00000-of-00001.0a1b2c3d.partial").write_text("half")
    shouter = Shouter()
    run(text, tmp_path / "job", shouter=shouter)
    run(text, tmp_path / "job", shouter=shouter)
    assert shouter.seen == ["d3", "d4", "d5"]
    assert contents(tmp_path / "job") == contents(tmp_path / "clean")


@pytest.mark.parametrize("index", [0, 1])
def test_output_made_from_anything_else_is_refused_and_left_alone(text, tmp_path, index):
    job = tmp_path / "job"
    run(text, job, 0, 2)
    before = {name: data for name, data in contents(job).items() if data}
    with pytest.raises(UserError, match=r"other models or settings \(lm was 'one'\)"):
        run(text, job, index, 2, Shouter("two"))
    with pytest.raises(UserError, match="with 2 shards, not 3"):
        run(text, job, index, 3)
    with pytest.raises(UserError, match="from other input"):
        run(text, job, index, 2, format="prose")
    text.write_text(TEXT.replace("sieben", "acht"))
    with pytest.raises(UserError, match="from other input"):
        run(text, job, index, 2)
    assert {name: data for name, data in contents(job).items() if data} == before


def test_an_input_that_changes_during_the_job_stops_it(text, tmp_path):
    source = batch.Source(str(text))
    assert source.survey.documents == 5
    text.write_text(TEXT.replace("drei\n\n", ""))
    shouter = Shouter()
    with pytest.raises(UserError, match="changed while"):
        batch.run_shard(source, batch.Shard(files.as_path(tmp_path / "job")), shouter.work)
    assert shouter.seen == ["d1"]


def test_a_moved_input_is_the_same_input(text, tmp_path):
    run(text, tmp_path / "job", 0, 2)
    moved = text.rename(tmp_path / "moved.txt")
    run(moved, tmp_path / "job", 1, 2)
    assert merged(tmp_path / "job", moved) == TEXT.upper()


def test_a_shard_that_is_running_cannot_be_started_again(text, tmp_path):
    def start_again(documents):
        with pytest.raises(UserError, match=r"shard 0 of .* is being written by another process"):
            run(text, tmp_path / "job", 0, 5)
        run(text, tmp_path / "job", 1, 5)
        return Shouter().work.translate(documents)

    shard = batch.Shard(files.as_path(tmp_path / "job"), 0, 5)
    batch.run_shard(batch.Source(str(text)), shard, replace(Shouter().work, translate=start_again))
    assert len(list((tmp_path / "job").glob("*.COMPLETED"))) == 2


def test_bad_documents_are_recorded_and_leave_their_lines_empty(tmp_path):
    (tmp_path / "in.txt").write_bytes(b"a\nb\nbad\n\xff\nc\nd\n")
    (tmp_path / "ids").write_text("1\n2\n2\n3\n3\n4\n")
    options = {"docids": tmp_path / "ids", "encoding": "utf-8"}
    assert run(tmp_path / "in.txt", tmp_path / "job", shouter=Shouter(together=4), **options) == 2
    assert run(tmp_path / "in.txt", tmp_path / "job", **options) == 2
    lines = (tmp_path / "job/results.jsonl-00000-of-00001").read_text().splitlines()
    errors = {line["id"]: line.get("error") for line in map(json.loads, lines)}
    assert "in.txt:3" in errors["2"]
    assert "in.txt:4" in errors["3"]
    assert merged(tmp_path / "job") == "A\n\n\n\n\nD\n"


def test_a_fault_of_the_whole_file_stops_the_job_before_any_work(text, tmp_path):
    (tmp_path / "ids").write_text("1\n2\n3\n")
    shouter = Shouter()
    with pytest.raises(UserError, match="ids"):
        run(text, tmp_path / "job", shouter=shouter, docids=tmp_path / "ids")
    assert not shouter.seen


def test_merging_is_refused_for_missing_damaged_or_foreign_shards(text, tmp_path):
    job, shard = tmp_path / "job", tmp_path / "job/results.jsonl-00000-of-00003"
    with pytest.raises(UserError, match="no shards"):
        merged(job)
    run(text, job, 1, 3)
    with pytest.raises(UserError, match="2 of 3 shards are unfinished: 0, 2"):
        merged(job)
    run(text, job, 0, 3)
    run(text, job, 2, 3)
    (tmp_path / "other.txt").write_text(TEXT.title())
    with pytest.raises(UserError, match="from other input"):
        merged(job, tmp_path / "other.txt")
    with pytest.raises(UserError, match="is also an input"):
        merged(job, name="in.txt")
    shard.write_text(shard.read_text().splitlines(keepends=True)[0])
    with pytest.raises(UserError, match="00000-of-00003:2: damaged; delete this file"):
        merged(job)
    assert not (tmp_path / "out.txt").exists()
    shard.unlink()
    run(text, job, 0, 3)
    assert merged(job) == TEXT.upper()


def test_a_newer_format_is_refused(text, tmp_path):
    run(text, tmp_path / "job")
    (tmp_path / "job/.batch/00000-of-00001.json").write_text('{"version": 3}')
    with pytest.raises(UserError, match="newer nc-doc-mt"):
        run(text, tmp_path / "job")


@pytest.mark.parametrize("place", ["disk", pytest.param("bucket", marks=pytest.mark.slow)])
def test_a_folder_of_articles_is_mirrored(tmp_path, request, place):
    root = files.as_path(request.getfixturevalue("bucket") if place == "bucket" else tmp_path)
    articles = {"a.txt": "eins\n\nzwei\n", "empty.txt": "", "news/b c.txt": "drei\n"}
    unread = {".git/config": "x\n", "c.txt.gz": "\x1f\x8bnot gzip", "logo.png": "\x89PNG\n"}
    for name, content in (articles | unread).items():
        files.make_folder((root / "in" / name).parent)
        (root / "in" / name).write_bytes(content.encode("latin-1"))
    assert sum(run(root / "in", root / "job", index, 2) for index in (0, 1)) == 1
    assert batch.merge(root / "job", root / "out", None, ReadOptions()) == 1
    for folder in (root / "job", root / "out"):
        assert {name: (folder / name).read_text() for name in articles} == {
            name: content.upper() for name, content in articles.items()
        }
        assert not any((folder / name).exists() for name in unread)
    ids = [json.loads(line)["id"] for line in merged(root / "job", name="all.jsonl").splitlines()]
    assert ids == ["a.txt:d1", "a.txt:d2", "news/b c.txt:d1"]
    with pytest.raises(UserError, match="must not hold one another"):
        run(root / "in", root / "in/job")
    with pytest.raises(UserError, match="must not hold one another"):
        batch.merge(root / "job", root, None, ReadOptions())


def test_a_pool_merges_into_what_rerank_gives(cli, tmp_path):
    pool, job = tmp_path / "pool.jsonl", ("--output-dir", tmp_path / "job")
    pool.write_text("\n".join(pool_line(id, f"é\u2028{id}", "b") for id in "xyz"))
    for index in (0, 1):
        assert cli("batch", pool, *job, "--shard_id", index, "--num_shards", 2, *NO_MODELS)[0] == 0
    assert cli("batch", pool, *job, "--merge")[:2] == cli("rerank", pool, *NO_MODELS)[:2]


def test_the_exit_status_tells_of_skipped_documents(cli, tmp_path):
    pool, job = tmp_path / "pool.jsonl", ("--output-dir", tmp_path / "job")
    pool.write_text(
        "\n".join([pool_line("x", "a"), "{broken", pool_line("y"), pool_line("z", "b")])
    )
    status, _, errors = cli("batch", pool, *job, *NO_MODELS)
    assert (status, errors.count("skipped: ")) == (3, 2)
    status, output, _ = cli("batch", *job, "--merge")
    assert (status, [json.loads(line)["id"] for line in output.splitlines()]) == (3, ["x", "z"])


def test_a_missing_model_stops_the_job_and_does_not_claim_the_folder(cli, tmp_path):
    pool, job = tmp_path / "pool.jsonl", ("--output-dir", tmp_path / "job")
    pool.write_text(pool_line("x", "a"))
    status, _, errors = cli("batch", pool, *job, "--weights", "channel=0")
    assert (status, "no lm model" in errors) == (2, True)
    assert cli("batch", pool, *job, *NO_MODELS)[0] == 0


@pytest.mark.parametrize("option", ["--context", "--glossary"])
def test_a_changed_context_or_glossary_is_another_job(cli, tmp_path, option):
    (tmp_path / "pool.jsonl").write_text(pool_line("x", "a"))
    command = ("batch", tmp_path / "pool.jsonl", "--output-dir", tmp_path / "job", *NO_MODELS)
    for content, status in [("s\ta\n", 0), ("s\ta\n", 0), ("s\tb\n", 2)]:
        (tmp_path / "file").write_text(content)
        assert cli(*command, option, tmp_path / "file")[0] == status


def test_a_job_does_not_resume_in_another_precision(cli, models, tmp_path):
    (tmp_path / "in.txt").write_text("he was old\n")
    job = ["batch", tmp_path / "in.txt", "--output-dir", tmp_path / "job", "-k2", "--search=fast"]
    job += [f"--{role}={path}" for role, path in models.items()]
    assert cli(*job)[0] == 0
    status, _, errors = cli(*job, "--dtype", "float32")
    assert (status, "dtype was 'auto'" in errors) == (2, True)


def test_slurm_gives_the_shard(cli, tmp_path, monkeypatch):
    (tmp_path / "pool.jsonl").write_text(pool_line("x", "a"))
    for name, value in {"NTASKS": "4", "PROCID": "2", "STEP_NODELIST": "localhost"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert cli("batch", tmp_path / "pool.jsonl", "--output-dir", tmp_path, *NO_MODELS)[0] == 0
    assert (tmp_path / "results.jsonl-00002-of-00004.COMPLETED").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.txt --shard_id 2 --num_shards 2", "--shard_id from 0"),
        ("in.txt --num_shards 2", "--shard_id from 0"),
        ("in.txt -o out.txt", "-o goes with --merge"),
        ("-", "more than once"),
        ("absent.txt", "absent.txt: no such file"),
    ],
)
def test_a_mistake_in_the_options_is_named(cli, text, monkeypatch, arguments, message):
    monkeypatch.chdir(text.parent)
    status, _, errors = cli("batch", *arguments.split(), "--output-dir", "job")
    assert (status, message in errors) == (2, True)
