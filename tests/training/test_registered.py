"""A user's seqio Tasks, read in shards as the hosts of a job read them."""

import collections
import itertools
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.training.data import Examples
from nc_doc_mt.training.packing import Shape
from nc_doc_mt.training.reader import Reader

pytestmark = pytest.mark.slow
LENGTHS, END = {"inputs": 8, "targets": 8}, 1


@pytest.fixture(scope="module")
def seqio():
    return pytest.importorskip("seqio")


def task(seqio, name, source, *more):
    """A record is a line of token ids, which are both the input and the target."""
    import tensorflow as tf

    @seqio.map_over_dataset
    def ids(line):
        return dict.fromkeys(LENGTHS, tf.strings.to_number(tf.strings.split(line), tf.int32))

    features = dict.fromkeys(LENGTHS, seqio.Feature(seqio.PassThroughVocabulary(999, END)))
    steps = [ids, *more, seqio.preprocessors.append_eos_after_trim]
    return seqio.Task(name, source, features, steps)


def in_files(seqio, folder, name, *files):
    for index, lines in enumerate(files):
        (folder / f"{name}-{index}").write_text("".join(f"{line}\n" for line in lines))
    return seqio.TextLineDataSource({"train": str(folder / f"{name}-*")})


def opened(data):
    """As a run opens `data` by name, though its vocabulary is none that a model could carry."""
    import seqio

    from nc_doc_mt.training.registered import RegisteredData

    with (
        mock.patch.dict(seqio.TaskRegistry._REGISTRY, {data.name: data}),
        mock.patch.object(seqio, "get_mixture_or_task", return_value=data),
        mock.patch.object(RegisteredData, "_tokenizer"),
    ):
        return RegisteredData(data.name)


def examples(data, shard=0, shards=1):
    return opened(data).training(Examples(LENGTHS), (100 + shard, 7), shard, shards)


def reader(source):
    tokenizer = SimpleNamespace(start_id=0, end_ids=(END,))
    return Reader(source, Shape(2, LENGTHS, streams=False), tokenizer)


def first_ids(source):
    return (int(example["inputs"][0]) for block in source for example in block)


@pytest.mark.parametrize(("sizes", "shards"), [([60], 2), ([20, 20, 20], 4), ([45, 10, 5], 2)])
def test_the_shards_see_each_example_once_an_epoch_whatever_the_files(
    seqio, tmp_path, sizes, shards
):
    files = np.split(np.arange(100, 160), np.cumsum(sizes)[:-1])
    data = task(seqio, "numbers", in_files(seqio, tmp_path, "a", *files))
    streams = [first_ids(examples(data, shard, shards)) for shard in range(shards)]
    epochs = [[next(s) for s in streams for _ in range(60 // shards)] for _ in range(3)]
    assert [sorted(epoch) for epoch in epochs] == [[*range(100, 160)]] * 3
    assert epochs[0] != epochs[1] != epochs[2]


def test_a_mixture_keeps_its_rates_and_each_of_its_tasks_has_whole_epochs(seqio, tmp_path):
    import tensorflow as tf

    def shuffled(split, shuffle_files, seed=None):
        return tf.data.Dataset.range(200, 220).shuffle(20, seed).map(tf.strings.as_string)

    files = task(seqio, "files", in_files(seqio, tmp_path, "a", range(100, 120)))
    function = task(seqio, "function", seqio.FunctionDataSource(shuffled, ["train"]))
    data = seqio.Mixture("both", [(files, 3), (seqio.Mixture("inner", [(function, 5)]), 1)])
    seen = [[*itertools.islice(first_ids(examples(data, shard, 2)), 200)] for shard in (0, 1)]
    assert collections.Counter(i // 100 for i in seen[0] + seen[1])[1] == pytest.approx(300, abs=30)
    for first, start in itertools.product((100, 200), (0, 10)):
        own = [[i for i in ids if first <= i < first + 20][start : start + 10] for ids in seen]
        assert sorted(own[0] + own[1]) == [*range(first, first + 20)]


def test_a_long_example_is_skipped_and_counted_and_a_position_resumes(seqio, tmp_path):
    lines = [" ".join([str(100 + n)] * n) for n in (3, 5, 7, 8, 30)]
    (tmp_path / "lines").write_text("\n".join(lines))
    source = seqio.TextLineDataSource(dict.fromkeys(["train", "dev"], str(tmp_path / "lines")))
    data = task(seqio, "long", source)
    development = reader(opened(data).development(Examples(LENGTHS)))
    assert [len(example["targets"]) for example in iter(development.take, None)] == [4, 6, 8]
    assert development.skipped == 2

    def taken(reader):
        return [reader.take()["targets"].tolist() for _ in range(150)]

    training, resumed = reader(examples(data)), reader(examples(data))
    assert {tuple(ids) for ids in taken(training)} == {(*[100 + n] * n, END) for n in (3, 5, 7)}
    assert training.skipped >= 100
    resumed.seek(training.position())
    assert taken(resumed) == taken(training)


def test_preprocessors_that_need_the_lengths_get_them_with_a_warning(seqio, tmp_path, caplog):
    def fill(dataset, sequence_length):
        return dataset.map(lambda x: {k: x[k][: sequence_length[k] // 2] for k in x})

    data = task(seqio, "sized", in_files(seqio, tmp_path, "a", ["5 " * 30]), fill)
    assert reader(examples(data)).take()["inputs"].tolist() == [5, 5, 5, 5, END]
    assert "'sized' need sequence_length, so they may cut" in caplog.text


def test_a_source_that_takes_no_seed_is_refused_in_one_line(seqio):
    source = seqio.FunctionDataSource(lambda split, shuffle_files: None, ["train"])
    with pytest.raises(UserError, match=r"'unseeded' cannot be read: .*seed"):
        examples(task(seqio, "unseeded", source))
