"""`tune`: find the weights that score best against a pool's references."""

import argparse
import logging

from nc_doc_mt.cli import inputs, model_options, pool_options, scoring
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.search.grid import GRIDS
from nc_doc_mt.search.objective import BUILT_IN
from nc_doc_mt.search.tuning import available_scores, tune, tune_baseline
from nc_doc_mt.text.metrics import references_of

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="for --weights (default: stdout)")
    add = parser.add_argument_group("tuning", "--weights is where tuning starts").add_argument
    add("--grid", choices=GRIDS, default="wide", help="paper has 196 settings (default: wide)")
    add(
        "--refine",
        action=argparse.BooleanOptionalAction,
        help="go on with an exact line search (default: with the wide grid)",
    )
    add(
        "--fix",
        action="extend",
        type=lambda names: names.split(","),
        default=[],
        metavar="NAME[,NAME]",
        help="weights to leave as they are",
    )
    scoring.add_metric_options(parser, choice=True)
    pool_options.add_pool_options(parser)


def run(args: argparse.Namespace) -> None:
    inputs.check_output(args, args.output)
    pools = pool_options.checked(inputs.read_input(args))
    metric = scoring.build_metric(args, references_of(pools))
    settings = model_options.build_translator(args).settings
    names = dict.fromkeys([*BUILT_IN, *available_scores(pools), *settings.weights.features])
    for name in args.fix:
        if name not in names:
            raise UserError(f"--fix names {name!r}, but the scores are {', '.join(names)}")
    scored = pool_options.score(args, pools)
    if settings.mode == "proposal":
        tuned = tune_baseline(scored.pools, metric)
        logger.info("use these weights without --mode proposal, which has no length reward")
    else:
        options = {"metric": metric, "grid": args.grid, "refine": args.refine, "fixed": args.fix}
        tuned = tune(scored.pools, scored.decoder, scored.weights, **options)
    scoring.write_json(tuned.as_json(), args.output)
    logger.info(
        "%s %.4g -> %.4g with %s, the best of %d settings",
        *(metric.label, tuned.start_score, tuned.score),
        *(scoring.weights_text(tuned.weights.as_dict()), tuned.settings_tried),
    )
