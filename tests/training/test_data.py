"""Prepared folders, read in shards as the hosts of a job read them."""

import itertools

import pytest

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.preparation.prepare import prepare
from nc_doc_mt.preparation.settings import Preparation, Side
from nc_doc_mt.training.data import Examples, PreparedData
from nc_doc_mt.training.packing import Shape
from nc_doc_mt.training.reader import Reader

BYTES = Side(vocabulary_size=260, byte_level=True)  # no room for merges, so all folders can mix
PAIRS = Examples({"inputs": 16, "targets": 16})


@pytest.fixture
def folder(tmp_path):
    def make(name, count):
        """Pairs from "a0" and "A0" on, in documents of three."""
        lines = {
            "source": [f"{name}{n}" for n in range(count)],
            "target": [f"{name.upper()}{n}" for n in range(count)],
            "docids": [str(n // 3) for n in range(count)],
        }
        for kind, texts in lines.items():
            (tmp_path / kind).write_text("\n".join(texts))
        files = [{kind: kind for kind in lines}]
        return prepare(
            Preparation(files, files, str(tmp_path), BYTES, BYTES), tmp_path / name
        ).folder

    return make


def targets(data, count, shard=0, shards=1):
    source = data.training(PAIRS, (shard, 7), shard, shards)
    decode = data.tokenizers["targets"].decode
    return [decode(example["targets"]) for [example] in itertools.islice(source, count)]


def test_the_shards_see_each_example_once_an_epoch_in_a_new_order(folder):
    data = PreparedData(folder("a", 12), reverse=False)
    first, second = (targets(data, 12, shard, 2) for shard in (0, 1))
    epochs = first[:6] + second[:6], first[6:] + second[6:]
    assert sorted(epochs[0]) == sorted(epochs[1]) == sorted(f"A{n}" for n in range(12))
    assert epochs[0] != epochs[1]
    with pytest.raises(UserError, match="too few training examples to read in 13 shards"):
        targets(data, 1, 0, 13)


def test_folders_mix_by_size_or_at_their_rates(folder):
    a, b = folder("a", 12), folder("b", 4)
    for mixture, from_a in ([a, b], 30), ({a: 1, b: 4}, 8):
        seen = targets(PreparedData(mixture, reverse=False), 40)
        assert sum(text.startswith("A") for text in seen) == from_a


def test_a_position_resumes_in_the_middle_of_an_epoch(folder):
    data = PreparedData([folder("a", 12), folder("b", 5)], reverse=False)
    shape, tokenizer = Shape(1, PAIRS.lengths, streams=False), data.tokenizers["targets"]
    reader, resumed = (Reader(data.training(PAIRS, (1, 7), 0, 1), shape, tokenizer) for _ in "12")
    reader.batch()
    resumed.seek(reader.position())
    for _ in range(20):
        assert resumed.batch().labels.tolist() == reader.batch().labels.tolist()


def test_an_example_has_its_prompt_and_the_context_of_its_own_document(folder):
    data = PreparedData(folder("a", 5), reverse=True)
    tokenizer = data.tokenizers["inputs"]

    def ids(*texts):
        return [token for text in texts for token in tokenizer.encode_line(text)]

    wanted = Examples(PAIRS.lengths | {"context": 16}, context_sentences=2, prompt=(9,))
    found = [{name: row.tolist() for name, row in e.items()} for [e] in data.development(wanted)]
    assert found[2] == {"targets": ids("a2"), "inputs": [9, *ids("A2")], "context": ids("A0", "A1")}
    assert [each["context"] for each in found[3:]] == [ids(""), ids("A3")]
    pairs = [(source.text, source.context, text) for source, text in data.development_pairs(wanted)]
    assert pairs[2:4] == [("A2", ("A0", "A1"), "a2"), ("A3", (), "a3")]
    documents = data.development(Examples({"targets": 16}, documents=True))
    assert [e["targets"].tolist() for [e] in documents] == [ids("a0", "a1", "a2"), ids("a3", "a4")]
