"""What a stage is, and how it finds the stages before it."""

import abc
import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import gin
from etils import epath

from nc_doc_mt.checkpoints.load import model_fingerprint
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import PathLike, as_path, make_folder
from nc_doc_mt.core.stored import Format
from nc_doc_mt.preparation.corpus import file_digest
from nc_doc_mt.preparation.store import Prepared, is_prepared

S = TypeVar("S", bound="Stage")
Figures = Mapping[str, Any]
_RECORD = Format("the record")


@dataclass(frozen=True)
class Needs:
    """All that a stage's result depends on: it runs again when any of this changes.

    `files` and `models` (or prepared folders) count by their content, not by where they are.
    """

    settings: Any = None
    files: Sequence[PathLike] = ()
    models: Sequence[PathLike] = ()

    def digests(self) -> list[str]:
        return [*map(file_digest, self.files), *map(_model_digest, self.models)]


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


@dataclass(frozen=True)
class Stage(abc.ABC):
    """A step of a study, which runs in the gin scope that it was listed with.

    `@lm/big/Train()` is named "big", and has the bindings of `lm/` unless `lm/big/` has its own.
    """

    scope: tuple[str, ...] = field(init=False, default_factory=lambda: tuple(gin.current_scope()))

    place: ClassVar[str]
    """The file or folder that the stage makes in the study's folder. {} stands for its name."""
    on_every_host: ClassVar[bool] = False
    precious: ClassVar[bool] = False
    """Whether an outdated output is set aside, not overwritten."""

    @property
    def name(self) -> str:
        return self.scope[-1] if self.scope else ""

    @property
    def label(self) -> str:
        return "/".join((*self.scope, type(self).__name__))

    def output(self, study: "Study") -> epath.Path:
        return study.folder / self.place.format(self.name)

    @abc.abstractmethod
    def needs(self, study: "Study") -> Needs:
        """Reads no file, so that a whole study can be checked before it starts."""

    @abc.abstractmethod
    def run(self, study: "Study") -> Figures:
        """Writes the output, or goes on with it, and returns figures for results.json."""

    def is_complete(self, study: "Study") -> bool:
        """Whether the output of a finished run is still there."""
        return self.output(study).exists()


@dataclass(frozen=True)
class Study:
    """The output folder, and the stages before the one that asks."""

    folder: epath.Path
    earlier: Sequence[Stage]

    def find(self, name: str, kind: type[S]) -> S | None:
        return next((s for s in self.earlier if isinstance(s, kind) and s.name == name), None)

    def stage(self, name: str, kind: type[S]) -> S:
        found = self.find(name, kind)
        if found is None:
            known = [stage.name for stage in self.earlier if isinstance(stage, kind)]
            raise UserError(
                f"no earlier {kind.__name__} stage is named {name!r}; there are {known}"
            )
        return found

    def locate(self, name: str, *kinds: type[Stage]) -> str:
        """Returns the output of the earlier stage of this name, or else the name as it is."""
        if not isinstance(name, str):
            raise UserError(f"{name!r} is neither a path nor the name of a stage")
        found = next(filter(None, (self.find(name, kind) for kind in kinds)), None)
        return str(found.output(self)) if found else name

    def record(self, stage: Stage) -> Record | None:
        path = self.record_path(stage)
        return _RECORD.read(path, lambda saved: Record(**saved)) if path.exists() else None

    def keep(self, stage: Stage, record: Record) -> None:
        make_folder(self.record_path(stage).parent)
        _RECORD.write(self.record_path(stage), dataclasses.asdict(record))

    def record_path(self, stage: Stage) -> epath.Path:
        return self.folder / "stages" / f"{type(stage).__name__}.{stage.name}.json"

    def will_hold(self, path: PathLike) -> bool:
        outputs = [stage.output(self) for stage in self.earlier]
        return as_path(path) in outputs or as_path(path).parent in outputs


def chosen(settings: Any, *ignored: str) -> dict[str, Any]:
    """Returns a dataclass's fields that differ from their defaults and count in comparisons.

    So a release that adds a setting makes no finished stage run again.
    """
    found = {}
    for each in dataclasses.fields(settings):
        value = getattr(settings, each.name)
        if each.init and each.compare and each.name not in ignored and value != each.default:
            found[each.name] = chosen(value) if dataclasses.is_dataclass(value) else value
    return found


def _model_digest(name: PathLike) -> str:
    return Prepared(name).fingerprint if is_prepared(name) else model_fingerprint(name)
