import pytest

from nc_doc_mt.backends.jax.proposer import BeamProposer
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.preparation import backtranslate
from tests.tiny_models import translation_model

LINES = ["he", "it was old", "the clock", "she hung it"]


@pytest.fixture
def run(cli, models, tmp_path):
    (tmp_path / "mono").write_text("{}\n{}\n\n{}\n{}\n".format(*LINES))

    def run(name, *options):
        command = ("backtranslate", tmp_path / "mono", "--channel", models["channel"])
        status, _, _ = cli(*command, "-o", tmp_path / name, *options)
        return status or [
            (tmp_path / name / file).read_text().splitlines() for file in backtranslate.FILES
        ]

    return run


def test_each_line_gets_the_channels_best_and_documents_stay(run):
    sources, targets, ids = run("out")
    pools = BeamProposer(translation_model(1)).propose([ModelInput(line) for line in LINES], 4)
    assert (sources, targets) == ([pool[0].text for pool in pools], LINES)
    assert ids[0] == ids[1] != ids[2] == ids[3]


def test_an_interrupted_job_redoes_no_finished_part(run, monkeypatch):
    monkeypatch.setattr(backtranslate, "_PART_LINES", 2)
    clean, asked, propose = run("clean", "--sample"), [], BeamProposer.propose

    def fail_once(self, passages, k):
        asked.append(passages[0].text)
        if len(asked) == 2:
            raise KeyboardInterrupt
        return propose(self, passages, k)

    monkeypatch.setattr(BeamProposer, "propose", fail_once)
    assert run("out", "--sample") == 130
    assert run("out", "--sample") == clean
    assert asked == ["he", "the clock", "the clock"]
