"""The tokenizer that prepared data and our own models carry: preprocessing, then BPE."""

import collections
import dataclasses
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import tokenizers
from tokenizers import decoders, pre_tokenizers

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import PathLike, as_path, make_folder, write_text
from nc_doc_mt.core.stored import Fields, Format
from nc_doc_mt.text.preprocessing import Preprocessing, learn_true_cases

_FORMAT = Format("the vocabulary")
FILE_NAME = "vocabulary.json"

_SPECIAL = ("<pad>", "</s>", "<unk>", "<s>")
_PAD, _END, _UNKNOWN, _START = range(len(_SPECIAL))
# No piece joins a word to its punctuation, but "don't" may become one piece.
_CHUNK = r"▁?[\p{L}\p{M}\p{N}]+(?:['’]\p{L}+)*|▁?[^▁\p{L}\p{M}\p{N}]+"
# Rarer characters become <unk>, so that a model meets that token in training.
_MIN_CHARACTER_COUNT = 2


@dataclass(frozen=True, eq=False)
class TrainedTokenizer:
    """Raw text to ids and back. The ids default to those of a vocabulary that we learn.

    With `whole_lines`, a sentence is tokenised together with the line break that ends it: Llama 3
    and Qwen have one token for a full stop and a line break, and hardly know the two apart.
    """

    backend: tokenizers.Tokenizer
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    true_cases: Mapping[str, str] = field(default_factory=dict)
    start_id: int = _START
    end_ids: tuple[int, ...] = (_END,)
    unknown_id: int | None = _UNKNOWN
    reserved_ids: frozenset[int] = frozenset({_PAD, _UNKNOWN, _START})
    whole_lines: bool = False
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.backend.encode_special_tokens = True  # a "</s>" in the text is only text
        object.__setattr__(self, "size", self.backend.get_vocab_size())

    @property
    def mask_id(self) -> int | None:
        """What a masked language model reads in place of a hidden token."""
        return self.backend.token_to_id("<mask>")

    def encode(self, text: str) -> list[int]:
        return self.encode_tokenized([self.preprocessing.tokenize(text)])[0]

    def encode_line(self, text: str) -> list[int]:
        if not self.whole_lines:
            return [*self.encode(text), *self.end_ids]
        line = self.preprocessing.tokenize(text) + "\n"
        return self.backend.encode(line, add_special_tokens=False).ids

    def encode_tokenized(self, lines: Sequence[str]) -> list[list[int]]:
        cased = [self.preprocessing.recase(line, self.true_cases) for line in lines]
        encodings = self.backend.encode_batch_fast(cased, add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def decode(self, ids: Sequence[int]) -> str:
        return self.preprocessing.restore(self.backend.decode([int(i) for i in ids]))

    def save(self, folder: PathLike) -> None:
        """Writes the one file that `load_tokenizer` reads, making the folder if need be."""
        write_text(make_folder(folder) / FILE_NAME, self._serialized())

    def fingerprint(self) -> str:
        """Equal for two tokenizers that preprocess alike and give the same ids."""
        return hashlib.sha256(self._serialized().encode()).hexdigest()

    def _serialized(self) -> str:
        contents = {
            "preprocessing": dataclasses.asdict(self.preprocessing),
            "start_id": self.start_id,
            "end_ids": self.end_ids,
            "unknown_id": self.unknown_id,
            "reserved_ids": sorted(self.reserved_ids),
            "true_cases": self.true_cases,
            "pieces": json.loads(self.backend.to_str()),
            **({"whole_lines": True} if self.whole_lines else {}),
        }
        return _FORMAT.text(contents, indent=None)


def load_tokenizer(folder: PathLike) -> TrainedTokenizer:
    """Reads what `TrainedTokenizer.save` wrote."""

    def build(saved: Fields) -> TrainedTokenizer:
        return TrainedTokenizer(
            tokenizers.Tokenizer.from_str(json.dumps(saved["pieces"])),
            Preprocessing(**saved["preprocessing"]),
            saved["true_cases"],
            saved["start_id"],
            tuple(saved["end_ids"]),
            saved["unknown_id"],
            frozenset(saved["reserved_ids"]),
            saved.get("whole_lines", False),
        )

    return _FORMAT.read(as_path(folder) / FILE_NAME, build)


def train_tokenizer(
    lines: Sequence[str],
    size: int,
    preprocessing: Preprocessing | None = None,
    *,
    byte_level: bool = False,
) -> TrainedTokenizer:
    """Learns up to `size` pieces from lines that `preprocessing.tokenize` has already seen.

    Pieces are built from characters, or with `byte_level` from bytes, so that nothing is unknown.
    """
    preprocessing = preprocessing or Preprocessing()
    true_cases = learn_true_cases(lines) if preprocessing.casing == "true" else {}
    cased = [preprocessing.recase(line, true_cases) for line in lines]
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token=_SPECIAL[_UNKNOWN]))
    if byte_level:
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        backend.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
    else:
        backend.pre_tokenizer = _chunker(preprocessing.segment)
        backend.decoder = decoders.Metaspace()
        alphabet = _common_characters(cased, size - len(_SPECIAL))
    if size < len(_SPECIAL) + len(alphabet):
        raise UserError(f"a vocabulary of {size} pieces is too small to spell with")
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=size,
        min_frequency=2,
        special_tokens=list(_SPECIAL),
        initial_alphabet=alphabet,
        limit_alphabet=len(alphabet),
        show_progress=False,
    )
    backend.train_from_iterator(cased, trainer)
    return TrainedTokenizer(backend, preprocessing, true_cases)


def _chunker(segmented: bool) -> pre_tokenizers.PreTokenizer:
    """Cuts text into the chunks that no piece crosses. "▁" stands for the space before a word."""
    steps = [(_CHUNK, "isolated")]
    if not segmented:
        # Few Chinese words follow a space, so marking those would give every word two spellings.
        steps = [(r"\A▁(?=\p{Han})", "removed"), (r"\p{Han}+", "isolated"), *steps]
    splits = [pre_tokenizers.Split(tokenizers.Regex(pattern), how) for pattern, how in steps]
    return pre_tokenizers.Sequence([pre_tokenizers.Metaspace(split=False), *splits])


def _common_characters(lines: Sequence[str], most: int) -> list[str]:
    counts: collections.Counter[str] = collections.Counter()
    for line in lines:
        counts.update(line)
    common = [c for c, n in counts.most_common() if n >= _MIN_CHARACTER_COUNT and c not in " ▁"]
    return ["▁", *common[: max(most - 1, 1)]]
