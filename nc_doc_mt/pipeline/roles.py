"""The models in their three roles. Each is opened when it is first needed, and only once."""

import functools
from dataclasses import fields
from typing import Any

from nc_doc_mt.backends.function import FunctionModel, is_function
from nc_doc_mt.backends.model import Direction, Model, ModelOptions
from nc_doc_mt.backends.registry import open_model
from nc_doc_mt.candidates.experts import Experts, MeanScorer
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.protocols import PairScorer, PrefixScorer, Proposer
from nc_doc_mt.pipeline.settings import Settings
from nc_doc_mt.pipeline.work import KeepingProposer, KeepingScorer, Keys, Work, deciding
from nc_doc_mt.protection.masks import Masker
from nc_doc_mt.protection.models import ProtectedProposer, ProtectedScorer
from nc_doc_mt.scores.score import Unavailable
from nc_doc_mt.text.glossary import Glossary
from nc_doc_mt.text.languages import language


class Roles:
    """These are also the `Resources` that scores are made from."""

    def __init__(self, settings: Settings, glossary: Glossary | None, work: Work) -> None:
        self._settings, self._work = settings, work
        self.source_language = settings.source_lang and language(settings.source_lang).code
        self.target_language = language(settings.target_lang or "en").code
        languages = self.source_language, self.target_language
        self.glossary = glossary and Glossary(glossary.pairs, *languages)
        self._maskers: dict[tuple[str, ...], Masker] = {}
        self._opened: dict[object, Model] = {}  # Flan-T5 is both proposal and channel

    def models(self, role: str) -> list[Model]:
        """The models named for a role, if any."""
        given = getattr(self._settings, role) or ()
        return [self._open(each) for each in (given if isinstance(given, tuple) else (given,))]

    def required(self, role: str) -> list[Model]:
        if not (models := self.models(role)):
            raise UserError(
                f"no {role} model is named: give --{role} or a --preset, "
                f"or rerank given candidates with --weights {role}=0"
            )
        return models

    def direction(self, role: str) -> Direction:
        s = self._settings
        if role == "channel":
            return Direction(s.target_lang, s.source_lang, s.channel_prompt, backwards=True)
        return Direction(s.source_lang, s.target_lang, s.proposal_prompt)

    def masker(self, *roles: str) -> Masker:
        """It hides, besides the protected spans, what any model of these roles cannot read."""

        def lacks(character: str) -> bool:
            models = ((m, self.direction(role)) for role in roles for m in self.models(role))
            return any(model.unknown_characters([character], way) for model, way in models)

        return self._maskers.setdefault(roles, Masker(self.source_language, lacks))

    @property
    def takes_more_requests(self) -> bool:
        """A user's function is called once for a document, with just its sentences."""
        return not any(map(is_function, self._settings.proposal))

    @property
    def keep_cpu_busy(self) -> bool:
        """Of the models that are loaded."""
        return any(model.keeps_cpu_busy() for model in self._opened.values())

    @property
    def shares_batches(self) -> bool:
        return all(m.shares_batches(self.direction("proposal")) for m in self.models("proposal"))

    @functools.cached_property
    def proposer(self) -> Proposer:
        experts, direction = [], self.direction("proposal")
        for seed, model in enumerate(self.required("proposal"), self._settings.seed):
            expert = model.proposer(direction, seed)
            keys = self._keys(model, direction, "candidates", seed)
            experts.append(KeepingProposer(expert, keys) if keys else expert)
        proposer = Experts(experts) if len(experts) > 1 else experts[0]
        if not self._settings.protect:
            return proposer
        return ProtectedProposer(proposer, self.masker("proposal"), self.takes_more_requests)

    def pair_scorer(self, role: str) -> PairScorer:
        models, direction, scorers = self.models(role), self.direction(role), []
        for model in models:
            if scorer := model.pair_scorer(direction):
                keys = self._keys(model, direction, "scores")
                scorers.append(KeepingScorer(scorer, keys) if keys else scorer)
        if not models:
            raise Unavailable(f"no --{role} model is named")
        if not scorers:
            raise Unavailable(f"{models[0].name} cannot score given text")
        if not self._settings.protect:
            return MeanScorer(scorers)
        masker, target = self.masker(role), self.target_language
        return ProtectedScorer(MeanScorer(scorers), masker, target, direction.backwards)

    @functools.cached_property
    def lm(self) -> PrefixScorer[Any]:
        return self.required("lm")[0].language_model()

    @functools.cached_property
    def lm_fingerprint(self) -> str:
        return self.required("lm")[0].fingerprint()

    def _keys(self, model: Model, direction: Direction, *more: Any) -> Keys | None:
        """None where nothing is kept. A function's answers may depend on anything."""
        if not self._work.megabytes or isinstance(model, FunctionModel):
            return None
        options = {f.name: getattr(self._settings, f.name) for f in fields(ModelOptions)}
        described = model.fingerprint(), direction, deciding(options), *more
        return Keys(self._work, described, model.context_sentences(direction))

    def _open(self, given: Any) -> Model:
        key = given if isinstance(given, str) else id(given)
        if key not in self._opened:
            self._opened[key] = open_model(given, self._settings)
        return self._opened[key]
