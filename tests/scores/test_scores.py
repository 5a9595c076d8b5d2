import pytest
import sacrebleu

from nc_doc_mt import Candidate, Document, Sentence, Translator

NO_MODELS = {"lm": 0, "proposal": 0, "channel": 0, "length": 0}


def values(name, source, *candidates, **settings):
    given = tuple(c if isinstance(c, Candidate) else Candidate(c) for c in candidates)
    translator = Translator(weights={**NO_MODELS, name: 1}, **settings)
    [sentence] = translator.score(Document("d", (Sentence(source, given),))).sentences
    return [candidate.features[name] for candidate in sentence.candidates]


def test_consensus_is_the_mean_chrf_against_the_others_and_repeats_vote_again():
    texts = ["The clock stopped.", "The watch has stopped.", "The clock stopped.", "It broke down."]
    expected = [
        sum(sacrebleu.sentence_chrf(text, [other]).score for other in texts[:i] + texts[i + 1 :])
        / 3
        for i, text in enumerate(texts)
    ]
    variant = Candidate("He broke down.", extra={"variant_of": texts[3]})
    found = values("consensus", "x", *texts, variant)
    assert found == pytest.approx([*expected, expected[3]], abs=1e-3)
    twice = Candidate(texts[0], extra={"votes": 2})
    assert values("consensus", "x", twice, *texts[1::2])[0] == pytest.approx(expected[0], abs=1e-3)
    assert values("consensus", "x", "Alone.") == [0]


@pytest.mark.parametrize(
    ("source", "right", "wrong", "penalty"),
    [
        ("Frau Dvořáková wohnt in Łódź.", "Ms Dvořáková lives in Łódź.", "She lives in Prague.", 2),
        ("Das macht 1.284,50 Euro.", "That is 1,284.50 euros.", "That is 1,248.50 euros.", 1),
        ("Mehr unter www.a.org/hilfe", "More at www.a.org/hilfe", "More at www.a.org/help", 1),
        ("Das Wetter ist gut.", "The weather is good.", "Das Wetter ist gut.", 1),
        ("Wo ist der Schlüssel?", "Where is the key?", "Where is the Schlüssel?", 0.25),
        ("他在IBM工作了3年。", "He was at IBM for three years.", "He was at Dell for 4 years.", 2),
        ("他喜欢茶。", "He likes tea.", "He likes the 茶.", 0.25),
        ("Une question de Marie.", "A question from Marie.", "A question from Anna.", 1),
        ("Он купил дом.", "He bought a house.", "Он купил дом.", 1),
    ],
)
def test_fidelity_counts_what_is_lost_and_what_is_copied(source, right, wrong, penalty):
    assert values("fidelity", source, right, wrong) == [0, -penalty]


def test_pronouns_gives_back_the_models_habit_only_where_the_source_has_one_word():
    rows = [("He is old.", -1, -1), ("It is old.", -3, -2), ("She is old.", -6, -5)]
    candidates = [Candidate(*row) for row in rows]
    assert values("pronouns", "Er ist alt.", *candidates, source_lang="de") == [0, 3, -4]
    assert values("pronouns", "他老了。", *candidates, source_lang="zh") == [0, 0, 0]


def test_the_proposal_does_not_count_against_another_systems_candidate(models):
    given = (Candidate("he", -1.0), Candidate("he hung", -2.0), Candidate("it hung on a wall"))
    translator = Translator(
        proposal=models["proposal"], weights={**NO_MODELS, "proposal": 1, "outside": 1}
    )
    [sentence] = translator.score(Document("d", (Sentence("he", given),))).sentences
    totals = [
        candidate.proposal + candidate.features["outside"] for candidate in sentence.candidates
    ]
    assert totals[0] == pytest.approx(totals[2])
    assert totals[1] == sentence.candidates[1].proposal < totals[0]


@pytest.mark.parametrize("name", ["context", "consensus", "fidelity", "terms", "outside"])
def test_a_pools_own_feature_stands_though_a_score_has_its_name(name):
    given = (Candidate("a", features={name: 1.0}), Candidate("b", features={name: 2.0}))
    result = Translator(weights={**NO_MODELS, name: 1}).rerank(
        Document("d", (Sentence("x", given),))
    )
    assert (result.translations, result.score) == (["b"], 2)
