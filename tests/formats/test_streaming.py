import gzip
import json
import tracemalloc
from pathlib import Path

import pytest

from nc_doc_mt import formats
from nc_doc_mt.formats import BadDocument, ReadOptions
from tests.formats.samples import SAMPLES, read, results, written

BAD = "Grüße\nschön\n\ngut\n".encode() + b"\0\n\n" + b"a " * 3000 + b"\n\nEnde\n"


def outline(items):
    return [
        (item.id, item.sentence_count, str(item.error).split(": ")[0])
        if isinstance(item, BadDocument)
        else item.id
        for item in items
    ]


def test_a_bad_document_does_not_stop_the_rest(save):
    assert outline(formats.stream(save("f", BAD))) == [
        "d1",
        ("d2", 2, "f:5"),
        ("d3", 1, "f:7"),
        "d4",
    ]
    options = ReadOptions(docids=save("i", "\n".join("aaabbbccd")))
    assert outline(formats.stream("f", options)) == ["a", ("b", 3, "f:5"), ("c", 2, "f:7"), "d"]


def test_a_stray_byte_costs_one_document_where_the_encoding_is_named(save):
    items = formats.stream(save("f", BAD.replace(b"\0", b"\xff")), ReadOptions(encoding="utf-8"))
    assert outline(items)[:2] == ["d1", ("d2", 2, "f:5")]


def test_a_bad_json_line_keeps_its_id_and_size_where_they_can_be_read(save):
    text = '{"id": "x", "sentences": [{"source": "a"}, {}]}\n{"id\n' + SAMPLES["jsonl"]
    assert outline(formats.stream(save("f", text))) == [("x", 2, "f:1"), ("d2", 0, "f:2"), "a", "b"]


def test_a_skipped_document_leaves_empty_lines(save):
    items = list(formats.stream(save("f", BAD)))
    first, last = results([items[0], items[3]], "ABC")
    formats.write_results(formats.streamed("f", ReadOptions()), [first, None, None, last], "out.gz")
    assert gzip.decompress(Path("out.gz").read_bytes()) == b"A\nB\n" + b"\n" * 6 + b"C\n"


@pytest.mark.parametrize("format", SAMPLES)
def test_streaming_reads_and_writes_what_reading_at_once_does(save, format):
    corpus, options = read(save("f", SAMPLES[format]), format=format), ReadOptions(format=format)
    assert tuple(formats.stream("f", options)) == corpus.documents
    formats.write_results(
        formats.streamed("f", options), results(corpus.documents, "ABC"), "streamed"
    )
    assert Path("streamed").read_text() == written(corpus, "ABC")


@pytest.mark.parametrize("kind", ["text", "docids", "jsonl"])
def test_memory_does_not_grow_with_the_file(save, kind):
    sentences = ["word" * 500] * 10
    document = {
        "text": "\n".join(sentences) + "\n\n",
        "docids": "\n".join(sentences) + "\n",
        "jsonl": json.dumps({"sentences": [{"source": text} for text in sentences]}) + "\n",
    }[kind]
    save("f", document * 400)
    ids = save("i", "".join(f"{number}\n" * 10 for number in range(400)))
    options = ReadOptions(docids=ids if kind == "docids" else None, restore=False)
    tracemalloc.start()
    count = sum(1 for _ in formats.stream("f", options))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 400
    assert peak < len(document) * 400 / 8
