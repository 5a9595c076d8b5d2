"""WMT22's German-English documents, and pools of them that are kept between runs."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nc_doc_mt import Document, Translator, formats


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of generaltest2022.de-en.src.de")
    parser.add_argument("work", type=Path, help="where pools are kept, so that a run resumes")
    return parser


def read(folder: Path, sentences: int) -> list[Document]:
    """The beginnings of the documents that have at least six sentences, with both references."""
    options = formats.ReadOptions(
        docids=folder / "test.de-en.docids",
        references=tuple(folder / f"generaltest2022.de-en.ref.{name}.en" for name in "AB"),
    )
    documents = formats.read(folder / "generaltest2022.de-en.src.de", options).documents
    return [
        replace(d, sentences=d.sentences[:sentences]) for d in documents if len(d.sentences) > 5
    ]


def is_news(document: Document) -> bool:
    """The ids of news articles begin with a web domain; those of chats, posts and offers do not."""
    return "." in document.id


def pools(documents: Sequence[Document], translator: Translator, work: Path) -> list[Document]:
    folder = work / translator.fingerprint()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{d.id.replace('/', '_')}.{len(d.sentences)}.jsonl" for d in documents]
    for document, path in zip(documents, paths, strict=True):
        if not path.exists():
            formats.write_pools([translator.propose(document)], path)
    return [formats.read(path).documents[0] for path in paths]
