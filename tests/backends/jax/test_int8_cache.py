"""Quantised weights on disk give the scores of fresh ones, whatever has become of the files."""

import os
from pathlib import Path

import pytest

from nc_doc_mt.backends.model import ModelOptions
from nc_doc_mt.backends.registry import open_model
from nc_doc_mt.checkpoints import huggingface
from tests.checkpoints.test_pretrained import load

pytestmark = pytest.mark.slow
NAME = "distilbert/distilgpt2"


def scores():
    lm = open_model(NAME, ModelOptions(dtype="int8")).language_model()
    return lm.score([lm.start()], ["It was old."]).tolist()


def test_a_second_run_reads_no_weights_and_a_damaged_file_is_made_again(monkeypatch):
    load(NAME)  # skips where there is no hub
    reads, read = [], huggingface.read_tensors
    monkeypatch.setattr(huggingface, "read_tensors", lambda files: reads.append(1) or read(files))
    first = scores()
    assert (scores(), len(reads)) == (first, 1)
    [kept] = Path(os.environ["XDG_CACHE_HOME"]).glob("nc-doc-mt/int8/*/*mlp.wo.int8.values.npy")
    with kept.open("r+b") as file:
        file.seek(4096)
        file.write(bytes(4096))
    assert (scores(), scores(), len(reads)) == (first, first, 2)
    monkeypatch.setattr(huggingface, "fingerprint", lambda name: "another revision")
    assert (scores(), len(reads)) == (first, 3)
