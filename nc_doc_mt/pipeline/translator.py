"""Documents in, translations out."""

import contextlib
import dataclasses
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from nc_doc_mt.checkpoints.load import model_fingerprint
from nc_doc_mt.core.documents import Document, DocumentResult, Pool, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import PrefixScorer
from nc_doc_mt.pipeline import checks, pools
from nc_doc_mt.pipeline.cast import Cast
from nc_doc_mt.pipeline.settings import Settings, configured
from nc_doc_mt.search.beam import PROPOSAL_ONLY, search
from nc_doc_mt.search.objective import Weights

_PAIR_SCORES = ("proposal", "channel")


class Translator:
    """Translates documents with a proposal, a channel and a language model.

    The keyword arguments are the settings of docs/reference.md, such as `proposal`, `channel`,
    `lm`, `k`, `beam` and `weights`. `annotate` may add features to each pool before the search.
    A model is loaded when it is first needed. A document's result never depends on another's.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        /,
        *,
        annotate: Callable[[Pool], Pool] | None = None,
        **options: Any,
    ) -> None:
        self.settings = (settings or Settings()).updated(options).completed()
        self._annotate = annotate or (lambda pool: pool)
        self._cast = Cast(self.settings)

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
        """Returns the candidates, with channel scores if a channel is named and has a weight."""
        return next(self.propose_all([_as_document(document, {})]))

    def rerank(self, pool: Pool, context: Sequence[str] = ()) -> DocumentResult:
        """Chooses among given candidates, after computing the scores that they lack."""
        return next(self.rerank_all([pool], context))

    def translate_all(
        self, documents: Sequence[Document], context: Sequence[str] = ()
    ) -> Iterator[DocumentResult]:
        """Checks all the documents, and then translates them one by one."""
        names = self._weighted_scores()
        self._prepare(documents, ["proposal", *names], with_lm=True)
        for document in _counted(documents):
            yield self._search(self._propose(document, names), context)

    def propose_all(self, documents: Sequence[Document]) -> Iterator[Pool]:
        with_channel = self.settings.channel and self._weights.channel
        names = list(_PAIR_SCORES if with_channel else _PAIR_SCORES[:1])
        self._prepare(documents, names, with_lm=False)
        for document in _counted(documents):
            yield self._propose(document, names)

    def rerank_all(
        self, documents: Sequence[Pool], context: Sequence[str] = ()
    ) -> Iterator[DocumentResult]:
        for pool in documents:
            checks.check_candidates(pool)
        names = [n for n in self._weighted_scores() if any(pools.lacking(p, n) for p in documents)]
        self._prepare(documents, names, with_lm=True)
        for pool in _counted(documents):
            yield self._search(self._annotate(self.score(pool, names)), context)

    def score(self, pool: Pool, names: Iterable[str] | None = None) -> Pool:
        """Fills in the "proposal" and "channel" scores: those named, or those with a weight."""
        for name in self._weighted_scores() if names is None else names:
            if name in _PAIR_SCORES and pools.lacking(pool, name):
                pool = pools.with_scores(pool, name, getattr(self._cast, name))
        return pool

    @property
    def language_model(self) -> PrefixScorer[Any]:
        return self._cast.lm

    @property
    def uses_language_model(self) -> bool:
        return bool(self._weights.lm)

    def fingerprint(self) -> str:
        """A hash of the settings and of the content of the models, wherever those are kept."""

        def content(name: str) -> str:
            with contextlib.suppress(UserError):  # a model that cannot be had may not be needed
                return model_fingerprint(name)
            return name

        described = dataclasses.asdict(self.settings)
        described["weights"] = {k: float(v) for k, v in self.settings.weights.as_dict().items()}
        described["proposal"] = [content(name) for name in self.settings.proposal]
        for role in ("channel", "lm"):
            used = described[role] and getattr(self._weights, role)
            described[role] = content(described[role]) if used else None
        # A setting at its default is left out, so that adding one keeps old fingerprints valid.
        usual = dataclasses.asdict(Settings())
        chosen = {name: value for name, value in described.items() if value != usual[name]}
        return hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()

    @property
    def _weights(self) -> Weights:
        return PROPOSAL_ONLY if self.settings.mode == "proposal" else self.settings.weights

    def _weighted_scores(self) -> list[str]:
        return [name for name in _PAIR_SCORES if getattr(self._weights, name)]

    def _prepare(self, documents: Sequence[Document], roles: Sequence[str], with_lm: bool) -> None:
        """Loads the models and checks the input against them, so that nothing fails late."""
        roles = list(dict.fromkeys(roles)) if any(map(checks.open_sentences, documents)) else []
        with_lm = with_lm and self.uses_language_model and any(d.sentences for d in documents)
        for role in [*roles, "lm"] if with_lm else roles:
            self._cast.names(role)
        for role in roles:
            models = [self._cast.channel_model] if role == "channel" else self._cast.proposal_models
            if role == roles[0]:
                checks.check_characters(documents, models[0], role)
            for model in models:
                checks.check_sources(documents, model, role)
        if with_lm:
            self.language_model.start()

    def _propose(self, document: Document, names: Sequence[str]) -> Pool:
        if checks.open_sentences(document):
            document = pools.with_candidates(document, self._cast.proposal, self.settings.k)
        return self._annotate(self.score(document, names))

    def _search(self, pool: Pool, context: Sequence[str]) -> DocumentResult:
        if not pool.sentences:
            return DocumentResult(pool.id, 0.0, (), pool.extra)
        lines = context.split("\n") if isinstance(context, str) else context
        with progress_bar(label="searching", unit="sentences", total=len(pool.sentences)) as bar:
            return search(
                pool,
                self.language_model if self.uses_language_model else None,
                self._weights,
                mode=self.settings.mode,
                beam=self.settings.beam,
                shortcut=self.settings.shortcut,
                context=[line.strip() for line in lines if line.strip()],
                on_sentence=bar.update,
            )


def _counted(documents: Sequence[Document]) -> Iterable[Document]:
    several = len(documents) > 1
    return progress_bar(documents, label="documents", unit="documents") if several else documents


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
