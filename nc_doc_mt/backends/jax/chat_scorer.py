"""Scoring an LLM's replies: the channel, and a proposal's view of others' candidates."""

from collections.abc import Sequence

import numpy as np

from nc_doc_mt.backends.jax import tree_programs
from nc_doc_mt.backends.jax.chat import Chat
from nc_doc_mt.backends.jax.placement import fetch
from nc_doc_mt.backends.jax.tree import subtrees
from nc_doc_mt.core.protocols import ModelInput


class ChatScorer:
    """A `PairScorer`. After the cached examples, requests and replies are run as prefix trees."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def score(self, inputs: Sequence[ModelInput], outputs: Sequence[str]) -> np.ndarray:
        if not inputs:
            return np.zeros(0)
        chat, replies = self._chat, [self._chat.reply(text) for text in outputs]
        requests = {passage: chat.request(passage) for passage in dict.fromkeys(inputs)}
        opening, length = chat.opening(list(requests.values()))
        rests = [(*requests[p][length:], *r) for p, r in zip(inputs, replies, strict=True)]
        for passage, rest in zip(inputs, rests, strict=True):
            chat.require_room(length + len(rest), passage.place)
        found = {}
        for root in {rest[0] for rest in rests}:
            for piece in subtrees([rest[1:] for rest in rests if rest[0] == root]):
                batch = opening, np.array([root], np.int32), chat.placement.split(piece.tree)
                edges, _ = tree_programs.score_tree(chat.module, chat.model.params, *batch)
                scores = fetch(edges).astype(float)[0]
                for ids, path in zip(piece.candidates, piece.paths, strict=True):
                    found[root, *ids] = scores[path]
        pairs = zip(rests, replies, strict=True)
        return np.array([found[rest][-len(reply) :].sum() for rest, reply in pairs])
