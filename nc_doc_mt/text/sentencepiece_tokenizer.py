"""A SentencePiece model as a tokenizer, for T5, t5x and Marian."""

import base64
import functools
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import sentencepiece

from nc_doc_mt.core.files import PathLike, as_path, make_folder, write_text
from nc_doc_mt.core.stored import Fields, Format
from nc_doc_mt.text.preprocessing import Preprocessing

_FORMAT = Format("the vocabulary")
FILE_NAME = "sentencepiece.json"
LANGUAGE_TOKEN = re.compile(r">>[\w-]+<<")
_RESERVED = re.compile(rf"<pad>|<unk>|<s>|▁?<extra_id_\d+>|{LANGUAGE_TOKEN.pattern}")


@dataclass(eq=False)
class SentencePieceTokenizer:
    """`model` is a serialised SentencePiece model. Marian numbers the pieces by its own `ids`."""

    model: bytes
    start_id: int = 0
    end_ids: tuple[int, ...] = (1,)
    ids: Mapping[str, int] | None = None
    preprocessing: Preprocessing = field(default_factory=Preprocessing)  # only names the language

    def __post_init__(self) -> None:
        self._splitter = sentencepiece.SentencePieceProcessor(model_proto=self.model)
        self.piece_ids = self.ids or {
            self._splitter.id_to_piece(i): i for i in range(self._splitter.get_piece_size())
        }
        self.size = max(self.piece_ids.values()) + 1
        self.unknown_id = self.piece_ids.get(self._splitter.id_to_piece(self._splitter.unk_id()))
        reserved = filter(_RESERVED.fullmatch, self.piece_ids)
        self.reserved_ids = frozenset(self.piece_ids[piece] for piece in reserved)

    @functools.cached_property
    def _pieces(self) -> dict[int, str]:
        return {i: piece for piece, i in self.piece_ids.items()}

    def encode(self, text: str) -> list[int]:
        found = LANGUAGE_TOKEN.match(text)
        lead = [found[0]] if found and found[0] in self.piece_ids else []
        pieces = self._splitter.encode(text[len("".join(lead)) :], out_type=str)
        return [self.piece_ids.get(piece, self.unknown_id or 0) for piece in lead + pieces]

    def encode_line(self, text: str) -> list[int]:
        return [*self.encode(text), *self.end_ids]

    def encode_tokenized(self, lines: Sequence[str]) -> list[list[int]]:
        return list(map(self.encode, lines))

    def fingerprint(self) -> str:
        ids = repr(self.ids).encode() if self.ids else b""
        return hashlib.sha256(self.model + ids).hexdigest()

    def decode(self, ids: Sequence[int]) -> str:
        text = self._splitter.decode_pieces([self._pieces.get(int(i), "") for i in ids])
        # Marian's vocabulary also holds the other side's pieces, which pass through undecoded.
        return " ".join(text.replace("▁", " ").split())

    def save(self, folder: PathLike) -> None:
        """Writes the one file that `load_sentencepiece` reads, making the folder if need be."""
        contents = {
            "model": base64.b64encode(self.model).decode(),
            "start_id": self.start_id,
            "end_ids": self.end_ids,
            "ids": self.ids,
            "language": self.preprocessing.language,
        }
        write_text(make_folder(folder) / FILE_NAME, _FORMAT.text(contents, indent=None))


def load_sentencepiece(folder: PathLike) -> SentencePieceTokenizer:
    """Reads what `SentencePieceTokenizer.save` wrote."""

    def build(saved: Fields) -> SentencePieceTokenizer:
        model, ends = base64.b64decode(saved["model"]), tuple(saved["end_ids"])
        steps = Preprocessing(saved.get("language", ""))
        return SentencePieceTokenizer(model, saved["start_id"], ends, saved["ids"], steps)

    return _FORMAT.read(as_path(folder) / FILE_NAME, build)
