"""BLEU of the any-en preset's choices among the nine German-English submissions to WMT22."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks import wmt
from nc_doc_mt import Translator
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.experiments.tables import score_cells
from nc_doc_mt.search.document_search import translations_of
from nc_doc_mt.text.metrics import Metric, compare, references_of

SENTENCES = 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of WMT22's German-English files")
    folder = parser.parse_args().data
    files = sorted((folder / "system-outputs").glob("*.hyp.*.en"))
    documents = wmt.take(wmt.in_thirds(wmt.wmt22(folder, candidates=files)), SENTENCES)
    references, metric = references_of(documents), Metric()
    singles = {
        file.suffixes[-2][1:]: [s.candidates[i].text for d in documents for s in d.sentences]
        for i, file in enumerate(files)
    }
    bleu = {name: metric.corpus_score(texts, references) for name, texts in singles.items()}
    best = max(bleu, key=bleu.__getitem__)
    systems = {
        f"the best system, {best}": singles[best],
        "any-en": translations_of(Translator.from_preset("any-en").rerank_all(documents)),
    }
    estimates = compare(list(systems.values()), references, metric)
    rows = zip(systems, estimates, strict=True)
    print(f"{len(documents)} documents, {len(references)} sentences; {estimates[0].signature}\n")
    print(markdown_table([{"system": name, **score_cells(metric, found)} for name, found in rows]))
    print(f"\nThe mean of the {len(bleu)} systems: {np.mean(list(bleu.values())):.2f}")


if __name__ == "__main__":
    main()
