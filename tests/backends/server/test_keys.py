"""Each secret goes to the host that it was meant for, and nowhere else."""

import pytest

from nc_doc_mt.backends.server.keys import Credentials
from tests.backends.server.mock import Raw, Status, failing

KEY = "sk-a-secret-of-the-test"
OPENAI = {
    "OPENAI_API_KEY": "secret-key",
    "OPENAI_ORG_ID": "secret-organisation",
    "OPENAI_PROJECT_ID": "secret-project",
    "OPENAI_CUSTOM_HEADERS": "X-Team: secret-team",
}


@pytest.fixture(autouse=True)
def _secrets(_no_key, monkeypatch):
    for name, value in {**OPENAI, "OWN_KEY": f"{KEY}\n"}.items():
        monkeypatch.setenv(name, value)


def secrets(server):
    assert server.headers
    return {value for sent in server.headers for value in sent.values() if "secret" in value}


def test_a_key_goes_only_to_the_host_and_port_that_it_is_named_for(server, other_server, translate):
    option = f"--key-env=127.0.0.1:{server.server_port}=OWN_KEY"
    assert translate(["eins"], "-k1", "--proposal", other_server.url, option)[0] == 0
    assert (secrets(server), secrets(other_server)) == ({f"Bearer {KEY}"}, set())


def test_openais_variables_go_to_its_base_url_and_not_on_through_a_redirect(
    server, other_server, translate, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.reply = failing(Raw([], 307, Location=f"{other_server.url}/chat/completions"))
    assert translate(["eins"], "-k1")[:2] == (0, "EINS\n")
    sent = {"Bearer secret-key", "secret-organisation", "secret-project", "secret-team"}
    assert (secrets(server), secrets(other_server)) == (sent, set())


@pytest.mark.parametrize(
    ("address", "key"),
    [
        ("https://api.openai.com/v1", "secret-key"),
        ("https://EU.api.openai.com:443/v1", "secret-key"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example/v1", None),
        ("https://models.example:8443/v1", KEY),
        ("https://sub.models.example/v1", None),
    ],
)
def test_the_headers_for_an_address(address, key):
    """Nothing is sent."""
    headers = Credentials(address, {"Models.example": "OWN_KEY"}).headers
    assert headers.get("Authorization") == (key and f"Bearer {key}")
    assert ("OpenAI-Project" in headers) == (key == "secret-key")


def test_a_401_names_the_option(server, translate):
    server.listing = Status(401, "no key")
    status, _, errors = translate(["eins"])
    assert status == 2
    assert f"--key-env 127.0.0.1:{server.server_port}=VARIABLE" in errors


def test_the_key_is_never_shown_or_stored(server, translate, monkeypatch, tmp_path):
    option = "--key-env=127.0.0.1=OWN_KEY"
    shown = translate(["eins"], option, "-o", tmp_path / "o.jsonl", "--report", tmp_path / "o.html")
    server.reply = failing(Status(401, f"Incorrect API key provided: {KEY}"))
    shown += translate(["zwei"], option)
    assert "[the key]; check OWN_KEY" in shown[-1]
    shown += translate(["zwei"], url=server.url.replace("//", f"//me:{KEY}@"))
    shown += translate(["zwei"], url=f"{server.url}?key={KEY}")
    shown += translate(["zwei"], "--key-env=127.0.0.1=NO_SUCH_VARIABLE")
    assert "is not set" in shown[-1]
    monkeypatch.setenv("OWN_KEY", f"{KEY}\nmore")
    shown += translate(["zwei"], option)
    assert shown[::3] == (0, 2, 2, 2, 2, 2)
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert KEY not in repr((shown, stored))
