from collections import Counter

import pytest

from nc_doc_mt.core.documents import Candidate, Document, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.evaluation.contrastive.accuracy import contrastive_accuracy
from nc_doc_mt.evaluation.contrastive.building import build_set, read_mzprt
from nc_doc_mt.evaluation.contrastive.items import make_item
from nc_doc_mt.evaluation.contrastive.published import read_contrapro
from nc_doc_mt.evaluation.contrastive.rules import Example, make_rules
from nc_doc_mt.evaluation.rate import Rate
from nc_doc_mt.formats import read, read_lines
from nc_doc_mt.search.objective import Weights
from tests.evaluation.toys import ToyLM, echo

RULES = make_rules(["a key, the keys", "the story and their stories", "a new one, the news"])


@pytest.mark.parametrize(
    ("phenomenon", "source", "before", "reference", "spoilt"),
    [
        ("pronoun", "丢了钥匙", "He left.", "He’s lost his key.", "She’s lost her key."),
        ("pronoun", "问问", "She left.", "Ask her about her key.", "Ask him about his key."),
        ("pronoun", "他丢了钥匙", "He left.", "He lost it.", None),
        ("pronoun", "丢了钥匙", "Ann left.", "She lost it.", None),
        ("pronoun", "是个好父亲", "He left.", "He is a good father.", None),
        ("pronoun", "看见了", "He left.", "He saw her.", None),
        ("tense", "我很冷", "It was late.", "I was cold, they weren’t.", "I am cold, they aren’t."),
        ("tense", "你累吗", "It is late.", "Are you tired?", "Were you tired?"),
        ("tense", "昨天很冷", "It was late.", "It was cold.", None),
        ("tense", "很冷", "It is late.", "It was cold.", None),
        ("tense", "很冷", "It was late.", "He shivered and was cold.", None),
        ("number", "找钥匙", "I had keys.", "Look for the keys.", "Look for the key."),
        ("number", "讲故事", "A good story!", "Tell me your story.", "Tell me your stories."),
        ("number", "找那些钥匙", "I had keys.", "Look for the keys.", None),
        ("number", "钥匙在哪", "I had keys.", "Where are the keys?", None),
        ("number", "看新闻", "Any news?", "Look at the news.", None),
        ("word choice", "有问题", "One problem.", "It is a problem.", "It is an issue."),
        ("word choice", "有问题", "A problem, an issue.", "It is a problem.", None),
        ("word choice", "去海街", "By the sea.", "Go to Sea Street.", None),
    ],
)
def test_a_rule_fires_only_where_context_decides(phenomenon, source, before, reference, spoilt):
    contrast = RULES[phenomenon](Example(source, None, reference, [before]))
    assert (contrast and contrast.text) == spoilt


def test_a_set_is_balanced_and_has_the_real_source():
    lines = [
        *[("[doc]", "[doc]"), ("他来了", "He came."), ("<他>_S笑了", "He smiled.")],
        *[("<他>_S走了", "He left."), ("[doc]", "[doc]"), ("<她>_S坐下了", "She sat.")],
        *[("<她>_S丢了<她的>_Pa猫", "She lost her cat."), ("安哭了", "She wept.")],
    ]
    he, she = build_set(read_mzprt(*zip(*lines, strict=True), "f"))
    assert he.sentences[-1].references[0].startswith("He ")
    right = Candidate("She lost her cat.", extra={"correct": True})
    candidates = (right, Candidate("He lost his cat."))
    assert she.sentences == (
        Sentence("坐下了", pinned="She sat."),
        Sentence("丢了猫", candidates, (right.text,), extra={"phenomenon": "pronoun"}),
    )


def test_contrapro_items_are_split_where_a_source_comes_twice():
    words = ["es", "sie", "er", "ihn", "es", "sie", "er", "sie", "es", "er"]
    targets = [f"Davor. <SEP> Nimm {word}." for word in words]
    items = read_contrapro(["Before. <SEP> Take it."] * 10, targets, "de")
    found = [(i.id, len(i.sentences[1].candidates), i.sentences[1].extra) for i in items]
    es, sie = {"phenomenon": "es"}, {"phenomenon": "sie"}
    assert found == [("line-1", 4, es), ("line-5", 3, es), ("line-8", 3, sie)]
    assert items[0].sentences[0] == Sentence("Before.", pinned="Davor.")


@pytest.mark.slow
def test_the_real_contrapro_has_4000_items_of_each_gender(shared):
    folder = shared("data/contrastive/contrapro-en-de")
    sides = [read_lines(folder / f"{side}.txt.gz") for side in ("en", "de")]
    counts = Counter(i.sentences[-1].extra["phenomenon"] for i in read_contrapro(*sides, "de"))
    assert counts == {"es": 4000, "er": 4000, "sie": 4000}


def item(before, right, wrong, phenomenon="words"):
    return make_item("d", [("x", before)], ("y", right), [wrong], phenomenon)


def test_accuracy_is_by_phenomenon_and_a_tie_fails():
    items = [item("a", "a", "b"), item("c", "c", "d"), item("e f", "g", "e f", "length")]
    rows = contrastive_accuracy(items, ToyLM(echo))
    assert [(r.phenomenon, r.with_context, r.without_context, r.p_value) for r in rows] == [
        ("length", Rate(0, 1), Rate(1, 1), 1),
        ("words", Rate(2, 2), Rate(0, 2), 0.25),
        ("all", Rate(2, 3), Rate(1, 3), 0.5),
    ]


def test_a_later_item_follows_the_right_answer_of_an_earlier_one_and_other_scores_count():
    first, second = item("a", "b", "a"), item("", "b b", "a c")
    document = Document("d", first.sentences + second.sentences)
    [row] = contrastive_accuracy([document], ToyLM(echo))
    assert row.with_context == Rate(1, 2)
    [row] = contrastive_accuracy([item("a", "b c", "a")], ToyLM(echo), Weights(1, 0, 0, 6))
    assert row.with_context == Rate(1, 1)


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        ([Sentence("x", (Candidate("a"), Candidate("b")))], "no candidate is marked"),
        (item("a", "b", "b ").sentences, "sentence 2 needs both a right and a wrong"),
        ([Sentence("x"), *item("", "a", "b").sentences], "sentence 1 is context"),
        ([Sentence("x", (Candidate("a", extra={"correct": "no"}),))], "true or"),
    ],
)
def test_a_set_that_cannot_be_scored_is_refused(sentences, message):
    with pytest.raises(UserError, match=message):
        contrastive_accuracy([Document("d", tuple(sentences))], ToyLM(echo))


def test_bawdens_two_files_are_imported_with_their_context(cli, shared, tmp_path):
    folder, output = shared("data/contrastive/bawden-en-fr"), tmp_path / "set.jsonl"
    files = (f"--bawden={folder}/{name}.json" for name in ("anaphora", "lexical-choice"))
    status, _, errors = cli("analyze", "contrastive-set", *files, "-o", output)
    assert (status, "200 of anaphora, 200 of lexical choice" in errors) == (0, True)
    context, last = read(output).documents[2].sentences
    assert context.pinned == "Les maisons seront terminées la semaine prochaine."
    found = [(c.text.split()[0], c.extra.get("correct")) for c in last.candidates]
    assert found == [("Elles", True), ("Ils", None)]
