"""Requests to one server. Whatever goes wrong becomes one line, without the key."""

import collections
import contextlib
import functools
import logging
import threading
import urllib.parse
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

from nc_doc_mt.backends.model import ModelOptions
from nc_doc_mt.backends.server import keys
from nc_doc_mt.backends.server.transport import Response, Transport, Unreachable
from nc_doc_mt.core.errors import StorageError, UserError, first_line, is_finite

BYTES_A_TOKEN = 3  # the server has the tokenizer; few languages take more tokens than this says
_RETRIES = 5  # about 15 seconds, unless the server says how long to wait
_FIRST_RETRIES = 2  # a wrong address should be told soon
_LISTING_BYTES = 16 * 10**6
_REPLY_BYTES = 2 * 10**6  # and, for each token that was asked for, ...
_SCORED_TOKEN_BYTES = 500
_NO_SCORE = -9999  # what OpenAI writes for a token whose score it does not know

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

logger = logging.getLogger(__name__)


class Rejected(UserError):
    """The server will not take this request, but may take another."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


class Client:
    def __init__(self, name: str, options: ModelOptions) -> None:
        address, _, self._named = name.partition("#")
        if "@" in address or "?" in address:  # the name is shown in messages, and may be stored
            raise UserError("a server's address takes no password or query; see --key-env")
        try:
            parts = urllib.parse.urlsplit(address)
            if not parts.hostname or parts.port == 0 or not address.isprintable():
                raise ValueError("it names no host")
        except ValueError as error:
            raise UserError(f"{name} is not a server's address: {first_line(error)}") from error
        self.address = address.rstrip("/").removesuffix("/chat/completions")
        self.request_body, self._options = options.request_body, options
        self._credentials = keys.Credentials(self.address, options.key_env)
        self._transport = Transport(self.address, self._credentials, options.request_timeout)
        self.used, self._counting = collections.Counter[str](), threading.Lock()

    @functools.cached_property
    def model(self) -> dict[str, Any]:
        """The "id" to ask for, and what the server tells of the weights behind it."""
        try:
            listing = self._send("/models", None, _LISTING_BYTES, _FIRST_RETRIES)
            with self.reading():
                entries = listing if isinstance(listing, list) else listing["data"]
                listed = {str(model["id"]): model for model in entries or ()}
        except UserError as error:
            if isinstance(error, Unreachable) or not self._named:
                raise
            return {"id": self._named}  # some servers chat, but keep their list to themselves
        names = ", ".join(list(listed)[:10]) + (", ..." if len(listed) > 10 else "") or "none"
        if not self._named and len(listed) != 1:
            raise UserError(f"name a model, as {self.address}#MODEL; the server has {names:.500}")
        if self._named and self._named not in listed:  # it may be an alias, or may be ignored
            logger.warning("warning: %s lists no %s, only %.500s", self.address, self._named, names)
        entry = next(iter(listed.values())) if len(listed) == 1 else listed.get(self._named, {})
        weights = [entry.get(field) for field in ("id", "root", "meta")]
        return {"id": self._named or entry["id"], "weights": weights}

    def post(self, path: str, body: dict[str, Any], tokens: int) -> Any:
        """`tokens` is the most that the answer should hold, which limits its size."""
        most_bytes = _REPLY_BYTES + tokens * _SCORED_TOKEN_BYTES
        answer = self._send(path, {"model": self.model["id"], **body}, most_bytes, _RETRIES)
        with self.reading():
            usage = answer.get("usage") or {}
            counts = (usage.get(f"{side}_tokens") for side in ("prompt", "completion"))
            read, written = (count if isinstance(count, int) else 0 for count in counts)
            # llama-server counts only the first of several replies.
            written = max(written, sum(len(scored_tokens(c)) for c in answer["choices"] or ()))
        with self._counting:
            self.used.update(requests=1, read=read, written=written)
        return answer

    def side_by_side(
        self, ask: Callable[[_Item], _Result], items: Iterable[_Item]
    ) -> Iterator[_Result]:
        """Yields in order, and as early as it can. After a failure, nothing new is started."""
        failures: list[Exception] = []

        def unless_failed(item: _Item) -> _Result:
            if failures:
                raise failures[0]
            try:
                return ask(item)
            except Exception as error:
                failures.append(error)
                raise

        # Unlike an executor's, these threads do not keep an interrupted program waiting.
        with ThreadPool(self._options.requests) as pool:
            try:
                yield from pool.imap(unless_failed, items)
            except Exception:
                pool.close()
                pool.join()  # replies that are on their way have been paid for
                raise

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Surrounds the reading of an answer, whose JSON may have any shape."""
        try:
            yield
        except (LookupError, TypeError, AttributeError, RecursionError) as error:
            raise self._incompatible("the JSON has another shape") from error

    def _send(self, path: str, body: Any, most_bytes: int, retries: int) -> Any:
        response = self._transport.send(path, body, most_bytes, retries)
        if response.code >= 300:
            raise self._explained(response, path)
        if response.json is None:
            raise self._incompatible("it is not readable JSON")
        return response.json

    def _incompatible(self, why: str) -> UserError:
        message = f"{self.address} does not answer as an OpenAI-compatible server does: {why}"
        return UserError(message + self._address_hint)

    def _explained(self, response: Response, path: str) -> UserError:
        whole = self._credentials.hidden(response.content.decode(errors="replace"))
        told = response.error or response.json
        told = told.get("message") or told.get("detail") if isinstance(told, dict) else told
        reason = self._credentials.hidden(told) if isinstance(told, str) else whole
        line = "".join(filter(str.isprintable, " ".join(reason[:1000].split())))[:300]
        message = f"{self.address}{path} answers {response.code}: {line or 'no reason'}"
        if response.code == 401:
            return UserError(f"{message}; {self._credentials.advice}")
        if response.code == 429:
            return StorageError(f"{message}; try again later, or with fewer --requests")
        if response.is_transient:
            return StorageError(message)
        hints = {403: f"; {self._credentials.advice}", 404: self._address_hint}
        return Rejected(message + hints.get(response.code, ""), whole)

    @property
    def _address_hint(self) -> str:
        return "" if self.address.endswith("/v1") else "; such an address usually ends in /v1"


def scored_tokens(choice: dict[str, Any]) -> list[dict[str, Any]]:
    return (choice.get("logprobs") or {}).get("content") or []


def is_score(value: Any) -> bool:
    """Whether what a server gives as a token's log-probability is one."""
    return is_finite(value) and value > _NO_SCORE
