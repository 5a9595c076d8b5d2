import gzip
import json

import numpy as np
import pytest

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import sole_writer
from nc_doc_mt.preparation.prepare import prepare
from nc_doc_mt.preparation.settings import Filters, Preparation, Side
from nc_doc_mt.preparation.store import MANIFEST, Prepared

BYTES = Side(vocabulary_size=300, byte_level=True)


@pytest.fixture
def write(tmp_path):
    def write(name, *lines):
        data = "".join(f"{line}\n" for line in lines).encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return str(tmp_path / name)

    return write


@pytest.fixture
def run(tmp_path):
    def run(*train, output="out", **settings):
        settings = {"source": BYTES, "target": BYTES, **settings}
        return prepare(Preparation(train, **settings), tmp_path / output)

    return run


def documents(prepared, side="target", split="train"):
    data, tokenizer = prepared.split(split), prepared.tokenizer(side)
    return [
        [tokenizer.decode(data.sides[side][i]) for i in range(start, end)]
        for start, end in zip(data.documents, data.documents[1:], strict=False)
    ]


def test_runs_of_equal_ids_are_documents(write, run):
    source, target = write("zh.gz", "一", "二", "三", "四"), write("en", "1", "2", "3", "4")
    prepared = run({"source": source, "target": target, "docids": write("ids", *"aaba")})
    assert documents(prepared) == [["1", "2"], ["3"], ["4"]]
    assert documents(prepared, "source") == [["一", "二"], ["三"], ["四"]]


def test_pairs_stand_alone_unless_blank_lines_are_said_to_divide_them(write, run):
    files = {"source": write("zh", "一", "二", "", "三"), "target": write("en", "1", "2", "", "3")}
    assert documents(run(files)) == [["1"], ["2"], ["3"]]
    assert documents(run({**files, "blank_lines": True})) == [["1", "2"], ["3"]]


def test_monolingual_documents_end_at_blank_lines_and_with_their_file(write, run):
    first, second = write("a.gz", "", "a", "b", " ", "", "c"), write("b", "d", "e", "f")
    prepared = run({"target": first}, {"target": second, "max_lines": 2})
    assert prepared.sides == ("target",)
    assert documents(prepared) == [["a", "b"], ["c"], ["d", "e"]]
    assert prepared.manifest["dropped"] == {}


def test_false_line_breaks_keep_the_sides_aligned(write, run):
    source, target = write("zh", "\ufeff一\r二\r", "三\r"), write("en", "a\u2028b\x85c", "d")
    prepared = run({"source": source, "target": target})
    assert documents(prepared, "source") == [["一 二"], ["三"]]
    assert documents(prepared) == [["a b c"], ["d"]]


def test_each_dropped_line_is_listed_with_its_reason(write, run, tmp_path):
    rows = [
        ("你好", "hello there", None),
        ("", "hello there", "empty"),
        ("你好", "Hello  there", None),
        ("你好", "hello   there", "duplicate"),
        ("好", "fine thanks", "too short"),
        ("一二三四五六七", "a b c d e f", "too long"),
        ("你好", "a b c d e", "length ratio"),
        ("你好", "hello 你", "rejected by pattern"),
    ]
    source, target, reasons = zip(*rows, strict=True)
    prepared = run(
        {"source": write("zh", *source), "target": write("en", *target)},
        target=Side(vocabulary_size=300, byte_level=True, reject="[一-鿿]"),
        filters=Filters(min_words=2, max_words=6, max_ratio=2, duplicates="sentences"),
    )
    listed = [line.split("\t") for line in (tmp_path / "out/dropped.tsv").read_text().splitlines()]
    assert {int(row[1]): row[2] for row in listed} == {n: r for n, r in enumerate(reasons, 1) if r}
    assert prepared.manifest["dropped"] == dict.fromkeys(filter(None, reasons), 1)
    assert documents(prepared) == [["hello there"], ["Hello there"]]


def test_dropping_repeated_documents_keeps_repeated_lines(write, run):
    first, second = write("a", "yes", "yes", "", "yes"), write("b", "yes", "yes")
    prepared = run({"target": first}, {"target": second}, filters=Filters(duplicates="documents"))
    assert documents(prepared) == [["yes", "yes"], ["yes"]]


def test_development_text_is_unfiltered_and_kept_raw(write, run):
    dev = {"target": write("dev", "A b c", "", "A b c"), "docids": write("ids", *"xxx")}
    lower = Side(casing="lower", vocabulary_size=300, byte_level=True)
    prepared = run(
        {"target": write("a", "a")}, dev=[dev], target=lower, filters=Filters(max_words=1)
    )
    assert documents(prepared, split="dev") == [["a b c", "", "a b c"]]
    assert prepared.text("dev", "target") == ["A b c", "", "A b c"]


def test_stored_ids_are_what_the_tokenizer_makes_of_the_raw_line(write, run):
    lines = ["The dog isn’t here, Tom.", "Tom saw the dog."] * 2
    side = Side("en", normalize_punctuation=True, moses=True, casing="true")
    prepared = run({"target": write("a", *lines)}, target=side)
    stored = prepared.split("train").sides["target"]
    assert [list(stored[i]) for i in range(4)] == [*map(prepared.tokenizer("target").encode, lines)]


