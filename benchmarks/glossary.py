"""How many of a glossary's terms the de-en preset delivers, and at what chrF, on WMT22."""

import argparse
import collections
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks import wmt
from nc_doc_mt import Document, Sentence, Translator
from nc_doc_mt.core.tables import draw
from nc_doc_mt.text import english
from nc_doc_mt.text.dictionary import lemma
from nc_doc_mt.text.glossary import Entry, Glossary
from nc_doc_mt.text.metrics import Metric

OCCURRENCES, WORDS, DICE = 100, 20, 0.6
SETTINGS = {"k": 4, "mode": "sent", "vary": "none", "cache_size": 1000}
_AT_ONCE = 32


def drawn_glossary(sentences: Sequence[Sentence]) -> Glossary:
    """Nouns that mostly occur together in the source and reference A, three times or more."""
    counts, pairs = collections.Counter[tuple[str, str]](), collections.Counter[tuple[str, str]]()
    for sentence in sentences:
        nouns = re.findall(r"(?<=\w )[A-ZÄÖÜ][a-zäöüß]{3,}\b", sentence.source)
        words = map(english.lemmas, re.findall(r"\b[a-z]{3,}\b", sentence.references[0]))
        sources = sorted({lemma(noun, "de") for noun in nouns})
        targets = sorted({kinds["NOUN"][0] for kinds in words if "NOUN" in kinds})
        counts.update([*(("de", word) for word in sources), *(("en", word) for word in targets)])
        pairs.update(itertools.product(sources, targets))
    dice = {
        (source, target): 2 * count / (counts["de", source] + counts["en", target])
        for (source, target), count in pairs.items()
        if count > 2
    }
    terms: dict[str, str] = {}
    for source, target in sorted(dice, key=dice.__getitem__, reverse=True):
        if dice[source, target] >= DICE and source not in terms and target not in terms.values():
            terms[source] = target
    return Glossary(terms.items(), "de")


def missed(glossary: Glossary, sentence: Sentence, text: str) -> list[Entry]:
    """The terms that reference A has, and the translation lacks."""
    unused = glossary.unused(sentence.source, [text])
    return [entry for entry in unused if glossary.uses(entry, sentence.references[0])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of WMT22's German-English files")
    sentences = [s for d in wmt.wmt22(parser.parse_args().data) for s in d.sentences]
    glossary = drawn_glossary(sentences)
    short = list({s.source: s for s in sentences if len(s.source.split()) <= WORDS}.values())
    short.sort(key=lambda sentence: -len(missed(glossary, sentence, "")))

    plain, chosen, wanted = Translator.from_preset("de-en", **SETTINGS), [], []
    while sum(map(len, wanted)) < OCCURRENCES and short:
        batch, short = short[:_AT_ONCE], short[_AT_ONCE:]
        for each in plain.translate(Document("plain", tuple(batch))).sentences:
            if terms := missed(glossary, each.sentence, each.translation):
                chosen.append(each)
                wanted.append(terms)

    told = Translator.from_preset("de-en", glossary=glossary, **SETTINGS)
    pool = Document("pool", tuple(each.sentence for each in chosen))
    sources = tuple(Sentence(sentence.source) for sentence in pool.sentences)
    outputs = {
        "no glossary": [each.translation for each in chosen],
        "translate": told.translate(Document("sources", sources)).translations,
        "rerank": told.rerank(pool).translations,
    }
    rows = [["", "terms used", "chrF, reference A", "chrF, reference B"]]
    for name, texts in outputs.items():
        pairs = zip(wanted, texts, strict=True)
        used = sum(bool(glossary.uses(term, text)) for terms, text in pairs for term in terms)
        references = ([[s.references[side]] for s in pool.sentences] for side in (0, 1))
        scores = (Metric("chrf").corpus_score(texts, each) for each in references)
        rows.append([name, str(used), *(f"{score:.1f}" for score in scores)])
    count = sum(map(len, wanted))
    print(f"{len(glossary.pairs)} entries; {count} occurrences in {len(chosen)} sentences\n")
    print(draw(rows, markdown=True))


if __name__ == "__main__":
    main()
