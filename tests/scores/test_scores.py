import pytest
import sacrebleu

from nc_doc_mt import Candidate, Document, Sentence, Translator

NO_MODELS = {"lm": 0, "proposal": 0, "channel": 0, "length": 0}


def values(name, source, *candidates, **settings):
    given = tuple(c if isinstance(c, Candidate) else Candidate(c) for c in candidates)
    translator = Translator(weights={**NO_MODELS, name: 1}, **settings)
    return [candidate.features[name] for candidate in scored(translator, source, given)]


def scored(translator, source, candidates):
    result = translator.rerank(Document("d", (Sentence(source, candidates),)))
    return result.sentences[0].sentence.candidates


def test_consensus_is_the_mean_chrf_against_the_others_and_repeats_vote_again():
    texts = ["The clock stopped.", "The watch has stopped.", "The clock stopped.", "It broke down."]
    expected = [
        sum(sacrebleu.sentence_chrf(text, [other]).score for other in texts[:i] + texts[i + 1 :])
        / 3
        for i, text in enumerate(texts)
    ]
    variant = Candidate("He broke down.", variant_of=texts[3])
    found = values("consensus", "x", *texts, variant)
    assert found == pytest.approx([*expected[:2], expected[3], expected[3]], abs=1e-3)
    twice = Candidate(texts[0], votes=2)
    assert values("consensus", "x", twice, *texts[1::2])[0] == pytest.approx(expected[0], abs=1e-3)
    assert values("consensus", "x", "Alone.") == [0]


@pytest.mark.parametrize(
    ("source", "right", "wrong", "penalty"),
    [
        ("Frau Dvořáková wohnt in Łódź.", "Ms Dvořáková lives in Łódź.", "She lives in Prague.", 2),
        ("Das macht 1.284,50 Euro.", "That is 1,284.50 euros.", "That is 1,248.50 euros.", 3),
        ("Mehr unter www.a.org/hilfe", "More at www.a.org/hilfe", "More at www.a.org/help", 1),
        ("Das Wetter ist trübe.", "The weather is dull.", "Das Wetter is trübe.", 3),
        ("Wo ist der Schlüssel?", "Where is the key?", "Where is the Schlüssel?", 3),
        (
            "他在IBM工作了3年。",
            "He was at IBM for three years.",
            "He was at Dell for 4 years.",
            3.2,
        ),
        ("他喜欢茶。", "He likes tea.", "He likes the 茶.", 3),
        ("Es ist 24 Stunden offen.", "It is open 24 hours.", "It is open all day.", 0.2),
        ("Es raucht.", "It smokes.", "Smoke, smoke, smoke, smoke, smoke.", 3),
        ("Он купил дом.", "He bought a house.", "He купил a house.", 3),
    ],
)
def test_fidelity_counts_what_is_lost_and_what_is_copied(source, right, wrong, penalty):
    assert values("fidelity", source, right, wrong, protect=False) == [0, -penalty]


def test_fidelity_charges_for_a_name_that_most_candidates_carry_over():
    texts = "A question from Marie.", "Marie has a question.", "A question from Anna."
    assert values("fidelity", "Une question de Marie.", *texts) == [0, 0, -1]


def test_fidelity_charges_for_a_clause_that_is_left_out_but_not_for_brevity():
    source = "Nehmen Sie eine Tablette, aber trinken Sie danach keinen Alkohol."
    texts = "Take one tablet, but do not drink any alcohol afterwards.", "Take one tablet."
    whole, cut = values("fidelity", source, *texts)
    assert (whole, cut < -2) == (0, True)
    assert values("fidelity", "Vielen Dank.", "Thank you very much.", "Thanks.") == [0, 0]


def test_a_sample_that_runs_on_by_itself_is_charged_and_marked():
    source = "Lies zuerst die Anleitung zum Aufbau."
    made_up = (
        "Désolé, je ne peux pas lire ou écrire car je suis en train de créer un langage. "
        "N'hésitez pas à lire une version explicative en anglais."
    )
    texts = "Lis d'abord le guide de montage.", "Pour commencer, lisez les instructions de montage."
    *fair, wild = values("fidelity", source, *texts, made_up, source_lang="de", target_lang="fr")
    assert (fair, wild < -3) == ([0, 0], True)
    pool = Document("d", (Sentence(source, (Candidate(made_up),)),))
    [only] = Translator(weights=NO_MODELS, target_lang="fr").rerank(pool).sentences
    assert only.review == ("it is much longer than the source",)


def test_pronouns_gives_back_the_models_habit_only_where_the_source_has_one_word():
    rows = [("He is old.", -1, -1), ("It is old.", -3, -2), ("She is old.", -6, -5)]
    candidates = [Candidate(*row) for row in rows]
    assert values("pronouns", "Er ist alt.", *candidates, source_lang="de") == [0, 3, -4]
    assert values("pronouns", "他老了。", *candidates, source_lang="zh") == [0, 0, 0]


@pytest.mark.parametrize("weight", [1, 3])
def test_the_proposal_counts_neither_for_nor_against_another_systems_candidate(models, weight):
    given = (Candidate("he", -1.0), Candidate("he hung", -2.0), Candidate("it hung on a wall"))
    weights = {**NO_MODELS, "proposal": 1, "outside": weight, "length": -0.01}
    translator = Translator(proposal=models["proposal"], weights=weights)
    totals = [c.proposal + c.features["outside"] for c in scored(translator, "he", given)]
    assert totals[0] == pytest.approx(totals[2])
    assert totals[1] < totals[0]
    assert translator.rerank(Document("d", (Sentence("he", given),))).translations == ["he"]


@pytest.mark.parametrize("name", ["context", "consensus", "fidelity", "terms"])
def test_a_pools_own_feature_stands_though_a_score_has_its_name(name):
    given = (Candidate("a", features={name: 1.0}), Candidate("b", features={name: 2.0}))
    result = Translator(weights={**NO_MODELS, name: 1}).rerank(
        Document("d", (Sentence("x", given),))
    )
    assert (result.translations, result.score) == (["b"], 2)


def test_samples_that_garble_a_name_do_not_outvote_the_plain_reply():
    plain = Candidate("Then Friedrich came.", features={"greedy": 1.0})
    samples = "Then Frederick came.", "Then came Frederick.", "Then Fred came."
    assert values("fidelity", "Dann kam Friedrich.", plain, *samples) == [0, -1, -1, -1]
