"""What a user sees of a server's faults, and of mistakes in naming one."""

import sys
import threading

import pytest

from nc_doc_mt import Translator
from nc_doc_mt.backends.server import client
from tests.backends.server.mock import Hangup, Status, choice, sentence_of, usual_reply

KEY = "sk-a-secret-of-the-test"


def failing(error):
    def reply(request):
        raise error

    return reply


def test_too_many_requests_are_waited_out(server, translate):
    server.reply = lambda r: (usual_reply if len(server.requests) > 3 else failing(Status(429)))(r)
    assert translate(["eins"], "-k1")[:2] == (0, "EINS\n")


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (Status(429, "quota"), 1, "quota; try again later, or with fewer --requests"),
        (Status(500, "out of\nmemory"), 1, "answers 500: out of memory"),
        (Status(401, "no key"), 2, "set OPENAI_API_KEY"),
        (Status(400, "exceeds the context size"), 2, "sentence 1: http"),
        (Hangup(), 1, "is it running?"),
    ],
)
def test_a_lasting_fault_is_one_line(server, translate, monkeypatch, error, status, message):
    monkeypatch.setattr(client, "_RETRIES", 0)
    server.reply = failing(error)
    found, output, errors = translate(["eins"])
    assert (found, output, len(errors.splitlines())) == (status, "", 1)
    assert message in errors


def test_a_server_that_never_answers_times_out(server, translate, monkeypatch):
    monkeypatch.setattr(client, "_RETRIES", 0)
    over = threading.Event()
    server.reply = lambda request: over.wait(30) and failing(Hangup())(request)
    status, _, errors = translate(["eins"], "--gin.Translator.request_timeout=0.2")
    over.set()
    assert status == 1
    assert "does not answer in time" in errors


def test_a_refused_sentence_stays_untranslated_and_is_named(server, translate):
    refuse = failing(Status(400, "content_filter"))
    server.reply = lambda r: (refuse if sentence_of(r) == "zwei" else usual_reply)(r)
    status, output, errors = translate(["eins", "zwei", "drei"], "-k1")
    assert (status, output) == (0, "EINS\nzwei\nDREI\n")
    assert f"sentence 2: {server.url} refuses" in errors


def test_without_likelihoods_the_score_is_left_out_with_a_notice(server, translate):
    server.echo, server.reply = None, lambda r: [c | {"logprobs": None} for c in usual_reply(r)]
    status, output, errors = translate(["eins"], "--mode=proposal")
    assert (status, output) == (0, "EINS\n")
    assert "the proposal score is left out" in errors


def test_half_a_character_does_not_stop_the_output(server, translate):
    server.reply = lambda request: [choice("One \ud83c")]
    assert translate(["eins"], "-k1")[:2] == (0, "One ?\n")


def test_the_key_is_sent_and_never_shown_or_stored(server, translate, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    shown = translate(["eins"], "-o", tmp_path / "out.jsonl", "--report", tmp_path / "out.html")
    assert (shown[0], server.keys) == (0, {f"Bearer {KEY}"})
    server.reply = failing(Status(401, f"Incorrect API key provided: {KEY}"))
    shown += translate(["zwei"])
    assert "[the key]; check OPENAI_API_KEY" in shown[-1]
    shown += translate(["zwei"], url=server.url.replace("//", f"//me:{KEY}@"))
    shown += translate(["zwei"], url=f"{server.url}?key={KEY}")
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nmore")
    shown += translate(["zwei"])
    assert shown[3::3] == (2, 2, 2, 2)
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert KEY not in repr((shown, stored))


@pytest.mark.parametrize(
    ("listed", "end", "asked"),
    [
        (["a"], "/", "a"),
        (["a"], "/chat/completions", "a"),
        (["a", "org/b:7b"], "#org/b:7b", "org/b:7b"),
        (["a:latest"], "#a", "a"),
        (None, "#a", "a"),
    ],
)
def test_the_model_is_the_named_or_the_only_one(server, translate, listed, end, asked):
    server.listing = listed and {"data": [{"id": name} for name in listed]}
    assert translate(["eins"], "-k1", url=server.url + end)[0] == 0
    assert server.requests[0]["model"] == asked


@pytest.mark.parametrize(
    ("listing", "address", "message"),
    [
        ({"data": [{"id": "a"}, {"id": "b"}]}, "{}/v1", "#MODEL; the server has a, b"),
        ({"data": None}, "{}/v1", "the server has none"),
        ("<html>Welcome</html>", "{}/v1", "does not answer as an OpenAI-compatible server"),
        (None, "{}", "usually ends in /v1"),
        (None, "{}x/v1", "is not a server's address"),
    ],
)
def test_a_wrong_address_is_explained(server, translate, listing, address, message):
    server.listing = listing
    status, _, errors = translate(["eins"], url=address.format(server.url.removesuffix("/v1")))
    assert status == 2
    assert message in errors


def test_the_missing_package_is_named(translate, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    assert "nc-doc-mt[server]" in translate(["eins"])[2]


def test_the_fingerprint_follows_the_served_model_and_not_the_pace(server):
    def fingerprint(**options):
        return Translator(proposal=server.url, **options).fingerprint()

    first = fingerprint()
    server.listing = {"data": [{"id": "tiny", "created": 2}]}
    assert fingerprint(requests=9, request_timeout=5) == first
    server.listing = {"data": [{"id": "tiny", "meta": {"size": 2}}]}
    assert fingerprint() != first
