"""Requests to one server. Whatever goes wrong becomes one line, without the key."""

import contextlib
import functools
import json
import logging
import os
import urllib.parse
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

from nc_doc_mt.backends.model import ModelOptions
from nc_doc_mt.core.errors import StorageError, UserError, first_line, needs_extra

_RETRIES = 5  # about 15 seconds, unless the server says how long to wait
_FIRST_RETRIES = 2  # a wrong address should be told soon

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
            raise UserError("a server's address takes no password or query; set OPENAI_API_KEY")
        try:
            parts = urllib.parse.urlsplit(address)
            if not parts.hostname or parts.port == 0 or not address.isprintable():
                raise ValueError("it names no host")
        except ValueError as error:
            raise UserError(f"{name} is not a server's address: {first_line(error)}") from error
        self.address = address.rstrip("/").removesuffix("/chat/completions")
        self._options = options
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()

    @functools.cached_property
    def model(self) -> dict[str, Any]:
        """The "id" to ask for, and what the server tells of the weights behind it."""
        try:
            with self.reading():
                listing = self._send("get", "/models", options={"max_retries": _FIRST_RETRIES})
                listed = {model["id"]: model for model in listing["data"] or ()}
        except Rejected:
            if not self._named:
                raise
            return {"id": self._named}
        names = ", ".join(list(listed)[:10]) + (", ..." if len(listed) > 10 else "") or "none"
        if not self._named and len(listed) != 1:
            raise UserError(f"name a model, as {self.address}#MODEL; the server has {names}")
        if self._named and self._named not in listed:  # it may be an alias, or may be ignored
            logger.warning("warning: %s lists no %s, only %s", self.address, self._named, names)
        entry = next(iter(listed.values())) if len(listed) == 1 else listed.get(self._named, {})
        weights = [entry.get(field) for field in ("id", "root", "meta")]
        return {"id": self._named or entry["id"], "weights": weights}

    def post(self, path: str, body: dict[str, Any]) -> Any:
        return self._send("post", path, body={"model": self.model["id"], **body})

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
        """Surrounds the reading of a reply, which may be anything, such as a web page."""
        try:
            yield
        except (LookupError, TypeError, AttributeError, json.JSONDecodeError) as error:
            raise UserError(
                f"{self.address} does not answer as an OpenAI-compatible server does; "
                "such an address usually ends in /v1"
            ) from error

    def _send(self, method: str, path: str, **request: Any) -> Any:
        send = getattr(self._client, method)
        import openai

        try:
            with self.reading():
                return send(path, cast_to=object, **request)
        except openai.APITimeoutError:
            raise StorageError(
                f"{self.address} does not answer in time; for a slow server, lower --requests or "
                f"raise Translator.request_timeout from {self._options.request_timeout:g} seconds"
            ) from None
        except openai.APIConnectionError as error:
            reason = self._without_key(first_line(error.__cause__ or error))
            raise StorageError(f"cannot reach {self.address}: {reason}; is it running?") from None
        except openai.APIStatusError as error:
            raise self._explained(error.status_code, error.body, path) from None

    def _explained(self, status: int, body: Any, path: str) -> UserError:
        told = body.get("message") or body.get("detail") or body if isinstance(body, dict) else body
        reason = self._without_key(str(told or "no reason"))
        message = f"{self.address}{path} answers {status}: {' '.join(reason.split())[:300]}"
        if status == 401:
            return UserError(f"{message}; {'check' if self._key else 'set'} OPENAI_API_KEY")
        if status == 429:
            return StorageError(f"{message}; try again later, or with fewer --requests")
        if status >= 500 and status != 501:
            return StorageError(message)
        if status == 404 and not self.address.endswith("/v1"):
            message += "; such an address usually ends in /v1"
        return Rejected(message, self._without_key(str(body)))

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[the key]") if self._key else text

    @functools.cached_property
    def _client(self) -> Any:
        with needs_extra("server", self.address):
            import openai
        if not (self._key.isascii() and self._key.isprintable()):
            raise UserError("OPENAI_API_KEY has a character that no key can have")
        return openai.OpenAI(
            base_url=self.address,
            api_key=self._key or "none",
            timeout=openai.Timeout(self._options.request_timeout, connect=5),
            max_retries=_RETRIES,
        )
