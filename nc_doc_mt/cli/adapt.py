"""`adapt`: train a language model further on the user's documents."""

import argparse

from nc_doc_mt import formats
from nc_doc_mt.cli import inputs, scoring
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import require_empty, write_standard_output
from nc_doc_mt.core.tables import draw


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="INPUT", help="documents in the target language, in any format")
    add("--lm", required=True, metavar="MODEL", help="a causal or masked language model")
    add("-o", "--output-dir", required=True, metavar="DIR", help="a new or empty folder")
    add("--steps", type=scoring.positive, metavar="N", help="default: 4 epochs, at most 1000 steps")
    add("--learning-rate", type=float, default=1e-4, metavar="X", help="default: 0.0001")
    add("--seed", type=int, default=0, metavar="N", help="for random choices (default: 0)")
    add = inputs.add_format_options(parser).add_argument
    add("--prose", dest="format", action="store_const", const="prose", help="running text")


def run(args: argparse.Namespace) -> None:
    from nc_doc_mt.checkpoints.load import load_model
    from nc_doc_mt.training.adaptation import adapt

    if not (0 < args.learning_rate <= 1 and 0 <= args.seed < 2**32):
        raise UserError("--learning-rate must be between 0 and 1, and --seed between 0 and 2^32")
    require_empty(args.output_dir)
    corpus = formats.read(args.input, inputs.read_options(args))
    documents = scoring.target_texts(corpus)
    if len({text for texts in documents for text in texts}) < 2:
        raise UserError(f"{corpus.name} has too little text to learn from and to test on")
    options = {name: getattr(args, name) for name in ("steps", "learning_rate", "seed")}
    before, after = adapt(load_model(args.lm), documents, args.output_dir, **options)
    rows = [["", "perplexity"], ["before", f"{before:.2f}"], ["after", f"{after:.2f}"]]
    write_standard_output(f"{draw(rows)}\n".encode())
