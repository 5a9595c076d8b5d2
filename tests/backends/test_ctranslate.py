"""Tiny random models, converted by CTranslate2 and compared with PyTorch."""

import functools
import io
import json
import shutil
import sys
import types

import numpy as np
import pytest
import sentencepiece
import tokenizers

from nc_doc_mt import Translator, UserError
from nc_doc_mt.backends import loops
from nc_doc_mt.backends.model import Direction, ModelOptions
from nc_doc_mt.backends.registry import open_model
from nc_doc_mt.core.protocols import ModelInput

pytestmark = pytest.mark.slow

SOURCES = ["die uhr", "sie war sehr alt und blieb stehen"]
# A family's own pieces; what it reads around a German sentence; what begins its English.
FAMILIES = {
    "t5": (["<extra_id_0>"], "translate German to English: {}", [], []),
    "marian": ([">>eng<<", ">>fra<<"], "{}", [">>eng<<"], []),
    "nllb": (["deu_Latn", "eng_Latn"], "{}", ["deu_Latn"], ["eng_Latn"]),
    "m2m": (["__de__", "__en__"], "{}", ["__de__"], ["__en__"]),
}
TOKENIZER_FILES = {"t5": ["spiece.model"], "marian": ["source.spm", "target.spm"]}
GERMAN_TO_ENGLISH = Direction("de", "en")


@functools.cache
def splitter():
    file = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*SOURCES, "translate German to English: the clock"]),
        model_writer=file,
        model_type="char",
        hard_vocab_limit=False,
        minloglevel=2,
    )
    return sentencepiece.SentencePieceProcessor(model_proto=file.getvalue())


def random_model(family, size):
    import torch
    import transformers

    torch.manual_seed(0)
    ids = {"vocab_size": size, "eos_token_id": 2, "pad_token_id": size - 1}
    if family == "t5":
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 24, "num_layers": 1, "num_heads": 2}
        config = transformers.T5Config(**ids, **sizes, decoder_start_token_id=size - 1)
        return transformers.T5ForConditionalGeneration(config).eval()
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 24}
    sizes = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()}
    sizes |= {"d_model": 16, "init_std": 0.2, "scale_embedding": True}
    if family != "marian":
        ids["pad_token_id"] = 1  # positions are counted from it
        config = transformers.M2M100Config(**ids, **sizes, decoder_start_token_id=2)
        return transformers.M2M100ForConditionalGeneration(config).eval()
    config = transformers.MarianConfig(**ids, **sizes, decoder_start_token_id=size - 1)
    model = transformers.MarianMTModel(config).eval()
    model.final_logits_bias[0, -1] = -1e4  # the converter takes <pad> out of the softmax
    return model


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    """Returns a family's folder, and PyTorch's log p(English | German) by the same weights."""
    converters = pytest.importorskip("ctranslate2.converters")
    torch = pytest.importorskip("torch")

    @functools.cache
    def convert(family):
        own, form, lead, forced = FAMILIES[family]
        pieces = [*map(splitter().id_to_piece, range(len(splitter()))), *own, "<pad>"]
        ids, model = {p: i for i, p in enumerate(pieces)}, random_model(family, len(pieces))
        marks = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
        tokenizer = types.SimpleNamespace(
            **marks,
            pad_token="<pad>",
            special_tokens_map={},
            get_vocab=ids.copy,
            convert_ids_to_tokens=pieces.__getitem__,
        )

        @torch.no_grad()
        def expected(source, target, ended=True):
            inputs = [*(ids[p] for p in lead), *splitter().encode(form.format(source)), 2]
            labels = [*(ids[p] for p in forced), *splitter().encode(target), *[2] * ended]
            logits = model(torch.tensor([inputs]), labels=torch.tensor([labels])).logits[0]
            return logits.log_softmax(-1)[range(len(labels)), labels][len(forced) :].sum().item()

        folder = tmp_path_factory.mktemp(family)
        model.config.save_pretrained(folder)
        converter = converters.TransformersConverter(str(folder))
        converter.load_model = lambda *_, **__: model
        converter.load_tokenizer = lambda *_, **__: tokenizer
        converter.convert(str(folder / "converted"))
        for name in TOKENIZER_FILES.get(family, ["sentencepiece.bpe.model"]):
            (folder / "converted" / name).write_bytes(splitter().serialized_model_proto())
        return folder / "converted", expected

    return convert


