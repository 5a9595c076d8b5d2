"""A real llama-server, with SmolLM2 converted from the hub's weights."""

import shutil
import socket
import subprocess

import pytest

from nc_doc_mt import Translator, UserError
from nc_doc_mt.backends.server.keys import Credentials
from nc_doc_mt.backends.server.transport import Transport

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server on the PATH"),
]
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def url(tmp_path):
    pytest.importorskip("benchmarks.gguf_file").write(MODEL, tmp_path / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "-np", "2", "-c", "1024", "-t", "1"]
    command = ["llama-server", "-m", tmp_path / "model.gguf", *options]
    with (tmp_path / "log").open("w") as log, subprocess.Popen(command, stderr=log) as process:
        try:
            address = f"http://127.0.0.1:{port}/v1"
            Transport(address, Credentials(address, {}), 120).send("/models", None, 10**6, 8)
            yield address  # now that the model is loaded
        finally:
            process.kill()


def test_it_proposes_more_candidates_than_it_has_slots_and_is_no_channel(url):
    options = {"proposal": url, "source_lang": "de", "k": 4, "temperature": 0.7}
    translator = Translator(**options, weights={"lm": 0, "channel": 0})
    with pytest.raises(UserError, match="cannot score given text: it does not echo"):
        Translator(**options, channel=url, weights={"lm": 0}).translate(["Ja."])
    (sentence,) = translator.translate(["Das Haus ist alt."]).sentences
    candidates = sentence.sentence.candidates
    assert "house" in candidates[0].text
    assert sum(candidate.extra.get("votes", 1) for candidate in candidates) == 4
    assert all(-60 < candidate.proposal < 0 for candidate in candidates)
