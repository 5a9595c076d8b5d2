"""`analyze WHAT`: one study of a reranker, its pools or its language model."""

import argparse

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
        add(analyses.add_parser(name, help=summary, description=summary, allow_abbrev=False))


def run(args: argparse.Namespace) -> None:
    args.analysis(args)
