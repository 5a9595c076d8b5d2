"""What is done for models that keep a CPU busy: int8, and documents side by side."""

import logging
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from nc_doc_mt import Candidate, Document, Sentence, Translator
from nc_doc_mt.backends.jax import placement
from nc_doc_mt.backends.jax.tree_scorer import TreeScorer
from nc_doc_mt.core.errors import UserError

SOURCES = ["the clock stopped", "it was old"]
TEXTS = [SOURCES, [], ["he"], ["she hung it on the old wall", "", "it was old"], SOURCES, ["it"]]
DOCUMENTS = [Document(str(n), tuple(map(Sentence, each))) for n, each in enumerate(TEXTS)]


@pytest.fixture(autouse=True)
def _tiny_models_count_as_heavy(monkeypatch):
    monkeypatch.setattr(placement, "LIGHT_MODEL", 0)
    monkeypatch.setattr(placement, "_has_vnni", lambda: True)


@pytest.fixture
def threads(monkeypatch):
    """Those that have run the LM."""
    seen, run = set(), TreeScorer._run

    def noting(*arguments):
        seen.add(threading.current_thread())
        return run(*arguments)

    monkeypatch.setattr(TreeScorer, "_run", noting)
    return seen


def translated(models, **options):
    return Translator(**models, k=4, **options).translate(SOURCES)


def test_a_fast_translation_is_in_int8_and_says_so(models, caplog):
    with caplog.at_level(logging.INFO, "nc_doc_mt"):
        found = translated(models, search="fast")
    assert all(f"{name}: using int8" in caplog.text for name in models.values())
    assert 1e-3 < abs(found.score - translated(models, search="fast", dtype="float32").score) < 5


def test_int8_is_not_chosen_for_the_exact_search_or_without_the_instructions(models, monkeypatch):
    assert translated(models) == translated(models, dtype="float32")
    monkeypatch.setattr(placement, "_has_vnni", lambda: False)
    found, plain = (translated(models, search="fast", dtype=d).score for d in (None, "float32"))
    assert found == pytest.approx(plain, abs=1e-3)


def test_given_candidates_are_estimated_in_int8_but_judged_in_float32(models, caplog):
    words = ["he", "she", "it", "old", "was", "the", "wall", "clock", "hung", "on", "a", "stopped"]
    pool = Document("d", (Sentence("x", tuple(Candidate(f"it {word}") for word in words)),) * 3)
    options = {"lm": models["lm"], "weights": "proposal=0,channel=0"}
    with caplog.at_level(logging.INFO, "nc_doc_mt"):
        found = Translator(**options, search="fast").rerank(pool)
    assert "using int8" in caplog.text
    exact, rough = (Translator(**options, dtype=d).rerank(pool).score for d in ("float32", "int8"))
    assert abs(found.score - exact) < abs(rough - exact) / 10


def test_int8_is_refused_on_an_accelerator(monkeypatch):
    devices = np.array([SimpleNamespace(platform="tpu")])
    mesh = SimpleNamespace(shape={"data": 1}, devices=devices)
    monkeypatch.setattr(placement, "make_mesh", lambda *_: mesh)
    with pytest.raises(UserError, match="int8 needs one CPU device"):
        placement.Placement(dtype="int8")


@pytest.mark.parametrize("search", ["exact", "fast"])
def test_documents_side_by_side_get_exactly_what_they_get_alone(models, threads, search):
    translator = Translator(**models, k=4, search=search, source_lang="de", vary="pronouns")
    found = list(translator.translate_all(DOCUMENTS))
    assert len(threads) > 1
    assert found == list(map(translator.translate, DOCUMENTS))


def test_a_stream_is_worked_on_side_by_side_once_the_models_are_loaded(models, threads):
    translator = Translator(**models, k=4)
    found = list(translator.map(translator.translate, iter(DOCUMENTS)))
    assert len(threads - {threading.current_thread()}) > 1
    assert found == list(map(translator.translate, DOCUMENTS))


def test_with_a_function_of_the_users_all_stays_in_their_thread(models, threads):
    list(Translator(**models, k=4, annotate=lambda pool: pool).translate_all(DOCUMENTS))
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize("sources", [["he"], SOURCES[:1]])
def test_a_lone_sentence_is_run_in_small_shapes_with_the_same_result(models, monkeypatch, sources):
    found = Translator(**models, k=1).translate(sources)
    monkeypatch.setattr(placement, "LIGHT_MODEL", 10**9)
    padded = Translator(**models, k=1).translate(sources)
    assert found.translations == padded.translations
    assert found.score == pytest.approx(padded.score, abs=1e-3)
