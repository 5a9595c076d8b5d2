import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.text.preprocessing import Preprocessing
from nc_doc_mt.text.trained_tokenizer import FILE_NAME, load_tokenizer, train_tokenizer

LINES = ['"Don\'t go," she said.', "我们走吧 好吗", "走吧 Tom 我们 3 点走", "a </s> b <pad>"] * 2
CHARACTERS = train_tokenizer(LINES, 200)
BYTES = train_tokenizer(LINES, 300, byte_level=True)


def pieces(tokenizer, text):
    return [tokenizer.backend.id_to_token(i) for i in tokenizer.encode(text)]


@given(st.text(sorted(set("".join(LINES)))))
def test_known_characters_come_back_with_only_their_spaces_tidied(text):
    assert CHARACTERS.decode(CHARACTERS.encode(text)) == " ".join(text.split())


@given(st.text())
def test_a_byte_level_vocabulary_spells_any_text(text):
    ids = BYTES.encode(text)
    assert BYTES.decode(ids) == " ".join(text.split())
    assert not BYTES.reserved_ids & set(ids)


@pytest.mark.parametrize("tokenizer", [CHARACTERS, BYTES])
def test_text_that_spells_a_special_token_is_only_text(tokenizer, tmp_path):
    tokenizer.save(tmp_path)
    ids = load_tokenizer(tmp_path).encode("a </s> b <pad>")
    assert not {*tokenizer.end_ids, *tokenizer.reserved_ids} & set(ids)


def test_an_unseen_character_is_unknown():
    assert CHARACTERS.encode("猫") == [CHARACTERS.unknown_id]


def test_pieces_keep_contractions_whole_and_punctuation_apart():
    assert pieces(CHARACTERS, '"Don\'t go,"') == ['▁"', "Don't", "▁go", ',"']


def test_a_chinese_word_is_spelt_alike_wherever_it_stands():
    assert pieces(CHARACTERS, "走吧 走吧") == ["走吧", "▁", "走吧"]


def test_a_saved_tokenizer_keeps_its_preprocessing_and_true_cases(tmp_path):
    steps = Preprocessing("en", moses=True, casing="true")
    lines = [steps.tokenize("The dog saw Tom, and the cat.")] * 2
    trained = train_tokenizer(lines, 100, steps)
    trained.save(tmp_path / "new")
    loaded = load_tokenizer(tmp_path / "new")
    assert pieces(loaded, "The cat saw Tom.") == ["▁the", "▁cat", "▁saw", "▁Tom", "▁."]
    assert loaded.decode(loaded.encode("The cat saw Tom.")) == "The cat saw Tom."
    assert loaded.fingerprint() == trained.fingerprint() != CHARACTERS.fingerprint()


def test_training_twice_gives_one_vocabulary():
    assert train_tokenizer(LINES, 45).fingerprint() == train_tokenizer(LINES, 45).fingerprint()


def test_the_size_is_a_limit_even_with_many_characters():
    assert train_tokenizer(LINES, 20).size == 20
    with pytest.raises(UserError, match="too small"):
        train_tokenizer(LINES, 100, byte_level=True)


def test_a_newer_or_damaged_file_is_refused(tmp_path):
    (tmp_path / FILE_NAME).write_text(json.dumps({"version": 2}))
    with pytest.raises(UserError, match="newer"):
        load_tokenizer(tmp_path)
    (tmp_path / FILE_NAME).write_text("{")
    with pytest.raises(UserError, match="cannot read the vocabulary"):
        load_tokenizer(tmp_path)
