"""Traces that are kept between processes. A second decoration stands for a second process."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from nc_doc_mt.models.programs import program
from tests.tiny_models import language_model

MODULE = language_model("gpt2").module


@pytest.fixture
def folder(tmp_path):
    before = jax.config.values["jax_compilation_cache_dir"]
    jax.config.update("jax_compilation_cache_dir", str(tmp_path / "programs"))
    yield tmp_path / "programs"
    jax.config.update("jax_compilation_cache_dir", before)


def started(traces):
    @program(static=2)
    def scaled(module, factor, inputs):
        traces.append(factor)
        return {"y": inputs["x"] * factor * module.config.num_layers}

    return scaled


def test_a_later_process_traces_only_what_differs(folder):
    traces, layers = [], MODULE.config.num_layers
    deeper = MODULE.clone(config=dataclasses.replace(MODULE.config, num_layers=9))
    calls = [(MODULE, 2, 3, 2 * layers), (MODULE, 5, 3, 5 * layers), (deeper, 2, 3, 18)]
    for _ in range(2):
        scaled = started(traces)
        for module, factor, size, expected in [*calls, (MODULE, 2, 4, 2 * layers)]:
            assert scaled(module, factor, {"x": jnp.ones(size)})["y"].tolist() == [expected] * size
        assert traces == [2, 5, 2, 2]


def test_a_damaged_trace_is_made_again(folder):
    traces, inputs = [], {"x": jnp.ones(2)}
    expected = started(traces)(MODULE, 2, inputs)["y"]
    [path] = folder.glob("traced-*")
    path.write_bytes(path.read_bytes()[:50])
    for _ in range(2):
        np.testing.assert_array_equal(started(traces)(MODULE, 2, inputs)["y"], expected)
    assert len(traces) == 2


def test_a_folder_that_cannot_be_written_costs_only_the_trace(folder):
    folder.write_text("a file is in the way")
    found = started([])(MODULE, 1, {"x": jnp.ones(1)})
    assert found["y"].tolist() == [MODULE.config.num_layers]
