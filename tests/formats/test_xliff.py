import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from nc_doc_mt import UserError
from tests.formats.samples import read, sources, written
from tests.formats.test_properties import reusing_files


def older(units):
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n'
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2"><!-- kept -->'
        f'<file original="a" source-language="de-DE"><body>{units}</body></file></xliff>\n'
    )


def newer(units):
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<xliff '
        'xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="de" trgLang="en">'
        f'<file id="a">{units}</file></xliff>\n'
    )


NEW = '<target state="needs-review-translation" state-qualifier="mt-suggestion">'
CODES = (
    '<source>Sieh <g id="1">hier</g> <bpt id="2">&lt;b&gt;</bpt>jetzt<ept id="2">&lt;/b&gt;</ept> '
    '<ph id="3">%s</ph> <mrk mtype="protected">Marke</mrk> an.</source>'
)


def test_inline_codes_stay_and_a_translation_stays_text(save):
    corpus = read(save("f", older(f'<trans-unit id="1">{CODES}<note>n</note></trans-unit>')))
    assert sources(corpus) == [["Sieh <g1>hier</g1> <g2>jetzt</g2> <x3/> <x4/> an."]]
    assert written(corpus, ["<x4/> <x3/> <g2>now</g2> <b> & <g1>here</g1>"]) == older(
        f'<trans-unit id="1">{CODES}{NEW}<mrk mtype="protected">Marke</mrk> <ph id="3">%s</ph> '
        '<bpt id="2">&lt;b&gt;</bpt>now<ept id="2">&lt;/b&gt;</ept> &lt;b&gt; &amp; '
        '<g id="1">here</g></target><note>n</note></trans-unit>'
    )


def test_final_targets_are_pinned_and_locked_units_stay(save):
    units = (
        '<group translate="no"><trans-unit id="1"><source>Nie.</source></trans-unit></group>'
        '<trans-unit id="2" approved="yes"><source>Ja <x id="1"/> <x id="2"/>.</source>'
        '<target>Yes  <x id="2"/> <x id="1"/>.</target></trans-unit>'
        '<trans-unit id="3"><source>So.</source><target state="final">So!</target></trans-unit>'
        '<trans-unit id="4"><source> Gut. </source>{}</trans-unit>'
    )
    corpus = read(save("f.xlf", older(units.format("<target>draft</target>"))))
    pins = [sentence.pinned for sentence in corpus.sentences]
    assert pins == ["Yes <x2/> <x1/>.", "So!", None]
    assert written(corpus, [*pins[:2], "Good."]) == older(units.format(f"{NEW} Good. </target>"))


def test_a_unit_that_a_tool_has_segmented_keeps_its_segments(save):
    marked = '<mrk mtype="seg" mid="1">{}</mrk> <mrk mtype="seg" mid="2">{}</mrk>'
    unit = (
        '<trans-unit id="1"><source>Ja. So.</source>'
        f"<seg-source>{marked.format('Ja.', 'So.')}</seg-source>{{}}</trans-unit>"
    )
    corpus = read(save("f", older(unit.format(""))))
    assert written(corpus, "AB") == older(unit.format(f"{NEW}{marked.format(*'AB')}</target>"))


def test_version_two(save):
    text = '<pc id="1">{}</pc> <sm id="m" translate="no"/>Marke<em startRef="m"/><ph id="2"/>'
    units = (
        f'<unit id="1"><segment{{}}><source>{text.format("Die")}</source>{{}}</segment>'
        "<ignorable><source> </source></ignorable>"
        '<segment state="final"><source>Ja.</source><target>Yes.</target></segment></unit>'
        '<unit id="2" translate="no"><segment><source>Nie.</source></segment></unit>'
    )
    corpus = read(save("f", newer(units.format("", ""))))
    found = [(sentence.source, sentence.pinned) for sentence in corpus.sentences]
    assert found == [("<g1>Die</g1> <x2/><x3/>", None), ("Ja.", "Yes.")]
    assert written(corpus, ["<g1>The</g1> <x2/><x3/>", "Yes."]) == newer(
        units.format(' state="translated"', f"<target>{text.format('The')}</target>")
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (older("<trans-unit>"), {}, "f.xlf:2: not well-formed"),
        (older("<trans-unit/>"), {}, "f.xlf:2: a <trans-unit> with no <source>"),
        (older("<group>" * 300 + "</group>" * 300), {}, "f.xlf:2: .*256"),
        ('<!DOCTYPE xliff [<!ENTITY a "b">]><xliff/>', {}, "entities are never expanded"),
        (older(""), {"source_lang": "fr"}, "source-language is de, but this run's is fr"),
    ],
    ids=range(5),
)
def test_what_cannot_be_translated_is_named(save, text, options, message):
    with pytest.raises(UserError, match=message):
        read(save("f.xlf", text), **options)


WORDS = ["a", " ", "<", "&", "]]>", "\x01", "<g1>", "</g1>", "<g2>", "</g2>", "<x3/>", "<x4/>"]


@settings(reusing_files, max_examples=40)
@given(st.lists(st.sampled_from(WORDS), max_size=12).map("".join))
def test_a_target_has_each_code_once_whatever_the_translation(save, translation):
    corpus = read(save("f", older(f'<trans-unit id="1">{CODES}</trans-unit>')))
    root = etree.fromstring(written(corpus, [translation]).encode())
    source, target = (
        [etree.QName(code).localname for code in root.find(f".//{{*}}{name}").iterdescendants()]
        for name in ("source", "target")
    )
    assert sorted(target) == sorted(source)
    assert target.index("bpt") < target.index("ept")
