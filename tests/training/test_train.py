import shutil

import numpy as np
import pytest
import sentencepiece
from flax.traverse_util import flatten_dict

from nc_doc_mt.backends.jax.pair_scorer import PackedPairScorer
from nc_doc_mt.backends.jax.prefix_scorer import prefix_scorer
from nc_doc_mt.checkpoints.load import load_model
from nc_doc_mt.cli.main import main
from nc_doc_mt.core import config
from nc_doc_mt.core.files import sole_writer
from nc_doc_mt.core.protocols import ModelInput
from tests.training.runs import command, figures, parameters

pytestmark = pytest.mark.slow
shares_a_run = pytest.mark.xdist_group("trained")
MUON = {"Optimizer.name": "muon", "Checkpoints.average": 2}


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    with config.isolated():
        assert main(command(data, folder, changes=MUON | {"Development.bleu_sentences": 2})) == 0
    return folder


@pytest.fixture
def train(cli, data, tmp_path):
    def run(name, run="transformer_small", changes=None, data=data, status=0):
        found, _, errors = cli(*command(data, tmp_path / name, run, changes))
        assert found == status, errors
        return errors

    return run


@shares_a_run
def test_a_run_leaves_a_model_its_figures_and_its_configuration(train, trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "model")
    assert figures(folder)[-1] < figures(folder)[0]
    assert figures(folder, "averaged_checkpoints") == [2]
    assert len(figures(folder, "dev_bleu")) == len(figures(folder, "dev_perplexity")) == 2
    assert "TransformerConfig.emb_dim = 16" in (folder / "config.gin").read_text()
    assert any((folder / "tensorboard").iterdir())
    assert "already been trained" in train("model", changes=MUON)
    assert "emb_dim is 16" in train("model", changes={"TransformerConfig.emb_dim": 8}, status=2)


@shares_a_run
def test_step_two_leaves_the_sentence_model_untouched_and_reads_context(train, trained, tmp_path):
    train("two", "document_transformer_small", {"INITIAL_CHECKPOINT_PATH": str(trained)})
    one, two = (flatten_dict(parameters(path), sep="/") for path in (trained, tmp_path / "two"))
    assert set(one) == {path for path in two if "context" not in path}
    for path in one:
        np.testing.assert_array_equal(one[path], two[path])
    assert np.any(two["decoder/layers/context_gate/opening/kernel"])  # it starts at zero
    passages = [
        ModelInput("然后卖书。", (text,)) for text in ("女王买了三本书。", "明天国王会借车。")
    ]
    scorer = PackedPairScorer(load_model(tmp_path / "two"))
    first, second = scorer.score(passages, ["Then she sold the books."] * 2)
    assert abs(first - second) > 1e-3


@pytest.mark.parametrize("run", ["transformer_xl_small", "lstm_small"])
def test_the_development_loss_of_an_lm_is_what_the_decoder_scores(train, data, tmp_path, run):
    train("lm", run, {"Development.max_batches": 9})
    model = load_model(tmp_path / "lm")
    scorer, total, tokens, last = prefix_scorer(model), 0.0, 0, None
    lines = ((data.parent / f"dev.{kind}").read_text().splitlines() for kind in ("en", "docids"))
    for text, document in zip(*lines, strict=True):
        if document != last:
            states, last = [scorer.start()], document
        total += scorer.score(states, [text])[0, 0]
        tokens += len(model.input_tokenizer.encode(text)) + 1
        states = scorer.advance(states, [text])
    assert figures(tmp_path / "lm", "dev_loss") == pytest.approx([-total / tokens], abs=1e-3)


