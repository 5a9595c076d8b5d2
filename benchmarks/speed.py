"""Us against our peers and against version 0.1, on the same news documents."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import growth, wmt
from benchmarks.contender import pools_of
from benchmarks.measuring import PROGRAMS, Process, once, run, warm
from nc_doc_mt import Document, formats
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.experiments.tables import Row
from nc_doc_mt.text.metrics import Metric, references_of

RELEASE = "263b9cf"
_LONG_SENTENCES, _LONG_WORDS = 12, 40


def share_of_machine(operations: int, seconds: float) -> float:
    """In percent. The rate is measured each time, since that of a shared machine drifts."""
    rate = run("benchmarks.measuring").report["rate"]
    print(f"Matrix products run at {rate / 1e9:.0f} GFLOP/s.", file=sys.stderr)
    return 100 * operations / seconds / rate


def compared(
    runs: dict[str, tuple[Process, list[str]]], documents: Sequence[Document]
) -> list[Row]:
    """The first run is the baseline."""
    (baseline, theirs), references = next(iter(runs.values())), references_of(documents)
    return [
        {
            "by": name,
            "seconds": process.seconds,
            "times as fast": baseline.seconds / process.seconds,
            "peak GiB": process.gib,
            "same choices": f"{sum(map(str.__eq__, texts, theirs))} of {len(theirs)}",
            "BLEU": Metric().corpus_score(texts, references),
            "chrF": Metric("chrf").corpus_score(texts, references),
        }
        for name, (process, texts) in runs.items()
    ]


def by_peer(stage: str, path: Path) -> Process:
    def measure() -> Process:
        # Untimed, since the first load downloads, converts and writes Python's bytecode.
        run("benchmarks.contender", stage, "peer", path, "--load")
        return run("benchmarks.contender", stage, "peer", path)

    return once(path.parent, f"{stage}.{path.stem}", measure)


def by_release(work: Path, name: str, *command: object) -> Process:
    folder = work / RELEASE
    if not folder.exists():
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ".", folder], check=True)
        subprocess.run(["git", "-C", folder, "checkout", "--quiet", RELEASE], check=True)
    variables = {"PYTHONPATH": str(folder), "PYTHONSAFEPATH": "1"}
    return once(work, name, lambda: warm(*command, environment=variables))


def proposed(documents: Sequence[Document], path: Path) -> tuple[Process, Path]:
    """CTranslate2's run, and its scored pools, which every search is given."""
    formats.write_pools(documents, path)
    return by_peer("propose", path), pools_of(path)


def search_rows(documents: Sequence[Document], path: Path) -> list[Row]:
    _, pools = proposed(documents, path)
    runs, shares = {"PyTorch": by_peer("search", pools)}, [None]
    for name in ("exact", "exact in int8", "fast"):
        runs[name] = warm("benchmarks.contender", "search", name, pools)
        found = runs[name].report
        share = share_of_machine(found["operations"], found["seconds"])
        shares.append(share if name == "exact" else None)  # the rate is that of float32
    rows = compared({name: (p, p.report["output"]) for name, p in runs.items()}, documents)
    return [{**row, "% of matrix rate": share} for row, share in zip(rows, shares, strict=True)]


def translate_rows(documents: Sequence[Document], path: Path) -> list[Row]:
    """The peers' two processes count as one, so the second's start-up is left out."""
    first, pools = proposed(documents, path)
    search = by_peer("search", pools)
    peers = Process(first.seconds + search.report["seconds"], search.gib, search.printed)
    ours = warm("benchmarks.contender", "translate", "fast", path)
    runs = {"CTranslate2 and PyTorch": peers, "fast": ours}
    return compared({name: (p, p.report["output"]) for name, p in runs.items()}, documents)


def preset_rows(documents: Sequence[Document], path: Path) -> list[Row]:
    texts = ("".join(f"{s.source}\n" for s in document.sentences) for document in documents)
    path.write_text("\n".join(texts))
    command = "nc_doc_mt", "translate", path, "--preset", "de-en", "--search", "fast"
    runs = {
        RELEASE: by_release(path.parent, f"preset.{path.stem}", *command),
        "today": warm(*command, "--no-cache"),
    }
    lines = {name: [*filter(None, p.printed.split("\n"))] for name, p in runs.items()}
    return compared({name: (runs[name], lines[name]) for name in runs}, documents)


def paper_rows(document: Document, path: Path) -> list[Row]:
    module, (_, pools) = "benchmarks.paper_model", proposed([document], path)
    runs = {
        RELEASE: by_release(path.parent, "paper", module, "fast", pools),  # its own script
        "today": warm(module, pools),
    }
    return [
        {
            "fast search": name,
            "seconds a document": process.report["seconds"],
            "% of flat scoring's operations": 100 * process.report["done"] / process.report["flat"],
            "% of float32's matrix rate": share_of_machine(
                process.report["useful"], process.report["seconds"]
            ),
            "peak GiB": process.gib,
        }
        for name, process in runs.items()
    ]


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
    def beginnings(sentences: int, suffix: str = "jsonl") -> tuple[list[Document], Path]:
        documents = [wmt.beginning(document, sentences) for document in news[: args.documents]]
        return documents, args.work / f"news-{args.documents}-{sentences}.{suffix}"

    tables: dict[str, Callable[[], list[Row]]] = {
        "search": lambda: search_rows(*beginnings(args.sentences)),
        "translate": lambda: translate_rows(*beginnings(args.sentences)),
        "preset": lambda: preset_rows(*beginnings(2 * args.sentences, "txt")),
        "paper": lambda: paper_rows(long_sentences(news), args.work / "long.jsonl"),
        "memory": lambda: growth.scaling(proposed(*beginnings(args.sentences))[1], args.work),
        "start": growth.start_up,
        "training": training_rows,
    }
    parser = wmt.arguments(__doc__)
    parser.add_argument("--documents", type=int, default=10)
    parser.add_argument("--sentences", type=int, default=4, help="of each; doubled for `preset`")
    parser.add_argument("--stages", nargs="*", choices=tables, default=list(tables))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    os.environ[PROGRAMS] = str(args.work / "programs")
    news = [*filter(wmt.is_news, wmt.wmt22(args.data))]
    for name in args.stages:
        print(markdown_table(tables[name]()), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
