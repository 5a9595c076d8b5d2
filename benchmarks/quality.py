"""BLEU of the de-en preset on whole documents of WMT22."""

from pathlib import Path

from benchmarks import wmt
from nc_doc_mt import Translator
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.experiments.tables import score_cells
from nc_doc_mt.search.document_search import DocumentSearch, translations_of
from nc_doc_mt.search.tuning import tune_baseline
from nc_doc_mt.text.metrics import Metric, compare, references_of

SENTENCES = 600


def main() -> None:
    parser = wmt.arguments(__doc__)
    parser.add_argument("--dev", type=Path, required=True, help="the folder of WMT19's files")
    args = parser.parse_args()
    rerankers = {mode: Translator.from_preset("de-en", mode=mode) for mode in ("sent", "doc")}
    proposer = wmt.translator(wmt.BASE, k=rerankers["doc"].settings.k)
    baseline = tune_baseline(wmt.pools(wmt.development(args.dev), proposer, args.work)).weights
    pools = wmt.pools(wmt.take(wmt.in_thirds(wmt.wmt22(args.data)), SENTENCES), proposer, args.work)
    results = {
        f"proposal, length reward {baseline.length}": DocumentSearch().decode(pools, baseline),
        "proposal, no length reward": DocumentSearch(mode="proposal").decode(pools, baseline),
        **{f"{mode}-reranker": reranker.rerank_all(pools) for mode, reranker in rerankers.items()},
    }
    references, metric = references_of(pools), Metric()
    estimates = compare(list(map(translations_of, results.values())), references, metric)
    rows = zip(results, estimates, strict=True)
    print(f"{len(pools)} documents, {len(references)} sentences; {estimates[0].signature}\n")
    print(markdown_table([{"system": name, **score_cells(metric, found)} for name, found in rows]))


if __name__ == "__main__":
    main()
