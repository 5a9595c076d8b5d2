"""Tunes the German-English presets, and their rivals, on the first sentences of WMT19 documents."""

from benchmarks import wmt
from nc_doc_mt import Translator
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.search.document_search import DocumentSearch
from nc_doc_mt.search.tuning import tune, tune_baseline

K = 16
SAMPLED = {"sample": True, "temperature": 0.7}
HALF, ALL = (0,), (0, 3)
SYSTEMS = [  # proposal and channel, how candidates are made, LM, documents
    (wmt.BASE, {}, "openai-community/gpt2", HALF),
    (wmt.BASE, {}, "HuggingFaceTB/SmolLM2-135M", HALF),
    (wmt.SMALL, {}, "distilbert/distilgpt2", HALF),
    (wmt.SMALL, SAMPLED, "distilbert/distilgpt2", HALF),
    (wmt.BASE, {}, "openai-community/gpt2", ALL),
]


def main() -> None:
    args, rows = wmt.arguments(__doc__).parse_args(), []
    for model, settings, lm, offsets in SYSTEMS:
        documents = wmt.development(args.data, offsets)
        pools = wmt.pools(documents, wmt.translator(model, k=K, **settings), args.work)
        tuned = tune(pools, DocumentSearch(Translator(lm=lm).language_model, beam=1), fixed=["lm"])
        rows.append(
            {
                "proposal and channel": model,
                "candidates": "sampled" if settings else "beam",
                "LM": lm,
                "sentences": sum(len(pool.sentences) for pool in pools),
                "proposal alone": tune_baseline(pools).score,
                "untuned": tuned.start_score,
                "tuned": tuned.score,
                "weights": tuned.weights.as_dict(),
            }
        )
        print(rows[-1], flush=True)
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
