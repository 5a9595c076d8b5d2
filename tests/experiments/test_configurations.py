"""The studies that are too large to run in a test: what their stages would do."""

import gin
import pytest

from nc_doc_mt.core import config
from nc_doc_mt.experiments import Experiment
from nc_doc_mt.training.step import configured_trainer


def steps(name, folder):
    macros = [f"{macro} = '{folder}/{macro}'" for macro in ("OUTPUT_DIR", "DATA_DIR", "MONO")]
    config.parse([f"experiments/{name}.gin"], macros)
    return Experiment().steps()


@pytest.mark.parametrize("name", ["zh_en_small", "zh_en_study", "zh_en_bible", "nist", "wmt19"])
def test_each_stage_does_its_own_work_from_the_data_and_the_stages_before_it(name, tmp_path):
    seen = []
    for stage, study in steps(name, tmp_path):
        with gin.config_scope(list(stage.scope)):
            needs = stage.needs(study)
        # A binding in the wrong scope would leave two stages alike.
        assert (type(stage), needs) not in seen, stage.label
        seen.append((type(stage), needs))
        for path in map(str, [*needs.files, *needs.models]):
            given = "DATA_DIR" in path or "MONO" in path or path.endswith("gpt2")
            assert given or study.will_hold(path), f"{stage.label} needs {path}"


@pytest.mark.parametrize(
    ("name", "scope", "sizes"),
    [("nist", "mt/proposal", (512, 6, 2)), ("wmt19", "lm/sentences", (1024, 24, 0))],
)
def test_the_papers_models_have_its_sizes(name, scope, sizes, tmp_path):
    steps(name, tmp_path)
    with gin.config_scope(scope):
        model = configured_trainer().module.config
    assert (model.emb_dim, model.num_layers, model.context_sentences) == sizes
