"""One exchange of JSON with a server, within a deadline and a size, repeated after an outage."""

import functools
import json
import multiprocessing.pool
import random
import time
from dataclasses import dataclass
from typing import Any

from nc_doc_mt.backends.server.keys import Credentials, origin
from nc_doc_mt.core.errors import StorageError, UserError, first_line

_FIRST_PAUSE = 0.5  # seconds; it doubles, unless the server says how long to wait
_CONNECT_TIMEOUT = 5
_REDIRECTS = 5
_TRANSIENT = {408, 409, 429, *range(500, 600)} - {501}


class Unreachable(StorageError):
    """No answer came, not even an error."""


@dataclass(frozen=True)
class Response:
    status: int
    content: bytes
    pause: float | None = None  # the seconds that the server asks us to wait

    @functools.cached_property
    def json(self) -> Any:
        """None for what is no JSON, such as a web page."""
        try:
            return json.loads(self.content.decode("utf-8-sig"))
        except (ValueError, RecursionError):
            return None

    @property
    def error(self) -> Any:
        return self.json.get("error") if isinstance(self.json, dict) else None

    @property
    def code(self) -> int:
        """The status, or that of an error which came inside a 200, as OpenRouter's do."""
        if self.status != 200 or not self.error:
            return self.status
        code = str(self.error.get("code")) if isinstance(self.error, dict) else ""
        return int(code) if code in map(str, range(400, 600)) else 400

    @property
    def is_transient(self) -> bool:
        return self.code in _TRANSIENT


class Transport:
    """`timeout` is the seconds that a request may take, with all its repeats and pauses."""

    def __init__(self, address: str, credentials: Credentials, timeout: float) -> None:
        import httpx2

        self._address, self._credentials, self._timeout = address, credentials, timeout
        self._http = httpx2.Client(
            timeout=httpx2.Timeout(timeout, connect=_CONNECT_TIMEOUT),
            limits=httpx2.Limits(max_connections=None),
        )

    def send(self, path: str, body: Any, most_bytes: int, retries: int) -> Response:
        """Posts the body or, if it is None, gets the path."""
        deadline = time.monotonic() + self._timeout
        # A socket's time-out starts again with every byte, so a second thread does the waiting.
        # A pool's threads are daemons, which do not keep an interrupted program alive.
        try:
            with multiprocessing.pool.ThreadPool(1) as pool:
                work = pool.apply_async(self._repeated, (path, body, most_bytes, retries, deadline))
                return work.get(self._timeout)
        except (TimeoutError, multiprocessing.TimeoutError):
            raise Unreachable(
                f"{self._address} does not answer in time; for a slow server, lower --requests or "
                f"raise Translator.request_timeout from {self._timeout:g} seconds"
            ) from None

    def _repeated(
        self, path: str, body: Any, most_bytes: int, retries: int, deadline: float
    ) -> Response:
        import httpx2

        for attempt in range(retries + 1):
            pause = _FIRST_PAUSE * 2**attempt * random.uniform(0.75, 1)
            try:
                response = self._exchange(path, body, most_bytes, deadline)
                if not response.is_transient:
                    break
                pause = pause if response.pause is None else response.pause
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                if time.monotonic() >= deadline:
                    raise TimeoutError from None
                response, reason = None, self._credentials.hidden(first_line(error))
            if attempt == retries or time.monotonic() + pause >= deadline:
                break
            time.sleep(pause)
        if response is None:
            raise Unreachable(f"cannot reach {self._address}: {reason}; is it running?")
        return response

    def _exchange(self, path: str, body: Any, most_bytes: int, deadline: float) -> Response:
        method, url = "GET" if body is None else "POST", self._address + path
        for _ in range(_REDIRECTS):
            headers = self._credentials.headers if origin(url) == origin(self._address) else {}
            with self._http.stream(method, url, json=body, headers=headers) as response:
                if following := response.next_request:
                    method, url = following.method, str(following.url)
                    body = body if method == "POST" else None
                    continue
                content = bytearray()
                for chunk in response.iter_bytes():
                    content += chunk
                    if time.monotonic() > deadline:
                        raise TimeoutError
                    if len(content) > most_bytes:
                        size = f"more than {most_bytes / 1e6:.0f} MB"
                        raise StorageError(f"{self._address}{path} sends too long a reply: {size}")
                return Response(response.status_code, bytes(content), _pause(response.headers))
        raise UserError(f"{self._address}{path} redirects more than {_REDIRECTS} times")


def _pause(headers: Any) -> float | None:
    for name, unit in (("Retry-After-Ms", 0.001), ("Retry-After", 1)):
        if (value := headers.get(name, "")).replace(".", "", 1).isdecimal():
            return float(value) * unit
    return None
