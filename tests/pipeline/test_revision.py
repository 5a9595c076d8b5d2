"""Revision, with a proposal and a language model that are small tables."""

import re

import numpy as np
import pytest

from nc_doc_mt import Candidate, Translator
from nc_doc_mt.backends.model import Model
from nc_doc_mt.core.protocols import Branch
from nc_doc_mt.evaluation.explanation import explain
from nc_doc_mt.pipeline import roles
from nc_doc_mt.search import lockstep
from nc_doc_mt.search.document_search import pool_of

# The proposal's habit is "Es". It goes on in agreement with whatever it has begun with.
PROPOSAL = {
    "I have a park.": {"Ich habe einen Park.": -1},
    "I have a house.": {"Ich habe ein Haus.": -1},
    "It is old.": {"Es ist alt.": -1, "Er ist alt.": -3, "Sie ist alt.": -3},
    "Die Uhr tickt.": {"The clock ticks.": -1},
    "Eine Uhr steht.": {"A clock stands.": -1},
    "Diese Uhr fällt.": {"This watch falls.": -1, "This clock falls.": -4},
    "You are here.": {"Sie sind hier.": -1, "Du bist hier.": -3},
    "Have you time?": {"Haben Sie Zeit?": -1, "Haben du Zeit?": -5, "Hast du Zeit?": -3},
    "It is a rose.": {"Es ist eine Rose.": -1, "Es ist eine Gerbera.": -2},
}
FITS = {"Park.": "Er", "Haus.": "Es", "Er": "Er", "du": "du", "dir?": "Du", "Gerbera.": "Gerbera."}


class Tables(Model):
    """It offers the first word in which another translation differs."""

    def proposer(self, direction, seed=0):
        return self

    brancher = pair_scorer = proposer

    def language_model(self):
        return LanguageModel()

    def reads_segments(self, direction):
        return False

    def propose(self, passages, k):
        rows = [[*PROPOSAL[p.text].items()] for p in passages]
        begun = zip(passages, rows, strict=True)
        return [
            [Candidate(*c) for c in row if c[0].startswith(p.beginning)][:k] for p, row in begun
        ]

    def score(self, inputs, outputs):
        return np.array(
            [PROPOSAL[i.text].get(o, -30) for i, o in zip(inputs, outputs, strict=True)]
        )

    def branches(self, passages, texts, count):
        tables = zip((PROPOSAL[p.text] for p in passages), texts, strict=True)
        return [
            [branch(text, other, row[other] - row[text]) for other in row if other != text]
            for row, text in tables
        ]


def branch(text, other, log_ratio):
    first = next(at for at, letter in enumerate(text) if letter != other[at])
    start = text.rfind(" ", 0, first) + 1
    return Branch(start, re.match(r"\w+", other[start:])[0], log_ratio)


class LanguageModel:
    """A word gains 4 nats if the last sentence asks for it, and a verb must agree with "du"."""

    def start(self, context=()):
        return "".join(context[-1:])

    def advance(self, states, sentences):
        return list(sentences)

    def score(self, states, texts):
        wanted = [{FITS.get(word) for word in state.split()} for state in states]
        gains = np.array([[4 * len(words & {*t.split()}) for t in texts] for words in wanted])
        return gains - [10.0 + 9 * ("Haben du" in text) for text in texts]


@pytest.fixture
def translate(monkeypatch):
    monkeypatch.setattr(roles, "open_model", Tables)

    def run(*sources, context=(), **settings):
        translator = Translator.from_preset("en-de", k=1, **settings)
        return translator.translate(sources, context)

    return run


def test_a_reading_that_the_proposal_did_not_offer_is_found_and_carries_on(translate):
    result = translate("I have a park.", "It is old.", "It is old.")
    assert result.translations[1:] == ["Er ist alt."] * 2
    candidate = result.sentences[1].candidate
    assert (candidate.variant, candidate.variant_of) == ("context", "Es ist alt.")
    assert result.sentences[1].scores["revision"] == 2.5


def test_a_draft_that_fits_its_context_stays(translate):
    assert translate("I have a house.", "It is old.").translations[1] == "Es ist alt."


def test_a_sample_sets_the_form_of_address_and_the_proposal_makes_the_rest_agree(translate):
    assert translate("You are here.", context=["Und dir?"]).translations == ["Du bist hier."]


def test_the_verb_before_a_new_pronoun_is_offered_in_the_form_that_agrees(translate, monkeypatch):
    monkeypatch.setattr(Tables, "branches", lambda *_: [[Branch(6, "du", -4)]])
    assert translate("Have you time?", context=["Bist du da?"]).translations == ["Hast du Zeit?"]


def test_a_word_of_the_topic_does_not_replace_the_drafts(translate):
    result = translate("It is a rose.", context=["Das ist eine Gerbera."])
    assert result.translations == ["Es ist eine Rose."]


