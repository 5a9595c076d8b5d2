"""Tunes the German-English presets, and their rivals, on the first sentences of WMT19 documents."""

from benchmarks import wmt
from nc_doc_mt import Translator
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.search.decoder import Decoder
from nc_doc_mt.search.tuning import tune, tune_baseline

K = 16
SAMPLED = {"sample": True, "temperature": 0.7}
SYSTEMS = [  # proposal and channel, how candidates are made, LM
    (wmt.BASE, {}, "openai-community/gpt2"),
    (wmt.BASE, {}, "HuggingFaceTB/SmolLM2-135M"),
    (wmt.SMALL, {}, "distilbert/distilgpt2"),
    (wmt.SMALL, SAMPLED, "distilbert/distilgpt2"),
]


def main() -> None:
    args = wmt.arguments(__doc__).parse_args()
    documents, rows = wmt.development(args.data), []
    for model, settings, lm in SYSTEMS:
        pools = wmt.pools(documents, wmt.translator(model, k=K, **settings), args.work)
        tuned = tune(pools, Decoder(Translator(lm=lm).language_model, beam=1), fixed=["lm"])
        rows.append(
            {
                "proposal and channel": model,
                "candidates": "sampled" if settings else "beam",
                "LM": lm,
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
