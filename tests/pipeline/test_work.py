import logging
import os
from pathlib import Path

import pytest

from nc_doc_mt import Candidate, Translator
from nc_doc_mt.backends.jax.pair_scorer import PackedPairScorer
from nc_doc_mt.backends.jax.proposer import BeamProposer
from nc_doc_mt.core import progress
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.pipeline.work import KeepingProposer, Keys, Work
from nc_doc_mt.search.document_search import DocumentSearch


def folder():
    return Path(os.environ["XDG_CACHE_HOME"], "nc-doc-mt", "work-1")


@pytest.fixture
def translate(cli, models, tmp_path, monkeypatch):
    """Returns the output, and the sentences proposed, the pairs scored and the searches run."""
    counts = [0, 0, 0]
    spied = (BeamProposer, "propose"), (PackedPairScorer, "score"), (DocumentSearch, "decode")
    for index, (kind, name) in enumerate(spied):

        def spy(self, items, *more, index=index, real=getattr(kind, name)):  # noqa: B008
            counts[index] += len(items)
            return real(self, items, *more)

        monkeypatch.setattr(kind, name, spy)

    def run(text, *options):
        (tmp_path / "in").write_text(text)
        counts[:] = 0, 0, 0
        roles = [f"--{role}={path}" for role, path in models.items()]
        files = tmp_path / "in", "-o", tmp_path / "out.jsonl"
        assert cli("translate", *files, *roles, "-k", 4, *options)[0] == 0
        return files[-1].read_text(), *counts

    return run


@pytest.mark.slow
def test_a_rerun_costs_only_what_changed(translate, models):
    text = "the clock stopped\nit was old\n\nshe hung it\n"
    first, *cost = translate(text, "--no-cache")
    assert (cost[0], cost[2], folder().exists()) == (3, 2, False)
    assert translate(text) == (first, *cost)
    assert translate(text) == (first, 0, 0, 0)
    assert translate(text, "--weights", "length=3")[1:] == (0, 0, 2)
    _, proposed, scored, searched = translate(text.replace("the clock", "he"))
    assert (proposed, 0 < scored <= 4, searched) == (1, True, 1)
    assert translate(text, "--channel", models["proposal"])[1:] == (0, cost[1], 2)
    assert translate(text, "--gin.Translator.max_length_ratio=1")[1] == 3


class Dying:
    def __init__(self, lives):
        self.lives, self.asked = lives, []

    def propose(self, passages, k):
        for passage in passages:
            if len(self.asked) == self.lives:
                raise ConnectionError
            self.asked.append(passage.text)
            yield [Candidate(passage.text.upper(), -1.5)]


def test_the_sentences_before_a_failure_are_kept():
    passages, second = [ModelInput(text) for text in "abc"], Dying(9)
    with pytest.raises(ConnectionError):
        list(KeepingProposer(Dying(2), Keys(Work(1), "m", 0)).propose(passages, 1))
    found = list(KeepingProposer(second, Keys(Work(1), "m", 0)).propose(passages, 1))
    assert (found, second.asked) == ([[Candidate(text, -1.5)] for text in "ABC"], ["c"])


def test_only_the_context_that_a_model_reads_is_part_of_the_key():
    keys = Keys(Work(), "m", 1)
    old, far, near = (keys.of(ModelInput("s", tuple(context))) for context in ("ab", "xb", "ax"))
    assert old == far != near


def test_the_cache_keeps_to_its_size_and_to_what_was_used_last():
    work = Work(1)
    for number in range(60):
        work.put(number, "x" * 40_000)
        assert work.get(0)
    assert (work.get(1), bool(work.get(59))) == (None, True)
    assert sum(path.stat().st_size for path in folder().rglob("*.val")) <= 10**6


def test_a_damaged_cache_costs_one_warning(caplog):
    folder().mkdir(parents=True)
    (folder() / "cache.db").write_text("no database " * 100)
    work = Work(1)
    work.put("a", 1)
    assert (work.get("a"), caplog.text.count("no work is kept")) == (None, 1)


def test_a_function_is_asked_every_time():
    answers = iter("ab")
    options = {"weights": "lm=0,channel=0", "cache_size": 1}
    translator = Translator(proposal=lambda sources, k: [[next(answers)]], **options)
    assert [translator.translate(["x"]).translations for _ in "ab"] == [["a"], ["b"]]


def test_off_a_terminal_progress_is_a_plain_line_once_a_period(monkeypatch, caplog, capfd):
    caplog.set_level(logging.INFO, "nc_doc_mt")
    with progress.progress_bar(label="proposing", unit="sentences", total=5) as bar:
        bar.update()
        assert not caplog.messages
        monkeypatch.setattr(progress, "PERIOD", 0)
        bar.update()
    assert [m.split(",")[0] for m in caplog.messages] == ["proposing: 2 of 5 sentences"]
    assert capfd.readouterr().err == ""
