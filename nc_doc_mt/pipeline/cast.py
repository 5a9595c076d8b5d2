"""The models in their three roles. Each is loaded when it is first needed, and only once."""

import dataclasses
import functools
from typing import Any

from nc_doc_mt.backends.jax.experts import Experts
from nc_doc_mt.backends.jax.pair_scorer import PackedPairScorer
from nc_doc_mt.backends.jax.placement import Placement
from nc_doc_mt.backends.jax.prefix_scorer import prefix_scorer
from nc_doc_mt.backends.jax.proposer import BeamProposer
from nc_doc_mt.backends.jax.token_search import Sampling
from nc_doc_mt.checkpoints.load import for_languages, load_model
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.protocols import PairScorer, PrefixScorer
from nc_doc_mt.models.config import TransformerConfig
from nc_doc_mt.pipeline.settings import Settings


class Cast:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._loaded: dict[str, LoadedModel] = {}  # by name: Flan-T5 is both proposal and channel

    @functools.cached_property
    def proposal_models(self) -> list[LoadedModel]:
        s = self._settings
        languages = (s.source_lang, s.target_lang)
        return [self._load(name, *languages, s.proposal_prompt) for name in self.names("proposal")]

    @functools.cached_property
    def channel_model(self) -> LoadedModel:
        s = self._settings
        return self._load(self.names("channel")[0], s.target_lang, s.source_lang, s.channel_prompt)

    @functools.cached_property
    def proposal(self) -> Experts:
        s = self._settings
        proposers = [
            BeamProposer(
                model,
                self._placement,
                sampling=Sampling(s.temperature, s.top_k) if s.sample else None,
                seed=s.seed + index,
                max_length_ratio=s.max_length_ratio,
            )
            for index, model in enumerate(self.proposal_models)
        ]
        return Experts(
            proposers, [PackedPairScorer(m, self._placement) for m in self.proposal_models]
        )

    @functools.cached_property
    def channel(self) -> PairScorer:
        return PackedPairScorer(self.channel_model, self._placement)

    @functools.cached_property
    def lm(self) -> PrefixScorer[Any]:
        model = self._load(self.names("lm")[0], None, None, None)
        return prefix_scorer(model, self._placement, self._settings.max_context)

    def names(self, role: str) -> tuple[str, ...]:
        """The models named for a role; at least one."""
        given = getattr(self._settings, role)
        if not given:
            raise UserError(
                f"no {role} model is named: give --{role} or a --preset, "
                f"or rerank given candidates with --weights {role}=0"
            )
        return given if isinstance(given, tuple) else (given,)

    @functools.cached_property
    def _placement(self) -> Placement:
        return Placement(self._settings.model_parallelism)

    def _load(
        self, name: str, source: str | None, target: str | None, prompt: str | None
    ) -> LoadedModel:
        if name in self._loaded:
            model = for_languages(self._loaded[name], source, target)
        else:
            model = self._loaded[name] = self._placed(load_model(name, source, target))
        return model if prompt is None else dataclasses.replace(model, prompt=prompt)

    def _placed(self, model: LoadedModel) -> LoadedModel:
        module: Any = model.module
        if isinstance(module.config, TransformerConfig):
            module = module.clone(
                config=dataclasses.replace(module.config, dtype=self._settings.dtype)
            )
        return dataclasses.replace(model, module=module, params=self._placement.parameters(model))
