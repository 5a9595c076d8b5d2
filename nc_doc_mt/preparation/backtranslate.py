"""Monolingual documents to synthetic parallel ones, a resumable part at a time.

The output folder gets line-aligned source.txt, target.txt and docids.txt, for `prepare`, and then
backtranslation.json, which says what they were made from.
"""

import collections
import dataclasses
import hashlib
import json
import logging
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import gin
from etils import epath

from nc_doc_mt.backends.jax import encoding
from nc_doc_mt.backends.jax.proposer import BeamProposer
from nc_doc_mt.backends.jax.token_search import Sampling
from nc_doc_mt.checkpoints.load import load_model, model_fingerprint
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.errors import UserError, require_count
from nc_doc_mt.core.files import (
    PathLike,
    as_path,
    atomic_write,
    locked_folder,
    make_folder,
    write_text,
    writing,
)
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.core.stored import Format
from nc_doc_mt.preparation.corpus import TextFiles, batched, file_digest, parse_files, require_spare

logger = logging.getLogger(__name__)

_FORMAT = Format("the manifest")
MANIFEST = "backtranslation.json"
FILES = ("source.txt", "target.txt", "docids.txt")
_PARTS = ".parts"
_PART_LINES = 2000


@gin.configurable
@dataclass(frozen=True)
class Backtranslation:
    """`channel` translates `text`, a list of monolingual `TextFiles`, into the source language.

    It takes the best of a `beam`, or with `sample` draws one translation at `temperature` from
    the `top_k` likeliest tokens (0 for all). The languages choose a pretrained model's prompt.
    """

    text: Sequence[Mapping[str, Any]] = ()
    data_dir: str = ""
    channel: str = ""
    beam: int = 4
    sample: bool = False
    temperature: float = 1.0
    top_k: int = 0
    seed: int = 0
    source_lang: str | None = None
    target_lang: str | None = None

    def __post_init__(self) -> None:
        if not self.text:
            raise UserError("there is no text: give an INPUT, or bind Backtranslation.text")
        if not self.channel:
            raise UserError("there is no model: give --channel, or bind Backtranslation.channel")
        if any(files.source for files in self.files()):
            raise UserError("Backtranslation.text is monolingual, so it takes no 'source'")
        require_count("the beam", self.beam)
        if not (isinstance(self.temperature, int | float) and self.temperature > 0):
            raise UserError(f"the temperature must be above 0, not {self.temperature!r}")
        if self.top_k:
            require_count("top_k", self.top_k)

    def files(self) -> list[TextFiles]:
        return parse_files(self.text, self.data_dir)


def backtranslate(settings: Backtranslation, output_dir: PathLike) -> int:
    """Writes the synthetic documents, unless they are there already. Returns the line count."""
    total = sum(files.check() for files in settings.files())
    key = _key(settings)
    output = as_path(output_dir)
    ours = (output / MANIFEST).exists() or (output / _PARTS).exists()
    require_spare([output / name for name in FILES], ours, settings.files())
    with locked_folder(output):
        if all((output / name).exists() for name in (*FILES, MANIFEST)):
            found, lines = _FORMAT.read(output / MANIFEST, operator.itemgetter("key", "lines"))
            if found == key:
                logger.info("%s is already up to date", output)
                return lines
        model = load_model(settings.channel, settings.target_lang, settings.source_lang)
        parts = _translate(settings, model, make_folder(output / _PARTS / key[:16]), total)
        with writing(output):
            (output / MANIFEST).unlink(missing_ok=True)
            lines = _assemble(settings.files(), parts, output)
            _FORMAT.write(output / MANIFEST, {"key": key, "lines": lines})
            (output / _PARTS).rmtree(missing_ok=True)
    logger.info("%s: %s synthetic pairs", output, f"{lines:,}")
    return lines


def _translate(
    settings: Backtranslation, model: LoadedModel, folder: epath.Path, total: int
) -> list[epath.Path]:
    """Writes the parts that are missing. A line that cannot be translated gets an empty one."""
    context = encoding.translation_module(model).config.context_sentences
    sampling = Sampling(temperature=settings.temperature, top_k=settings.top_k)
    proposer = BeamProposer(
        model, sampling=sampling if settings.sample else None, seed=settings.seed
    )
    k, parts = 1 if settings.sample else settings.beam, []
    with progress_bar(label="backtranslate", unit="lines", total=total) as bar:
        for number, passages in enumerate(batched(_passages(settings, context), _PART_LINES)):
            parts.append(folder / f"{number:06}.txt")
            if not parts[-1].exists():
                usable = [p for p in dict.fromkeys(passages) if p.text and _fits(model, p)]
                found = dict(zip(usable, proposer.propose(usable, k), strict=True))
                best = (found[p][0].text if found.get(p) else "" for p in passages)
                write_text(parts[-1], "".join(" ".join(text.split()) + "\n" for text in best))
            bar.update(len(passages))
    return parts


def _passages(settings: Backtranslation, context: int) -> Iterator[ModelInput]:
    for files in settings.files():
        earlier: collections.deque[str] = collections.deque(maxlen=context)
        document = None
        for row in files.rows():
            if row.document != document:
                earlier.clear()
            yield ModelInput(row.texts[0], tuple(earlier), f"{files.target}:{row.line}")
            earlier.append(row.texts[0])
            document = row.document


def _fits(model: LoadedModel, passage: ModelInput) -> bool:
    try:
        encoding.input_ids(model, passage)
    except UserError:
        logger.warning("%s: too long for %s; its source is left empty", passage.place, model.name)
        return False
    return True


def _assemble(texts: Sequence[TextFiles], parts: Iterable[epath.Path], output: epath.Path) -> int:
    with atomic_write(output / FILES[0]) as sources:
        for part in parts:
            sources.write(part.read_bytes())
    lines = 0
    with atomic_write(output / FILES[1]) as targets, atomic_write(output / FILES[2]) as docids:
        for number, files in enumerate(texts, start=1):
            for row in files.rows():
                targets.write(f"{row.texts[0]}\n".encode())
                docids.write(f"{number}-{row.document}\n".encode())
                lines += 1
    return lines


def _key(settings: Backtranslation) -> str:
    described = {
        **{field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)},
        "text": [[f.options(), *map(file_digest, f.paths)] for f in settings.files()],
        "data_dir": None,
        "channel": model_fingerprint(settings.channel),
    }
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()
