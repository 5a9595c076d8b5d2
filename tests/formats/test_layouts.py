"""Corrections, and writing a pool or a result into the layout of its source."""

import json
from pathlib import Path

import pytest

from tests.formats.samples import SAMPLES, read

NO_MODELS = ("--weights", "lm=0,channel=0")


def pool_of(save, cli, source, *options):
    documents = [json.loads(line) for line in cli("convert", source, *options)[1].splitlines()]
    for sentence in (sentence for document in documents for sentence in document["sentences"]):
        sentence["candidates"] = [{"text": "No.", "proposal": -2}, {"text": "Yes.", "proposal": -1}]
    return save("pool.jsonl", "".join(f"{json.dumps(document)}\n" for document in documents))


@pytest.mark.parametrize("name", ["f.srt", "f.vtt", "f.ass", "f.markdown", "f.xliff", "f.tsv"])
def test_a_pool_and_a_result_take_the_layout_of_their_source(save, cli, name):
    source = save(name, SAMPLES[name[2:]])
    pool, pins = pool_of(save, cli, source), save("pins", "\nMine.\n\n")
    common = ("--source", source, "--pins", pins, *NO_MODELS)
    assert cli("rerank", pool, *common, "-o", f"a{name}")[0] == 0
    output = Path(f"a{name}").read_text()
    assert (output.count("Yes."), output.count("Mine.")) == (2, 1)
    assert read(f"a{name}").format == read(source).format
    cli("rerank", pool, *common, "-o", "result.jsonl")
    for command in ("rerank", "convert"):
        assert cli(command, "result.jsonl", "--source", source, "-o", command + name)[0] == 0
        assert Path(command + name).read_text() == output


@pytest.mark.parametrize(
    ("format", "pins"),
    [("text", "\nB\n\n\n"), ("text", "\nB\n\n"), ("jsonl", "\nB\n\n"), ("jsonl", "\nB\n\n\n")],
)
def test_pins_line_up_like_a_reference(save, format, pins):
    corpus = read(save("f", SAMPLES[format]), pins=save("pins", pins))
    assert [sentence.pinned for sentence in corpus.sentences] == [None, "B", None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rerank", "pool.jsonl", "-o", "film.srt"], "--source"),
        (["rerank", "pool.jsonl", "--source", "f.srt", "-o", "film.vtt"], "*.srt or *.jsonl"),
        (["translate", "f.txt", "-o", "out.DOCX"], ".docx cannot be written from text"),
        (["translate", "f.tsv", "-o", "out.csv"], "*.tsv"),
        (["propose", "f.srt", "-o", "out.srt"], "*.jsonl"),
        (["convert", "pool.jsonl", "--source", "f.srt", "-o", "out.srt"], "use `rerank`"),
        (["convert", "f.srt", "--pins", "short"], "short has 1 lines but f.srt has 3"),
        (["convert", "f.txt", "--pins", "short", "-o", "short"], "is also an input"),
    ],
)
def test_an_output_that_cannot_be_written_is_a_mistake(save, cli, arguments, message):
    for name, format in [("f.txt", "text"), ("f.tsv", "tsv"), ("f.srt", "srt")]:
        save(name, SAMPLES[format])
    pool_of(save, cli, "f.srt")
    save("short", "A\n")
    before = set(Path().iterdir())
    status, out, err = cli(*arguments)
    assert (status, out, set(Path().iterdir())) == (2, "", before)
    assert message in err.splitlines()[-1]


def test_a_pool_with_document_ids_is_written_line_for_line(save, cli):
    pool, ids = pool_of(save, cli, save("f", SAMPLES["text"])), save("ids", "a\nb\nb\n")
    cli("rerank", pool, "--docids", ids, *NO_MODELS, "-o", "out.txt")
    assert Path("out.txt").read_text() == "Yes.\n" * 3


def test_a_pool_of_another_source_earns_a_warning(save, cli):
    pool = pool_of(save, cli, save("f", "Eins.\nZwei.\nDrei.\n"))
    assert "another source" in cli("convert", pool, "--source", save("f.srt", SAMPLES["srt"]))[2]
