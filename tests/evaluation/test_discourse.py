import itertools
import json

import pytest

from nc_doc_mt.evaluation.pools import best_in_pool
from nc_doc_mt.text.metrics import Metric, references_of
from tests.evaluation.toys import noisy_pools

FILES = {
    "source": "Die Uhr und der Schrank.\nDie Uhr ist im Schrank.\nSie ist alt.\nEr auch.\n",
    "reference": "The clock and the closet.\nThe clock is in the closet.\nIt is old.\nIt is too.\n",
    "mixed": "The clock and the cupboard.\nThe watch is in the cupboard.\nShe is old.\nSo is it.\n",
}


def test_evaluate_counts_right_pronouns_and_terms_that_have_one_translation(cli, tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    source, reference, mixed = (tmp_path / name for name in FILES)
    arguments = ("evaluate", mixed, reference, "--ref", reference, "--source", source)
    found = json.loads(cli(*arguments, "--json")[1])
    assert [(r["pronouns"]["hits"], r["terms"]["hits"]) for r in found] == [(1, 1), (2, 2)]
    assert "terms % of 2" in cli(*arguments)[1]
    assert json.loads(cli("evaluate", source, "--ref", source, "--json")[1])[0]["pronouns"] is None


@pytest.mark.parametrize("name", ["bleu", "chrf"])
def test_the_best_in_a_small_pool_equals_brute_force(name):
    pools, metric = noisy_pools(1, 3, k=4), Metric(name)
    paths = itertools.product(*([c.text for c in s.candidates] for s in pools[0].sentences))
    best = max(metric.corpus_score(path, references_of(pools)) for path in paths)
    assert best_in_pool(pools, metric) == pytest.approx(best)
