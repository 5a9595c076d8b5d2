"""`nc-doc-mt plan`."""

import argparse
import dataclasses
import json
import logging
import os
import sys

from nc_doc_mt.cli import model_options
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import write_standard_output
from nc_doc_mt.core.tables import draw
from nc_doc_mt.planning.topology import Slice, stay_offline

logger = logging.getLogger(__name__)

_TRAINING_ADVICE = (
    "a smaller BATCH_SIZE, more Optimizer.microbatches, TransformerConfig.remat = True, "
    "Partitioning.shard_parameters = True, or a larger slice"
)
_DECODING_ADVICE = (
    "Translator.dtype = 'bfloat16', Translator.model_parallelism, or a lower -k or -b"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: nc-doc-mt plan --gin_file runs/transformer_big.gin --topology v3-32. "
        "Naming a preset or a model plans the decoder. Exit status 1: something does not fit."
    )
    add = parser.add_argument
    about = "as gcloud names it: v3-8 (default), v3-32, v4-16, v5e-8, v6e-1, ...; may repeat"
    add("--topology", action="append", metavar="TYPE", help=about)
    add("--decode", action="store_true", help="plan decoding with the gin file's model")
    add("--no-compiler", action="store_true", help="count only weights, optimiser state and caches")
    add("--json", action="store_true", help="a list with an object per program")
    model_options.add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    slices = [Slice.named(name, not args.no_compiler) for name in args.topology or ["v3-8"]]
    stay_offline()
    if args.no_compiler and "jax" not in sys.modules:  # JAX reads this as it is imported
        os.environ["JAX_NUM_CPU_DEVICES"] = str(max(tpu.cores for tpu in slices))

    from nc_doc_mt.core import config
    from nc_doc_mt.planning import plans

    settings = model_options.read_settings(args).completed()
    decodes = args.decode or settings.proposal or settings.channel or settings.lm
    if not (decodes or args.gin_file or args.gin_bindings):
        raise UserError("nothing to plan: give a --gin_file, such as runs/transformer_big.gin")
    config.parse(args.gin_file, args.gin_bindings, args.gin_search_paths)
    estimates: list[plans.Footprint] = []
    for tpu in dict.fromkeys(tpu.host() if decodes else tpu for tpu in slices):
        logger.info("planning for %s", f"one host, a {tpu}" if decodes else tpu)
        estimates += plans.plan_decoding(tpu, settings) if decodes else plans.plan_training(tpu)
    if args.json:
        text = json.dumps([dataclasses.asdict(estimate) for estimate in estimates], indent=2)
    else:
        rows = [estimate.cells() for estimate in estimates]
        text = draw([[*rows[0]], *([*row.values()] for row in rows)], markdown=True)
    write_standard_output(f"{text}\n".encode())
    if all(estimate.fits is not False for estimate in estimates):
        return 0
    logger.error("does not fit; try %s", _DECODING_ADVICE if decodes else _TRAINING_ADVICE)
    return 1
