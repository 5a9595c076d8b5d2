"""Likelihoods from a server that echoes a prompt with the scores of its tokens.

What is scored is always a prompt's last line and its line break. Line breaks can be found among
the tokens, whereas servers' character offsets go astray at a token that is part of a character.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nc_doc_mt.backends.prompts import Prompt
from nc_doc_mt.backends.server.client import Client, Rejected
from nc_doc_mt.backends.server.proposer import BYTES_A_TOKEN
from nc_doc_mt.core.errors import UserError, is_finite
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import ModelInput

_USUAL_CONTEXT = 768  # tokens
_PROBE = "one two three four five six"
_PROBE_FLOOR = -15.0  # after reading it four times, any model expects it more than this


def obstacle(client: Client) -> str | None:
    """Why the server cannot score given text, by one request; None if it can."""
    try:
        score = _last_line_score(client, f"{_PROBE}\n" * 4, _PROBE)
    except Rejected as error:
        return str(error)
    if score is None:
        return "it does not echo a prompt with the scores of its tokens"
    return None if score > _PROBE_FLOOR else "the scores that it echoes belong to other tokens"


def _last_line_score(client: Client, before: str, line: str) -> float | None:
    prompt = f"{before}{_one_line(line)}\n"
    # Some servers take 0 tokens to mean any number.
    request = {"prompt": prompt, "echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}
    answer = client.post("/completions", request)
    with client.reading():
        choice = answer["choices"][0]
        echo = choice.get("logprobs") or {}
        pairs = list(zip(echo.get("tokens") or (), echo.get("token_logprobs") or (), strict=False))
        generated = (answer.get("usage") or {}).get("completion_tokens", 1)
        scores: list[float] = []
        breaks = 0
        for token, score in reversed(pairs[: len(pairs) - generated]):
            if (breaks := breaks + token.count("\n")) > 1:
                return float(sum(scores)) if all(map(is_finite, scores)) else None
            scores.append(score)
    return None


def _scores(client: Client, pairs: Sequence[tuple[str, str]]) -> Iterator[float]:
    for score in client.side_by_side(lambda pair: _last_line_score(client, *pair), pairs):
        if score is None:
            raise UserError(f"{client.address} has stopped giving the scores of a prompt")
        yield score


def _one_line(text: str) -> str:
    return " ".join(text.split())


@dataclass(frozen=True)
class EchoPairScorer:
    """The chat is written out as plain text, since a server keeps its chat template to itself."""

    client: Client
    prompt: Prompt

    def score(self, inputs: Sequence[ModelInput], outputs: Sequence[str]) -> np.ndarray:
        pairs = list(zip(map(self._request, inputs), outputs, strict=True))
        scores = _scores(self.client, pairs)
        bar = progress_bar(scores, label="scoring", unit="candidates", total=len(pairs))
        return np.array(list(bar))

    def _request(self, passage: ModelInput) -> str:
        ends = {"user": "\n", "assistant": "\n\n"}
        return "".join(
            m["content"].rstrip() + ends[m["role"]] for m in self.prompt.messages(passage)
        )


@dataclass(frozen=True)
class EchoLanguageModel:
    """A `PrefixScorer` whose state is the text of the newest sentences, one to a line."""

    client: Client
    max_context: int | None

    def start(self, context: Sequence[str] = ()) -> str:
        return self._remembered("".join(f"{_one_line(text)}\n" for text in context))

    def score(self, states: Sequence[str], candidates: Sequence[str]) -> np.ndarray:
        # The line break lets a document's first token be scored where no start token is added.
        pairs = [(state or "\n", text) for state in states for text in candidates]
        return np.reshape(list(_scores(self.client, pairs)), (len(states), len(candidates)))

    def advance(self, states: Sequence[str], sentences: Sequence[str]) -> list[str]:
        pairs = zip(states, sentences, strict=True)
        return [self._remembered(f"{state}{_one_line(text)}\n") for state, text in pairs]

    def _remembered(self, text: str) -> str:
        room, data = (self.max_context or _USUAL_CONTEXT) * BYTES_A_TOKEN, text.encode()
        return text if len(data) <= room else data[-room - 1 :].partition(b"\n")[2].decode()
