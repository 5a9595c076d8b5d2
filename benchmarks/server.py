"""What `translate --proposal URL` gains over the server's plain reply: chrF, and pronouns."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks import wmt
from nc_doc_mt import Document, Translator, formats
from nc_doc_mt.evaluation.discourse import has_pronoun
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.experiments.tables import score_cells
from nc_doc_mt.search.document_search import translations_of
from nc_doc_mt.text.metrics import Metric, compare, references_of

DOCUMENTS, SENTENCES, PASSAGES = 15, 4, 40
PLAIN = {"k": 1, "vary": "none", "weights": {"lm": 0}}


def spread(documents: Sequence[Document], count: int) -> list[Document]:
    return [documents[index * len(documents) // count] for index in range(count)]


def chrf(data: Path, plain: Translator, default: Translator) -> str:
    every = wmt.wmt22(data / "eval/wmt22/de-en")
    documents = [wmt.beginning(document, SENTENCES) for document in spread(every, DOCUMENTS)]
    texts = [translations_of(each.translate_all(documents)) for each in (plain, default)]
    found = compare(texts, references_of(documents), metric := Metric("chrf"))
    rows = zip(("the plain reply", "the default command"), found, strict=True)
    return markdown_table([{"": name, **score_cells(metric, each)} for name, each in rows])


def pronouns(data: Path, plain: Translator, default: Translator, pin: bool) -> str:
    passages = spread(formats.read(data / "pronouns/de-test.jsonl").documents, PASSAGES)
    systems = {
        "the plain reply": plain.translate_all(
            [replace(passage, sentences=passage.sentences[-1:]) for passage in passages]
        ),
        "the default command": default.translate_all([*map(pinned, passages)] if pin else passages),
    }
    rows = []
    for name, results in systems.items():
        right = sum(has_pronoun(each.translations[-1], each.extra["expected"]) for each in results)
        rows.append({"": name, "pronouns right": f"{right} of {len(passages)}"})
    return markdown_table(rows)


def pinned(passage: Document) -> Document:
    """The passage with all but its last sentence pinned to the reference."""
    *earlier, last = passage.sentences
    return replace(
        passage, sentences=(*(replace(s, pinned=s.references[0]) for s in earlier), last)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with eval/wmt22 and pronouns")
    parser.add_argument("url", help="the server's address")
    parser.add_argument("--pin-context", action="store_true", help="a quarter of the requests")
    args = parser.parse_args()
    settings = {"proposal": args.url, "source_lang": "de", "request_timeout": 3600}
    plain, default = Translator(**settings, **PLAIN), Translator(**settings)
    print(chrf(args.data, plain, default), end="\n\n", flush=True)
    print(pronouns(args.data, plain, default, args.pin_context), end="\n\n")
    print("The default command used", *default.usage())


if __name__ == "__main__":
    main()
