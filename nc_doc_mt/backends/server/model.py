"""An OpenAI-compatible server as the proposal and, if it can score given text, in any role."""

import functools
import json
from collections.abc import Sequence
from typing import Any

from nc_doc_mt.backends.model import Direction, Model, ModelOptions
from nc_doc_mt.backends.prompts import Prompt
from nc_doc_mt.backends.server import scorers
from nc_doc_mt.backends.server.client import Client
from nc_doc_mt.backends.server.proposer import ChatProposer
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.protocols import ModelInput, PairScorer, PrefixScorer, Proposer


class ServerModel(Model):
    def __init__(self, name: str, options: ModelOptions) -> None:
        super().__init__(name, options)
        self._client = Client(name, options)

    @classmethod
    def recognizes(cls, name: str) -> bool:
        return name.lower().startswith(("http://", "https://"))

    def fingerprint(self) -> str:
        """The address counts, since two servers may have one name for different weights."""
        return json.dumps([self._client.address, self._client.model], sort_keys=True)

    def proposer(self, direction: Direction, seed: int) -> Proposer:
        return ChatProposer(self._client, Prompt.of(direction, self.options), self.options, seed)

    def pair_scorer(self, direction: Direction) -> PairScorer | None:
        if direction.backwards:
            self._require_scores("channel")
        prompt = Prompt.of(direction, self.options)
        return None if self._obstacle else scorers.EchoPairScorer(self._client, prompt)

    def language_model(self) -> PrefixScorer[Any]:
        self._require_scores("lm")
        return scorers.EchoLanguageModel(self._client, self.options.max_context)

    def check(self, sources: Sequence[ModelInput], direction: Direction) -> None:
        if direction.prompt is None and direction.target_lang is None:
            raise UserError(f"{self.name} must be told the languages: give --source-lang")
        _ = self._client.model  # a server that is not there is reported at once
        if direction.backwards:
            self._require_scores("channel")

    def _require_scores(self, role: str) -> None:
        if self._obstacle:
            raise UserError(
                f"{self.name} cannot score given text: {self._obstacle}. It can only be the "
                f"proposal; name another --{role}, or give --weights {role}=0"
            )

    @functools.cached_property
    def _obstacle(self) -> str | None:
        return scorers.obstacle(self._client)
