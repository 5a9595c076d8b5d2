"""Public test sets and decoders' outputs, with the counts that their collection states."""

import math

import pytest

from nc_doc_mt import UserError, formats
from tests.formats.samples import read

COUNTS = [
    ("eval/wmt22/zh-en/**/general*", "eval/wmt22/zh-en/test.zh-en.docids", 256, 1875),
    ("eval/wmt22/de-en/**/general*", "eval/wmt22/de-en/test.de-en.docids", 271, 1984),
    ("eval/wmt22/zh-en/*.xml", None, 256, 1875),
    ("eval/wmt17/*.sgm", None, 169, 2001),
    ("eval/wmt18/*.sgm", None, 275, 3981),
    ("eval/wmt19/*.sgm", None, 145, 2000),
    ("eval/ntrex/*.txt", "eval/ntrex/DOCUMENT_IDS.tsv", 123, 1997),
    ("eval/tvsub-official/dev*.sgm", None, 2, 1086),
    ("eval/tvsub-official/test*.sgm", None, 2, 1154),
    # Only the SGML files say where the second episode starts.
    ("eval/tvsub-official/dev*[!m]", None, 1, 1086),
    ("eval/tvsub-official/test*[!m]", None, 1, 1154),
    ("formats/wmt-xml/*.xml", None, 227, 2016),
    # These end with a marker that starts nothing, so they have one more marker than documents.
    ("discourse/mzprt/Baidu*", None, 182, 1171),
    ("discourse/mzprt/Web*", None, 12, 857),
    ("discourse/mzprt/Movie*", None, 8, 1156),
]


@pytest.fixture
def data(shared):
    return shared("data")


@pytest.mark.slow
@pytest.mark.parametrize(("pattern", "ids", "documents", "sentences"), COUNTS)
def test_test_sets_have_their_stated_counts(data, pattern, ids, documents, sentences):
    corpora = [read(path, docids=ids and data / ids) for path in data.glob(pattern)]
    assert {(len(c.documents), len(c.sentences)) for c in corpora} == {(documents, sentences)}


@pytest.mark.parametrize(
    ("name", "source", "sentences", "each"),
    [
        ("nbest/marian-decoder.nbest", None, 100, 5),
        ("nbest/marian-rescored.nbest", "nbest/marian-rescored.src", 20, 5),
        ("nbest/moses.nbest", "nbest/moses.src", 1, 100),
        ("fairseq/generate-test.excerpt.txt", None, 200, 1),
    ],
)
def test_decoders_outputs_have_their_stated_counts_in_raw_text(data, name, source, sentences, each):
    found = read(data / "formats" / name, source=source and data / "formats" / source).sentences
    assert [len(sentence.candidates) for sentence in found] == [each] * sentences
    text = "\n".join(t for s in found for t in (s.source, *(c.text for c in s.candidates)))
    assert [mark for mark in ("@@", "&apos;", "&quot;", " , ", " .\n") if mark in text] == []


def test_a_fairseq_score_is_the_sum_of_its_tokens_in_nats(data):
    found = read(data / "formats/fairseq/generate-test.excerpt.txt").sentences
    (sentence,) = [s for s in found if s.extra["id"] == 2111]
    assert sentence.candidates[0].proposal == pytest.approx(-8.3834 * math.log(2), abs=1e-3)


def test_wmt22_has_the_same_documents_as_xml_and_as_text(data):
    folder = data / "eval/wmt22/zh-en"
    text = read(
        folder / "generaltest2022.zh-en.src.zh",
        docids=folder / "test.zh-en.docids",
        references=tuple(sorted(folder.glob("*.ref.?.en"))),
    )
    xml = read(folder / "wmttest2022.zh-en.all.xml")
    assert [d.sentences for d in xml.documents] == [d.sentences for d in text.documents]
    other = read(folder / "wmttest2022.zh-en.all.xml", collection="biomedical-ref")
    assert [len(document.sentences) for document in other.documents] == [264]


def test_three_sgml_references_align_with_a_plain_source(data):
    folder = data / "eval/tvsub-official"
    corpus = read(folder / "test.orignal.zh", references=(folder / "test_trg.sgm",))
    assert {len(sentence.references) for sentence in corpus.sentences} == {3}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "encoding"), [("zho-CN", "gb18030"), ("deu", "cp1252"), ("deu", "utf-16-le")]
)
def test_short_excerpts_in_old_encodings_are_never_misread(data, save, name, encoding):
    lines = formats.read_lines(data / f"eval/ntrex/newstest2019-ref.{name}.txt")[::10]
    refused = 0
    for line in lines:
        content = f"{line}\n".encode(encoding, "ignore")
        try:
            assert formats.read_lines(save("f", content)) == [content.decode(encoding)[:-1]]
        except UserError:
            refused += 1
    assert refused < len(lines) / 50
