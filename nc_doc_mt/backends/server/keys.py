"""Which secrets a server is sent: only those that were meant for its host."""

import os
import urllib.parse
from collections.abc import Mapping

from nc_doc_mt.core.errors import UserError

_OPENAI_HOST = "api.openai.com"  # and its regions, such as eu.api.openai.com
_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_PORTS = {"http": 80, "https": 443}


class Credentials:
    """The `headers` for one server, and the `advice` for a user whom it turns away.

    `key_env` names a variable for a host, or for a host and a port, which goes first.
    """

    def __init__(self, address: str, key_env: Mapping[str, str]) -> None:
        is_openai, named = _is_openai(address), _variable_for(address, key_env)
        variable = named or ("OPENAI_API_KEY" if is_openai else "")
        self.headers = _openai_headers() if is_openai else {}
        if key := _value(variable):
            self.headers["Authorization"] = f"Bearer {key}"
        elif named:
            raise UserError(f"the variable that --key-env names for {address} is not set")
        sent = "".join([*self.headers, *self.headers.values()])
        if not (sent.isascii() and sent.isprintable()):
            raise UserError(f"the key or a header for {address} has a character that none can have")
        option = f"--key-env {urllib.parse.urlsplit(address).netloc}=VARIABLE"
        if variable:
            self.advice = f"{'check' if key else 'set'} {variable}, or give {option}"
        else:
            self.advice = f"no key was sent: name the variable that holds it, as {option}"

    def hidden(self, text: str) -> str:
        """The text without the secrets, which some servers quote in their errors."""
        for value in self.headers.values():
            text = text.replace(value.removeprefix("Bearer "), "[the key]")
        return text


def origin(address: str) -> tuple[str, str | None, int | None]:
    """An address's scheme, host and port. Raises `ValueError` for a malformed one."""
    parts = urllib.parse.urlsplit(address)
    return parts.scheme, parts.hostname, parts.port or _PORTS.get(parts.scheme)


def _variable_for(address: str, key_env: Mapping[str, str]) -> str | None:
    try:
        variables = {origin(f"//{given}")[1:]: variable for given, variable in key_env.items()}
    except ValueError:
        variables = {(None, None): ""}
    if any(not host for host, _ in variables) or any("/" in given for given in key_env):
        raise UserError("--key-env takes a host, or a host and a port, such as localhost:8080")
    _, host, port = origin(address)
    return variables.get((host, port)) or variables.get((host, None))


def _is_openai(address: str) -> bool:
    scheme, host, port = found = origin(address)
    if (scheme, port) == ("https", 443) and f".{host}".endswith(f".{_OPENAI_HOST}"):
        return True
    try:
        return origin(_value("OPENAI_BASE_URL")) == found
    except ValueError:
        return False


def _openai_headers() -> dict[str, str]:
    """Those that OpenAI's own library takes from the environment."""
    headers = {name: _value(variable) for name, variable in _OPENAI_HEADERS.items()}
    for line in _value("OPENAI_CUSTOM_HEADERS").splitlines():
        name, _, value = line.partition(":")
        headers[name.strip()] = value.strip()
    return {name: value for name, value in headers.items() if name and value}


def _value(variable: str) -> str:
    return os.environ.get(variable, "").strip()
