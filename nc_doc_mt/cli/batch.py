"""`nc-doc-mt batch`."""

import argparse

from nc_doc_mt import batch
from nc_doc_mt.cli import inputs, model_options
from nc_doc_mt.cli.decoding import INCOMPLETE
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import as_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "INPUT is a file of documents, a pool, or a folder of articles. "
        "The same command resumes a job. Exit status 3 says that some text has no translation."
    )
    inputs.add_input_options(parser, pool=True)
    add = parser.add_argument_group("job").add_argument
    add("--output-dir", required=True, metavar="DIR", help="where the shards are kept")
    add("--shard_id", type=int, metavar="I", help="from 0 (default: this host's or Slurm task's)")
    add("--num_shards", type=int, metavar="N", help="(default: the number of hosts or tasks)")
    add("--confirm-settings", action="store_true", help="resume a job that recorded none")
    add("--merge", action="store_true", help="translate nothing; join the shards in input order")
    add("-o", "--output", metavar="OUT", help="for --merge, as in translate (default: stdout)")
    model_options.add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    path = args.source if args.input is None else args.input
    return INCOMPLETE if (_merge if args.merge else _translate)(args, path) else 0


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
    translator = model_options.build_translator(args, survey.samples)
    memory = inputs.read_memory(args)
    decode = translator.rerank_all if survey.has_candidates else translator.translate_all
    work = batch.Work(
        lambda documents: decode([*map(memory.pin, documents)], context),
        lambda: {**translator.description(), "context": context, "memory": memory.pairs},
        translator.groups,
        args.confirm_settings,
    )
    return batch.run_shard(source, shard, work)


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
