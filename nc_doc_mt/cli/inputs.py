"""The options that say what to read, shared by every command that takes text."""

import argparse
import dataclasses
import logging
import os
import sys
from typing import Any

from nc_doc_mt import formats
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import PathLike, as_path, is_remote
from nc_doc_mt.formats import registry
from nc_doc_mt.formats.glossary import load_glossary
from nc_doc_mt.formats.sides import is_blank
from nc_doc_mt.projects.memory import Memory, read_pairs
from nc_doc_mt.text.glossary import Glossary

logger = logging.getLogger(__name__)

# The options of any command that name files to read.
_INPUTS = (
    *("input", "docids", "source", "candidates", "ref", "hypotheses"),
    *("glossary", "pins", "context", "weights", "gin_file", "memory"),
)


def add_repeated(
    group: argparse._ActionsContainer, name: str, metavar: str, help: str, type: Any = str
) -> None:
    """Adds an option whose value is the list of all that were given."""
    text = f"{help}; may repeat"
    group.add_argument(name, action="append", default=[], type=type, metavar=metavar, help=text)


def add_input_options(
    parser: argparse.ArgumentParser, *, pool: bool = False, references: bool = False
) -> None:
    """Adds INPUT and its options; with `pool`, also those for other systems' candidates."""
    what = "a pool, an n-best list, or the source of --candidates" if pool else "the documents"
    parser.add_argument(
        "input", metavar="INPUT", nargs="?" if pool else None, help=f"{what}; - is standard input"
    )
    group = add_format_options(parser)
    add = group.add_argument
    what = "running text: split it into sentences, and keep its paragraphs"
    add("--prose", dest="format", action="store_const", const="prose", help=what)
    add("--glossary", metavar="FILE", help="TBX, or a table of terms")
    add_repeated(group, "--memory", "FILE", "TMX, or a table of translations; pins exact matches")
    add("--pins", metavar="FILE", help="a line for each sentence; any text fixes its translation")
    what = "replace existing translations, except locked, approved and corrected ones"
    add("--retranslate", action="store_true", help=what)
    if references:
        add_repeated(group, "--ref", "FILE", "references")
    if pool:
        group = parser.add_argument_group("other systems' candidates")
        add = group.add_argument
        what = "the source of a list, a pool or a result; gives the layout"
        add("--source", metavar="FILE", help=what)
        add_repeated(group, "--candidates", "FILE", "one system's output for the input")
        what = "the field of an n-best list that is the proposal score; or total, or none"
        add("--score-feature", metavar="NAME", help=what)
        what = "of fairseq's scores: e before 2020 (default: 2)"
        add("--log-base", choices=("2", "e"), help=what)


