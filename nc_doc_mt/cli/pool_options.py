"""What `tune` and the analyses of a pool share: reading it, and filling in its scores."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass

from nc_doc_mt.cli import inputs, model_options
from nc_doc_mt.core.documents import Pool
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.pools import eligible
from nc_doc_mt.formats import Corpus
from nc_doc_mt.search.document_search import DocumentSearch
from nc_doc_mt.search.objective import Weights
from nc_doc_mt.text.metrics import references_of


@dataclass(frozen=True)
class Scored:
    pools: list[Pool]
    decoder: DocumentSearch
    weights: Weights


def add_pool_options(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_options(parser, pool=True, references=True)
    model_options.add_model_options(parser)


def checked(corpus: Corpus) -> Sequence[Pool]:
    """Returns a file's pools, once sure that each sentence has candidates and a reference."""
    if not any(text for sentence in corpus.sentences for text in sentence.references):
        raise UserError(f"{corpus.name} has no references; name them with --ref")
    references_of(corpus.documents)
    for pool in corpus.documents:
        for index in range(len(pool.sentences)):
            eligible(pool, index)
    return corpus.documents


def score(args: argparse.Namespace, pools: Sequence[Pool]) -> Scored:
    """Loads the models that have a weight and are needed, and computes the missing scores."""
    context = model_options.read_context(args)
    translator = model_options.build_translator(args, pools)
    scored, search = translator.for_trials(pools, context)
    return Scored(scored, search.remembering(), translator.settings.weights)
