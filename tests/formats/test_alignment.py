import pytest

from nc_doc_mt import UserError, formats
from tests.formats.samples import SAMPLES, read, sources
from tests.formats.test_markup import COLLECTIONS


def references(source, reference, save):
    corpus = read(save("src", source), references=(save("ref", reference),))
    return [sentence.references[0] for sentence in corpus.sentences]


def texts(translations):
    return [list(one.sentences) for one in translations]


def test_an_empty_line_in_a_reference_is_an_empty_translation(save):
    assert references("a\nb\nc\n\nd\n", "A\n\nC\n\n\n", save) == ["A", "", "C", ""]


@pytest.mark.parametrize("source", ["a\nb\n\nc\n", "a\nb\n\n\n\nc\n\n", SAMPLES["sgml"]])
@pytest.mark.parametrize("reference", ["A\nB\n\nC\n", "A\nB\nC", "\nA\nB\n\n\nC\n\n\n"])
def test_blank_lines_between_documents_need_not_agree(save, source, reference):
    assert references(source, reference, save) == ["A", "B", "C"]


def test_a_lost_line_is_not_made_up_for_by_a_blank_one(save):
    with pytest.raises(UserError, match=r"ref has 3 lines \(1 blank\) but src has 4 lines"):
        references("a\nb\n\nc\n", "A\n\nC\n", save)


def test_a_break_in_another_place_is_refused(save):
    with pytest.raises(UserError, match="ref:3: text opposite a break between documents in src"):
        references("a\nb\n\nc\n", "A\n\nB\nC\n", save)


def test_counts_that_disagree_name_both_files_and_both_counts(save):
    with pytest.raises(UserError, match="hyp has 1000 lines but ref has 999 lines"):
        formats.read_parallel([save("hyp", "a\n" * 1000)], [save("ref", "a\n" * 999)])
    with pytest.raises(UserError, match="hyp has 999 lines but ref has 1000 lines"):
        formats.read_parallel([save("hyp", "a\n" * 999)], [save("ref", "a\n" * 1000)])


def test_a_document_of_another_length_is_named(save):
    shorter = SAMPLES["sgml"].replace('<seg id="2">Er grüßt.</seg>', "")
    with pytest.raises(UserError, match="document 'a' has 1 sentences in ref but 2 in src"):
        references(SAMPLES["sgml"], shorter, save)


def test_without_a_source_only_a_line_blank_in_every_file_is_a_break(save):
    found = formats.read_parallel([save("h", "a\n\nc\n\nd\n\n")], [save("r", "A\nB\n\n\nD\n")])
    assert texts(found.hypotheses) == [["a", "", "c", "d"]]
    assert texts(found.references) == [["A", "B", "", "D"]]
    assert [len(document.sentences) for document in found.corpus.documents] == [3, 1]


def test_document_ids_group_hypotheses_and_references(save):
    options = formats.ReadOptions(docids=save("i", "x\nx\ny\n"))
    found = formats.read_parallel([save("h", "a\n\nc\n")], [save("r", "A\n\nC\n")], options)
    assert sources(found.corpus) == [["A", ""], ["C"]]


def test_each_system_of_an_xml_file_is_a_hypothesis(save):
    found = formats.read_parallel([save("f", COLLECTIONS)], ["f"])
    assert [one.name for one in found.hypotheses] == ["f:one", "f:two"]
    assert texts(found.hypotheses) == [["1a", ""], ["2a", "2c"]]
    assert texts(found.references) == [["A", "C"]]


def test_a_list_stands_for_its_first_candidates(save):
    found = formats.read_parallel([save("h", SAMPLES["nbest"])], [save("r", SAMPLES["tsv"])])
    assert texts(found.hypotheses) == [["Über uns ist Platz.", "Er grüßt.", "Sie lächelt."]]
    assert texts(found.references) == [["There is room above us.", "He says hello.", "She smiles."]]


def test_the_source_in_an_xml_file_is_never_scored_as_a_translation(save):
    save("f", "<dataset><doc><src><seg>a</seg></src></doc></dataset>")
    with pytest.raises(UserError, match="f holds no system's output"):
        formats.read_parallel(["f"], [save("r", "A\n")])
    with pytest.raises(UserError, match="f holds no references"):
        formats.read_parallel(["r"], ["f"])


def test_tokenised_text_is_scored_as_it_is_with_a_warning(save, caplog):
    found = formats.read_parallel([save("h", "He came .\n")], [save("r", "He came.\n")])
    assert texts(found.hypotheses) == [["He came ."]]
    assert "h: has tokenisation" in caplog.text