@pytest.fixture
def folder(converted, tmp_path):
    """A copy of the T5 model, to change."""
    return shutil.copytree(converted("t5")[0], tmp_path / "model")


def scores(folder, targets, direction=GERMAN_TO_ENGLISH):
    scorer = open_model(str(folder), ModelOptions()).pair_scorer(direction)
    return scorer.score([ModelInput(SOURCES[0])] * len(targets), targets)


@pytest.mark.parametrize("family", FAMILIES)
def test_scores_are_pytorchs_sums_with_the_end_and_without_the_language_tag(converted, family):
    (folder, expected), targets = converted(family), ["the clock was so old", "a", ""]
    wanted = [expected(SOURCES[0], target) for target in targets]
    np.testing.assert_allclose(scores(folder, targets), wanted, atol=1e-3)


@pytest.mark.parametrize("sample", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_candidate_has_the_score_of_its_text(converted, family, sample, monkeypatch):
    from nc_doc_mt.backends.ctranslate.pieces import Side

    # A random model writes spaces anywhere, which would not survive being read again.
    monkeypatch.setattr(Side, "text", lambda _, pieces: f"[{''.join(pieces)}]")
    monkeypatch.setattr(
        "nc_doc_mt.backends.ctranslate.pieces.Framing.target",
        lambda self, text: [*self.forced, *text[1:-1]],
    )
    folder, _ = converted(family)
    model = open_model(str(folder), ModelOptions(sample=sample, temperature=2.0))
    passages = [ModelInput(source) for source in SOURCES]
    pools = model.proposer(GERMAN_TO_ENGLISH, 0).propose(passages, 16)
    for passage, pool in zip(passages, pools, strict=True):
        texts = [candidate.text for candidate in pool]
        assert 1 < len(set(texts)) == len(texts) <= 16
        assert not any(mark in text for text in texts for mark in "<_")
        wanted = model.pair_scorer(GERMAN_TO_ENGLISH).score([passage] * len(texts), texts)
        np.testing.assert_allclose([c.proposal for c in pool], wanted, atol=1e-3)


@pytest.mark.parametrize("family", ["t5", "nllb"])
def test_candidates_begin_as_asked_and_have_the_whole_score(converted, family):
    folder, expected = converted(family)
    proposer = open_model(str(folder), ModelOptions()).proposer(GERMAN_TO_ENGLISH, 0)
    passages = [ModelInput(SOURCES[0], beginning=text) for text in ("the clock was so", "a")]
    for passage, pool in zip(passages, proposer.propose(passages, 3), strict=True):
        for candidate in pool:
            assert candidate.text.startswith(passage.beginning)
            wanted = expected(passage.text, candidate.text)
            assert candidate.proposal == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize("family", ["t5", "nllb"])
def test_a_branch_has_pytorchs_ratio(converted, family):
    (folder, expected), drafts = converted(family), ["a h", "c a k"]
    brancher = open_model(str(folder), ModelOptions()).brancher(GERMAN_TO_ENGLISH)
    found = brancher.branches([*map(ModelInput, SOURCES)], drafts, 3)
    assert any(found)
    for source, draft, branches in zip(SOURCES, drafts, found, strict=True):
        for branch in branches:
            other, own = draft[: branch.offset] + branch.word, draft[: branch.offset + 1]
            wanted = expected(source, other, ended=False) - expected(source, own, ended=False)
            assert branch.log_ratio == pytest.approx(wanted, abs=1e-3)


def test_no_candidate_loops(converted):
    proposer = open_model(str(converted("t5")[0]), ModelOptions()).proposer(GERMAN_TO_ENGLISH, 0)
    [pool] = proposer.propose([ModelInput("die uhr")], 2)
    assert max(loops.repeats(candidate.text) for candidate in pool) <= 3


def test_one_folder_is_proposal_and_channel_on_the_command_line(folder, cli, tmp_path):
    (tmp_path / "in.txt").write_text("die uhr\n")
    roles = ["--proposal", folder, "--channel", folder, "--source-lang", "de", "--weights", "lm=0"]
    assert cli("translate", tmp_path / "in.txt", *roles, "-k3", "-o", tmp_path / "o.jsonl")[0] == 0
    (sentence,) = json.loads((tmp_path / "o.jsonl").read_text())["sentences"]
    backwards = open_model(str(folder), ModelOptions()).pair_scorer(Direction("en", "de"))
    wanted = backwards.score([ModelInput(sentence["translation"])], ["die uhr"])
    assert sentence["scores"]["channel"] == pytest.approx(wanted[0], abs=1e-3)


def test_a_tokenizer_json_gives_the_scores_that_the_sentencepiece_model_does(folder):
    targets = ["the clock", "the 钟"]
    wanted = scores(folder, targets)
    pieces = [(splitter().id_to_piece(i), -1.0) for i in range(len(splitter()))]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, 0))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.decoder = tokenizers.decoders.Metaspace()
    tokenizer.enable_truncation(3)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "spiece.model").unlink()
    found = scores(folder, [*targets, "the </s>"])  # an end mark in the text is only unknown
    np.testing.assert_allclose(found, [*wanted, wanted[-1]], atol=1e-4)


