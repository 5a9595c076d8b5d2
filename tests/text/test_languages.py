import pytest

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.text.languages import known_as, language, language_tag

NLLB = ["ace_Arab", "ace_Latn", "arb_Arab", "arb_Latn", "nob_Latn", "por_Latn", "rus_Cyrl"]
NLLB += ["srp_Cyrl", "zho_Hans", "zho_Hant"]


@pytest.mark.parametrize(
    ("tag", "name"),
    [
        ("de", "German"),
        (" GER ", "German"),
        ("pt-BR", "Portuguese (Brazil)"),
        ("pt_br.UTF-8", "Portuguese (Brazil)"),
        ("es-419", "Spanish (Latin America)"),
        ("zh-TW", "Chinese (Traditional, Taiwan)"),
        ("sr-Latn", "Serbian (Latin)"),
        ("el", "Greek"),
    ],
)
def test_a_tag_has_a_name_however_it_is_typed(tag, name):
    assert language(tag).full_name == name


@pytest.mark.parametrize(
    ("tag", "offered", "name"),
    [
        ("pt-BR", ["pt", "pt_BR", "pt_PT"], "pt_BR"),
        ("pt-br", ["por", "pob"], "pob"),
        ("pt-BR", NLLB, "por_Latn"),
        ("pt", ["pt_BR", "pt"], "pt"),
        ("zh", NLLB, "zho_Hans"),
        ("zh-HK", ["cmn_Hans", "cmn_Hant"], "cmn_Hant"),
        ("zh-CN", ["zh", "zh_Hant", "zh_Latn"], "zh"),
        ("ar", NLLB, "arb_Arab"),
        ("arb_Latn", NLLB, "arb_Latn"),
        ("no", NLLB, "nob_Latn"),
        ("ace", NLLB, "ace_Latn"),
        ("ru", NLLB, "rus_Cyrl"),
        ("he", ["iw"], "iw"),
        ("sr-Latn", NLLB, None),
        ("fi", NLLB, None),
    ],
)
def test_a_models_closest_name_is_found(tag, offered, name):
    assert known_as(tag, offered) == name


def test_an_unknown_language_is_named():
    with pytest.raises(UserError, match="'german' is not an ISO 639"):
        language("german")
    with pytest.raises(UserError, match=r"model knows several languages \(de, fr\), but not fi"):
        language_tag("model", "fi", ["fr", "de"])
