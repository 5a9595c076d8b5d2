"""The two grids on development data from which the de-en preset's weights are taken."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import wmt
from benchmarks.pronouns import is_right
from benchmarks.quality import inconsistent
from nc_doc_mt import Document, Translator, formats
from nc_doc_mt.core.pools import eligible
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.search.document_search import DocumentSearch
from nc_doc_mt.search.grid import Surface
from nc_doc_mt.search.objective import Weights
from nc_doc_mt.text.metrics import Metric, references_of

WORDING = {
    "proposal": (1, 1.5, 2, 3, 4),
    "channel": (1, 1.5, 2, 3),
    "length": (3, 4, 5, 6, 8),
    "consensus": (0, 0.5, 1.5),
    "terms": (2, 10, 20),
    "fidelity": (5, 15),
}
READING = {"context": (0.5, 1), "pronouns": (1, 1.25, 1.5)}
SHOWN = 15


def points(grid: Mapping[str, Sequence[float]]) -> list[dict[str, float]]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def wording(
    sets: Mapping[str, Sequence[Document]], search: DocumentSearch, start: Weights
) -> list[dict[str, object]]:
    """The best points by the sum of BLEU and chrF on all sets, with each sentence chosen alone."""
    search, grid, columns = replace(search, mode="sent"), points(WORDING), {}
    names = list(start.updated(grid[0]).as_dict())
    settings = [tuple(start.updated(point)[name] for name in names) for point in grid]
    for (name, pools), metric in itertools.product(sets.items(), map(Metric, ("bleu", "chrf"))):
        options = [eligible(pool, i) for pool in pools for i in range(len(pool.sentences))]
        surface = Surface(options, references_of(pools), metric, names)
        results = search.decode(pools, start)
        surface.fix_prefixes(row for result in results for row in search.lm_scores(result, start))
        columns[f"{metric.label}, {name}"] = surface.evaluate(settings)
    pools = [pool for each in sets.values() for pool in each]
    return [
        {
            **grid[i],
            **{heading: scores[i] for heading, scores in columns.items()},
            "inconsistent terms": inconsistent(pools, search.decode(pools, start.updated(grid[i]))),
        }
        for i in np.argsort(-np.sum(list(columns.values()), axis=0))[:SHOWN]
    ]


def reading(
    passages: Sequence[Document], search: DocumentSearch, start: Weights
) -> list[dict[str, object]]:
    return [
        {**point, "right": sum(map(is_right, search.decode(passages, start.updated(point))))}
        for point in points(READING)
    ]


def main() -> None:
    parser = wmt.arguments(__doc__, data="the folder of WMT19's files")
    parser.add_argument("--passages", type=Path, required=True, help="with expected pronouns")
    wmt.add_model(parser)
    args = parser.parse_args()
    scorer = Translator(weights={"proposal": 0, "channel": 0, "consensus": 1})
    news, talks = (
        list(scorer.score_all(wmt.varied(documents, args.model, args.work)))
        for documents in (wmt.development(args.data, [0]), formats.read(args.passages).documents)
    )
    preset = wmt.preset(args.model)
    start = preset.settings.weights
    with wmt.remembering(preset, args.work) as search:
        print(markdown_table(wording({"news": news, "talks": talks}, search, start)), flush=True)
        print("", markdown_table(reading(talks, search, start)), sep="\n")


if __name__ == "__main__":
    main()
