"""Reading the contrastive sets that others have published."""

import itertools
import re
from collections.abc import Iterator, Sequence

from nc_doc_mt.core.documents import Pool
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.stored import Fields, Format
from nc_doc_mt.evaluation.contrastive.items import make_item

_SEPARATOR = "<SEP>"
_USUAL_SIZE = 3  # es, sie and er
_WORD = re.compile(r"\w+")
_GENDERS = {"es": "es", "s": "es", "er": "er", "ihn": "er", "sie": "sie"}


def read_contrapro(sources: Sequence[str], targets: Sequence[str], name: str) -> list[Pool]:
    """ContraPro's text form: `context <SEP> sentence`, the right line and then its wrong ones.

    `name` is the target file's, for messages.
    """
    items = []
    for _, run in itertools.groupby(range(len(sources)), sources.__getitem__):
        for first, *others in _groups(list(run), targets):
            *source_context, source = _sentences(sources[first])
            *context, right = _sentences(targets[first])
            if len(context) != len(source_context):
                raise UserError(f"{name}:{first + 1}: the source has another count of {_SEPARATOR}")
            texts = dict.fromkeys(_sentences(targets[line])[-1] for line in others)
            wrong = [text for text in texts if text != right]
            if not wrong:
                raise UserError(f"{name}:{first + 1}: no wrong translation follows this line")
            before = list(zip(source_context, context, strict=True))
            kind = _pronoun(right, wrong)
            items.append(make_item(f"line-{first + 1}", before, (source, right), wrong, kind))
    return items


def _groups(run: list[int], targets: Sequence[str]) -> Iterator[list[int]]:
    """Splits lines of equal source into items: a sentence with two pronouns comes twice."""
    while run:
        size = _USUAL_SIZE
        # A few items have a fourth line, for "ihn".
        while len(run[size:]) % _USUAL_SIZE and targets[run[size]] != targets[run[0]]:
            size += 1
        yield run[:size]
        run = run[size:]


def _sentences(line: str) -> list[str]:
    return [part.strip() for part in line.split(_SEPARATOR)]


def _pronoun(right: str, wrong: Sequence[str]) -> str:
    """Names the gender of the first pronoun that all of the wrong translations change."""
    rows = [_WORD.findall(text.lower()) for text in (right, *wrong)]
    for word, *others in zip(*rows, strict=False):
        if word in _GENDERS and word not in others:
            return _GENDERS[word]
    return "other"


def read_bawden(path: str) -> list[Pool]:
    """The English-French sets of Bawden et al. (2018): anaphora.json and lexical-choice.json."""
    return Format("it as a set of Bawden et al.").read(path, lambda blocks: [*_bawden(blocks)])


def _bawden(blocks: Fields) -> Iterator[Pool]:
    """A block of anaphora has one source for all its pairs, and one of lexical choice several."""
    for name, block in blocks.items():
        examples = block.get("examples") or [{**block, "trg": pair} for pair in block["trg"]]
        kind = "lexical choice" if "examples" in block else "anaphora"
        for number, example in enumerate(examples, 1):
            pair = example["trg"]
            # A "semi-correct" context has an unusual noun, which the pronoun must still follow.
            targets = pair.get("correct") or pair["semi-correct"]
            *context, right = zip(example["src"], targets, strict=True)
            yield make_item(f"{name}.{number}", context, right, pair["incorrect"][-1:], kind)
