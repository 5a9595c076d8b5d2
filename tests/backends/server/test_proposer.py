import threading

import pytest

from nc_doc_mt import UserError
from nc_doc_mt.backends.model import Direction, ModelOptions
from nc_doc_mt.backends.registry import open_model
from nc_doc_mt.core.protocols import ModelInput
from tests.backends.server.mock import Status, choice, sentence_of, usual_reply


def proposals(server, sentences, k, **options):
    model = open_model(server.url, ModelOptions(**options))
    passages = [ModelInput(text, place=f"in:{n}") for n, text in enumerate(sentences, 1)]
    return model.proposer(Direction("de", "en"), options.get("seed", 0)).propose(passages, k)


def texts(server, k, **options):
    return [candidate.text for candidate in next(proposals(server, ["die Uhr"], k, **options))]


def test_the_greedy_reply_comes_first_and_the_samples_take_one_request(server):
    found = texts(server, 5, temperature=0.7, top_k=9)
    assert (found[0], len(set(found))) == ("DIE UHR", 5)
    asked = [(r["temperature"], r.get("n"), r.get("top_k")) for r in server.requests]
    assert asked == [(0, None, None), (0.7, 4, 9)]
    assert "DIE UHR" not in texts(server, 5, sample=True)
    assert texts(server, 5) == found != texts(server, 5, seed=1)


def refusing_more_than_four(request):
    if request.get("n", 1) > 4:
        raise Status(400, "n_cmpl cannot be greater than the number of slots")
    return usual_reply(request)


@pytest.mark.parametrize(
    "reply",
    [lambda r: usual_reply(r)[:1], lambda r: usual_reply(r)[:3], refusing_more_than_four],
    ids=["ignores", "caps", "refuses"],
)
def test_there_are_k_candidates_whatever_the_server_makes_of_n(server, reply):
    server.reply = reply
    pools = proposals(server, ["eins", "zwei", "drei"], 12, requests=1)
    assert [len({candidate.text for candidate in pool}) for pool in pools] == [12] * 3
    assert len(server.requests) - len(server.answered) <= 2  # the cap is found once


def test_parameters_that_the_server_rejects_are_left_out_from_then_on(server):
    def reply(request):
        for name in request.keys() & {"top_logprobs", "temperature", "max_tokens"}:
            raise Status(400, f"Unsupported parameter: '{name}'")
        return [each | {"logprobs": None} for each in usual_reply(request)]

    server.reply = reply
    pools = list(proposals(server, ["eins", "zwei"], 3, requests=1))
    assert [[candidate.proposal for candidate in pool] for pool in pools] == [[None] * 3] * 2
    assert all(request["max_completion_tokens"] for request in server.answered)
    assert len(server.requests) - len(server.answered) == 3


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        (choice("The clock"), -3),
        (choice("The clock\nIt means a watch"), -3),
        (choice("The clock\nIt means a", "length"), -3),
        (choice("Translation:\n\nThe clock\nMore"), -7),
        (choice("The clock", reasoning_content="Hm"), None),
        (choice("The clock") | {"logprobs": {"content": [{"token": "", "logprob": None}]}}, None),
    ],
)
def test_the_score_runs_to_the_end_of_the_translations_line(server, reply, score):
    server.reply = lambda request: [reply]
    ((candidate,),) = proposals(server, ["die Uhr"], 1)
    assert (candidate.text, candidate.proposal) == ("The clock", score)


UNUSABLE = [
    (choice("The clo", "length"), "does not finish"),
    (choice("<think>The word\nis", "length"), "does not finish"),
    (choice(" \n"), "empty reply"),
    (choice(None), "empty reply"),
    (choice(None, refusal="I cannot"), "refuses"),
    (choice("The", "content_filter"), "refuses"),
]


@pytest.mark.parametrize(("unusable", "reason"), UNUSABLE)
def test_an_unusable_reply_is_no_candidate_and_three_such_sentences_stop(server, unusable, reason):
    server.reply = lambda request: [unusable, choice("A clock")][: request.get("n", 1)]
    assert texts(server, 3) == ["A clock"]
    with pytest.raises(UserError, match=f"in:3: .*{reason}.*3 sentences in a row"):
        list(proposals(server, ["eins", "zwei", "drei", "vier"], 1))


def test_a_model_that_thinks_is_given_room_once(server):
    thought, cut = choice("<think>Hm</think>\nThe clock"), choice("<think>Hm", "length")
    server.reply = lambda request: [thought if request["max_tokens"] > 1000 else cut]
    assert texts(server, 1) == ["The clock"]


def test_requests_go_side_by_side_up_to_the_limit(server):
    together, running, counts = threading.Barrier(3, timeout=30), [], []

    def reply(request):
        running.append(request)
        together.wait()
        counts.append(len(running))
        running.remove(request)
        return usual_reply(request)

    server.reply = reply
    pools = proposals(server, list("abcdefghi"), 1, requests=3)
    assert ([pool[0].text for pool in pools], max(counts)) == (list("ABCDEFGHI"), 3)


def test_a_sentence_is_yielded_while_a_later_one_is_still_out(server):
    yielded = threading.Event()

    def reply(request):
        assert sentence_of(request) == "eins" or yielded.wait(30)
        return usual_reply(request)

    server.reply = reply
    pools = proposals(server, ["eins", "zwei"], 1)
    assert (next(pools)[0].text, len(server.answered)) == ("EINS", 1)
    yielded.set()
    assert next(pools)[0].text == "ZWEI"
