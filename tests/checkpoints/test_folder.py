import json
import shutil

import gin
import jax
import numpy as np
import pytest

from nc_doc_mt.checkpoints.folder import save_model
from nc_doc_mt.checkpoints.load import load_model, model_fingerprint
from nc_doc_mt.core.errors import UserError
from tests.tiny_models import language_model, translation_model

MODELS = {
    "document": lambda: translation_model(context_sentences=2),
    "xl": lambda: language_model("xl"),
    "lstm": lambda: language_model("lstm"),
}


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_reads_back_whatever_gin_says(kind, tmp_path):
    model = MODELS[kind]()
    save_model(tmp_path, model)
    gin.parse_config("TransformerConfig.activation = 'gelu'\nLSTMConfig.num_layers = 7")
    loaded = load_model(tmp_path)
    assert loaded.module == model.module
    assert loaded.input_tokenizer.encode("the clock") == model.input_tokenizer.encode("the clock")
    jax.tree.map(np.testing.assert_array_equal, loaded.params, model.params)


def test_the_fingerprint_follows_the_content_and_not_the_place(models, tmp_path):
    moved = shutil.copytree(models["proposal"], tmp_path / "moved")
    prints = [model_fingerprint(path) for path in (moved, models["proposal"], models["channel"])]
    assert prints[0] == prints[1] != prints[2]


def test_a_newer_or_damaged_folder_is_refused(models, tmp_path):
    folder = shutil.copytree(models["lm"], tmp_path / "lm")
    (folder / "parameters.safetensors").write_bytes(b"cut short")
    with pytest.raises(UserError, match=r"parameters\.safetensors: missing or damaged"):
        load_model(folder)
    (folder / "model.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(UserError, match="newer"):
        load_model(folder)
