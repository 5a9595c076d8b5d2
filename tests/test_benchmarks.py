"""The counts behind the benchmarks' shares of the machine."""

import subprocess

import jax
import pytest

from benchmarks import measuring, operations
from nc_doc_mt.backends.jax.prefix_scorer import prefix_scorer
from tests.tiny_models import language_model


def products(params):
    """Each weight of a kernel costs a token one multiplication and one addition."""
    leaves = jax.tree.leaves_with_path(params)
    return 2 * sum(x.size for path, x in leaves if path[-1].key in ("kernel", "embedding"))


def test_a_search_is_counted_with_and_without_its_padding():
    model = language_model("gpt2")
    scorer = prefix_scorer(model)
    with operations.of_search() as count:
        scorer.score([scorer.start()] * 2, ["he was", "he hung"])
    nodes = count.useful / products(model.params), count.done / products(model.params)
    assert nodes == (2 * 4, 2 * 32)


def test_a_process_that_fails_gives_no_figures():
    assert measuring.run("platform").gib > 0
    with pytest.raises(subprocess.CalledProcessError):
        measuring.run("no_such_module")


def test_a_run_that_compiled_is_repeated_and_one_that_did_not_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv(measuring.PROGRAMS, str(tmp_path))
    command = "zipfile", "--create", tmp_path / "program", __file__
    run, runs = measuring.run, []
    monkeypatch.setattr(measuring, "run", lambda *given: runs.append(run(*given)) or runs[-1])
    assert measuring.warm(*command) is runs[1]
    assert measuring.warm(*command) is runs[2] is runs[-1]


def test_a_peer_is_measured_once_on_each_kind_of_machine(tmp_path, monkeypatch):
    runs = iter(measuring.Process(seconds, 1.0, "{}") for seconds in (1.0, 2.0))
    assert [measuring.once(tmp_path, "peer", runs.__next__).seconds for _ in range(2)] == [1, 1]
    monkeypatch.setattr("os.cpu_count", lambda: 999)
    assert measuring.once(tmp_path, "peer", runs.__next__).seconds == 2
