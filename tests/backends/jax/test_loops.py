import collections

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nc_doc_mt.backends.jax import loops
from nc_doc_mt.backends.jax.proposer import BeamProposer
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.models.tokens import Tokens
from tests.tiny_models import translation_model


def counts(ids, length):
    return collections.Counter(zip(*(ids[i:] for i in range(length)), strict=False))


@given(st.lists(st.integers(0, 1), min_size=1, max_size=16))
def test_the_allowance_and_the_last_phrase_are_counted_as_by_brute_force(ids):
    most = max(counts(ids, 2).values(), default=1)
    assert loops.allowance(Tokens.pack([[ids]], 16)).tolist() == [most + 1]
    padded = np.array([[ids + [-1] * (16 - len(ids))]])
    found = loops.overdone(padded, np.int32(len(ids) - 1), np.array([1]))
    assert found.tolist() == [[counts(ids, 4)[tuple(ids[-4:])] > 1]]


@pytest.mark.parametrize(("source", "allowed"), [("the clock was old", 2), ("it was " * 3, 4)])
def test_a_model_that_loops_is_held_to_what_its_source_repeats(monkeypatch, source, allowed):
    def most_repeats(cuts_loops):
        proposer, found = BeamProposer(translation_model(), cuts_loops=cuts_loops), []
        make = proposer._candidate
        monkeypatch.setattr(proposer, "_candidate", lambda *a: found.append(a[0]) or make(*a))
        proposer.propose([ModelInput(source)], 4)
        return max(count for ids in found for count in counts(ids, 4).values())

    assert most_repeats(cuts_loops=False) > allowed == most_repeats(cuts_loops=True)
