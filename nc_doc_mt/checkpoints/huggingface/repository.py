"""Finding a model's files, in a folder or on the hub. A cached model needs no network."""

import hashlib
import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from nc_doc_mt.core.errors import UserError, first_line
from nc_doc_mt.core.files import as_path, local_copy

WAYS_FORWARD = (
    "give a local model folder instead, use a server (--proposal URL), "
    "or rerank given candidates with this model's weight at 0"
)
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_SMALL_FILES = (
    *("config.json", "tokenizer.json", "spiece.model", "vocab.json", "merges.txt"),
    *("source.spm", "target.spm", "target_vocab.json", "sentencepiece.bpe.model"),
)
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)

logger = logging.getLogger(__name__)


class Repository:
    """The files of one model, fetched as they are asked for."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_on_hub = "://" not in name and not Path(name).exists()
        if self.is_on_hub and not _HUB_NAME.fullmatch(name):
            raise UserError(f"{name}: there is no such folder; {WAYS_FORWARD}")

    def find(self, *files: str) -> Path | None:
        """Returns a local path of the first of `files` that the model has."""
        for look in (self._cached, self._download) if self.is_on_hub else (self._local,):
            for file in files:
                if path := look(file):
                    return path
        return None

    def require(self, *files: str) -> Path:
        path = self.find(*files)
        if path is None:
            raise UserError(f"{self.name}: the model has no {' or '.join(files)}; {WAYS_FORWARD}")
        return path

    def any_of(self, files: Sequence[str]) -> dict[str, Path]:
        """Those of `files` that the model has, by name."""
        if self.is_on_hub:
            from huggingface_hub import snapshot_download

            return Repository(snapshot_download(self.name, allow_patterns=[*files])).any_of(files)
        return {file: path for file in files if (path := self._local(file))}

    def weight_files(self) -> list[Path]:
        """Safetensors where there are any, whole or in shards."""
        path = self.require(*(file + end for file in _WEIGHTS for end in ("", ".index.json")))
        if path.suffix != ".json":
            return [path]
        shards = json.loads(path.read_bytes())["weight_map"].values()
        return [self.require(shard) for shard in sorted(set(shards))]

    def model_files(self) -> list[Path]:
        """The files that decide what the model does."""
        weights = self.weight_files()
        if self.is_on_hub:  # a revision's weights fix its other files, which need not be cached yet
            return [self.require("config.json"), *weights]
        return [*filter(None, map(self._local, _SMALL_FILES)), *weights]

    def _local(self, file: str) -> Path | None:
        path = as_path(self.name) / file
        return local_copy(path) if path.exists() else None

    def _cached(self, file: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        path = try_to_load_from_cache(self.name, file)
        return Path(path) if isinstance(path, str) else None

    def _download(self, file: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        if try_to_load_from_cache(self.name, file) is not None:  # the hub has said it has none
            return None
        if file == "config.json":
            logger.info("downloading %s", self.name)
        try:
            return Path(hf_hub_download(self.name, file))
        except errors.LocalEntryNotFoundError as error:
            raise self._unavailable("is not cached, and cannot be had from the hub") from error
        except errors.EntryNotFoundError:
            return None
        except errors.GatedRepoError as error:
            raise UserError(
                f"{self.name} is gated: accept its licence at https://huggingface.co/{self.name}, "
                "and set HF_TOKEN to an access token of that account"
            ) from error
        except errors.HfHubHTTPError as error:
            raise self._unavailable("is missing from the hub, or needs an HF_TOKEN") from error
        except (OSError, ValueError) as error:
            raise self._unavailable(f"cannot be downloaded ({first_line(error)})") from error

    def _unavailable(self, why: str) -> UserError:
        return UserError(f"{self.name} is not a folder, and {why}; {WAYS_FORWARD}")


def sha256(path: Path) -> str:
    """The hash of one of a model's files.

    The hub's cache links a large file to a blob of that name, which saves reading it. Under Xet the
    blob is a link too, to a file that is named by another hash.
    """
    blob = path.readlink() if path.is_symlink() else path
    if blob.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", blob.name):
        return blob.name
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
