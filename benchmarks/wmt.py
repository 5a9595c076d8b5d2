"""WMT's German-English documents, and pools of them that are kept between runs."""

import argparse
import contextlib
import itertools
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nc_doc_mt import Document, Translator, formats
from nc_doc_mt.core.files import atomic_write
from nc_doc_mt.search.document_search import DocumentSearch

BASE, SMALL = "google/flan-t5-base", "google/flan-t5-small"
_DOCUMENTS_AT_ONCE = 8  # Flan-T5 reads no context, so documents may share its batches


def arguments(
    description: str | None, data: str = "the folder of WMT's files"
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help=data)
    parser.add_argument("work", type=Path, help="where pools are kept, so that a run resumes")
    return parser


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default=BASE, help="Flan-T5-base, or a CTranslate2 copy of it")


def development(folder: Path, offsets: Sequence[int] = (0, 3)) -> list[Document]:
    """The first eight sentences of every seventh document of WMT19, from each of `offsets`."""
    options = formats.ReadOptions(references=(folder / "newstest2019-deen-ref.en.sgm",))
    documents = formats.read(folder / "newstest2019-deen-src.de.sgm", options).documents
    return [beginning(document, 8) for start in offsets for document in documents[start::7]]


def wmt22(folder: Path, candidates: Sequence[Path] = ()) -> list[Document]:
    """The documents that have at least six sentences, with both references."""
    [source] = folder.glob("generaltest2022.*.src.*")
    pair = source.name.split(".")[1]
    options = formats.ReadOptions(
        docids=folder / f"test.{pair}.docids",
        candidates=tuple(candidates),
        references=tuple(folder / f"generaltest2022.{pair}.ref.{name}.en" for name in "AB"),
    )
    documents = formats.read(source, options).documents
    return [document for document in documents if len(document.sentences) > 5]


def in_thirds(documents: Sequence[Document]) -> Iterator[Document]:
    """Every third document from the first, then from the second, then from the third."""
    return itertools.chain(documents[::3], documents[1::3], documents[2::3])


def take(documents: Iterator[Document], sentences: int) -> list[Document]:
    """The next whole documents, until they have so many sentences."""
    taken: list[Document] = []
    while sum(len(document.sentences) for document in taken) < sentences:
        taken.append(next(documents))
    return taken


def beginning(document: Document, sentences: int | None) -> Document:
    return replace(document, sentences=document.sentences[:sentences])


def is_news(document: Document) -> bool:
    """The ids of news articles begin with a web domain; those of chats, posts and offers do not."""
    return "." in document.id


def translator(model: str, **settings: Any) -> Translator:
    """One with `model` as both proposal and channel."""
    return Translator(source_lang="de", target_lang="en", proposal=model, channel=model, **settings)


def pools(documents: Sequence[Document], proposer: Translator, work: Path) -> list[Document]:
    return kept(documents, proposer.propose, work / proposer.fingerprint()[:12])


def preset(model: str, **settings: Any) -> Translator:
    return Translator.from_preset("de-en", proposal=model, channel=model, **settings)


def varied(documents: Sequence[Document], model: str, work: Path) -> list[Document]:
    """Pools as the de-en preset's search sees them: with variants, and with all their scores."""
    scorer = preset(model, cache_size=1000)
    return list(scorer.score_all(pools(documents, translator(model, k=scorer.settings.k), work)))


@contextlib.contextmanager
def remembering(translator: Translator, work: Path) -> Iterator[DocumentSearch]:
    """Its search, with the LM's scores kept in `work`, so that a further trial takes seconds."""
    search, s = translator.search().remembering(), translator.settings
    path = work / f"{s.lm}.{s.max_context}.pickle".replace("/", "_")
    if path.exists():
        vars(search.lm).update(pickle.loads(path.read_bytes()))
    try:
        yield search
    finally:
        with atomic_write(path) as file:
            pickle.dump({k: v for k, v in vars(search.lm).items() if k != "_lm"}, file)


def kept(
    documents: Sequence[Document], fill: Callable[[Document], Document], folder: Path
) -> list[Document]:
    """The documents after `fill`, which runs only on those that are not yet in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{d.id.replace('/', '_')}.{len(d.sentences)}.jsonl" for d in documents]
    missing = [(d, path) for d, path in zip(documents, paths, strict=True) if not path.exists()]
    for start in range(0, len(missing), _DOCUMENTS_AT_ONCE):
        group = missing[start : start + _DOCUMENTS_AT_ONCE]
        joined = Document("joined", tuple(s for document, _ in group for s in document.sentences))
        filled = iter(fill(joined).sentences)
        for document, path in group:
            sentences = tuple(itertools.islice(filled, len(document.sentences)))
            formats.write_pools([replace(document, sentences=sentences)], path)
    return [formats.read(path).documents[0] for path in paths]
