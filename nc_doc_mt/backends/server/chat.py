"""Getting a number of replies to one chat, from servers that differ in what they take."""

import re
import zlib
from dataclasses import dataclass, replace
from typing import Any

from nc_doc_mt.backends.server.client import Client, Rejected
from nc_doc_mt.core.errors import is_finite

_OPTIONAL = ("logprobs", "seed", "temperature", "top_k", "max_tokens")


@dataclass(frozen=True)
class Reply:
    """`tokens` are those of the `text`, with their log-probabilities, if the server gives them."""

    text: str = ""
    tokens: tuple[tuple[str, float], ...] = ()
    is_cut: bool = False
    is_refusal: bool = False


@dataclass(frozen=True)
class _Dialect:
    """What a server takes: the most replies to a request, and not the `rejected` parameters."""

    most: int = 128
    rejected: frozenset[str] = frozenset()

    def request(self, wanted: dict[str, Any], count: int) -> dict[str, Any]:
        body = {name: value for name, value in wanted.items() if name not in self.rejected}
        if "max_tokens" in self.rejected:
            body["max_completion_tokens"] = wanted["max_tokens"]
        if "logprobs" in body:
            body["top_logprobs"] = 1  # some servers give nothing without it
        return body | ({"n": min(count, self.most)} if min(count, self.most) > 1 else {})

    def plainer(self, body: dict[str, Any], reason: str) -> "_Dialect | None":
        named = {name for name in _OPTIONAL if name in body and re.search(rf"{name}\b", reason)}
        if named:
            return replace(self, rejected=self.rejected | named)
        return replace(self, most=(body["n"] + 1) // 2) if "n" in body else None


class Chat:
    def __init__(self, client: Client) -> None:
        self._client, self._dialect = client, _Dialect()

    def replies(self, wanted: dict[str, Any], count: int, seed: int) -> list[Reply]:
        """Asks again, with another seed, while the server has given fewer than `count`."""
        found: list[Reply] = []
        while len(found) < count:
            own_seed = zlib.crc32(repr((seed, len(found), wanted["messages"])).encode()) >> 1
            found += self._ask({**wanted, "seed": own_seed, "logprobs": True}, count - len(found))
        return found[:count]

    def _ask(self, wanted: dict[str, Any], count: int) -> list[Reply]:
        dialect = known = self._dialect
        while True:
            body = dialect.request(wanted, count)
            try:
                answer = self._client.post("/chat/completions", body)
                break
            except Rejected as error:
                if "content_filter" in error.reason:
                    return [Reply(is_refusal=True)] * count
                if not (plainer := dialect.plainer(body, error.reason)):
                    raise
                dialect = plainer
        if dialect != known:  # only a request that was taken shows what the fault was
            self._dialect = dialect
        with self._client.reading():
            return [_reply(choice) for choice in answer["choices"] or ()] or [Reply()]


def _reply(choice: dict[str, Any]) -> Reply:
    message, reason = choice["message"], choice.get("finish_reason")
    if message.get("refusal") or reason == "content_filter":
        return Reply(is_refusal=True)
    scored = (choice.get("logprobs") or {}).get("content") or ()
    tokens = tuple((token["token"], token["logprob"]) for token in scored)
    has_thought = message.get("reasoning_content") or message.get("reasoning")  # also in `tokens`
    if has_thought or not all(is_finite(score) for _, score in tokens):
        tokens = ()
    # JSON can hold half a character, which no file can.
    text = (message.get("content") or "").encode(errors="replace").decode()
    return Reply(text, tokens, is_cut=reason == "length")
