import pytest

from nc_doc_mt.text.spans import protected_spans


@pytest.mark.parametrize(
    "marked",
    [
        "Mehr unter ⟦https://example.org/hilfe/neue-funktionen⟧ oder bei ⟦beratung@example.org⟧.",
        "Siehe (⟦https://de.wikipedia.org/wiki/Köln_(Stadt)⟧), ⟦www.example.org/?a=1&b=2⟧!",
        "详见⟦https://example.org/a⟧。或写信给⟦li@example.cn⟧了解",
        "Auf ⟦example.org/hilfe⟧ liegt ⟦docs/bericht_2.pdf⟧.",
        "Hallo ⟦{vorname}⟧, Sie haben ⟦%d⟧ neue Nachrichten in ⟦{{ordner}}⟧.",
        "⟦%1$s⟧ ⟦%(n).2f⟧ ⟦${HOME}⟧ ⟦$PATH⟧ ⟦%TEMP%⟧ ⟦#NAME#⟧ ⟦{0}⟧ ⟦{{ a.b }}⟧ ⟦%1⟧ ⟦&nbsp;⟧",
        'Das ist ⟦<i>⟧mein⟦</i>⟧ ⟦<a href="x y">⟧Haus⟦</a>⟧⟦<x1/>⟧⟦{\\an8}⟧.',
        "Rufe ⟦`make all`⟧, ⟦os.getcwd()⟧ oder ⟦max_length⟧ mit ⟦--dry-run⟧ in ⟦/usr/local/bin⟧.",
        "Öffne ⟦C:\\Daten\\neu⟧.",
        "Gewonnen ⟦🎉⟧⟦🎉⟧ ⟦👩‍👩‍👧⟧ ⟦🇩🇪⟧ ⟦👍🏽⟧ ⟦❤️⟧ ⟦1️⃣⟧ ⟦♪⟧, ⟦@anna⟧ ⟦#wm2014⟧",
        "Die 20%ige Lösung kostet 5 $ bzw. 3 % mehr, z.B. wenn a < b und c > d ist.",
        "Lehrer_innen und/oder Schüler fahren 50 km/h--oder mehr, am 1.2.2020 © Platz #1.",
    ],
)
def test_finds_what_is_not_language_and_nothing_else(marked):
    text = marked.replace("⟦", "").replace("⟧", "")
    for start, end in reversed(protected_spans(text)):
        text = f"{text[:start]}⟦{text[start:end]}⟧{text[end:]}"
    assert text == marked
