"""A contrastive set made by rule from Chinese-English documents with references."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from nc_doc_mt.core.documents import Document, Pool, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.evaluation.contrastive.items import Pair, make_item
from nc_doc_mt.evaluation.contrastive.rules import Example, make_rules

CONTEXT_SENTENCES = 3
_DROPPED = "dropped_pronouns"
_NEW_DOCUMENT = "[doc]"
_MARK = re.compile("<([我你他她它这那][^<>]{0,2})>(?:_(?:UN|Pa|[SOPR]))?")


def read_mzprt(sources: Sequence[str], targets: Sequence[str], name: str) -> list[Document]:
    """Reads mZPRT's lines, and takes the dropped pronouns that it marks out of the source."""
    documents: list[list[Sentence]] = [[]]
    for line, (marked, reference) in enumerate(zip(sources, targets, strict=True), 1):
        if (marked.strip() == _NEW_DOCUMENT) != (reference.strip() == _NEW_DOCUMENT):
            raise UserError(f"{name}:{line}: only one side starts a document here")
        if marked.strip() == _NEW_DOCUMENT:
            documents.append([])
            continue
        source, extra = _MARK.sub("", marked).strip(), {_DROPPED: _MARK.findall(marked)}
        documents[-1].append(Sentence(source, references=(reference.strip(),), extra=extra))
    return [Document(f"{name}#{n}", tuple(s)) for n, s in enumerate(filter(None, documents), 1)]


def build_set(documents: Sequence[Document], seed: int = 0) -> list[Pool]:
    """Returns the items that the rules find, from each sentence's first reference.

    Both sides of each choice are right equally often, so a fixed preference scores 50%.
    """
    rules = make_rules(text for d in documents for s in d.sentences for text in s.references[:1])
    # By phenomenon and choice, then answer, then reference: a stock phrase makes one item.
    found: dict[tuple[str, tuple[str, str]], dict[str, dict[str, Pool]]] = defaultdict(dict)
    for number, document in enumerate(documents, 1):
        for index, context, example in _examples(document):
            for phenomenon, rule in rules.items():
                if contrast := rule(example):
                    id = f"{number}:{document.id}:{index + 1}:{phenomenon}"
                    right = example.source, example.reference
                    item = make_item(id, context, right, [contrast.text], phenomenon)
                    by_text = found[phenomenon, contrast.choice].setdefault(contrast.answer, {})
                    by_text.setdefault(example.reference, item)
    items, generator = [], random.Random(seed)
    for (_, choice), by_answer in sorted(found.items()):
        sides = [list(by_answer.get(answer, {}).values()) for answer in choice]
        for side in sides:
            items += generator.sample(side, min(map(len, sides)))
    return items


def _examples(document: Document) -> Iterator[tuple[int, list[Pair], Example]]:
    """Yields each sentence that has a context, with its index and that context."""
    context: list[Pair] = []
    for index, sentence in enumerate(document.sentences):
        reference = sentence.references[0].strip() if sentence.references else ""
        if not (sentence.source and reference):
            continue
        if context:
            before, dropped = [text for _, text in context], sentence.extra.get(_DROPPED)
            yield index, context, Example(sentence.source, dropped, reference, before)
        context = [*context, (sentence.source, reference)][-CONTEXT_SENTENCES:]
