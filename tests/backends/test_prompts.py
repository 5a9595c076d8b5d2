import pytest
from hypothesis import given
from hypothesis import strategies as st

from nc_doc_mt.backends.model import Direction, ModelOptions
from nc_doc_mt.backends.prompts import Prompt
from nc_doc_mt.core.protocols import ModelInput

PROMPT = Prompt("de", "en", context=1)
PASSAGE = ModelInput("Sie {text} stand.", ("Eins.", "Zwei."), terms=(("Uhr", "clock"),))


def test_a_request_follows_examples_and_shows_the_last_sentences_and_the_terms():
    *earlier, request = PROMPT.messages(PASSAGE)
    assert [m["role"] for m in earlier] == ["user", "assistant"] * 3
    assert earlier[0]["content"].startswith("Translate from German into English.")
    assert earlier == PROMPT.messages(ModelInput("Anders."))[:-1]
    assert request["content"].split("\n") == [
        "Earlier text, not to be translated: Zwei.",
        "Use these terms: Uhr = clock",
        "German: Sie {text} stand.",
        "English:",
    ]


def test_the_channel_is_shown_no_earlier_sentences():
    prompt = Prompt.of(Direction("en", "de", backwards=True), ModelOptions())
    assert "Zwei" not in str(prompt.messages(PASSAGE))


def test_a_language_without_examples_gets_the_instruction_alone():
    [message] = Prompt("fi", "pt-BR").messages(ModelInput("Hei."))
    assert message["content"].startswith("Translate from Finnish into Portuguese (Brazil).")


@pytest.mark.parametrize(
    ("template", "content"),
    [
        ("{context} {other} {target_lang}: {text}!", "Zwei. {other} English: Sie {text} stand.!"),
        ("With {terms}: ", "With Uhr = clock: Sie {text} stand."),
    ],
)
def test_the_users_template_is_the_whole_request(template, content):
    messages = Prompt("de", "en", template, 1).messages(PASSAGE)
    assert messages == [{"role": "user", "content": content}]


@pytest.mark.parametrize(
    "reply",
    [
        " It stopped. \n",
        '"It stopped."',
        "**It stopped.**",
        "English: It stopped.",
        "Sure! Here is the translation:\n\n“It stopped.”\n\nLet me know if you need more.",
        "Certainly.\n**Translation:** It stopped.",
        "The German sentence translates to: It stopped.",
        "German: Sie stand.\nEnglish: It stopped.",
        "<think>\nThe clock: it.\n</think>\n\nIt stopped.",
        "```text\nIt stopped.\n```",
        "It stopped. (Note: literally, she stood.)",
    ],
)
def test_chatter_is_cut(reply):
    assert PROMPT.translation(reply, "Sie stand.") == "It stopped."


@pytest.mark.parametrize(
    ("source", "reply"),
    [
        ("„Sie stand.“", '"It stopped."'),
        ("Die Übersetzung: schlecht.", "The translation: bad."),
        ("Hier ist die Übersetzung:", "Here is the translation:"),
        ("Ja, sagte er, nein.", '"Yes," he said, "no."'),
        ("Sicher.", "Sure."),
        ("Es stand (Hinweis: kurz)", "It stopped (note: briefly)"),
        ("Berlin", "Berlin"),
    ],
)
def test_what_only_looks_like_chatter_stays(source, reply):
    assert PROMPT.translation(reply, source) == reply


def test_a_lead_in_on_its_own_line_goes_even_if_the_source_has_a_colon():
    assert PROMPT.translation("Here is the translation:\nTime: 5", "Zeit: 5") == "Time: 5"


@given(st.text(alphabet='ab :"*`\n\r\u2028', max_size=20), st.text(max_size=5))
def test_a_translation_is_one_tidy_line_of_the_reply(reply, source):
    found = PROMPT.translation(reply, source)
    assert found == " ".join(found.split())
    assert found in " ".join(reply.split())
