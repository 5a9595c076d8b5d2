"""BLEU, chrF and the consistency of terms of the de-en preset, on whole documents of WMT22."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks import wmt
from nc_doc_mt import Document, DocumentResult
from nc_doc_mt.core.pools import without_variants
from nc_doc_mt.evaluation.consistency import term_consistency
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.experiments.tables import score_cells
from nc_doc_mt.search.document_search import DocumentSearch, translations_of
from nc_doc_mt.search.tuning import tune_baseline
from nc_doc_mt.text.metrics import Metric, compare, references_of

SENTENCES = 300


def inconsistent(pools: Sequence[Document], results: Sequence[DocumentResult]) -> str:
    rates = [
        term_consistency(
            [s.source for s in pool.sentences],
            result.translations,
            [s.references[0] for s in pool.sentences],
        )
        for pool, result in zip(pools, results, strict=True)
    ]
    total = sum(rate.total for rate in rates)
    return f"{total - sum(rate.hits for rate in rates)} of {total}"


def main() -> None:
    parser = wmt.arguments(__doc__)
    parser.add_argument("--dev", type=Path, required=True, help="the folder of WMT19's files")
    wmt.add_model(parser)
    args = parser.parse_args()
    preset = wmt.preset(args.model)
    search, weights = preset.search(), preset.settings.weights
    proposer = wmt.translator(args.model, k=preset.settings.k)
    development = wmt.development(args.dev, offsets=[0])
    baseline = tune_baseline(wmt.pools(development, proposer, args.work)).weights
    documents = wmt.take(wmt.in_thirds(wmt.wmt22(args.data)), SENTENCES)
    pools = wmt.varied(documents, args.model, args.work)
    plain = [without_variants(pool) for pool in pools]
    results = {
        f"proposal, length reward {baseline.length}": DocumentSearch().decode(plain, baseline),
        **{
            f"--mode {mode}": replace(search, mode=mode).decode(pools, weights)
            for mode in ("proposal", "sent", "doc")
        },
    }
    references, bleu, chrf = references_of(pools), Metric(), Metric("chrf")
    estimates = compare(list(map(translations_of, results.values())), references, bleu)
    rows = [
        {
            "system": name,
            **score_cells(bleu, estimate),
            "chrF": chrf.corpus_score(translations_of(found), references),
            "inconsistent terms": inconsistent(pools, found),
        }
        for (name, found), estimate in zip(results.items(), estimates, strict=True)
    ]
    print(f"{len(pools)} documents, {len(references)} sentences; {estimates[0].signature}\n")
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
