"""Documents in, translations out."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from nc_doc_mt.core.documents import Document, DocumentResult, Pool, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import PathLike
from nc_doc_mt.core.protocols import PrefixScorer
from nc_doc_mt.formats.glossary import as_glossary
from nc_doc_mt.pipeline.fingerprint import fingerprint
from nc_doc_mt.pipeline.flow import Flow
from nc_doc_mt.pipeline.settings import Settings, configured
from nc_doc_mt.pipeline.work import Work
from nc_doc_mt.scores import glossary as glossary_score
from nc_doc_mt.scores import own
from nc_doc_mt.search.document_search import DocumentSearch
from nc_doc_mt.text.glossary import Glossary


class Translator:
    """Translates documents with a proposal, a channel and a language model.

    The keyword arguments are the settings of docs/reference.md, such as `proposal`, `channel`,
    `lm`, `k`, `beam` and `weights`. `annotate` may add features to each pool before the search.
    `glossary` is a file, or maps source terms to their translations. `cache_size` megabytes of
    finished work are kept on disk. A model is loaded when it is first needed.
    A document's result never depends on another's, and threads may share one.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        /,
        *,
        annotate: Callable[[Pool], Pool] | None = None,
        glossary: Mapping[str, str | Sequence[str]] | Glossary | PathLike | None = None,
        cache_size: int = 0,
        **options: Any,
    ) -> None:
        settings = (settings or Settings()).updated(options).completed()
        terms = None if glossary is None else as_glossary(glossary)
        defaults = dict.fromkeys(settings.scores, own.WEIGHT)
        defaults |= {"glossary": glossary_score.WEIGHT} if terms else {}
        self.settings = settings.with_default_weights(defaults)
        self._flow = Flow(self.settings, terms, annotate, Work(cache_size))

    @classmethod
    def from_preset(cls, name: str, **options: Any) -> "Translator":
        """A translator with the settings of a preset or a gin file, less those given here."""
        return cls(configured(name), **options)

    def translate(
        self,
        document: Sequence[str] | Document,
        context: Sequence[str] = (),
        *,
        pinned: Mapping[int, str] | None = None,
    ) -> DocumentResult:
        """Translates one document, given as its sentences.

        The language model first reads the target-language sentences of `context`. `pinned`
        fixes the translations of the sentences with the given indices.
        """
        return next(self.translate_all([_as_document(document, pinned or {})], context))

    def propose(self, document: Sequence[str] | Document) -> Pool:
        """Returns the candidates, with the scores that have a weight and need no context."""
        return next(self.propose_all([_as_document(document, {})]))

    def rerank(self, pool: Pool, context: Sequence[str] = ()) -> DocumentResult:
        """Chooses among given candidates, after computing the scores that they lack."""
        return next(self.rerank_all([pool], context))

    def translate_all(
        self, documents: Sequence[Document], context: Sequence[str] = ()
    ) -> Iterator[DocumentResult]:
        """Checks all the documents, and then yields their results in order."""
        return self._flow.process(documents, proposing=True, searching=True, context=context)

    def propose_all(self, documents: Sequence[Document]) -> Iterator[Pool]:
        return self._flow.process(documents, proposing=True, searching=False)

    def rerank_all(
        self, documents: Sequence[Pool], context: Sequence[str] = ()
    ) -> Iterator[DocumentResult]:
        return self._flow.process(documents, proposing=False, searching=True, context=context)

    def score_all(self, documents: Sequence[Pool]) -> Iterator[Pool]:
        """Yields the pools as the search would see them."""
        return self._flow.process(documents, proposing=False, searching=False)

    def score(self, pool: Pool) -> Pool:
        return next(self.score_all([pool]))

    def map(self, work: Callable[[Any], Any], items: Iterator[Any]) -> Iterator[Any]:
        return self._flow.map(work, items)

    def search(self, context: Sequence[str] = (), pools: Sequence[Pool] = ()) -> DocumentSearch:
        return self._flow.search(context, pools)

    @property
    def language_model(self) -> PrefixScorer[Any]:
        return self._flow.roles.lm

    def fingerprint(self) -> str:
        """A hash of the settings and of the content of the models."""
        return fingerprint(self.settings, self._flow.roles)


def _as_document(given: Sequence[str] | Document, pinned: Mapping[int, str]) -> Document:
    if isinstance(given, str):
        raise UserError("a document is a list of sentences, not one string")
    if not isinstance(given, Document):
        given = Document("1", tuple(Sentence(text.strip()) for text in given))
    sentences = list(given.sentences)
    for index, text in pinned.items():
        if not 0 <= index < len(sentences):
            raise UserError(f"cannot pin index {index} of {len(sentences)} sentences")
        sentences[index] = dataclasses.replace(sentences[index], pinned=text)
    return dataclasses.replace(given, sentences=tuple(sentences))
