import csv

import pytest

from nc_doc_mt import UserError
from tests.formats.samples import SAMPLES, read, sources, written


def summary(corpus):
    return [(d.id, s.source, *s.references) for d in corpus.documents for s in d.sentences]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Nein.\tNo.\n\nJa.\tYes.\n", [("d1", "Nein.", "No."), ("d2", "Ja.", "Yes.")]),
        ("你好\tHello\n再见\tBye\n", [("d1", "你好", "Hello"), ("d1", "再见", "Bye")]),
        ("x\tEr kam.\nx\tJa.\ny\tSo.\n", [("x", "Er kam."), ("x", "Ja."), ("y", "So.")]),
        ("doc1\t1\tJa.\tYes.\ndoc2\t1\tSo.\t\n", [("doc1", "Ja.", "Yes."), ("doc2", "So.", "")]),
        ("zh-CN\tEnglish\n你好\tHello\n", [("d1", "你好", "Hello")]),
        ("1\tJa.\n2\tSo.\n", [("d1", "Ja."), ("d1", "So.")]),
        ("Export\n\nTarget\tDoc ID\tSource\nYes.\tx\tJa.\nSo.\t\tSo.\n\t\t\n",
         [("x", "Ja.", "Yes."), ("x", "So.", "So.")]),
        ('"Ja."\t"Yes," he said.\n', [("d1", '"Ja."', '"Yes," he said.')]),
        ('"Er rief ""Ja""."\t"Two\nlines."\n', [("d1", 'Er rief "Ja".', "Two lines.")]),
    ],
    ids=range(9),
)  # fmt: skip
def test_columns_are_told_by_their_header_or_their_content(save, text, expected):
    assert summary(read(save("f.tsv", text))) == expected


def test_a_table_is_written_with_one_more_column(save):
    corpus = read(save("f", "id\tsource\tnote\n1\tJa.\tx\n2\tSo.\t\n"))
    assert corpus.sentences[0].extra == {"id": "1", "note": "x"}
    assert written(corpus, ["Yes.", "a\tb"]) == (
        "id\tsource\tnote\ttranslation\n1\tJa.\tx\tYes.\n2\tSo.\t\ta b\n"
    )


@pytest.mark.parametrize("name", ["f.csv", "f.tsv"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_any_delimiter_is_read_and_written_again(save, name, delimiter):
    corpus = read(save(name, SAMPLES["tsv"].replace("\t", delimiter)))
    assert corpus.documents == read(save("clean", SAMPLES["tsv"])).documents
    texts = ['"Room, he said', "a;b", ""]
    rows = csv.reader(written(corpus, texts).splitlines(), delimiter=delimiter)
    assert [row[-1] for row in rows] == ["translation", *texts]


def test_one_tab_does_not_make_a_table(save):
    assert sources(read(save("f.txt", "a\tb\nc\n"))) == [["a\tb", "c"]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f.tsv", SAMPLES["tsv"] + "b\tx\ty\tz\n", "f.tsv:5: 4 columns, where the table has 3"),
        ("f.tsv", SAMPLES["tsv"] + "b x y\n", "f.tsv:5: 1 columns"),
        ("f.tsv", "Export\t\nJa.\tYes.\nSo.\tSo.\n", "f.tsv:1: a title"),
        (
            "f.srt",
            SAMPLES["srt"].replace("03,000 -->", "03,000 ->"),
            "f.srt:6: cue 2 has no timing",
        ),
        ("f.srt", "just text\n", "f.srt:1: expected a timing"),
        ("f.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\nHi\n", "WebVTT is not supported"),
    ],
    ids=range(6),
)
def test_damage_is_named_with_its_line(save, name, text, message):
    with pytest.raises(UserError, match=message):
        read(save(name, text))


def test_subtitles_keep_their_numbers_timings_and_styles(save):
    corpus = read(save("f", SAMPLES["srt"]))
    assert sources(corpus) == [["Über uns ist Platz.", "Er grüßt.", "Sie lächelt."]]
    assert written(corpus, "ABC") == (
        "1\n00:00:01,000 --> 00:00:02,500\nA\n\n"
        "2\n00:00:03,000 --> 00:00:04,000\n<i>B</i>\n\n"
        "3\n00:00:05,000 --> 00:00:06,000\nC\n\n"
    )


def test_cues_may_be_empty_numeric_or_crowded(save):
    time = "00:00:01.000 --> 00:00:02.000"
    text = (
        f"1\n{time}\n\n2\n{time} X1:5\n42\n\n7\n{time}\n{{\\an8}}你好\n世界\n8\n{time}\na <b>b</b>"
    )
    corpus = read(save("f", text))
    assert sources(corpus) == [["", "42", "你好世界", "a b"]]
    assert f"2\n{time} X1:5\nB\n\n7\n{time}\n{{\\an8}}C\n" in written(corpus, "ABCD")
