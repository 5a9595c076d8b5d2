"""What a study remembers of each stage, in `stages/`."""

import dataclasses
import json
from dataclasses import dataclass

from etils import epath

from nc_doc_mt.core.errors import UserError, first_line
from nc_doc_mt.core.files import make_folder, write_text
from nc_doc_mt.experiments.stage import Figures, Stage

VERSION = 1


@dataclass(frozen=True)
class Record:
    """`key` is a hash of the stage's needs. `figures` is None until it has finished.

    The times add up over resumed runs, apart from any that was killed outright.
    """

    key: str
    figures: Figures | None = None
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    hardware: str = ""


def read_record(folder: epath.Path, stage: Stage) -> Record | None:
    path = _path(folder, stage)
    if not path.exists():
        return None
    try:
        saved = json.loads(path.read_bytes())
        if saved.pop("version") <= VERSION:
            return Record(**saved)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path}: damaged: {first_line(error)}") from error
    raise UserError(f"{path}: written by a newer nc-doc-mt; upgrade to read it")


def write_record(folder: epath.Path, stage: Stage, record: Record) -> None:
    path = _path(folder, stage)
    make_folder(path.parent)
    contents = {"version": VERSION, **dataclasses.asdict(record)}
    write_text(path, json.dumps(contents, indent=2, ensure_ascii=False) + "\n")


def _path(folder: epath.Path, stage: Stage) -> epath.Path:
    return folder / "stages" / f"{type(stage).__name__}.{stage.name}.json"
