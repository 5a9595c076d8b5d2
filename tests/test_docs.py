"""The manual's commands, run in its order, with tiny models in place of the hub's."""

import dataclasses
import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import gin
import pytest

import nc_doc_mt
from nc_doc_mt.checkpoints import huggingface
from nc_doc_mt.cli.main import COMMANDS
from nc_doc_mt.experiments import synthetic
from nc_doc_mt.experiments.results import markdown_table
from tests import tiny_models
from tests.training.runs import TINY

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SMALLER = {
    "train": [f"--gin.{name}={value!r}" for name, value in TINY.items()],
    "experiment": ["--gin.Experiment.stages=[@text/Synthesize()]"],  # test_smoke runs the rest
}


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S)


def stand_in(name, *languages):
    terse = tiny_models.translation_model(logit_bias=True)
    terse.params["embedder"]["bias"][terse.output_tokenizer.end_ids] = 20
    lm = tiny_models.language_model("xl")
    return {
        "google/flan-t5-base": terse,
        "openai-community/gpt2": lm,
        "HuggingFaceTB/SmolLM2-135M": lm,
    }[name]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.long] * (page.name == "training.md"))
        for page in PAGES
        if blocks(page)
    ],
)
def test_the_commands_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(huggingface, "load", stand_in)
    monkeypatch.delattr(huggingface, "for_languages")
    monkeypatch.setattr(huggingface, "fingerprint", str)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy("examples/story.en.txt", "story.txt")
    synthetic.write_corpus(tmp_path, train=8, held_out=1)
    for language, code in blocks(page):
        if language == "python":
            exec(code, {})
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program == "make":
                assert arguments == ["demo"]
                runpy.run_path("examples/demo.py")["main"]()
                continue
            status, _, errors = cli(*arguments, *SMALLER.get(arguments[0], ()))
            assert (program, status) == ("nc-doc-mt", 0), f"{line}\n{errors}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_studys_tables_are_those_of_its_result_file():
    stages = json.loads((ROOT / "docs/results.json").read_text())["stages"].values()
    tables = [stage["figures"]["rows"] for stage in stages if "rows" in stage["figures"]]
    assert len(tables) == 8
    for rows in tables:
        page = (ROOT / "docs/results.md").read_text()
        assert re.sub(r" +|--+", "", markdown_table(rows)) in re.sub(r" +|--+", "", page)


def test_the_reference_names_the_whole_public_interface():
    configurables = [c for name, c in gin.config._REGISTRY.items() if name.startswith("nc_doc_mt")]
    fields = [f.name for c in configurables for f in dataclasses.fields(c.wrapped) if f.init]
    wanted = {*COMMANDS, *nc_doc_mt.__all__, *(c.name for c in configurables), *fields}
    assert not wanted - set(re.findall(r"`(\w+)", (ROOT / "docs/reference.md").read_text()))
