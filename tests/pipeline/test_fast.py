"""What `search="fast"` spares the proposal and the channel."""

import pytest

from nc_doc_mt import Candidate, Document, Sentence, Translator
from nc_doc_mt.backends.jax.pair_scorer import PackedPairScorer
from nc_doc_mt.pipeline import flow
from tests.tiny_models import ids_of, pair_score, translation_model

SOURCES = ["the clock stopped", "it was old"]
TEXTS = ["he", "she", "it", "old", "was", "the", "wall", "clock", "hung", "on"]
GIVEN = [Candidate(text, proposal=-float(rank)) for rank, text in enumerate(TEXTS)]


def reranked(models, candidates, **options):
    translator = Translator(channel=models["channel"], search="fast", **options)
    result = translator.rerank(Document("d", (Sentence("it was", tuple(candidates)),)))
    return result.sentences[0]


@pytest.fixture
def read(monkeypatch):
    texts, score = [], PackedPairScorer.score

    def noting(scorer, inputs, outputs):
        texts.extend(each.text for each in inputs)
        return score(scorer, inputs, outputs)

    monkeypatch.setattr(PackedPairScorer, "score", noting)
    return texts


def test_the_channel_reads_the_better_half_and_chooses_among_them(models, read):
    chosen = reranked(models, reversed(GIVEN), weights="lm=0,channel=100")
    assert read == TEXTS[4::-1]
    channel = {text: pair_score(translation_model(1), text, ids_of("it was")) for text in read}
    assert chosen.translation == max(read, key=lambda t: 100 * channel[t] - TEXTS.index(t))


def test_a_required_term_is_not_halved_away(models):
    assert reranked(models, GIVEN, weights="lm=0", glossary={"was": "hung"}).translation == "hung"


@pytest.mark.parametrize(
    "options",
    [
        {"weights": "lm=0,proposal=0"},
        {"weights": "lm=0", "annotate": lambda pool: pool},
        {"weights": "lm=0", "fast_rest": 10},
    ],
)
def test_the_channel_reads_all_where_halving_has_no_ground(models, read, options):
    reranked(models, GIVEN, **options)
    assert read == TEXTS


def test_candidates_with_no_proposal_score_are_all_read(models, read):
    reranked(models, map(Candidate, TEXTS), weights="lm=0")
    assert read == TEXTS


def test_translating_proposes_a_third_of_k_but_a_kept_pool_is_whole(models, read):
    fast = Translator(**models, k=24, search="fast")
    assert fast.translate(SOURCES) == Translator(**models, k=8, search="fast").translate(SOURCES)
    assert all(len(sentence.candidates) > 16 for sentence in fast.propose(SOURCES).sentences)


@pytest.mark.parametrize("together", [3, 128])
def test_a_result_does_not_depend_on_the_documents_beside_it(models, monkeypatch, together):
    monkeypatch.setattr(flow, "_SENTENCES_TOGETHER", together)
    translator = Translator(**models, k=10, search="fast")
    texts = [SOURCES, [], ["he"], ["she hung it on the old wall", "", "it was old"], ["it"]]
    documents = [Document(str(n), tuple(map(Sentence, each))) for n, each in enumerate(texts)]
    for document, found in zip(documents, translator.translate_all(documents), strict=True):
        alone = translator.translate(document)
        assert (found.id, found.translations) == (alone.id, alone.translations)
        assert found.score == pytest.approx(alone.score, abs=1e-3)


def test_the_parent_of_a_variant_is_read_once(models, read):
    translator = Translator(
        **models, source_lang="de", vary="pronouns", weights="lm=0", proposal_prompt=""
    )
    translator.rerank(Document("d", (Sentence("er war alt", (Candidate("he was old", -1.0),)),)))
    assert "it was old" in read
    assert read.count("he was old") == 1
