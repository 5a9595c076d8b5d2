"""BLEU, chrF, pronouns, agreement and terms of `translate`, with one set of options or several.

    python -m benchmarks.quality DATA wmt22 "--preset de-en" "--preset de-en --vary none"

Each row after the first is tested against the first. Finished work is kept in the cache, so a
trial of other weights takes seconds; add --no-cache to a row whose time you want.
"""

import argparse
import shlex
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks import subtitles, wmt
from nc_doc_mt import Document, DocumentResult, Translator, formats
from nc_doc_mt.cli import model_options
from nc_doc_mt.evaluation.discourse import agreement, has_pronoun, term_consistency
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.search.document_search import pool_of, translations_of
from nc_doc_mt.text.metrics import Metric, compare


def documents(data: Path, name: str) -> Sequence[Document]:
    """wmt19, wmt22, ntrex-dev, ntrex-test, tvsub-dev, mzprt, or a file of passages in `data`."""
    if name == "wmt19":
        return wmt.development(data / "eval/wmt19")
    if name == "wmt22":
        return wmt.take(wmt.in_thirds(wmt.wmt22(data / "eval/wmt22/de-en")), 520)
    if name.startswith("ntrex"):
        return wmt.ntrex(data / "eval/ntrex", is_test=name == "ntrex-test")
    if name == "tvsub-dev":
        return subtitles.development(data / "train/tvsub")
    if name == "mzprt":
        return subtitles.mzprt(data / "discourse/mzprt")
    return formats.read(data / name).documents


def is_right(result: DocumentResult) -> bool:
    """Whether a passage's last sentence has the reading that is expected."""
    if "right" in result.extra:
        return bool(agreement(pool_of(result), result.translations).hits)
    return has_pronoun(result.translations[-1], result.extra["expected"])


def inconsistent_terms(results: Sequence[DocumentResult]) -> str:
    rates = [
        term_consistency(
            [s.sentence.source for s in result.sentences],
            result.translations,
            ["".join(s.sentence.references[:1]) for s in result.sentences],
        )
        for result in results
    ]
    total = sum(rate.total for rate in rates)
    return f"{total - sum(rate.hits for rate in rates)} of {total}"


def is_offered(result: DocumentResult) -> bool:
    """Whether some candidate for the last sentence is right."""
    last = result.sentences[-1]
    options = (replace(last, candidate=candidate) for candidate in last.sentence.candidates)
    return any(is_right(replace(result, sentences=(option,))) for option in options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with eval/, pronouns/ and agreement/")
    parser.add_argument("set", help=documents.__doc__)
    parser.add_argument("rows", nargs=argparse.REMAINDER, help="options of translate, in quotes")
    args, options = parser.parse_args(), argparse.ArgumentParser()
    model_options.add_model_options(options)
    model_options.add_cache_options(options)
    given, rows, systems = documents(args.data, args.set), [], []
    scored = [n for n, s in enumerate(s for d in given for s in d.sentences) if s.references]
    references = [s.references for d in given for s in d.sentences if s.references]
    for text in args.rows:
        started = time.process_time()
        settings = model_options.read_settings(parsed := options.parse_args(shlex.split(text)))
        results = list(Translator(settings, cache_size=parsed.cache_size).translate_all(given))
        row = {"options": f"`{text}`", "CPU seconds": round(time.process_time() - started)}
        if "expected" in given[0].extra:
            row["% right"] = 100 * sum(map(is_right, results)) / len(results)
            offered = [is_offered(result) for result in results if not is_right(result)]
            row |= {"not offered": offered.count(False), "not chosen": offered.count(True)}
        elif "dropped" in given[0].sentences[0].extra:
            row["% of dropped pronouns"], row["pronouns"] = subtitles.recovered(results)
        else:
            row["inconsistent terms"] = inconsistent_terms(results)
        systems.append([translations_of(results)[number] for number in scored])
        rows.append(row)
        print(row, file=sys.stderr, flush=True)
    for metric in Metric(lowercase=args.set in ("tvsub-dev", "mzprt")), Metric("chrf"):
        for row, estimate in zip(rows, compare(systems, references, metric), strict=True):
            row |= {metric.label: estimate.score, f"p ({metric.label})": estimate.p_value}
    print(f"{len(given)} documents, {len(references)} sentences\n\n{markdown_table(rows)}")


if __name__ == "__main__":
    main()
