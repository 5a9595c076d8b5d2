"""What `tune`, `evaluate` and `analyze` share: the metric's options, and tables of scores."""

import argparse
import json
from collections.abc import Mapping, Sequence
from typing import Any

from nc_doc_mt import formats
from nc_doc_mt.cli import inputs
from nc_doc_mt.core.documents import Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import write_standard_output, write_text
from nc_doc_mt.core.tables import draw
from nc_doc_mt.evaluation.rate import Rate
from nc_doc_mt.text.metrics import TOKENIZERS, Estimate, Metric, References, decimals, metric_for


def positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _metric(text: str) -> str:
    if text not in ("bleu", "chrf") and ":" not in text:
        raise argparse.ArgumentTypeError(f"{text!r} is not bleu, chrf or module:function")
    return text


def add_metric_options(parser: argparse.ArgumentParser, *, choice: bool) -> None:
    group = parser.add_argument_group("metric")
    if choice:
        about = "bleu (the default), chrf, or your own as module:function"
        group.add_argument("--metric", type=_metric, default="bleu", metavar="NAME", help=about)
    group.add_argument("--lowercase", action="store_true", help="ignore case")
    group.add_argument(
        "--tokenize",
        choices=TOKENIZERS,
        metavar="NAME",
        help=f"BLEU's tokenizer: {', '.join(TOKENIZERS)} (default: by the references' script)",
    )
    group.add_argument(
        "--multi-bleu",
        action="store_true",
        help="BLEU as `multi-bleu.perl -lc` gives it, for text that is already tokenised",
    )


def build_metric(args: argparse.Namespace, references: References, name: str = "") -> Metric:
    if args.multi_bleu and args.tokenize:
        raise UserError("--multi-bleu splits at spaces, so it takes no --tokenize")
    if args.multi_bleu and getattr(args, "metric", "bleu") != "bleu":
        raise UserError(f"--multi-bleu and --metric {args.metric} are different metrics")
    name = name or args.metric
    name = "multi-bleu" if args.multi_bleu and name == "bleu" else name
    return metric_for(references, name, lowercase=args.lowercase, tokenize=args.tokenize)


def target_texts(corpus: formats.Corpus) -> list[list[str]]:
    """Each document's translations or references, if the file has any, and otherwise its text."""

    def target(sentence: Sentence) -> str:
        found = (sentence.extra.get("translation"), *sentence.references, sentence.pinned)
        return next((text for text in found if isinstance(text, str)), "")

    bilingual = any(map(target, corpus.sentences))
    texts = ((target(s) if bilingual else s.source for s in d.sentences) for d in corpus.documents)
    return [[text.strip() for text in row if text.strip()] for row in texts]


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser.add_argument("--json", action="store_true", help="write JSON in place of a table")


def check_output(output: str | None, paths: Sequence[str]) -> None:
    """As `inputs.check_output`, for inputs that only one command has."""
    inputs.check_output(argparse.Namespace(input=list(paths)), output)


def show(args: argparse.Namespace, data: Any, rows: Sequence[Sequence[Any]], *notes: str) -> None:
    """Writes `data` if JSON was asked for, and otherwise `rows`, the first of them the heading."""
    if args.json or (args.output or "").endswith(".json"):
        write_json(data, args.output)
        return
    lines = [draw([[*map(_cell, row)] for row in rows]), *([""] if notes else []), *notes]
    _write("".join(f"{line}\n" for line in lines), args.output)


def write_json(data: Any, path: str | None) -> None:
    _write(json.dumps(data, indent=2, ensure_ascii=False) + "\n", path)


def _cell(value: Any) -> str:
    if isinstance(value, Rate):
        return "{:.1f} ({:.0f} to {:.0f})".format(value.percent, *value.interval)
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def cells(estimate: Estimate) -> tuple[str, str]:
    places = decimals(estimate.score)
    margin = "" if estimate.margin is None else f" ± {estimate.margin:.{places}f}"
    return f"{estimate.score:.{places}f}{margin}", p_value(estimate.p_value)


def weights_text(weights: Mapping[str, float]) -> str:
    """Returns weights as --weights takes them."""
    return ",".join(f"{name}={weight:g}" for name, weight in weights.items())


def p_value(value: float | None) -> str:
    return "" if value is None else "<0.001" if value < 0.0005 else f"{value:.3f}"


def _write(text: str, path: str | None) -> None:
    content = text.encode(errors="replace")  # a file's name need not be valid Unicode
    if path in (None, "-"):
        write_standard_output(content)
    else:
        write_text(str(path), content.decode())
