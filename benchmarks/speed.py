"""Us against our peers, at K = 50 and B = 5, on the same news documents."""

import functools
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import growth, wmt
from benchmarks.contender import K
from benchmarks.measuring import Process, run
from nc_doc_mt import Document, formats
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.experiments.tables import Row
from nc_doc_mt.metrics import Metric, references_of

# The first of each stage is the baseline.
CONTENDERS = {
    "search": ("PyTorch", "exact", "fast"),
    "proposal": ("transformers", "ours", "CTranslate2"),
    "channel": ("transformers", "ours", "CTranslate2"),
    "translate": ("CTranslate2 and PyTorch", "fast"),
}
_OURS = ("exact", "fast", "ours")
_LONG_SENTENCES, _LONG_WORDS = 12, 40


def agreement(stage: str, found: list[Any], baseline: list[Any]) -> str:
    pairs = list(zip(found, baseline, strict=True))
    if stage == "proposal":
        return f"{np.mean([len({*a} & {*b}) / len({*b}) for a, b in pairs]):.0%} of candidates"
    if stage == "channel":
        return f"within {max(abs(a - b) for a, b in pairs):.2g}"
    return f"{sum(a == b for a, b in pairs)} of {len(pairs)} choices"


def cold_and_warm(*command: object) -> tuple[Process, Process]:
    with tempfile.TemporaryDirectory() as cache:
        environment = {"JAX_COMPILATION_CACHE_DIR": cache}
        return run(*command, environment=environment), run(*command, environment=environment)


@functools.cache
def matrix_rate() -> float:
    rate = run("benchmarks.measuring").report["rate"]
    print(f"Matrix products run at {rate / 1e9:.0f} GFLOP/s.\n")
    return rate


def stage_rows(stage: str, pool: Path) -> list[Row]:
    rows, runs = [], []
    if any("CTranslate2" in name for name in CONTENDERS[stage]):
        run("benchmarks.peers", wmt.BASE, pool.parent / "int8")
    for contender in CONTENDERS[stage]:
        command = "benchmarks.contender", stage, contender, pool
        cold, warm = cold_and_warm(*command) if contender in _OURS else (None, run(*command))
        runs.append(warm)
        found, baseline = warm.report, runs[0].report
        share = found.get("operations", 0) / found["seconds"] / matrix_rate()
        rows.append(
            {
                "stage": stage,
                "by": contender,
                "seconds": warm.seconds,
                "times as fast": runs[0].seconds / warm.seconds,
                "of which start-up": warm.seconds - found["seconds"],
                "cold": cold and cold.seconds,
                "peak GiB": warm.gib,
                "% of matrix rate": 100 * share or None,
                "against the first row": agreement(stage, found["output"], baseline["output"]),
            }
        )
        print(rows[-1], file=sys.stderr)
    return rows


def choice_rows(pool: Path) -> list[Row]:
    references = references_of(formats.read(pool).documents)
    runs = {name: run("benchmarks.contender", "search", name, pool) for name in ("exact", "fast")}
    outputs = {name: found.report["output"] for name, found in runs.items()}
    return [
        {
            "search": name,
            "BLEU": Metric().corpus_score(texts, references),
            "as exact": agreement("search", texts, outputs["exact"]),
        }
        for name, texts in outputs.items()
    ]


def paper_rows(pool: Path) -> list[Row]:
    rows = []
    for name in "exact", "fast":
        _, warm = cold_and_warm("benchmarks.paper_model", name, pool)
        found = warm.report
        rows.append(
            {
                "search": name,
                "seconds a document": found["seconds"],
                "% of flat scoring's operations": 100 * found["done"] / found["flat"],
                "% of matrix rate": 100 * found["useful"] / found["seconds"] / matrix_rate(),
                "peak GiB": warm.gib,
            }
        )
    return rows


def training_rows() -> list[Row]:
    reports = {name: run("benchmarks.training_step", name).report for name in ("PyTorch", "ours")}
    if len({found["parameters"] for found in reports.values()}) > 1:
        raise SystemExit(f"the models differ in size: {reports}")
    return [
        {
            "training by": name,
            "target tokens a second": found["tokens"] / found["seconds"],
            "times as fast": reports["PyTorch"]["seconds"] / found["seconds"],
        }
        for name, found in reports.items()
    ]


def long_sentences(documents: Sequence[Document]) -> Document:
    """Those whose first reference is nearest to the paper's 40 words, as one document."""
    sentences = [sentence for document in documents for sentence in document.sentences]
    sentences.sort(key=lambda sentence: abs(len(sentence.references[0].split()) - _LONG_WORDS))
    return Document("long", tuple(sentences[:_LONG_SENTENCES]))


def main() -> None:
    def pool(name: str, documents: Sequence[Document]) -> Path:
        path = args.work / f"{name}.jsonl"
        formats.write_pools(wmt.pools(documents, wmt.translator(wmt.BASE, k=K), args.work), path)
        return path

    def beginnings(start: int, count: int) -> Path:
        chosen = [wmt.beginning(d, args.sentences) for d in news[start : start + count]]
        return pool(f"news.{start}.{count}x{args.sentences}", chosen)

    tables: dict[str, Callable[[], list[Row]]] = {
        **{s: lambda s=s: stage_rows(s, beginnings(0, args.documents)) for s in CONTENDERS},
        "choices": lambda: choice_rows(beginnings(args.documents, args.further)),
        "paper": lambda: paper_rows(pool("long", [long_sentences(news)])),
        "scaling": lambda: growth.scaling(formats.read(beginnings(0, 1)).documents[0], args.work),
        "start": growth.start_up,
        "training": training_rows,
    }
    parser = wmt.arguments(__doc__)
    parser.add_argument("--documents", type=int, default=2, help="to time")
    parser.add_argument("--further", type=int, default=10, help="documents, to compare choices on")
    parser.add_argument("--sentences", type=int, default=6, help="of each document")
    parser.add_argument("--stages", nargs="*", choices=tables, default=list(tables))
    args = parser.parse_args()
    news = [d for d in wmt.wmt22(args.data) if wmt.is_news(d)]
    news = [d for d in news if len(d.sentences) >= args.sentences]
    for name in args.stages:
        print(markdown_table(tables[name]()), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
