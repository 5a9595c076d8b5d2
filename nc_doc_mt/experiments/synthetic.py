"""A synthetic Chinese-English language that cannot be translated one sentence at a time.

A scene opens with a sentence that says who acts, when, and on how many things. The Chinese of the
sentences after it drops the subject and marks neither tense nor number, but the English needs all
three:

    昨天女王买了三本书。  Yesterday the queen bought three books.
    然后卖书。            Then she sold the books.

The three are drawn evenly and independently, so without context a system can only guess.
"""

import gzip
import random
import re
from collections.abc import Iterable, Sequence

from nc_doc_mt.core.files import PathLike, atomic_write, make_folder

_SUBJECTS = {
    "he": [("国王", "the king"), ("男孩", "the boy")],
    "she": [("女王", "the queen"), ("女孩", "the girl")],
    "they": [("学生们", "the students"), ("工人们", "the workers")],
}
_NOUNS = [("本", "书", "book"), ("个", "杯子", "cup"), ("把", "椅子", "chair"), ("辆", "车", "car")]
_COUNTS = {"singular": [("一", "one")], "plural": [("两", "two"), ("三", "three")]}
_OPENING_VERBS = [("买", "buy", "bought"), ("借", "borrow", "borrowed")]
_LATER_VERBS = [
    ("洗", "wash", "washed"),
    ("卖", "sell", "sold"),
    ("搬", "move", "moved"),
    ("修", "fix", "fixed"),
]
_LINKS = [("然后", "Then"), ("最后", "Finally")]
_LATER_SENTENCE = re.compile(r"(?:Then|Finally) (he|she|they) (will )?\w+ the \w+?(s?)\.")

CHANCE = {"pronoun": 1 / len(_SUBJECTS), "tense": 1 / 2, "number": 1 / len(_COUNTS)}
"""The share of each kind of choice that guessing gets right."""

Pair = tuple[str, str]


def make_document(rng: random.Random, scenes: int = 2) -> list[Pair]:
    """Returns (Chinese, English) sentences. A later scene overrides what an earlier one set."""
    return [pair for _ in range(scenes) for pair in _scene(rng)]


def _scene(rng: random.Random) -> list[Pair]:
    pronoun, number = rng.choice(list(_SUBJECTS)), rng.choice(list(_COUNTS))
    past = rng.random() < 0.5
    subject_zh, subject = rng.choice(_SUBJECTS[pronoun])
    count_zh, count = rng.choice(_COUNTS[number])
    measure, noun_zh, noun = rng.choice(_NOUNS)
    noun += "s" if number == "plural" else ""

    def verb(choices: Sequence[tuple[str, str, str]]) -> Pair:
        chinese, base, past_form = rng.choice(choices)
        return chinese, past_form if past else f"will {base}"

    verb_zh, verb_en = verb(_OPENING_VERBS)
    action = f"昨天{subject_zh}{verb_zh}了" if past else f"明天{subject_zh}会{verb_zh}"
    day = "Yesterday" if past else "Tomorrow"
    opening = f"{action}{count_zh}{measure}{noun_zh}。"
    pairs = [(opening, f"{day} {subject} {verb_en} {count} {noun}.")]
    for link_zh, link in _LINKS[: rng.randint(1, len(_LINKS))]:
        verb_zh, verb_en = verb(_LATER_VERBS)
        pairs.append((f"{link_zh}{verb_zh}{noun_zh}。", f"{link} {pronoun} {verb_en} the {noun}."))
    return pairs


def choices_made(english: str) -> dict[str, str]:
    """Returns what a sentence chose that its Chinese leaves open; nothing for an opening one."""
    found = _LATER_SENTENCE.fullmatch(english)
    if not found:
        return {}
    return {
        "pronoun": found[1],
        "tense": "future" if found[2] else "past",
        "number": "plural" if found[3] else "singular",
    }


def choice_accuracy(translations: Iterable[str], references: Iterable[str]) -> dict[str, float]:
    """Returns the share of choices that match the references': of each kind, and of "all"."""
    right: dict[str, list[bool]] = {kind: [] for kind in (*CHANCE, "all")}
    for translation, reference in zip(translations, references, strict=True):
        made = choices_made(translation)
        for kind, wanted in choices_made(reference).items():
            right[kind].append(made.get(kind) == wanted)
            right["all"].append(made.get(kind) == wanted)
    return {kind: sum(marks) / len(marks) for kind, marks in right.items() if marks}


def write_corpus(folder: PathLike, *, train: int, held_out: int, seed: int = 0) -> None:
    """Writes `train` parallel documents, as many English ones, and `held_out` for dev and test.

    The files are train.{zh,en,docids}.gz, mono.en.gz, dev.{zh,en,docids} and test.{zh,en,docids}.
    """
    output, rng = make_folder(folder), random.Random(seed)
    for split, count in {"train": train, "dev": held_out, "test": held_out}.items():
        suffix = ".gz" if split == "train" else ""
        rows = [(*pair, f"{split}-{i}") for i in range(count) for pair in make_document(rng)]
        for column, kind in enumerate(("zh", "en", "docids")):
            _write(output / f"{split}.{kind}{suffix}", (row[column] for row in rows))
    documents = ("".join(f"{en}\n" for _, en in make_document(rng)) for _ in range(train))
    _write(output / "mono.en.gz", documents)


def _write(path: PathLike, lines: Iterable[str]) -> None:
    data = "".join(f"{line}\n" for line in lines).encode()
    with atomic_write(path) as file:
        file.write(gzip.compress(data, mtime=0) if str(path).endswith(".gz") else data)
