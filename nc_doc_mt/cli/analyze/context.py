"""The analyses of what the language model makes of context."""

import argparse
import itertools
import logging
import os
import random
from collections import Counter
from dataclasses import asdict, replace

from nc_doc_mt import formats
from nc_doc_mt.cli import inputs, model_options, pool_options, scoring
from nc_doc_mt.core.documents import Document, Pool
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.evaluation.contrastive import accuracy, building, published
from nc_doc_mt.evaluation.contrastive.items import PHENOMENON
from nc_doc_mt.evaluation.perplexity import perplexity
from nc_doc_mt.search.objective import Weights

logger = logging.getLogger(__name__)


def add_perplexity(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_options(parser)
    model_options.add_model_options(parser)
    parser.set_defaults(analysis=_perplexity)


def add_contrastive(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="SET.jsonl", help="a pool with right candidates marked")
    model_options.add_model_options(parser)
    parser.set_defaults(analysis=_contrastive)


def add_set(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pools", metavar="POOL", nargs="*", help="Chinese documents with English references")
    for name, sides, summary in (
        ("--mzprt", ("ZH", "EN"), "mZPRT's files, with dropped pronouns marked; may repeat"),
        ("--contrapro", ("EN", "DE"), "ContraPro's text form, which is imported as it is"),
    ):
        add(name, nargs=2, action="append", default=[], metavar=sides, help=summary)
    inputs.add_repeated(parser, "--bawden", "JSON", "a file of Bawden et al., imported as it is")
    add("--items", type=scoring.positive, metavar="N", help="keep a random sample of this size")
    add("--seed", type=int, default=0, metavar="N", help="for random choices (default: 0)")
    add("-o", "--output", metavar="SET.jsonl", help="default: standard output")
    parser.set_defaults(analysis=_make_set)


def _perplexity(args: argparse.Namespace) -> None:
    corpus, context = inputs.read_input(args), model_options.read_context(args)
    documents = scoring.target_texts(corpus)
    if not any(documents):
        raise UserError(f"{corpus.name} has no text to score")
    lm = model_options.build_translator(args).language_model
    found = {
        "with context": perplexity(lm, documents, context=context),
        "without context": perplexity(lm, documents, in_context=False),
    }
    records, table = {}, []
    for name, p in found.items():
        records[name.replace(" ", "_")] = {"perplexity": p.per_word, **asdict(p)}
        table.append([name, p.sentences, p.words, f"{p.log_probability:.1f}", p.per_word])
    heading = ["", "sentences", "words", "log-probability", "perplexity per word"]
    scoring.show(args, records, [heading, *table])


def _contrastive(args: argparse.Namespace) -> None:
    pools = formats.read(args.input, formats.ReadOptions()).documents
    accuracy.check_set(pools)
    settings = model_options.read_settings(args)
    if settings.mode != "doc":
        raise UserError("this analysis scores with context and without, so it takes no --mode")
    named = settings.proposal or settings.channel or settings.source_lang
    if not (named or args.weights) and settings.weights == Weights():
        args.weights = [accuracy.LM_ONLY]
    scored = pool_options.score(args, pools)
    lm, context = scored.decoder.lm, scored.decoder.context
    records, table = [], []
    for row in accuracy.contrastive_accuracy(scored.pools, lm, scored.weights, context):
        after, alone = row.with_context, row.without_context
        rates = {"with_context": after.as_json(), "without_context": alone.as_json()}
        records.append(asdict(row) | rates)
        gain, p_value = f"{after.percent - alone.percent:+.1f}", scoring.p_value(row.p_value)
        table.append([row.phenomenon, after.total, alone, after, gain, p_value])
    heading = ["phenomenon", "items", "% without context", "% with context", "gain", "p"]
    note = f"weights: {scoring.weights_text(scored.weights.as_dict())}"
    scoring.show(args, records, [heading, *table], note)


def _make_set(args: argparse.Namespace) -> None:
    paths = [*args.pools, *args.bawden, *itertools.chain(*args.mzprt, *args.contrapro)]
    if not paths:
        raise UserError("name a POOL, --mzprt, --contrapro or --bawden")
    scoring.check_output(args.output, paths)
    documents: list[Document] = []
    for chinese, english in args.mzprt:
        documents += building.read_mzprt(*_line_pairs(chinese, english), os.path.basename(chinese))
    for path in args.pools:
        corpus = formats.read(path, formats.ReadOptions())
        if not any(sentence.references for sentence in corpus.sentences):
            raise UserError(f"{corpus.name} has no references; attach them with `convert --ref`")
        documents += corpus.documents
    items: list[Pool] = building.build_set(documents, args.seed)
    for number, (source, target) in enumerate(args.contrapro, 1):
        imported = published.read_contrapro(*_line_pairs(source, target), target)
        items += [replace(item, id=f"contrapro-{number}:{item.id}") for item in imported]
    for number, path in enumerate(args.bawden, 1):
        items += [replace(i, id=f"bawden-{number}:{i.id}") for i in published.read_bawden(path)]
    if args.items and args.items < len(items):
        items = random.Random(args.seed).sample(items, args.items)
    formats.write_pools(items, args.output)
    counts = Counter(item.sentences[-1].extra[PHENOMENON] for item in items)
    kinds = "".join(f", {count} of {name}" for name, count in sorted(counts.items()))
    logger.info("%d items%s", len(items), kinds)


def _line_pairs(source: str, target: str) -> tuple[list[str], list[str]]:
    sources, targets = formats.read_lines(source), formats.read_lines(target)
    if len(sources) != len(targets):
        raise UserError(f"{source} has {len(sources)} lines but {target} has {len(targets)}")
    return sources, targets
