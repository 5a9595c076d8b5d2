"""The models that we run ourselves: our own folders, t5x checkpoints and Hugging Face's."""

import dataclasses
import functools
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from nc_doc_mt.backends.jax import encoding
from nc_doc_mt.backends.jax.brancher import PackedBrancher
from nc_doc_mt.backends.jax.chat import Chat
from nc_doc_mt.backends.jax.chat_proposer import ChatProposer
from nc_doc_mt.backends.jax.int8_cache import load_placed
from nc_doc_mt.backends.jax.paged_cache import documents_that_fit
from nc_doc_mt.backends.jax.pair_scorer import PackedPairScorer
from nc_doc_mt.backends.jax.placement import Placement
from nc_doc_mt.backends.jax.prefix_scorer import prefix_scorer
from nc_doc_mt.backends.jax.proposer import BeamProposer
from nc_doc_mt.backends.jax.token_search import Sampling
from nc_doc_mt.backends.model import DOCUMENTS, Direction, Model, ModelOptions
from nc_doc_mt.backends.prompts import Prompt
from nc_doc_mt.checkpoints.load import chat_format, for_languages, model_fingerprint
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.documents import Candidate
from nc_doc_mt.core.protocols import Brancher, ModelInput, PairScorer, PrefixScorer, Proposer
from nc_doc_mt.models.causal_lm import CausalLM
from nc_doc_mt.text.chat import ChatFormat

_WINDOW = 256  # sentences for each device; the last of a window run in half-empty steps
_CHAT_WINDOW = 16  # an LLM is slow, and the progress bar moves by windows


class JaxModel(Model):
    def __init__(self, name: str, options: ModelOptions) -> None:
        super().__init__(name, options)
        self._directed: dict[Direction, LoadedModel] = {}
        self._chats: dict[Direction, Chat] = {}
        self._format: ChatFormat | None = None
        self._weights: LoadedModel | None = None

    @classmethod
    def recognizes(cls, name: str) -> bool:
        """Whatever no other back end takes may be a name on the hub."""
        return True

    def fingerprint(self) -> str:
        return model_fingerprint(self.name)

    def proposer(self, direction: Direction, seed: int) -> Proposer:
        options = self.options
        search: dict[str, Any] = {
            "sampling": Sampling(options.temperature, options.top_k) if options.sample else None,
            "seed": seed,
            "max_length_ratio": options.max_length_ratio,
        }
        if chat := self._chat(direction):
            return _InWindows(ChatProposer(chat, **search), _CHAT_WINDOW)
        proposer = BeamProposer(self._loaded(direction), self._placement, **search)
        return _InWindows(proposer, _WINDOW * self._placement.data_size)

    def brancher(self, direction: Direction) -> Brancher | None:
        if self._chat(direction):
            return None
        return PackedBrancher(self._loaded(direction), self._placement)

    def pair_scorer(self, direction: Direction) -> PairScorer:
        return self._chat(direction) or PackedPairScorer(self._loaded(direction), self._placement)

    def language_model(self) -> PrefixScorer[Any]:
        model, where = self._loaded(Direction()), self._placement
        documents = (
            0 if where.is_one_cpu else self.documents_at_once(Direction()) // where.data_size
        )
        return prefix_scorer(model, where, self.options.max_context, documents)

    def precision(self, direction: Direction) -> str:
        return self._placement.precision(self._loaded(direction))

    def runs_as(self) -> str | None:
        if self._weights is None:
            return None
        mesh, precision = self._placement.mesh, self._placement.precision(self._weights)
        return f"{precision} on {mesh.size} x {mesh.devices.flat[0].device_kind}"

    def context_sentences(self, direction: Direction) -> int:
        if self.options.sample or self._chat(direction):  # they are part of a seed, or a prompt
            return super().context_sentences(direction)
        return encoding.translation_module(self._loaded(direction)).config.context_sentences

    def reads_segments(self, direction: Direction) -> bool:
        """One that was trained here from scratch has seen only single sentences."""
        return bool(self._loaded(direction).origin)

    def is_llm(self, direction: Direction) -> bool:
        return self._chat(direction) is not None

    def documents_at_once(self, direction: Direction) -> int:
        count, memory = DOCUMENTS, self._placement.mesh.devices.flat[0].memory_stats()
        if memory and isinstance(module := self._loaded(direction).module, CausalLM):
            count = documents_that_fit(module.config, memory["bytes_limit"])
        return self._placement.data_size * (self.options.documents or count)

    def unknown_characters(self, characters: Collection[str], direction: Direction) -> set[str]:
        model = self._loaded(direction)
        tokenizer = model.output_tokenizer if direction.backwards else model.input_tokenizer
        return {c for c in characters if tokenizer.unknown_id in tokenizer.encode(c)}

    def check(self, sources: Sequence[ModelInput], direction: Direction) -> None:
        model, chat = self._loaded(direction), self._chat(direction)
        for source in sources:
            if chat:
                chat.check(source)
            elif direction.backwards:
                encoding.output_ids(model, source.text, source.place)
            else:
                encoding.input_ids(model, source)

    @functools.cached_property
    def _placement(self) -> Placement:
        return Placement(self.options.model_parallelism, dtype=self.options.precision)

    def _chat(self, direction: Direction) -> Chat | None:
        """None for an encoder-decoder."""
        model = self._loaded(direction)
        self._format = self._format or chat_format(model)
        if self._format is None:
            encoding.translation_module(model)
        elif direction not in self._chats:
            prompt = Prompt.of(direction, self.options)
            self._chats[direction] = Chat(model, self._format, prompt, self._placement)
        return self._chats.get(direction)

    def _loaded(self, direction: Direction) -> LoadedModel:
        """The weights are read once, whichever ways they translate."""
        if direction not in self._directed:
            languages = direction.source_lang, direction.target_lang
            if self._weights:
                model = for_languages(self._weights, *languages)
            else:
                model = self._weights = load_placed(self.name, languages, self._placement)
            prompt = model.prompt if direction.prompt is None else direction.prompt
            self._directed[direction] = dataclasses.replace(model, prompt=prompt)
        return self._directed[direction]


@dataclasses.dataclass(frozen=True)
class _InWindows:
    whole: Proposer
    size: int

    def propose(self, passages: Sequence[ModelInput], k: int) -> Iterator[list[Candidate]]:
        for start in range(0, len(passages), self.size):
            yield from self.whole.propose(passages[start : start + self.size], k)