def joined(monkeypatch, source, *rows):
    """For an earlier sentence and the control, a row has its translation and the ratio of "er"."""
    monkeypatch.setattr(Tables, "reads_segments", lambda *_: True)
    for earlier, (before, ratio) in zip((source, "OK"), rows, strict=True):
        table = {f"{before}; es ist alt.": -5, f"{before}; er ist alt.": ratio - 5}
        monkeypatch.setitem(PROPOSAL, f"{earlier}; it is old.", table)


@pytest.mark.parametrize(
    ("in_context", "after_nothing", "gain"),
    [
        (1, -2, 1.5 * 3 + 3.5),  # from 2 nats behind to 1 ahead; the LM adds 4, less 0.5 for noise
        (1, -4, 1.5 * 3 + 3.5),
        (1, 0, 1.5 * 1 + 3.5),  # it is mostly the joining
        (20, -2, 1.5 * 5 + 3.5),
    ],
)
def test_the_proposal_reads_two_sentences_as_one_and_has_its_say_too(
    translate, monkeypatch, in_context, after_nothing, gain
):
    joined(monkeypatch, "I have a park", ("Ich habe einen Park", in_context), ("OK", after_nothing))
    chosen = translate("I have a park.", "It is old.").sentences[1]
    assert (chosen.translation, chosen.scores["revision"]) == ("Er ist alt.", gain)


def test_a_word_that_the_earlier_sentence_makes_less_likely_is_not_tried(translate, monkeypatch):
    joined(monkeypatch, "I have a park", ("Ich habe einen Park", -2.2), ("OK", -9))
    assert translate("I have a park.", "It is old.").translations[1] == "Es ist alt."


def test_a_sample_is_shown_after_its_back_translation(translate, monkeypatch):
    monkeypatch.setitem(PROPOSAL, "Da ist ein Baum.", {"There is a tree.": -1})
    joined(monkeypatch, "There is a tree", ("Da ist ein Baum", 1), ("OK", -2))
    assert translate("It is old.", context=["Da ist ein Baum."]).translations == ["Er ist alt."]


def test_the_sentences_of_one_segment_are_each_others_context(translate):
    result = translate("I have a park. It is old. It is old.")
    assert result.translations == ["Ich habe einen Park. Er ist alt. Er ist alt."]


def test_the_report_names_the_sentence_that_asked_for_a_revision(monkeypatch):
    monkeypatch.setattr(roles, "open_model", Tables)
    translator = Translator.from_preset("en-de", k=1)
    result = translator.translate(["I have a house.", "I have a park.", "It is old."])
    search = translator.search([pool_of(result)])
    decisions = explain(result, search, translator.settings.weights)
    assert [decision.asked_by for decision in decisions] == [None, None, 2]


@pytest.mark.parametrize("settings", [{"vary": "none"}, {"mode": "sent"}, {"weights": "lm=0"}])
def test_without_revision_context_or_an_lm_the_draft_is_the_result(translate, settings):
    assert translate("I have a park.", "It is old.", **settings).translations[1] == "Es ist alt."


def test_a_text_that_a_rule_offers_too_keeps_its_gain(translate, monkeypatch):
    monkeypatch.setitem(PROPOSAL, "Er ist alt.", {"He is old.": -1, "It is old.": -3})
    monkeypatch.setitem(FITS, "ticks.", "It")
    languages = {"source_lang": "de", "target_lang": "en", "lm": "any"}
    result = translate("Die Uhr tickt.", "Er ist alt.", vary="context,pronouns", **languages)
    assert (result.translations[1], result.sentences[1].scores["revision"]) == ("It is old.", 2.5)


def test_a_pinned_sentence_that_follows_is_shown_to_the_lm(monkeypatch):
    asked = []

    def answer(lm, queries):
        asked.extend(query.following for query in queries)
        return [[np.zeros(1)] * len(query.texts) for query in queries]

    monkeypatch.setattr(roles, "open_model", Tables)
    monkeypatch.setattr(lockstep, "answer", answer)
    Translator.from_preset("en-de", k=1).translate(
        ["It is old.", "A park."], pinned={1: "Ein Park."}
    )
    assert asked == ["Ein Park.", ""]


def test_the_cache_gives_the_same_revision(translate, monkeypatch):
    first = translate("I have a park.", "It is old.", cache_size=1)
    for name in ("propose", "score", "branches"):
        monkeypatch.delattr(Tables, name)
    monkeypatch.delattr(LanguageModel, "score")
    assert translate("I have a park.", "It is old.", cache_size=1) == first


def test_the_documents_settled_term_is_forced_on_a_sentence_that_lacks_it(translate):
    sources = "Die Uhr tickt.", "Eine Uhr steht.", "Diese Uhr fällt."
    result = translate(
        *sources, source_lang="de", target_lang="en", vary="terms", weights="terms=5"
    )
    assert result.translations[2] == "This clock falls."
