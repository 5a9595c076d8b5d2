"""`stored/manual` is what release 0.2.0 made of `given/manual`, with one correction by a person."""

from pathlib import Path

from tests.formats.conftest import translate
from tests.projects.test_folder import contents, edit
from tests.release import calls

__all__ = ["translate"]
COMMAND = ("given/manual", "-o", "manual", "--source-lang=de", "--glossary=given/glossary.tsv")
RECORD = "manual/.nc-doc-mt.json"


def test_a_translated_folder_is_up_to_date(stored, translate):
    before, record = contents("manual"), calls.read(RECORD)
    status, _, errors = translate(*COMMAND)
    assert (status, translate.asked, contents("manual")) == (0, [], before)
    assert "0 of 4 files written" in errors
    assert calls.read(RECORD)["files"] == record["files"]


def test_a_translated_folder_keeps_its_sentences_and_corrections_after_an_edit(stored, translate):
    edit("given/manual/teil/eins.md", "Das ist gut.", "Das ist neu.")
    assert (translate(*COMMAND, "--no-cache")[0], translate.asked) == (0, ["Das ist neu."])
    assert contents("manual")["teil/eins.md"].startswith('# First steps<a id="erste-schritte">')
    assert translate(*COMMAND, "--no-cache", "--retranslate")[0] == 0
    assert Path("manual/notiz.txt").read_text() == "Yes.\nAnother one.\n"
