"""`analyze WHAT`: one study of a reranker, its pools or its language model."""

import argparse

from nc_doc_mt.cli import inputs, scoring
from nc_doc_mt.cli.analyze import context, pools, ratings

_ANALYSES = {
    "ablation": ("the score with some of the models left out", pools.add_ablation),
    "nbest": ("the score against K and B", pools.add_nbest),
    "oracle": ("how often a reference is chosen, once it is a candidate", pools.add_oracle),
    "best": ("the best BLEU and chrF that the candidates allow", pools.add_best),
    "diversity": ("pairwise BLEU among each sentence's candidates", pools.add_diversity),
    "perplexity": ("a language model's perplexity per word", context.add_perplexity),
    "contrastive": ("accuracy by phenomenon, with context and without", context.add_contrastive),
    "contrastive-set": ("make a contrastive set by rule, or import one", context.add_set),
    "sheets": ("write blind A/B sheets for people to rate", ratings.add_sheets),
    "ratings": ("count the votes in filled sheets", ratings.add_ratings),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    analyses = parser.add_subparsers(metavar="WHAT", required=True)
    for name, (summary, add) in _ANALYSES.items():
        analysis = analyses.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name not in ("contrastive-set", "sheets"):  # which write files of their own kind
            scoring.add_output_options(analysis)
        add(analysis)


def run(args: argparse.Namespace) -> None:
    inputs.check_output(args, getattr(args, "output", None))
    args.analysis(args)
