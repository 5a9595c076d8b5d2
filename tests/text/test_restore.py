import pytest

from nc_doc_mt.text.restore import diagnose


@pytest.mark.parametrize(
    ("prepared", "raw"),
    [
        ("a cab@@ ba@@ ge", "a cabbage"),
        ("▁A ▁cab ba ge .", "A cabbage."),
        ("I don &apos;t know , he said .", "I don't know, he said."),
        ("`` I do n't , '' he said .", '"I don\'t," he said.'),
        ("a &quot; well @-@ known &quot; fact ( really ) .", 'a "well-known" fact (really).'),
        ("Scotland &apos; s Hotel .", "Scotland's Hotel."),
        ("c&apos; est l&apos; été .", "c'est l'été."),
        ("write &amp;lt; .", "write &lt;."),
        (
            "我们 今天 去 公园 ， 他 明天 也 会 来 这里 看 我们 。",
            "我们今天去公园，他明天也会来这里看我们。",
        ),
    ],
)
def test_prepared_text_becomes_raw(prepared, raw):
    assert diagnose([prepared]).undo(prepared) == raw


@pytest.mark.parametrize(
    "lines",
    [
        ["Pourquoi ? Parce que : oui !"],
        ["Well . . . maybe"],
        ["One odd line .", "The others are raw.", "So is this, too."],
        ['Write &quot; for ".'],
        ["手续办得还顺利吗 没问题 都办好了"] * 10,
        [],
    ],
)
def test_raw_text_is_left_alone(lines):
    assert not diagnose(lines)
