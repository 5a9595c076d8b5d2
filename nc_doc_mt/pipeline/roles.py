"""The models in their three roles. Each is opened when it is first needed, and only once."""

import functools
import logging
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from nc_doc_mt.backends.defaults import translation_models
from nc_doc_mt.backends.function import FunctionModel
from nc_doc_mt.backends.model import Direction, Model, ModelOptions
from nc_doc_mt.backends.registry import open_model
from nc_doc_mt.candidates.experts import Experts, MeanScorer
from nc_doc_mt.candidates.proposing import Proposal
from nc_doc_mt.candidates.segments import BySentence, ScoredBySentence
from nc_doc_mt.core.documents import Candidate
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.protocols import ModelInput, PairScorer, PrefixScorer, Proposer
from nc_doc_mt.pipeline.cache import Cache
from nc_doc_mt.pipeline.cached_model import CachedModel
from nc_doc_mt.pipeline.settings import PACE, Settings
from nc_doc_mt.protection.masks import Masker
from nc_doc_mt.scores.score import Unavailable
from nc_doc_mt.text.glossary import Glossary
from nc_doc_mt.text.languages import language

logger = logging.getLogger(__name__)


class Roles:
    """These are also the `Resources` that scores are made from."""

    def __init__(self, settings: Settings, glossary: Glossary | None, cache: Cache) -> None:
        self.settings, self.cache = settings, cache
        self.source_language = settings.source_lang and language(settings.source_lang).code
        self.target_language = language(settings.target_lang or "en").code
        languages = self.source_language, self.target_language
        self.glossary = glossary and Glossary(glossary.pairs, *languages)
        self.opened: dict[object, Model] = {}  # one model may play several roles
        self.masker = functools.cache(self._masker)
        self.notice = functools.cache(logger.info)  # says each thing once
        self._cached = functools.cache(self._cached_models)
        self._backwards = functools.cache(self._back_translations)  # every group asks the same

    def models(self, role: str) -> list[Model]:
        """The models named for a role, if any."""
        given = getattr(self.settings, role) or ()
        return [self._open(each) for each in (given if isinstance(given, tuple) else (given,))]

    def required(self, role: str) -> list[Model]:
        if models := self.models(role):
            return models
        if role == "proposal" and self.settings.source_lang:  # it says why there is no default
            translation_models(self.settings.source_lang, self.settings.target_lang or "en")
        raise UserError(
            f"no {role} model is named: give --{role} or a --preset, "
            f"or rerank given candidates with --weights {role}=0"
        )

    def direction(self, role: str) -> Direction:
        s = self.settings
        if role == "channel":
            return Direction(s.target_lang, s.source_lang, s.channel_prompt, backwards=True)
        return Direction(s.source_lang, s.target_lang, s.proposal_prompt)

    def proposal(self, masker: Masker, context: Sequence[str], alone: bool = False) -> Proposal:
        """Several experts are one proposal, unless the first is wanted `alone`."""
        models, direction = self.required("proposal"), self.direction("proposal")
        experts, asked = self._cached("proposal"), models[:1] if alone else models
        proposers = [self._proposer(expert) for expert in experts[: len(asked)]]
        return Proposal(
            Experts(proposers) if len(proposers) > 1 else proposers[0],
            experts[0] if alone and experts[0].brancher else None,
            masker,
            self.target_language,
            self.glossary,
            context,
            is_llm=any(model.is_llm(direction) for model in asked),
            reads_segments=alone and models[0].reads_segments(direction),
            is_function=any(isinstance(model, FunctionModel) for model in asked),
            backwards=self._backwards,
        )

    def _back_translations(self, text: str) -> list[Candidate]:
        """By the channel, whatever its weight. There are none if it cannot be had."""
        languages = self.target_language, self.source_language or self.target_language
        for channel in self._cached("channel"):
            try:
                return next(BySentence(channel, *languages).propose([ModelInput(text)], 1))
            except UserError as error:
                self.notice(f"the context is not translated back, and so counts for less: {error}")
        return []

    def pair_scorer(self, role: str) -> PairScorer:
        if not (models := self._cached(role)):
            raise Unavailable(f"no --{role} model is named")
        if not (scorers := [model for model in models if model.scorer]):
            raise Unavailable(f"{models[0].model.name} cannot score given text")
        way = self.direction(role)
        return ScoredBySentence(MeanScorer(scorers), way.source_lang, way.target_lang)

    @functools.cached_property
    def lm(self) -> PrefixScorer[Any]:
        return self.required("lm")[0].language_model()

    @functools.cached_property
    def lm_fingerprint(self) -> str:
        return self.required("lm")[0].fingerprint()

    def _masker(self, role: str | None) -> Masker:
        """It hides, besides the protected spans, what the models of this role cannot read."""

        def lacks(character: str) -> bool:
            models = ((m, self.direction(role)) for m in self.models(role)) if role else ()
            return any(model.unknown_characters([character], way) for model, way in models)

        return Masker(self.source_language, lacks, self.settings.protect)

    def _proposer(self, expert: CachedModel) -> Proposer:
        if isinstance(expert.model, FunctionModel):  # whose answers may depend on anything
            return expert.model
        if expert.model.is_remote:
            return expert
        return BySentence(expert, self.source_language, self.target_language)

    def _cached_models(self, role: str) -> list[CachedModel]:
        names = [field.name for field in fields(ModelOptions) if field.name not in PACE]
        key = {name: getattr(self.settings, name) for name in names}
        return [
            CachedModel(model, self.direction(role), seed, self.cache, key)
            for seed, model in enumerate(self.models(role), self.settings.seed)
        ]

    def _open(self, given: Any) -> Model:
        key = given if isinstance(given, str) else id(given)
        if key not in self.opened:
            self.opened[key] = open_model(given, self.settings)
        return self.opened[key]
