import json

import pytest

from nc_doc_mt import Candidate, DocumentResult, SentenceResult, UserError, formats
from tests.formats.samples import SAMPLES, read, written


def line(**candidate):
    sentence = {"source": "a", "candidates": [{"text": "A", **candidate}]}
    return json.dumps({"id": "d", "sentences": [sentence]}) + "\n"


def test_unknown_keys_reach_the_result_from_every_level(save):
    candidate = {"text": "A", "proposal": -1, "system": "x", "note": "inner"}
    sentence = {"source": "a", "note": "outer", "candidates": [candidate]}
    pool = {"id": "d", "sentences": [sentence], "meta": {"year": [2020]}}
    (document,) = read(save("p.jsonl", json.dumps(pool))).documents
    assert json.loads(formats.pool_to_json(document)) == pool
    (sentence,) = document.sentences
    chosen = SentenceResult(sentence, sentence.candidates[0], {"proposal": -1.0})
    text = formats.result_to_json(DocumentResult("d", -2.0, (chosen,), document.extra))
    assert json.loads(text) == {
        "id": "d",
        "score": -2.0,
        "sentences": [
            {"source": "a", "translation": "A", "scores": {"proposal": -1.0}}
            | {"note": "outer", "system": "x", "candidate_note": "inner"}
        ],
        "meta": {"year": [2020]},
    }
    restored = formats.result_from_json(text)
    assert restored.sentences[0].candidate == Candidate("A", proposal=-1.0)
    assert formats.result_to_json(restored) == text


def test_version_one_is_read_and_a_newer_one_refused(save):
    assert len(read(save("p.jsonl", '{"version": 1, "sentences": []}')).documents) == 1
    newer = '{"version": 2, "id": "d", "score": 0, "sentences": []}'
    with pytest.raises(UserError, match=r"p\.jsonl:1: format version 2 is newer"):
        read(save("p.jsonl", newer))
    with pytest.raises(UserError, match="version 2 is newer"):
        formats.result_from_json(newer)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (line(proposal=float("nan")), '"proposal" must be a finite number'),
        (line(channel=float("-inf")), '"channel" must be a finite number'),
        (line(proposal=10**400), "finite number"),
        (line(proposal="-1"), "finite number"),
        (line(proposal=True), "finite number"),
        (line(features={"qe": None}), 'feature "qe" must be a finite number'),
        (line(features={"lm": 1}), 'cannot be called "lm"'),
        (line(text=7), '"text" must be a string'),
        (line(text="\ud83d"), "surrogate"),
        (line(text="a " * 2001), "translation of 2,001 words"),
        ('{"id": "d"}', '"sentences" is missing'),
        ('{"sentences": [{"src": "a"}]}', 'sentence 1: "source" is missing'),
        ('{"sentences": [{"source": "a", "references": "A"}]}', '"references" must be a list'),
        ("[]", "must be an object"),
        ('{"id": "d", ', "not valid JSON"),
        ('{"id": "first", "sentences": []}', "'first' is repeated; see p.jsonl:1"),
        ('{"sentences": [], "x": ' + "[" * 101 + "]" * 101 + "}", "nested more than 100"),
        ("[" * 100_000, "nested more than 100"),
        (json.dumps({"sentences": [{"source": "a", "candidates": ["A"] * 10_001}]}), "10,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_line(save, text, message):
    with pytest.raises(UserError, match=rf"^p\.jsonl:2: .*{message}"):
        read(save("p.jsonl", '{"id": "first", "sentences": []}\n' + text))


def test_a_pool_gives_json_unless_the_output_is_named_as_text(save):
    corpus = read(save("p.jsonl", SAMPLES["jsonl"]))
    assert [json.loads(row)["id"] for row in written(corpus, "ABC").splitlines()] == ["a", "b"]
    assert written(corpus, "ABC", "out.txt") == "A\nB\n\nC\n"
