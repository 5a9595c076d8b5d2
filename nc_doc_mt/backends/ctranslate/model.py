"""A folder that a CTranslate2 converter wrote, as proposal and channel."""

import functools
import hashlib
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nc_doc_mt.backends.model import Direction, Model, ModelOptions
from nc_doc_mt.core.errors import UserError, first_line, needs_extra
from nc_doc_mt.core.protocols import ModelInput, PairScorer, Proposer

if TYPE_CHECKING:
    from nc_doc_mt.backends.ctranslate.translation import Translation

_MODEL_FILES = ("*.bin", "*.model", "*.spm", "*_vocabulary.*", "config.json", "tokenizer.json")


class CTranslateModel(Model):
    def __init__(self, name: str, options: ModelOptions) -> None:
        super().__init__(name, options)
        self._directed: dict[Direction, Translation] = {}

    @classmethod
    def recognizes(cls, name: str) -> bool:
        return os.path.isfile(os.path.join(name, "model.bin"))

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for path in sorted({p for files in _MODEL_FILES for p in Path(self.name).glob(files)}):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def proposer(self, direction: Direction, seed: int) -> Proposer:
        return self._translation(direction)

    def pair_scorer(self, direction: Direction) -> PairScorer:
        return self._translation(direction)

    def unknown_characters(self, characters: Collection[str], direction: Direction) -> set[str]:
        framing = self._translation(direction).framing
        side = framing.writer if direction.backwards else framing.reader
        return {character for character in characters if "<unk>" in side.pieces(character)}

    def check(self, sources: Sequence[ModelInput], direction: Direction) -> None:
        translation = self._translation(direction)
        for source in sources:
            if direction.backwards:
                translation.target(source.text, source.place)
            else:
                translation.source(source)

    def _translation(self, direction: Direction) -> "Translation":
        from nc_doc_mt.backends.ctranslate.pieces import framing
        from nc_doc_mt.backends.ctranslate.translation import Translation

        if direction not in self._directed:
            frame = framing(Path(self.name), direction)
            self._directed[direction] = Translation(self.name, self._engine, frame, self.options)
        return self._directed[direction]

    @functools.cached_property
    def _engine(self) -> Any:
        with needs_extra("ctranslate2", self.name):
            import ctranslate2
        ctranslate2.set_random_seed(self.options.seed % 2**31)
        try:
            return ctranslate2.Translator(self.name, device="auto")
        except (RuntimeError, ValueError, IndexError, MemoryError) as error:
            raise UserError(f"{self.name}: cannot read the model: {first_line(error)}") from error
