"""Reranking the nine German-English submissions to WMT22 with the de-en preset's channel and LM."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import wmt
from nc_doc_mt import Candidate, Document, Translator
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.experiments.tables import score_cells
from nc_doc_mt.search.document_search import DocumentSearch, translations_of
from nc_doc_mt.search.objective import Weights
from nc_doc_mt.search.tuning import tune
from nc_doc_mt.text.metrics import Metric, compare, references_of

TEST_SENTENCES, DEV_SENTENCES = 300, 150


def outputs(documents: Sequence[Document], names: Sequence[str]) -> dict[str, list[str]]:
    """Each system's sentences. A pool has a candidate from each, in the order of `names`."""
    rows = [[c.text for c in s.candidates] for d in documents for s in d.sentences]
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def with_standing(pool: Document, bleu: Mapping[str, float]) -> Document:
    """Gives each candidate its system's BLEU on the development documents, as a feature."""

    def marked(candidates: Sequence[Candidate]) -> tuple[Candidate, ...]:
        pairs = zip(candidates, bleu.values(), strict=True)
        return tuple(replace(c, features={"standing": score}) for c, score in pairs)

    sentences = (replace(s, candidates=marked(s.candidates)) for s in pool.sentences)
    return replace(pool, sentences=tuple(sentences))


def with_channel(documents: Sequence[Document], scorer: Translator, work: Path) -> list[Document]:
    folder = work / f"submissions.{scorer.fingerprint()[:12]}"
    return wmt.kept(documents, lambda pool: scorer.score(pool, ["channel"]), folder)


def main() -> None:
    args = wmt.arguments(__doc__).parse_args()
    files = sorted((args.data / "system-outputs").glob("*.hyp.*.en"))
    names = [file.suffixes[-2][1:] for file in files]
    documents = wmt.in_thirds(wmt.wmt22(args.data, candidates=files))
    scorer, metric = wmt.translator(wmt.BASE), Metric()
    test, dev = (
        with_channel(wmt.take(documents, count), scorer, args.work)
        for count in (TEST_SENTENCES, DEV_SENTENCES)
    )
    standing = {
        name: metric.corpus_score(texts, references_of(dev))
        for name, texts in outputs(dev, names).items()
    }
    test, dev = ([with_standing(pool, standing) for pool in part] for part in (test, dev))
    references, singles = references_of(test), outputs(test, names)
    bleu = {name: metric.corpus_score(texts, references) for name, texts in singles.items()}
    best = max(bleu, key=bleu.__getitem__)
    chosen = max(standing, key=standing.__getitem__)
    systems = {f"the best system, {best}": singles[best], f"best on dev, {chosen}": singles[chosen]}
    decoder = DocumentSearch(Translator.from_preset("de-en").language_model)
    tuned = tune(dev, replace(decoder, beam=1), Weights(proposal=0), fixed=["lm"])
    print(f"On {len(references_of(dev))} development sentences: {tuned.as_json()}", flush=True)
    systems["reranked"] = translations_of(decoder.decode(test, tuned.weights))
    estimates = compare(list(systems.values()), references, metric)
    rows = zip(systems, estimates, strict=True)
    print(f"{len(test)} documents, {len(references)} sentences; {estimates[0].signature}\n")
    print(markdown_table([{"system": name, **score_cells(metric, found)} for name, found in rows]))
    print(f"\nThe mean of the {len(bleu)} systems: {np.mean(list(bleu.values())):.2f}")
    print(", ".join(f"{name} {score:.2f}" for name, score in bleu.items()))


if __name__ == "__main__":
    main()
