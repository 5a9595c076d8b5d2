"""The models in their three roles. Each is opened when it is first needed, and only once."""

import functools
from typing import Any

from nc_doc_mt.backends.model import Direction, Model
from nc_doc_mt.backends.registry import open_model
from nc_doc_mt.candidates.experts import Experts, MeanScorer
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.protocols import PairScorer, PrefixScorer, Proposer
from nc_doc_mt.pipeline.settings import Settings
from nc_doc_mt.scores.score import Unavailable
from nc_doc_mt.text.glossary import Glossary
from nc_doc_mt.text.languages import language


class Roles:
    """These are also the `Resources` that scores are made from."""

    def __init__(self, settings: Settings, glossary: Glossary | None = None) -> None:
        self._settings, self.glossary = settings, glossary
        self.source_language = settings.source_lang and language(settings.source_lang).code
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

    @functools.cached_property
    def proposer(self) -> Proposer:
        experts = [
            model.proposer(self.direction("proposal"), self._settings.seed + index)
            for index, model in enumerate(self.required("proposal"))
        ]
        return Experts(experts) if len(experts) > 1 else experts[0]

    def pair_scorer(self, role: str) -> PairScorer:
        models = self.models(role)
        scorers = [s for model in models if (s := model.pair_scorer(self.direction(role)))]
        if not models:
            raise Unavailable(f"no --{role} model is named")
        if not scorers:
            raise Unavailable(f"{models[0].name} gives no likelihoods")
        return MeanScorer(scorers)

    @functools.cached_property
    def lm(self) -> PrefixScorer[Any]:
        return self.required("lm")[0].language_model()

    def _open(self, given: Any) -> Model:
        key = given if isinstance(given, str) else id(given)
        if key not in self._opened:
            self._opened[key] = open_model(given, self._settings)
        return self._opened[key]
