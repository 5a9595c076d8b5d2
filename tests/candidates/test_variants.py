import pytest

from nc_doc_mt import Candidate, Document, Sentence, Translator, UserError
from tests.tiny_models import ids_of, pair_score, translation_model

NO_MODELS = {"lm": 0, "channel": 0, "length": 0}


def document(*rows):
    """Each row is a source and its candidates, best first."""
    return Document(
        "d",
        tuple(
            Sentence(source, tuple(Candidate(text, -1.0 - n) for n, text in enumerate(texts)))
            for source, *texts in rows
        ),
    )


def variants(pool, **settings):
    scored = Translator(weights={**NO_MODELS, "proposal": 0}, **settings).score(pool)
    return [[c.text for c in s.candidates if "variant" in c.extra] for s in scored.sentences]


def test_only_a_sentence_with_a_decision_gets_variants():
    pool = document(("Er ist alt.", "He is old."), ("Es regnet.", "It rains."), ("Ja.", "Yes."))
    assert variants(pool, vary="pronouns", source_lang="de") == [["It is old."], [], []]
    assert variants(pool, vary="none", source_lang="de") == [[], [], []]


def test_a_pronoun_that_the_source_rules_out_gives_way_to_those_that_it_allows():
    pool = document(("Sie kam zu mir.", "You came to me."), ("Sie sah dich.", "She saw you."))
    assert variants(pool, vary="pronouns", source_lang="de") == [
        ["She came to me.", "It came to me."],
        ["It saw you."],
    ]


def test_another_systems_candidate_gets_variants_however_it_ranks():
    ours = [Candidate(f"It rains {n}.", -1.0) for n in range(5)]
    theirs = Candidate("He is old.", -9.0, extra={"outside": True})
    pool = Document("d", (Sentence("Er ist alt.", (*ours, theirs)),))
    assert "It is old." in variants(pool, vary="pronouns", source_lang="de")[0]


def test_a_dropped_chinese_pronoun_may_be_anyone_nearby():
    pool = document(("他们来了。", "They came."), ("很累。", "I am tired."))
    assert variants(pool, vary="pronouns") == [[], ["They are tired."]]


def test_a_variant_is_made_once_and_the_proposal_alone_never_chooses_it():
    translator = Translator(weights=NO_MODELS, vary="pronouns")
    once = translator.score(document(("x", "He is old.")))
    assert len(once.sentences[0].candidates) == 4
    assert translator.score(once) == once
    better = Candidate("It is old.", -0.1, extra={"variant_of": "He is old."})
    pool = Document("d", (Sentence("x", (Candidate("He is old.", -1.0), better)),))
    assert Translator(mode="proposal").rerank(pool).translations == ["He is old."]


def test_a_variant_differs_from_its_parent_as_our_models_say(models):
    parent = Candidate("he was old", -5.0, features={"qe": 3.0})
    pool = Document("d", (Sentence("the clock", (parent,)),))
    translator = Translator(**models, vary=["pronouns"])
    kept, variant = translator.score(pool).sentences[0].candidates[:2]
    assert (kept.proposal, variant.features) == (-5, {"qe": 3})
    assert variant.extra == {"variant": "pronouns", "variant_of": "he was old"}
    ours = [pair_score(translation_model(0), "the clock", ids_of(c.text)) for c in (kept, variant)]
    assert variant.proposal == pytest.approx(-5 + ours[1] - ours[0], abs=1e-3)
    channel = pair_score(translation_model(1), variant.text, ids_of("the clock"))
    assert variant.channel == pytest.approx(channel, abs=1e-3)


CLOCKS = document(
    ("Sie kaufte eine Uhr.", "She bought a clock.", "She bought a watch."),
    ("Die Uhr war teuer.", "The clock was dear.", "The clock cost a lot."),
    ("Alte Uhren sind selten.", "Old watches are rare."),
)


def test_the_settled_term_is_offered_in_the_right_form_and_wins():
    assert variants(CLOCKS, vary="terms") == [[], [], ["Old clocks are rare."]]
    result = Translator(weights={**NO_MODELS, "terms": 2}, vary="terms").rerank(CLOCKS)
    assert result.translations[2] == "Old clocks are rare."


def test_a_pinned_sentence_settles_a_term():
    def propose(sources, k):
        return [["The clock was dear.", "The watch was dear."]] * len(sources)

    translator = Translator(proposal=propose, weights={**NO_MODELS, "terms": 2})
    sources = ["Die Uhr lag da.", "Die Uhr war teuer."]
    result = translator.translate(sources, pinned={0: "The watch lay there."})
    assert result.translations[1] == "The watch was dear."


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"vary": "nouns"}, "none, or some of"), ({"vary": "terms", "target_lang": "fr"}, "English")],
)
def test_what_cannot_be_varied_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        Translator(**settings)
