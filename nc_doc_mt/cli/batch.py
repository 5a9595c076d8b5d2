"""`nc-doc-mt batch`."""

import argparse
import functools
import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nc_doc_mt import batch
from nc_doc_mt.cli import inputs, model_options
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import as_path

if TYPE_CHECKING:
    from nc_doc_mt.pipeline import Translator

_SKIPPED_DOCUMENTS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "INPUT is a file of documents, a pool, or a folder of articles. "
        "The same command resumes a job. Exit status 3 says that documents were skipped."
    )
    inputs.add_input_options(parser, pool=True)
    add = parser.add_argument_group("job").add_argument
    add("--output-dir", required=True, metavar="DIR", help="where the shards are kept")
    add("--shard_id", type=int, metavar="I", help="from 0 (default: this host's or Slurm task's)")
    add("--num_shards", type=int, metavar="N", help="(default: the number of hosts or tasks)")
    add("--merge", action="store_true", help="translate nothing; join the shards in input order")
    add("-o", "--output", metavar="OUT", help="for --merge, as in translate (default: stdout)")
    model_options.add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    path = args.source if args.input is None else args.input
    skipped = _merge(args, path) if args.merge else _translate(args, path)
    return _SKIPPED_DOCUMENTS if skipped else 0


def _merge(args: argparse.Namespace, path: str | None) -> int:
    if path and not as_path(path).is_dir():
        inputs.check_output(args, args.output)
    return batch.merge(args.output_dir, args.output, path, inputs.read_options(args))


def _translate(args: argparse.Namespace, path: str | None) -> int:
    if path is None:
        raise UserError("INPUT is missing: name a file, a pool or a folder")
    if args.output is not None:
        raise UserError("-o goes with --merge, once all shards are complete")
    shard = batch.Shard(as_path(args.output_dir), *_share(args))
    source = batch.Source(path, inputs.read_options(args))
    survey, context = source.survey, model_options.read_context(args)
    translator = _translator(args, shard, context)
    model_options.check_feature_weights(translator.settings, survey.samples)
    fingerprint = functools.partial(_fingerprint, args, translator, context)
    decode = translator.rerank if survey.has_candidates else translator.translate
    work = batch.Work(functools.partial(decode, context=context), fingerprint, translator.map)
    return batch.run_shard(source, shard, work)


def _translator(
    args: argparse.Namespace, shard: batch.Shard, context: Sequence[str]
) -> "Translator":
    """A job that began with a preset's earlier settings goes on with those."""
    from nc_doc_mt.pipeline.settings import earlier_preset

    first, earlier = batch.Shard.first_in(shard.folder), args.preset and earlier_preset(args.preset)
    if earlier and first and (manifest := first.manifest()):
        then = model_options.build_translator(
            argparse.Namespace(**{**vars(args), "preset": earlier})
        )
        if _fingerprint(args, then, context) == manifest.translator:
            return then
    return model_options.build_translator(args)


def _fingerprint(args: argparse.Namespace, translator: "Translator", context: Sequence[str]) -> str:
    glossary = inputs.read_glossary(args)
    parts = (translator.fingerprint(), context, glossary and glossary.identity())
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _share(args: argparse.Namespace) -> tuple[int, int]:
    index, count = args.shard_id, args.num_shards
    if index is None and count is None:
        from nc_doc_mt.core import cluster

        return cluster.own_share()
    if index is None and count == 1:
        return 0, 1
    if index is None or count is None or not 0 <= index < count:
        raise UserError("give --num_shards N together with a --shard_id from 0 to N - 1")
    return index, count
