import numpy as np
import pytest

from nc_doc_mt import Candidate, Document, Sentence, Translator
from nc_doc_mt.candidates.glossary import ask_with_terms
from nc_doc_mt.pipeline.roles import Roles
from nc_doc_mt.text.glossary import Glossary

TERMS = {"Wagen": "automobile", "Vertrag": "agreement", "Haus": "town house", "MIT": "MIT"}


def pool(source, *texts):
    candidates = tuple(Candidate(text, -50.0 * rank) for rank, text in enumerate(texts))
    return Document("d", (Sentence(source, candidates),))


def chosen(given, weights="lm=0,channel=0"):
    return Translator(glossary=TERMS, weights=weights).rerank(given).sentences[0].candidate


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("Die Verträge sind gültig.", "The contracts are valid.", "The agreements are valid."),
        ("Ein Wagen steht hier.", "A car stands here.", "An automobile stands here."),
        (
            "Der Wagen steht vor dem Haus.",
            "The car is in front of the building.",
            "The automobile is in front of the town house.",
        ),
        ("DER <b>WAGEN</b> HÄLT", "THE <b>CAR</b> STOPS", "THE <b>AUTOMOBILE</b> STOPS"),
    ],
)
def test_a_term_that_no_candidate_has_is_put_in(source, text, expected, caplog):
    candidate = chosen(pool(source, text))
    assert (candidate.text, candidate.extra["variant_of"]) == (expected, text)
    assert "glossary" not in caplog.text


def test_the_channel_judges_which_word_the_term_replaces(monkeypatch):
    class NeedsTheDog:
        def score(self, inputs, outputs):
            return np.array([-9.0 * ("dog" not in each.text) for each in inputs])

    monkeypatch.setattr(Roles, "pair_scorer", lambda roles, role: NeedsTheDog())
    given = pool("Den Wagen sieht der Hund.", "The dog can see the car.")
    assert "dog" not in chosen(given).text
    assert "dog" in chosen(given, "lm=0,proposal=0").text


def test_a_term_is_required_at_the_usual_weight_and_a_wish_below_it(caplog):
    given = pool("Der Wagen hält.", "The car stops.", "The automobile halts.")
    assert chosen(given).text == "The automobile halts."
    assert chosen(given, "lm=0,channel=0,glossary=5").text == "The car stops."
    assert "sentence 1: the translation lacks 'automobile' for 'Wagen'" in caplog.text


def test_a_model_is_asked_again_with_the_terms_in_the_source():
    class Model:
        def propose(self, passages, k):
            self.asked = [passage.text for passage in passages]
            return [[Candidate(p.text), Candidate("The agreements are valid.")] for p in passages]

    model, glossary = Model(), Glossary(TERMS.items(), "de")
    given = pool("Die Verträge sind noch gültig.", "The contracts are valid.")
    [sentence] = ask_with_terms(given, model, 4, glossary).sentences
    assert model.asked == [f"Die agreement{s} sind noch gültig." for s in ("", "s")]
    assert [c.text for c in sentence.candidates[1:]] == ["The agreements are valid."]
    met = pool("Der Vertrag gilt.", "The deal holds.", "The agreement holds.")
    assert ask_with_terms(met, None, 4, glossary) == met
