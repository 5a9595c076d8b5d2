"""MQM of the any-en preset's choices, with weights that were tuned on the other rated set."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import wmt
from benchmarks.translators import kept
from nc_doc_mt import Document, Sentence, Translator, formats
from nc_doc_mt.core.pools import eligible, with_candidates
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.search.objective import weigh

SETS = ("ted", "wmt23")
START = {"lm": 0.2, "context": 0.2}
GRID = [
    {"lm": lm, "context": context}
    for lm, context in itertools.product((0, 0.03, 0.1, 0.2), (0, 0.03, 0.1, 0.2, 0.5, 1))
]


def penalty(sentence: Sentence, text: str) -> float:
    """Systems that wrote the same text may have different ratings."""
    same = [c.extra["mqm"] for c in sentence.candidates if c.text.strip() == text.strip()]
    return float(np.mean(same))


def with_table(document: Document, translator: Translator) -> Document:
    """Adds the scores of each sentence's shortlist, after the prefix that `translator` chooses."""
    pool, s = translator.score(document), translator.settings
    options = [eligible(pool, index) for index in range(len(pool.sentences))]
    lists = [
        [row[i] for i in np.argsort(-weigh(row, s.weights), kind="stable")[: s.fast_first]]
        for row in options
    ]
    search = replace(translator.search().remembering(), shortcut=None)
    result = search.run(with_candidates(pool, dict(enumerate(lists))), s.weights)
    table = [
        {
            "mqm": [penalty(sentence, c.text) for c in row],
            "others": weigh(row, s.weights).tolist(),
            **{name: values.tolist() for name, values in scores.items()},
        }
        for sentence, row, scores in zip(
            document.sentences, lists, search.lm_scores(result, s.weights), strict=True
        )
    ]
    return replace(document, extra={"table": table})


def estimated(documents: Sequence[Document], weights: Mapping[str, float]) -> float:
    """The mean penalty if the prefixes stayed as they are in the tables."""
    chosen = []
    for row in (row for document in documents for row in document.extra["table"]):
        totals = row["others"] + sum(w * np.array(row[name]) for name, w in weights.items())
        chosen.append(row["mqm"][np.argmax(totals)])
    return float(np.mean(chosen))


def decoded(documents: Sequence[Document], weights: Mapping[str, float], work: Path) -> float:
    translator = Translator.from_preset("any-en", weights=weights)

    def judged(document: Document) -> Document:
        pairs = zip(document.sentences, translator.rerank(document).translations, strict=True)
        return replace(document, extra={"mqm": [penalty(*pair) for pair in pairs]})

    done = kept(documents, judged, work / translator.fingerprint()[:12])
    return float(np.mean([value for document in done for value in document.extra["mqm"]]))


def systems(documents: Sequence[Document]) -> list[float]:
    rated = [c.extra for d in documents for s in d.sentences for c in s.candidates]
    names = {each["system"] for each in rated}
    return [float(np.mean([r["mqm"] for r in rated if r["system"] == name])) for name in names]


def main() -> None:
    args = wmt.arguments(__doc__, data="the folder of the rated pools").parse_args()
    sets = {name: formats.read(args.data / f"{name}.jsonl.gz").documents for name in SETS}
    start = Translator.from_preset("any-en", weights=START)
    tables = {
        name: kept(documents, lambda d: with_table(d, start), args.work / f"{name}.tables")
        for name, documents in sets.items()
    }
    both = min(GRID, key=lambda w: np.prod([estimated(each, w) for each in tables.values()]))
    print(f"Tuned on both sets: {both}\n", flush=True)
    rows = []
    for name, other in itertools.permutations(SETS):
        tuned = min(GRID, key=lambda weights: estimated(tables[other], weights))
        rows.append(
            {
                "set": name,
                "the mean system": np.mean(systems(sets[name])),
                "the best system": min(systems(sets[name])),
                "no LM": decoded(sets[name], GRID[0], args.work / name),
                "tuned on the other set": decoded(sets[name], tuned, args.work / name),
                "those weights": tuned,
            }
        )
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