def test_the_end_of_the_source_is_not_doubled_where_the_model_adds_it(folder):
    wanted, config = scores(folder, ["the clock"]), folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"add_source_eos": True}))
    np.testing.assert_allclose(scores(folder, ["the clock"]), wanted, atol=1e-4)


def test_madlad_is_prompted_with_its_tag(folder):
    from nc_doc_mt.backends.ctranslate.pieces import framing

    listed = folder / "shared_vocabulary.json"
    listed.write_text(json.dumps([*json.loads(listed.read_text()), "<2en>", "<2de>"]))
    assert framing(folder, GERMAN_TO_ENGLISH).prompt == "<2en> "


def test_the_fingerprint_follows_the_content_and_not_the_place(converted, folder):
    original, copy = (open_model(str(f), ModelOptions()) for f in (converted("t5")[0], folder))
    (folder / "README.md").write_text("notes")
    assert copy.fingerprint() == original.fingerprint()
    (folder / "model.bin").write_bytes(b"other")
    assert copy.fingerprint() != original.fingerprint()


def translate(folder, sentence="die uhr", source_lang="de"):
    weights = {"lm": 0, "channel": 0}
    return Translator(proposal=folder, source_lang=source_lang, weights=weights).translate(
        [sentence]
    )


@pytest.mark.parametrize(
    ("file", "kept", "message"),
    [
        ("spiece.model", None, "has no tokenizer: copy"),
        ("shared_vocabulary.json", None, "not a translation model"),
        ("config.json", None, "cannot read the model"),
        ("spiece.model", 100, "cannot read the model"),
        ("model.bin", 100, "cannot read the model"),
        ("model.bin", 0, "cannot read the model"),
    ],
)
def test_a_missing_or_cut_file_is_named(folder, file, kept, message):
    data = (folder / file).read_bytes()
    (folder / file).unlink()
    if kept is not None:
        (folder / file).write_bytes(data[:kept])
    with pytest.raises(UserError, match=message):
        translate(folder)


def test_what_the_model_cannot_take_is_refused(converted, folder, monkeypatch):
    with pytest.raises(UserError, match=r"sentence 1.*too long"):
        translate(folder, "uhr " * 200)
    with pytest.raises(UserError, match="another language"):
        translate(folder, "钟停了")
    with pytest.raises(UserError, match=r"deu_Latn, eng_Latn.*but not fi"):
        translate(converted("nllb")[0], source_lang="fi")
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    with pytest.raises(UserError, match=r"nc-doc-mt\[ctranslate2]"):
        translate(folder)
