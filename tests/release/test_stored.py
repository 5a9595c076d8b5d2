import json
from pathlib import Path

import pytest

from nc_doc_mt import Translator
from tests.release import calls

pytestmark = pytest.mark.xdist_group("release")
ANSWERS = calls.read(calls.HERE / "stored/answers.json")


def assert_keeps(found, released, place="answer"):
    """Keys may have been added since, and numbers may differ as they do between processors."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert key in found, place
            assert_keeps(found[key], value, f"{place}.{key}")
    elif isinstance(released, list):
        assert len(found) == len(released), place
        for index, pair in enumerate(zip(found, released, strict=True)):
            assert_keeps(*pair, f"{place}[{index}]")
    elif isinstance(released, float):
        assert found == pytest.approx(released, rel=1e-4, abs=1e-3), place
    elif not place.endswith(".signature"):  # which has sacreBLEU's version
        assert found == released, place


@pytest.mark.parametrize("name", calls.COMMANDS)
def test_a_command_gives_the_answer_that_it_gave(name, succeed):
    arguments, output = calls.answer(name)
    succeed(arguments)
    assert_keeps(calls.read(output), ANSWERS["commands"][name])


@pytest.mark.parametrize("name", calls.FINGERPRINTS)
def test_the_same_settings_have_the_same_fingerprint(name, stored):
    assert Translator(**calls.FINGERPRINTS[name]).fingerprint() == ANSWERS["fingerprints"][name]


@pytest.mark.parametrize("name", calls.BATCHES)
def test_a_batch_resumes_with_the_settings_that_it_began_with(name, succeed):
    (done,) = Path("batches", name).glob(".batch/*/*.jsonl")
    done.write_text(
        json.dumps({**calls.read(done)[0], "score": 1.0}) + "\n"
    )  # to see that it stays
    succeed(calls.batch(name))
    succeed(calls.batch(name, "--merge", "-o", "answer.jsonl"))
    first, *rest = ANSWERS["batches"][name]
    found = calls.read("answer.jsonl")
    if name == "glossary":  # the release left two terms of the last document unused
        assert found.pop()["sentences"][0]["scores"]["glossary"] == 2
        assert rest.pop()["sentences"][0]["scores"]["glossary"] == 0
    assert_keeps(found, [{**first, "score": 1.0}, *rest])


def test_a_back_translation_resumes_after_its_finished_part(succeed):
    (done,) = Path("news").glob(".parts/*/*.txt")
    done.write_text("Schon fertig.\n" + done.read_text().split("\n", 1)[1])
    succeed(calls.BACKTRANSLATE.split())
    lines = Path("news/source.txt").read_text().splitlines()
    assert (len(lines), lines[0]) == (2002, "Schon fertig.")
    assert lines[-4:] == ANSWERS["back-translation"]


@pytest.mark.slow
@pytest.mark.parametrize("role", calls.TRAININGS)
def test_training_resumes_as_if_it_had_never_stopped(role, cli, stored):
    status, _, errors = cli(*calls.train(role))
    assert (status, "resuming from step 4" in errors) == (0, True), errors
    assert_keeps(calls.losses(role), ANSWERS["losses"][role])


def test_prepared_text_lends_its_vocabulary(succeed):
    lender = Path("study/data/english")
    succeed(["prepare", "--target", "given/train.en", "--vocabulary", lender, "-o", "again"])
    sizes = calls.read(lender / "prepared.json")["splits"]
    assert_keeps(calls.read("again/prepared.json")["splits"], sizes)


def test_an_experiment_runs_only_the_stage_at_which_it_stopped(cli, stored):
    finished = calls.read("study/results.json")["stages"]
    status, _, errors = cli(*calls.EXPERIMENT.split())
    assert (status, errors.count("already done")) == (0, len(finished)), errors
    assert_keeps(calls.read("study/results.json")["stages"], finished)
    assert_keeps(calls.read("study/translations/last.jsonl"), calls.read(calls.RESULT))
