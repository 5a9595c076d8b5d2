import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nc_doc_mt.search.document_search import DocumentSearch
from nc_doc_mt.search.line_search import best_interval
from nc_doc_mt.search.objective import Weights
from nc_doc_mt.search.tuning import tune
from tests.evaluation.toys import pool


@given(st.integers(0, 999), st.sampled_from([-np.inf, 0.0]))
def test_no_point_on_the_line_beats_the_stretch_that_is_found(seed, lowest):
    rng = np.random.default_rng(seed)
    slopes, heights = rng.integers(-3, 4, (2, 4, 5)).astype(float)  # small, so that lines tie
    gains = rng.random((4, 5, 1))

    def gain_at(weight):
        return gains[range(4), (heights + weight * slopes).argmax(axis=1)].sum()

    low, high = best_interval(slopes, heights, gains, np.sum, lowest)
    points = np.arange(max(lowest, -8) + 0.003, 8, 0.02)  # crossings are at least 1/30 apart
    assert low >= lowest
    assert gain_at((max(low, -99) + min(high, 99)) / 2) == max(map(gain_at, points))


def test_tuning_finds_a_stretch_far_narrower_than_any_grid():
    # The first sentence is right where the channel weighs over 1.2345, the second under 1.2347.
    right, wrong = "a b c d e", "v w x y z"
    pools = [
        pool(
            [right, (wrong, 0, -1), (right, -1.2345, 0)],
            [right, (wrong, -1.2347, 0), (right, 0, -1)],
        )
    ]
    tuned = tune(pools, DocumentSearch(), Weights(0, 1, 2, 0), fixed=["proposal"])
    assert round(tuned.score) == 100