def add_format_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Adds the options for a command that names its files in its own way."""
    group = parser.add_argument_group(
        "input", "the format and the encoding are detected, unless given"
    )
    add = group.add_argument
    add("--docids", metavar="FILE", help="one id per line; a run of equal ids is a document")
    add("--format", choices=registry.NAMES, metavar="NAME", help="one of %(choices)s")
    add("--encoding", metavar="NAME", help="such as utf-8 or gb18030")
    add("--collection", metavar="NAME", help="the collection of a WMT XML file (default: general)")
    what = "leave subwords, escapes and tokenisation as they are"
    add("--no-restore", dest="restore", action="store_false", help=what)
    return group


def read_options(args: argparse.Namespace) -> formats.ReadOptions:
    """Returns the options for `formats`, from whichever of them the command has."""
    if _input_paths(args).count("-") > 1:
        raise UserError("only one file can come from standard input")
    given = {**vars(args), "references": getattr(args, "ref", None)}
    if "preset" in args and (args.preset or args.gin_file or args.gin_bindings):
        from nc_doc_mt.pipeline.settings import configured

        settings = configured(args.preset, args.gin_file, args.gin_bindings, args.gin_search_paths)
        for name in ("source_lang", "target_lang"):
            given[name] = given[name] or getattr(settings, name)
    names = (field.name for field in dataclasses.fields(formats.ReadOptions))
    return formats.ReadOptions(**{n: given[n] for n in names if given.get(n) not in (None, [])})


def read_input(args: argparse.Namespace, *, needs_source: bool = True) -> formats.Corpus:
    """Reads and checks all input."""
    if args.input is None and args.source is None:
        raise UserError("INPUT is missing: name a pool, or a source and its --candidates")
    path = args.source if args.input is None else args.input
    corpus = formats.read(path, read_options(args))
    sentences = corpus.sentences
    translated = any(any(s.references) or not is_blank(s) for s in sentences)
    if translated and not any(sentence.source for sentence in sentences):
        message = f"{corpus.name} has translations but not their source; name it with --source"
        if needs_source:
            raise UserError(message)
        logger.warning("%s", message)
    glossary = read_glossary(args)
    if glossary and sentences:
        _check_glossary(glossary, args.glossary, corpus)
    if not args.memory:
        return corpus
    documents = map(read_memory(args).pin, corpus.documents)
    pinned = [sentence for document in documents for sentence in document.sentences]
    count = sum(new != old for new, old in zip(pinned, sentences, strict=True))
    logger.info("%s: the memory has %d of %d sentences", corpus.name, count, len(pinned))
    return corpus.with_sentences(pinned)


def read_memory(args: argparse.Namespace) -> Memory:
    """Returns all the files of --memory as one, which is empty where there are none."""
    options = read_options(args)
    return Memory(pair for path in args.memory for pair in read_pairs(path, options))


def _check_glossary(glossary: Glossary, name: str, corpus: formats.Corpus) -> None:
    if idle := glossary.idle_acronyms(sentence.source for sentence in corpus.sentences):
        advice = "to match an ordinary word, write it with small letters"
        logger.info("%s: as acronyms, %s match only in capitals; %s", name, ", ".join(idle), advice)
    if not any(glossary.occurrences(sentence.source) for sentence in corpus.sentences):
        logger.warning("%s: no term of its first column occurs in %s", name, corpus.name)


def read_glossary(args: argparse.Namespace) -> Glossary | None:
    """Returns the glossary, if there is one. The file is read once, since it may be a pipe."""
    if getattr(args, "glossary", None) is None:
        return None
    if not hasattr(args, "loaded_glossary"):
        args.loaded_glossary = load_glossary(args.glossary, read_options(args))
    return args.loaded_glossary


def check_output(args: argparse.Namespace, *paths: PathLike | None) -> None:
    """Refuses, before any work, outputs that would destroy an input or could not be written."""
    outputs = [os.fspath(path) for path in paths if path is not None and os.fspath(path) != "-"]
    for index, output in enumerate(outputs):
        if is_input(args, output):
            raise UserError(f"{output} is also an input; write to another file")
        if any(_same_file(output, path) for path in outputs[:index]):
            raise UserError(f"{output} is named for two outputs")
        if not is_remote(output):
            _check_writable(output)


def is_input(args: argparse.Namespace, path: PathLike) -> bool:
    """Whether the command line names this file as one to read."""
    return any(_same_file(os.fspath(path), other) for other in _input_paths(args))


def _check_writable(output: str) -> None:
    if not output or os.path.isdir(output) or output.endswith(os.sep):
        raise UserError(f"{output or repr(output)} is a folder; name a file to write")
    folder = as_path(output).parent
    if not os.path.isdir(folder):
        raise UserError(f"{output}: the folder {folder} does not exist")
    if not os.access(output if os.path.exists(output) else folder, os.W_OK):
        raise UserError(f"{output}: cannot write: permission denied")


def _input_paths(args: argparse.Namespace) -> list[str]:
    values = [getattr(args, name, None) for name in _INPUTS]
    paths = [path for value in values for path in (value if isinstance(value, list) else [value])]
    preset = getattr(args, "preset", None) or ""
    paths += [preset] if preset.endswith(".gin") else []
    return [os.fspath(path) for path in paths if isinstance(path, str | os.PathLike)]


def _same_file(first: str, second: str) -> bool:
    try:
        other = os.fstat(sys.stdin.fileno()) if second == "-" else os.stat(second)
        return os.path.samestat(os.stat(first), other) and os.path.isfile(first)
    except (OSError, ValueError, AttributeError):  # also where standard input is closed
        return os.path.realpath(first) == os.path.realpath(second)
