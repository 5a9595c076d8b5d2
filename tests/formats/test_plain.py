"""Plain text, document ids, marker lines and prose."""

import pytest

from nc_doc_mt import UserError
from tests.formats.samples import read, sources, written


def test_blank_lines_part_documents_and_the_output_has_the_same_lines(save):
    corpus = read(save("f", "\n a \n\u3000\u3000b\n\n\u3000\n\nc"))
    assert sources(corpus) == [["a", "b"], ["c"]]
    assert written(corpus, "ABC") == "\nA\nB\n\n\n\nC\n"


def test_a_translation_never_adds_a_line(save):
    assert written(read(save("f", "a\nb\n")), ["x\ny", "x\u2028y"]) == "x y\nx y\n"


def test_with_ids_an_empty_line_is_an_empty_sentence(save):
    corpus = read(save("f", "a\n\nb\n\n"), docids=save("i", "news\t1\nnews\t1\nnews\t2\nnews\t2\n"))
    assert [document.id for document in corpus.documents] == ["news\t1", "news\t2"]
    assert sources(corpus) == [["a", ""], ["b", ""]]
    assert written(corpus, ["A", "", "B", ""]) == "A\n\nB\n\n"


def test_an_id_that_comes_again_starts_a_document_with_an_id_of_its_own(save):
    corpus = read(save("f", "a\nb\nc\n"), docids=save("i", "x\ny\nx\n"))
    assert [document.id for document in corpus.documents] == ["x", "y", "x#2"]


def test_blank_lines_in_both_files_or_at_the_end_of_one_belong_to_no_document(save):
    assert sources(read(save("f", "a\n\nb\n\n"), docids=save("i", "x\n\ny\n"))) == [["a"], ["b"]]
    assert sources(read(save("f", "a\nb\n"), docids=save("i", "x\ny\n\n"))) == [["a"], ["b"]]


@pytest.mark.parametrize("count", [2, 5])
def test_ids_of_another_length_name_both_files_and_counts(save, count):
    with pytest.raises(UserError, match=f"src has 3 lines but ids has {count} document ids"):
        read(save("src", "a\nb\nc\n"), docids=save("ids", "x\n" * count))


def test_a_blank_line_among_the_ids_is_no_id(save):
    assert sources(read(save("src", "a\nb\n"), docids=save("ids", "x\n\t\ny\n"))) == [["a"], ["b"]]
    with pytest.raises(UserError, match="src has 3 lines but ids has 2 document ids"):
        read(save("src", "a\nb\nc\n"), docids=save("ids", "x\n\nx\n"))


def test_marker_lines_start_documents_and_stay_in_the_output(save):
    corpus = read(save("f", "[doc]\na\nb\n\n[doc]\n\nc\n[doc]"))
    assert sources(corpus) == [["a", "b"], ["c"]]
    assert written(corpus, "ABC") == "[doc]\nA\nB\n\n[doc]\n\nC\n[doc]\n"


def test_marked_references_may_end_a_document_with_an_empty_line(save):
    source, reference = save("s", "[doc]\na\nb\n[doc]\nc\n"), save("r", "[doc]\nA\n\n[doc]\nC\n")
    found = [s.references for s in read(source, references=(reference,)).sentences]
    assert found == [("A",), ("",), ("C",)]


def test_an_overlong_sentence_is_refused_with_its_line(save):
    with pytest.raises(UserError, match=r"f:2: .* 3,000 words \(the limit is 2,000\).*--prose"):
        read(save("f", "short\n" + "word " * 3000))


def test_a_long_paragraph_is_split_as_prose(save):
    assert len(read(save("f", "It is long. " * 1000), format="prose").sentences) == 1000


def test_three_sentences_on_a_line_stay_one_line_and_earn_a_hint(save, caplog):
    caplog.set_level("INFO")
    corpus = read(save("f", "Er kam. Er sah. Er ging.\n"))
    assert sources(corpus) == [["Er kam. Er sah. Er ging."]]
    assert "--prose" in caplog.text


def test_prose_is_split_and_joined_again_with_its_paragraphs(save):
    corpus = read(save("f", "Ein Titel\n\nEr kam. Er sah. Er ging.\n\n\nEnde.\n"), format="prose")
    assert sources(corpus) == [["Ein Titel", "Er kam.", "Er sah.", "Er ging.", "Ende."]]
    assert written(corpus, "TABCE") == "T\n\nA B C\n\n\nE\n"


def test_wrapped_lines_are_joined_but_a_title_and_list_items_are_not(save):
    text = (
        "Der Umzug\n"
        "Am Montag trugen wir alle Kisten aus dem alten\n"
        "Haus in den Wagen. Danach fuhren wir sehr lange.\n"
        "Es regnete.\n"
        "- Teller\n"
        "- Tassen\n"
    )
    corpus = read(save("f", text), format="prose")
    assert sources(corpus)[0][:2] == [
        "Der Umzug",
        "Am Montag trugen wir alle Kisten aus dem alten Haus in den Wagen.",
    ]
    assert [sentence.place for sentence in corpus.sentences] == [f"f:{n}" for n in range(1, 7)]
    assert written(corpus, "TABCDE") == "T\nA B C\nD\nE\n"


def test_chinese_paragraphs_need_no_blank_lines(save):
    corpus = read(save("f", "\u3000\u3000他来了。她走了。\n\u3000\u3000天黑了。\n"), format="prose")
    assert written(corpus, ["He came.", "She left.", "Dusk."]) == "He came. She left.\nDusk.\n"


def test_chinese_translations_are_joined_without_spaces(save):
    corpus = read(save("f", "He came. She left.\n"), format="prose")
    assert written(corpus, ["他来了。", "她走了。"]) == "他来了。她走了。\n"