@pytest.mark.slow
def test_workers_change_nothing(write, run):
    files = {"target": write("a", *(f"line {i}, again" for i in range(20_000)))}
    assert run(files, workers=2).fingerprint == run(files, output="other").fingerprint


def test_a_borrowed_vocabulary_brings_its_preprocessing(write, run, tmp_path):
    first = run({"target": write("a", "a cat", "a cat")}, target=Side(casing="lower"))
    files, name = {"target": write("b", "A CAT a cat")}, str(tmp_path / "out")
    second = run(files, target=Side(vocabulary=name), output="second")
    assert second.tokenizer("target").fingerprint() == first.tokenizer("target").fingerprint()
    assert documents(second) == [["a cat a cat"]]
    with pytest.raises(UserError, match="made with casing = 'lower'"):
        run(files, target=Side(vocabulary=name, casing="true"), output="third")


def test_the_fingerprint_follows_the_content(write, run):
    texts = [("a", "b"), ("a", "b"), ("a", "", "b"), ("b", "a")]
    prints = [run({"target": write(str(i), *text)}).fingerprint for i, text in enumerate(texts)]
    assert prints[0] == prints[1]
    assert len(set(prints)) == 3


def test_a_failed_run_leaves_the_earlier_folder_whole(write, run, tmp_path):
    run({"target": write("a", "a")})
    with pytest.raises(UserError, match=r"no training lines are left \(1 too long\)"):
        run({"target": write("b", "b b")}, filters=Filters(max_words=1))
    assert documents(Prepared(tmp_path / "out")) == [["a"]]


def test_files_that_are_not_ours_are_never_overwritten(write, run, tmp_path):
    (tmp_path / "out/train").mkdir(parents=True)
    with pytest.raises(UserError, match="train would be overwritten"):
        run({"target": write("a", "a")})
    run({"target": write("a", "a")}, dev=[{"target": write("a", "a")}], output="ours")
    with pytest.raises(UserError, match="dev would be overwritten"):
        run({"target": str(tmp_path / "ours/dev/target.txt")}, output="ours")


def test_a_second_writer_is_refused(write, run, tmp_path):
    (tmp_path / "out").mkdir()
    with sole_writer(tmp_path / "out/.lock", "it"), pytest.raises(UserError, match="another"):
        run({"target": write("a", "a")})


def test_a_truncated_or_newer_folder_is_refused(write, run, tmp_path):
    prepared = run({"target": write("a", "abc")})
    np.zeros(1, "<u2").tofile(tmp_path / "out/train/target.ids")
    with pytest.raises(UserError, match=r"target\.ids: missing or damaged"):
        prepared.split("train")
    (tmp_path / "out" / MANIFEST).write_text(json.dumps({"version": 2}))
    with pytest.raises(UserError, match="newer"):
        Prepared(tmp_path / "out")


def test_a_bucket_holds_a_prepared_folder(write, bucket):
    for line in ("old", "new"):
        prepare(Preparation([{"target": write("a", line)}], target=BYTES), f"{bucket}/data")
    assert documents(Prepared(f"{bucket}/data")) == [["new"]]


def test_the_command_takes_files_from_flags_and_settings_from_gin(write, cli, tmp_path):
    source, target = write("zh", "你好", "你好", ""), write("en", "Hi", "Hi", "Hi")
    flags = ["--source", source, "--target", target, "--gin.target/Side.casing='lower'"]
    status, out, err = cli("prepare", "-o", tmp_path / "out", *flags)
    assert (status, out) == (0, "")
    assert "train: 2 lines in 2 documents" in err
    assert "dropped from train: 1 empty" in err
    assert documents(Prepared(tmp_path / "out")) == [["hi"], ["hi"]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "no training text"),
        (["--source", "two"], "--target is missing"),
        (["--source", "two", "--target", "one"], "two has 2 lines, but one has 1"),
        (["--target", "one", "--docids", "two"], "one has 1 lines, but two has 2"),
        (["--target", "absent"], "absent: no such file"),
        (["--target", "-"], "not a file"),
        (["--source", "one", "--target", "one", "--dev-target", "one"], "parallel or monolingual"),
        (["--target", "one", "--gin.Side.casing='upper'"], "casing must be"),
        (["--target", "one", "--gin.Side.reject='('"], "not a regular expression"),
        (["--target", "one", "--gin.Filters.max_words='9'"], "a whole number, 1 or more"),
        (["--gin.Preparation.train=[{'file': 'one'}]"], "a dictionary with 'target'"),
        (["--target", "one", "--gin.Preparation.data_dir=%DATA_DIR"], "DATA_DIR is not set"),
    ],
)
def test_a_mistake_gets_one_line(write, cli, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    write("one", "a")
    write("two", "a", "b")
    status, _, err = cli("prepare", "-o", "out", *flags)
    assert (status, err.count("\n")) == (2, 1)
    assert message in err
    assert not (tmp_path / "out").exists()
