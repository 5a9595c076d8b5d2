"""In the mock, a token costs 0.5 if it has been read before, and else 4."""

import pytest

from nc_doc_mt import Translator, UserError
from nc_doc_mt.backends.model import Direction, ModelOptions
from nc_doc_mt.backends.registry import open_model
from nc_doc_mt.core.protocols import ModelInput
from tests.backends.server.mock import choice, echo, sentence_of


def test_the_channel_scores_the_source_and_its_line_break_and_nothing_else(server):
    model = open_model(server.url, ModelOptions())
    channel = model.pair_scorer(Direction("en", "de", "Say: {text}", backwards=True))
    inputs = [ModelInput("a Uhr"), ModelInput("a clock."), ModelInput("a Uhr")]
    found = channel.score(inputs, ["die Uhr", "die Uhr.", "die\nUhr 钟"])
    assert found.tolist() == [-4 - 0.5 - 0.5, -4 - 4 - 0.5, -4 - 0.5 - 4 - 0.5]
    assert "Say: a Uhr\ndie Uhr\n" in [request["prompt"] for request in server.requests]


def test_the_lm_scores_the_first_token_and_forgets_the_oldest_sentences(server):
    lm = open_model(server.url, ModelOptions(max_context=4)).language_model()  # 12 bytes
    empty, one = lm.start(), lm.start(["alt"])
    (two,) = lm.advance([one], ["größer"])  # 4 + 9 bytes
    found = lm.score([empty, one, two], ["alt", "größer"])
    assert found.tolist() == [[-4.5, -4.5], [-1, -4.5], [-4.5, -1]]


def test_one_server_plays_all_three_roles_after_one_probe(server):
    replies = {"eins": ["clock", "clock"], "zwei": ["watch", "clock"]}
    server.reply = lambda r: [choice(replies[sentence_of(r)][r["temperature"] > 0])]
    roles = dict.fromkeys(("proposal", "channel", "lm"), server.url)
    result = Translator(**roles, source_lang="de", k=2).translate(["eins", "zwei"])
    assert list(result.translations) == ["clock", "clock"]
    scores = result.sentences[1].scores
    assert (scores["proposal"], scores["channel"], scores["lm"]) == (-2, -4.5, -1)
    assert sum("five six" in request.get("prompt", "") for request in server.requests) == 1


def shifted(prompt):
    found = echo(prompt)
    return found | {"token_logprobs": [None, *[-9.0] * (len(found["tokens"]) - 1)]}


@pytest.mark.parametrize("role", ["channel", "lm"])
@pytest.mark.parametrize(
    ("habit", "reason"),
    [
        (None, "answers 404"),
        (lambda prompt: None, "does not echo"),
        (lambda prompt: {"content": [{"token": "\n", "logprob": -0.1}]}, "does not echo"),
        (lambda prompt: {"tokens": ["\n"], "token_logprobs": [-0.1]}, "does not echo"),
        (shifted, "belong to other tokens"),
    ],
    ids=["no completions", "no scores", "llama-server", "generated only", "llama-cpp-python"],
)
def test_a_server_that_cannot_score_is_found_out_before_any_work(server, role, habit, reason):
    server.echo = habit
    options = {role: server.url, "weights": {"channel": 0, "lm": 0, role: 1}}
    with pytest.raises(UserError, match=f"cannot score given text: .*{reason}.*--weights {role}=0"):
        Translator(proposal=server.url, source_lang="de", **options).translate(["eins"])
    assert not server.answered
