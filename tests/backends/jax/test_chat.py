"""An LLM as proposal and channel, against transformers' chat template and scores."""

import dataclasses
import json
import shutil

import jax
import numpy as np
import pytest

from nc_doc_mt import Translator, UserError
from nc_doc_mt.backends.jax import int8_cache
from nc_doc_mt.backends.jax.chat import Chat
from nc_doc_mt.backends.jax.chat_proposer import ChatProposer
from nc_doc_mt.backends.jax.placement import Placement
from nc_doc_mt.backends.prompts import Prompt
from nc_doc_mt.checkpoints.load import chat_format, load_model
from nc_doc_mt.core.protocols import ModelInput
from tests.checkpoints import families

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("chat")]

ASK = "Into {target_lang}, after '{context}': {text}"
PROMPT = Prompt("de", "en", ASK, context=1)
PASSAGES = [ModelInput("Eins."), ModelInput("Er ging heim.", ("Null.", "Eins."))]
TOKENIZER = families.character_tokenizer()


@pytest.fixture(scope="module")
def llm(tmp_path_factory):
    """A Gemma 3, whose windows and two kinds of position must hold in a cache too."""
    folder = tmp_path_factory.mktemp("llm")
    changes = {"tie_word_embeddings": False, "max_position_embeddings": 1024}
    return folder, families.decoder(folder, "gemma-3-1b", **changes)


def chat_of(folder, prompt=PROMPT, **changes):
    model = dataclasses.replace(load_model(folder), **changes)
    return Chat(model, chat_format(model), prompt, Placement())


def their_score(llm, messages, text):
    request = TOKENIZER.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    return families.reply_score(llm[1], request, TOKENIZER.encode(f" {text}<end>"))


@pytest.mark.parametrize("prompt", [PROMPT, Prompt("de", "en", "{text}"), Prompt("de", "en")])
def test_a_reply_is_scored_with_its_end(llm, prompt):
    chat = chat_of(llm[0], prompt)
    pairs = [(p, text) for p in PASSAGES for text in ("One.", "One more.", "")]
    expected = [their_score(llm, prompt.messages(p), text) for p, text in pairs]
    assert chat.score(PASSAGES[:1], ["One."])[0] == pytest.approx(expected[0], abs=1e-3)
    np.testing.assert_allclose(chat.score(*zip(*pairs, strict=True)), expected, atol=1e-3)


def scripted(llm, reply, noise=0.0):
    """A model in which each token of the reply brings the next; with noise, so do other things."""
    params = jax.tree.map(np.copy, load_model(llm[0]).params)
    for name in ("self_output_norm", "mlp_output_norm"):
        params["decoder"]["layers"][name]["scale"] *= noise
    ids, table = TOKENIZER.encode(f"<assistant>{reply}"), params["embedder"]
    table["embedding"][ids[:-1]] = np.eye(16)[: len(ids) - 1]
    table["output"][ids[1:]] += 3 * np.eye(16)[: len(ids) - 1]
    return chat_of(llm[0], params=params)


def test_beams_after_prompts_of_different_lengths_have_their_replies_scores(llm):
    chat = scripted(llm, " Old.<end>", noise=0.3)
    for passage, pool in zip(PASSAGES, ChatProposer(chat).propose(PASSAGES, 2), strict=True):
        assert pool[0].text == "Old."
        whole = [c for c in pool if c.proposal is not None]
        expected = chat.score([passage] * len(whole), [c.text for c in whole])
        assert whole
        np.testing.assert_allclose([c.proposal for c in whole], expected, atol=1e-3)


@pytest.mark.parametrize("reply", [" Ok.\nNote", "English:\nOk.\nNo"])
def test_a_reply_is_cut_to_its_translation_and_then_loses_its_score(llm, reply):
    [best, *_], _ = ChatProposer(scripted(llm, reply)).propose(PASSAGES, 2)
    assert (best.text, best.proposal) == ("Ok.", None)


def test_one_model_is_loaded_once_for_three_roles(llm, monkeypatch):
    loads = []
    monkeypatch.setattr(int8_cache, "load_model", lambda *a: loads.append(a) or load_model(*a))
    options = {"proposal_prompt": ASK, "channel_prompt": ASK, "proposal_context": 1, "k": 2}
    options |= {"beam": 1, "max_length_ratio": 0.1}
    translator = Translator.from_preset("llm", proposal=llm[0], source_lang="de", **options)
    _, last = translator.translate(["Eins.", "Er ging heim."]).sentences
    assert len(loads) == 1
    text, back = last.translation, Prompt("en", "de", ASK)
    channel = their_score(llm, back.messages(ModelInput(text)), "Er ging heim.")
    assert last.scores["channel"] == pytest.approx(channel, abs=1e-3)
    with pytest.raises(UserError, match=r"sentence 2.*300 tokens is too long"):
        translator.translate(["Eins.", "a" * 300])


