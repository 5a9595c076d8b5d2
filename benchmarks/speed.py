"""Us against our peers, at K = 50 and B = 5, on the same news documents."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import growth, wmt
from benchmarks.contender import K
from benchmarks.measuring import PROGRAMS, cold_and_warm, run
from nc_doc_mt import Document, formats
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.experiments.tables import Row
from nc_doc_mt.text.metrics import Metric, references_of

# The first of each stage is the baseline.
CONTENDERS = {
    "search": ("PyTorch", "exact", "fast"),
    "proposal": ("transformers", "ours", "CTranslate2"),
    "channel": ("transformers", "ours", "CTranslate2"),
    "translate": ("CTranslate2 and PyTorch", "fast"),
}
_LONG_SENTENCES, _LONG_WORDS = 12, 40


def agreement(stage: str, found: list[Any], baseline: list[Any]) -> str:
    pairs = list(zip(found, baseline, strict=True))
    if stage == "proposal":
        return f"{np.mean([len({*a} & {*b}) / len({*b}) for a, b in pairs]):.0%} of candidates"
    if stage == "channel":
        return f"within {max(abs(a - b) for a, b in pairs):.2g}"
    return f"{sum(a == b for a, b in pairs)} of {len(pairs)} choices"


def share_of_machine(operations: int, seconds: float) -> float:
    """In percent. The rate is measured each time, since that of a shared machine drifts."""
    rate = run("benchmarks.measuring").report["rate"]
    print(f"Matrix products run at {rate / 1e9:.0f} GFLOP/s.", file=sys.stderr)
    return 100 * operations / seconds / rate


def stage_rows(stage: str, pool: Path) -> list[Row]:
    rows, runs = [], []
    for contender in CONTENDERS[stage]:
        # Untimed, since the first load downloads, converts and writes Python's bytecode.
        run("benchmarks.contender", stage, contender, pool, "--load")
        cold, warm = cold_and_warm("benchmarks.contender", stage, contender, pool)
        runs.append(warm)
        found, baseline = warm.report, runs[0].report
        operations = found.get("operations")
        rows.append(
            {
                "stage": stage,
                "by": contender,
                "seconds": warm.seconds,
                "times as fast": runs[0].seconds / warm.seconds,
                "of which start-up": warm.seconds - found["seconds"],
                "cold": cold and cold.seconds,
                "peak GiB": warm.gib,
                "% of matrix rate": operations and share_of_machine(operations, found["seconds"]),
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
    # The exact search is too long to run twice, so its time includes some compiling.
    _, fast = cold_and_warm("benchmarks.paper_model", "fast", pool)
    for name, process in {
        "fast": fast,
        "exact": run("benchmarks.paper_model", "exact", pool),
    }.items():
        found = process.report
        rows.append(
            {
                "search": name,
                "seconds a document": found["seconds"],
                "% of flat scoring's operations": 100 * found["done"] / found["flat"],
                "% of matrix rate": share_of_machine(found["useful"], found["seconds"]),
                "peak GiB": process.gib,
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

    def articles(start: int, count: int) -> Path:
        return pool(f"news.{start}.{count}", news[start : start + count])

    tables: dict[str, Callable[[], list[Row]]] = {
        **{s: lambda s=s: stage_rows(s, articles(0, args.documents)) for s in CONTENDERS},
        "choices": lambda: choice_rows(articles(args.documents, args.further)),
        "paper": lambda: paper_rows(pool("long", [long_sentences(news)])),
        "scaling": lambda: growth.scaling(formats.read(articles(0, 1)).documents[0], args.work),
        "start": growth.start_up,
        "training": training_rows,
    }
    parser = wmt.arguments(__doc__)
    parser.add_argument("--documents", type=int, default=1, help="to time")
    parser.add_argument("--further", type=int, default=3, help="documents, to compare choices on")
    parser.add_argument("--sentences", type=int, help="of each document; all by default")
    parser.add_argument("--stages", nargs="*", choices=tables, default=list(tables))
    args = parser.parse_args()
    os.environ[PROGRAMS] = str(args.work / "programs")
    news = [wmt.beginning(d, args.sentences) for d in wmt.wmt22(args.data) if wmt.is_news(d)]
    for name in args.stages:
        print(markdown_table(tables[name]()), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
