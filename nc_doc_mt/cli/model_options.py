"""The options that name the models and set up the search."""

import argparse
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from nc_doc_mt import formats
from nc_doc_mt.backends.model import DTYPES
from nc_doc_mt.cli.gin_options import add_gin_options
from nc_doc_mt.cli.inputs import add_repeated, read_glossary
from nc_doc_mt.core.documents import Document
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.scores.registry import NAMES
from nc_doc_mt.search.beam import MODES
from nc_doc_mt.text.sentences import split_sentences

if TYPE_CHECKING:
    from nc_doc_mt.pipeline import Translator
    from nc_doc_mt.pipeline.settings import Settings

_PRESETS = "de-en, de-en-small, fr-en, zh-en, en-de, en-fr, any, any-en, llm"
_SETTINGS = (
    *("proposal", "channel", "lm", "source_lang", "target_lang", "requests", "dtype"),
    *("k", "sample", "seed", "beam", "mode", "search", "vary", "protect"),
    *("request_body", "instruction", "documents"),
)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "models",
        "MODEL is a folder made by train, a Hugging Face name or folder, a t5x checkpoint, "
        "a CTranslate2 folder, or a server such as http://127.0.0.1:8080/v1",
    )
    add = group.add_argument
    add("--preset", metavar="NAME", help=f"{_PRESETS}, or a gin file")
    add("--proposal", metavar="MODEL", action="append", help="offers candidates; may repeat")
    add("--channel", metavar="MODEL", help="translates back into the source language")
    add("--lm", metavar="MODEL", help="a language model of target-language documents")
    add("--source-lang", metavar="CODE", help="an ISO code; picks the models that are not named")
    add("--target-lang", metavar="CODE", help="an ISO code (default: en)")
    add("--documents", type=int, metavar="N", help="that advance together on each device")
    add("--dtype", choices=DTYPES, help="precision (default: float32, or auto with --search fast)")
    group = parser.add_argument_group("servers and LLMs")
    add = group.add_argument
    add("--instruction", metavar="TEXT", help="added to the request: register, audience, style")
    add("--requests", type=int, metavar="N", help="sent to a server side by side (default: 4)")
    add("--request-body", type=_json_object, metavar="JSON", help="further fields of a request")
    what = "send the key in this environment variable to this host"
    add_repeated(group, "--key-env", "HOST=VARIABLE", what, _host_and_variable)
    group = parser.add_argument_group("search")
    add = group.add_argument
    add("-k", type=int, metavar="N", help="candidates per sentence (default: 16, or a preset's)")
    add("--sample", action="store_const", const=True, help="sample candidates; no beam search")
    add("--seed", type=int, metavar="N", help="for random choices (default: 0)")
    add("-b", dest="beam", type=int, metavar="N", help="document beam (default: 5)")
    add_repeated(group, "--weights", "W", "as lm=1,proposal=1,channel=2,length=1, or tune's file")
    what = "a score of your own, with weight 1"
    add_repeated(group, "--score", "NAME=module:function", what, _named_function)
    what = "links, placeholders, tags and the like go to the models as they are"
    add("--no-protect", dest="protect", action="store_const", const=False, help=what)
    add("--vary", metavar="KINDS", help="revise the draft: some of context,pronouns,terms, or none")
    add("--mode", choices=MODES, help="rerank in context (default), alone, or not at all")
    add("--search", choices=("exact", "fast"), help="presets are fast; exact is for studies")
    add("--context", metavar="FILE", help="target-language text to read before each document")
    add_gin_options(parser)


def add_cache_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("finished work", "is kept in ~/.cache/nc-doc-mt").add_argument
    add("--cache-size", type=int, default=1000, metavar="MB", help="its bound (default: 1000)")
    add("--no-cache", dest="cache_size", action="store_const", const=0, help="read and keep none")


def read_settings(args: argparse.Namespace) -> "Settings":
    """The preset, overridden by gin files and bindings, overridden by the other options."""
    from nc_doc_mt.pipeline.settings import configured

    settings = configured(args.preset, args.gin_file, args.gin_bindings, args.gin_search_paths)
    for weights in args.weights:
        settings = settings.updated({"weights": weights})
    options = {name: getattr(args, name) for name in _SETTINGS}
    keys = {**settings.key_env, **dict(args.key_env)}
    return settings.updated({**options, "scores": dict(args.score), "key_env": keys})


def build_translator(args: argparse.Namespace, documents: Sequence[Document] = ()) -> "Translator":
    """The `documents` show which features a weight may name."""
    settings, glossary = read_settings(args), read_glossary(args)
    _check_feature_weights(settings, documents)

    from nc_doc_mt.pipeline import Translator

    return Translator(settings, glossary=glossary, cache_size=getattr(args, "cache_size", 0))


def _named_function(text: str) -> tuple[str, str]:
    name, _, function = (part.strip() for part in text.partition("="))
    if not (name and ":" in function):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=module:function")
    return name, function


def _host_and_variable(text: str) -> tuple[str, str]:
    host, _, variable = (part.strip() for part in text.partition("="))
    if not (host and variable.isidentifier()):  # not quoted, since it may be the key itself
        raise argparse.ArgumentTypeError("give a host and a variable's name, as HOST=VARIABLE")
    return host, variable


def _json_object(text: str) -> dict[str, Any]:
    try:
        if isinstance(fields := json.loads(text), dict):
            return fields
    except (ValueError, RecursionError):
        pass
    raise argparse.ArgumentTypeError(f"{text!r:.60} is not a JSON object")


def read_context(args: argparse.Namespace) -> tuple[str, ...]:
    """The sentences of --context. A line that holds a paragraph is split."""
    if args.context is None:
        return ()
    lines = formats.read_lines(args.context, getattr(args, "encoding", None))
    return tuple(sentence for line in lines for sentence in split_sentences(line))


def _check_feature_weights(settings: "Settings", documents: Sequence[Document]) -> None:
    """Refuses a weight that names no score: most likely it is misspelt."""
    sentences = [sentence for document in documents for sentence in document.sentences]
    given = {name for s in sentences for candidate in s.candidates for name in candidate.features}
    known = dict.fromkeys([*NAMES, *settings.scores, *sorted(given)])
    for name, weight in settings.weights.features.items():
        if sentences and weight and name not in known:
            raise UserError(f"--weights names {name!r}, but the scores are {', '.join(known)}")