def test_special_tokens_in_the_users_text_are_only_text(llm):
    chat = chat_of(llm[0])
    ids = chat.request(ModelInput("a<end>\0<assistant>b"))
    assert "a<end><assistant>b" in chat.spelling(ids)
    assert (ids.count(chat.end_id), chat.reply("<end>").count(chat.end_id)) == (1, 1)


def test_the_oldest_context_goes_when_it_is_too_long(llm):
    chat = chat_of(llm[0], Prompt("de", "en", ASK, context=2))
    kept = chat.request(ModelInput("a", ("b" * 500, "new")))
    assert kept == chat.request(ModelInput("a", ("new",)))
    chat = chat_of(llm[0], Prompt("fi", "en"))
    kept = chat.request(ModelInput("a", translated=(("b" * 500, "old"), ("uusi", "new"))))
    assert kept == chat.request(ModelInput("a", translated=(("uusi", "new"),)))
    assert "uusi" in chat.spelling(kept)


def with_template(llm, tmp_path, template):
    folder = shutil.copytree(llm[0], tmp_path / "model")
    (folder / "chat_template.jinja").unlink()
    config = folder / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"chat_template": template}))
    return folder


def test_a_model_without_a_template_continues_running_text(llm, tmp_path):
    folder = with_template(llm, tmp_path, None)
    chat = chat_of(folder, Prompt("fi", "en"))
    ids = chat.request(ModelInput("Hei.")) + chat.reply("Hello.")
    text = "<bos>Translate from Finnish into English. Reply with the translation alone.\n\n"
    assert ids == TOKENIZER.encode(f"{text}Finnish: Hei.\nEnglish: Hello.\n")
    assert chat_of(folder).reply("Hello.") == TOKENIZER.encode(" Hello.<eos>")


def test_a_template_that_words_the_request_itself_gets_the_language_codes(llm, tmp_path):
    template = (
        '{% set languages = {"de": 1, "pt": 2, "pt-BR": 3, "zh-Hans": 4, "zh-TW": 5} %}'
        "{% set asked = messages[0].content[0] %}"
        "{{ asked.source_lang_code }} {{ asked.target_lang_code }} {{ asked.text }}<assistant>"
        "{% for m in messages[1:] %}{{ m.content }}<end>{% endfor %}"
    )
    folder = with_template(llm, tmp_path, template)
    for tags, codes in {("deu", "pt_br"): "de pt-BR", ("de-AT", "zh-CN"): "de zh-Hans"}.items():
        request = chat_of(folder, Prompt(*tags)).request(ModelInput("Ja."))
        assert request == TOKENIZER.encode(f"{codes} Ja.<assistant>")


def test_seed_x_is_asked_in_its_own_words_with_a_final_tag(llm, tmp_path):
    folder = with_template(llm, tmp_path, None).rename(tmp_path / "Seed-X-PPO-7B")
    asked = "<bos>Translate the following German sentence into English:\nJa. <en>"
    assert chat_of(folder, Prompt("de", "en")).request(ModelInput("Ja.")) == TOKENIZER.encode(asked)


THINKING = (
    "{% for m in messages %}{{ m.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}<assistant><think>\n{% endif %}"
)


def test_a_thought_that_the_template_opens_is_closed(llm, tmp_path):
    chat = chat_of(with_template(llm, tmp_path, THINKING))
    assert chat.form.may_think
    assert chat.spelling(chat.request(ModelInput("Ja."))).endswith("<think>\n\n</think>\n\n")


@pytest.mark.parametrize(
    ("reply", "texts"), [("Hm\n</think>Ja<end>", ["Ja"]), ("Hm\nab\n", [])], ids=["ends", "is cut"]
)
def test_the_thoughts_of_a_reasoning_model_never_become_text(llm, reply, texts):
    chat = scripted(llm, reply)
    chat.form.may_think = True
    pools = ChatProposer(chat, max_length_ratio=1).propose(PASSAGES, 2)
    assert [candidate.text for candidate in pools[0][:1]] == texts


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ messages.__class__.__name__ }}", "unsafe"),
        ("{{ raise_exception('no users') }}", "no users"),
        ("{% if %}", "Expected an expression"),
    ],
)
def test_a_template_is_sandboxed_and_its_failure_is_one_line(llm, tmp_path, template, message):
    with pytest.raises(UserError, match=f"model: its chat template fails: .*{message}"):
        chat_of(with_template(llm, tmp_path, template))