@shares_a_run
def test_a_run_that_diverges_spares_its_checkpoint_and_resumes_as_an_unbroken_one(
    train, trained, tmp_path
):
    folder = shutil.copytree(trained, tmp_path / "model")
    shutil.rmtree(folder / "checkpoints/8")
    before = (folder / "parameters.safetensors").read_bytes()
    errors = train("model", changes=MUON | {"Optimizer.learning_rate": 1e38}, status=2)
    assert "the checkpoint of step 4 is intact" in errors
    assert (folder / "parameters.safetensors").read_bytes() == before
    assert "resuming from step 4" in train("model", changes=MUON)
    assert figures(folder) == pytest.approx(figures(trained))


def test_a_second_writer_of_a_model_folder_is_refused(train, tmp_path):
    (tmp_path / "model").mkdir()
    with sole_writer(tmp_path / "model/.lock", "model"):
        assert "another" in train("model", status=2)


def test_a_pretrained_model_adapts_to_new_text(cli, train, data, tmp_path):
    transformers = pytest.importorskip("transformers")
    tokenizers = pytest.importorskip("tokenizers")
    text, pretrained = data.parent / "mono.en.gz", tmp_path / "gpt2"
    sizes = transformers.GPT2Config(vocab_size=300, n_embd=16, n_layer=1, n_head=2, bos_token_id=0)
    transformers.GPT2LMHeadModel(sizes).save_pretrained(pretrained)
    vocabulary = tokenizers.ByteLevelBPETokenizer()
    vocabulary.train_from_iterator(["Then she sold the books."] * 2, 300, special_tokens=["<s>"])
    vocabulary.save(str(pretrained / "tokenizer.json"))
    files = "--target", text, "--dev-target", data.parent / "dev.en"
    assert cli("prepare", *files, "--vocabulary", pretrained, "-o", tmp_path / "p")[0] == 0
    changes = {"INITIAL_CHECKPOINT_PATH": str(pretrained), "Optimizer.learning_rate": 0.01}
    changes |= {"TransformerConfig.mlp_dim": 64, "Checkpoints.select": "loss"}
    assert "vocabulary is not that of" in train("wrong", "finetune", changes, status=2)
    train("adapted", "finetune", changes, data=tmp_path / "p")
    scorers = [prefix_scorer(load_model(path)) for path in (pretrained, tmp_path / "adapted")]
    before, after = (s.score([s.start()], ["Then he sold the car."])[0, 0] for s in scorers)
    assert after > before + 5
    assert figures(tmp_path / "adapted", "step")[0] == 0  # the initial model competed


def test_a_users_seqio_mixture_trains_by_name(train, tmp_path):
    import seqio

    (tmp_path / "pairs.tsv").write_text("eins zwei\tone two\ndrei vier\tthree four\n" * 20)
    sentencepiece.SentencePieceTrainer.train(
        input=tmp_path / "pairs.tsv",
        model_prefix=tmp_path / "pieces",
        model_type="char",
        **{"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1, "minloglevel": 2},
    )
    feature = seqio.Feature(seqio.SentencePieceVocabulary(str(tmp_path / "pieces.model")))

    @seqio.map_over_dataset
    def columns(line):
        import tensorflow as tf

        parts = tf.strings.split(line, "\t")
        return {"inputs": parts[0], "targets": parts[1]}

    seqio.TaskRegistry.add(
        "numbers",
        seqio.TextLineDataSource(
            {"train": str(tmp_path / "pairs.tsv"), "dev": str(tmp_path / "pairs.tsv")}
        ),
        {"inputs": feature, "targets": feature},
        preprocessors=[columns, seqio.preprocessors.tokenize_and_append_eos],
    )
    seqio.MixtureRegistry.add("all_numbers", ["numbers"], default_rate=1)
    train("model", changes={"Development.bleu_sentences": 1}, data="all_numbers")
    assert figures(tmp_path / "model", "dev_bleu")
    assert figures(tmp_path / "model")[-1] < figures(tmp_path / "model")[0]
    tokenizer = load_model(tmp_path / "model").output_tokenizer
    assert tokenizer.encode("one two") == feature.vocabulary.encode("one two")
