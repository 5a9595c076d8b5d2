"""BLEU, chrF, pronoun accuracy and time of any models: the proposal alone, and after reranking.

Each document's work is kept, so a run resumes, and a larger sample adds to a smaller one.
"""

import argparse
import dataclasses
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks import wmt
from benchmarks.pronouns import after_reference
from nc_doc_mt import Document, Translator, formats
from nc_doc_mt.cli.model_options import add_model_options, read_settings
from nc_doc_mt.evaluation.pronouns import has_pronoun
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.pipeline.settings import Settings
from nc_doc_mt.search.objective import Weights
from nc_doc_mt.search.tuning import tune
from nc_doc_mt.text.metrics import Metric, compare, references_of

TUNED = ("proposal", "channel", "length")


def sample(name: str, args: argparse.Namespace) -> list[Document]:
    """Beginnings of documents from all over a test set, or passages that end in a pronoun."""
    if name == "pronouns":
        passages = _spread(formats.read(args.data / "pronouns/de-test.jsonl").documents)
        return [after_reference(p) if args.pin_context else p for p in passages[: args.passages]]
    if name == "tune":
        documents = wmt.development(args.data / "eval/wmt19")
    else:
        documents = wmt.wmt22(args.data / f"eval/wmt22/{name}-en")
    return [wmt.beginning(d, args.sentences) for d in _spread(documents)[: args.documents]]


def _spread(documents: Sequence[Document]) -> list[Document]:
    """An order of which every beginning covers the whole evenly, by the golden ratio."""
    return [documents[i] for i in sorted(range(len(documents)), key=lambda i: i * 0.618034 % 1)]


def kept(
    documents: Sequence[Document], work: Callable[[Document], Document], folder: Path
) -> list[Document]:
    """The documents after `work`, with the seconds that they have taken so far."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{d.id.replace('/', '_')}.{len(d.sentences)}.jsonl" for d in documents]
    for document, path in zip(documents, paths, strict=True):
        if not path.exists():
            clocks = {"CPU": time.process_time, "wall": time.perf_counter}
            starts = {name: now() - document.extra.get(name, 0) for name, now in clocks.items()}
            done = work(document)
            seconds = {name: now() - starts[name] for name, now in clocks.items()}
            formats.write_pools([dataclasses.replace(done, extra={**done.extra, **seconds})], path)
    return [formats.read(path).documents[0] for path in paths]


class System:
    """Candidates are kept apart from choices, so that other weights find them again."""

    def __init__(self, settings: Settings, work: Path) -> None:
        self.reranker = Translator(settings)
        plain = {"weights": Weights(), "mode": "proposal", "beam": 1, "vary": ()}
        self.proposer = Translator(self.reranker.settings, **plain)
        self.folders = [work / each.fingerprint()[:12] for each in (self.proposer, self.reranker)]

    def proposed(self, documents: Sequence[Document]) -> list[Document]:
        def work(document: Document) -> Document:
            return _chosen(self.proposer, self.proposer.propose(document))

        return kept(documents, work, self.folders[0])

    def reranked(self, pools: Sequence[Document]) -> list[Document]:
        return kept(pools, lambda pool: _chosen(self.reranker, pool), self.folders[1])


def _chosen(translator: Translator, pool: Document) -> Document:
    translations = translator.rerank(pool).translations
    return dataclasses.replace(pool, extra={**pool.extra, "translations": translations})


def rows(name: str, system: System, documents: Sequence[Document]) -> list[dict[str, Any]]:
    pools = system.proposed(documents)
    stages = {"proposal alone": pools, "reranked": system.reranked(pools)}
    count = sum(s.pinned is None for document in documents for s in document.sentences)
    table = []
    for stage, done in stages.items():
        row: dict[str, Any] = {"set": name, "sentences": count, "system": stage}
        if name == "pronouns":
            right = sum(has_pronoun(d.extra["translations"][-1], d.extra["expected"]) for d in done)
            row["pronouns right"] = f"{right} of {len(done)}"
        else:
            texts = [text for document in done for text in document.extra["translations"]]
            for metric in map(Metric, ("bleu", "chrf")):
                [found] = compare([texts], references_of(documents), metric)
                row[metric.label] = f"{found.score:.1f} ({found.low:.0f} to {found.high:.0f})"
        for clock in ("CPU", "wall"):
            row[f"{clock} seconds a sentence"] = sum(d.extra[clock] for d in done) / count
        table.append(row)
    return table


def tuning(system: System, documents: Sequence[Document]) -> dict[str, Any]:
    """By chrF and without context, so that the LM reads each candidate only once."""
    translator = Translator(system.reranker.settings, mode="sent")
    pools = kept(system.proposed(documents), translator.score, system.folders[1] / "scored")
    start = translator.settings.weights
    fixed = [name for name in start.as_dict() if name not in TUNED]
    tuned = tune(
        pools, translator.search(), start, metric=Metric("chrf"), refine=False, fixed=fixed
    )
    return {"chrF before": tuned.start_score, "after": tuned.score, **tuned.weights.as_dict()}


def main(argv: Sequence[str] | None = None) -> None:
    parser = wmt.arguments(__doc__)
    add = parser.add_argument
    add("sets", nargs="+", choices=("de", "zh", "pronouns", "tune"), help="tune takes WMT19")
    add("--documents", type=int, default=20)
    add("--sentences", type=int, default=6, help="from the beginning of each document")
    add("--passages", type=int, default=139)
    add("--pin-context", action="store_true", help="pin all but a passage's last sentence")
    add_model_options(parser)
    args, systems = parser.parse_args(argv), {}
    for name in args.sets:
        language = "zh" if name == "zh" else "de"
        if language not in systems:
            settings = read_settings(args).updated({"source_lang": language})
            systems = {language: System(settings, args.work)}
        system, documents = systems[language], sample(name, args)
        table = [tuning(system, documents)] if name == "tune" else rows(name, system, documents)
        print(markdown_table(table), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
