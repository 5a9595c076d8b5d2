"""A run's checkpoints, written in the background by Orbax.

checkpoints/run.json         the version, and what must stay the same for a run to resume
checkpoints/STEP/params/     the parameters
checkpoints/STEP/state/      the optimiser's state, the step and the random state
checkpoints/STEP/memory/     a language model's memory of each row
checkpoints/STEP/input/      each shard's position in the data
checkpoints/STEP/progress/   the figures so far
"""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import optax
import orbax.checkpoint as ocp
from etils import epath

from nc_doc_mt.checkpoints import folder
from nc_doc_mt.core.errors import UserError, first_line
from nc_doc_mt.core.files import PathLike, as_path, is_remote, make_folder, writing
from nc_doc_mt.core.stored import Format
from nc_doc_mt.training.settings import Checkpoints
from nc_doc_mt.training.step import TrainState

_FORMAT = Format("what the run is")
_STATE = ("step", "key", "optimizer", "average", "averaged")


@dataclass
class Progress:
    """What the host knows of a run. `history` has a row for each line of metrics.jsonl.

    `best` is the row of the model folder's parameters. The input, whose signature is `input`, was
    last restarted at `input_step`.
    """

    history: list[dict[str, Any]] = field(default_factory=list)
    best: dict[str, Any] | None = None
    data: str = ""
    input: str = ""
    input_step: int = 0


class _PositionsHandler(ocp.CheckpointHandler):
    """Every host writes the shards that it reads."""

    def save(self, directory: epath.Path, args: "_Positions") -> None:
        for shard, position in args.by_shard.items():
            (directory / f"{shard}.npz").write_bytes(position)

    def restore(self, directory: epath.Path, args: "_Positions") -> dict[int, bytes]:
        return {shard: (directory / f"{shard}.npz").read_bytes() for shard in args.by_shard}


@ocp.args.register_with_handler(_PositionsHandler, for_save=True, for_restore=True)
@dataclass
class _Positions(ocp.args.CheckpointArgs):
    by_shard: Mapping[int, bytes]


def claim(model_dir: PathLike, identity: Mapping[str, Any]) -> None:
    """Records what is trained in a folder, and refuses one that holds something else."""
    checkpoints = as_path(model_dir) / "checkpoints"
    path = checkpoints / "run.json"
    started = folder.recognizes(model_dir) or any(checkpoints.glob("[0-9]*/params"))
    if started and not path.exists():
        raise UserError(
            f"{model_dir} holds a model, but no checkpoint to resume from; to go on from that "
            "model, give it as INITIAL_CHECKPOINT_PATH and choose a new MODEL_DIR"
        )
    if not started:
        make_folder(checkpoints)
        _FORMAT.write(path, identity)
    stored = _FORMAT.read(path, dict)
    for name, value in json.loads(json.dumps(identity)).items():
        if stored.get(name, value) != value:
            raise UserError(
                f"{model_dir} holds a run whose {name} is {stored[name]!r}, not {value!r}; "
                "choose a new MODEL_DIR"
            )


class Checkpointer:
    """Every process makes the same calls. A checkpoint is seen only once it is whole."""

    def __init__(self, model_dir: PathLike, settings: Checkpoints) -> None:
        directory = as_path(model_dir) / "checkpoints"
        self._directory = directory if is_remote(directory) else directory.resolve()
        keep = max(settings.keep, settings.average)
        options = ocp.CheckpointManagerOptions(max_to_keep=keep, cleanup_tmp_directories=True)
        self._manager = ocp.CheckpointManager(self._directory, options=options)

    def steps(self) -> list[int]:
        return sorted(self._manager.all_steps())

    def save(
        self, step: int, state: TrainState, positions: Mapping[int, bytes], progress: Progress
    ) -> None:
        """Returns once the arrays are copied off the devices."""
        items = {
            "params": ocp.args.StandardSave(state.params),
            "state": ocp.args.StandardSave({name: getattr(state, name) for name in _STATE}),
            "input": _Positions(positions),
            "progress": ocp.args.JsonSave(dataclasses.asdict(progress)),
        }
        if state.memory is not None:
            items["memory"] = ocp.args.StandardSave({"rows": state.memory})
        with writing(self._directory):
            self._manager.save(step, args=ocp.args.Composite(**items))

    def progress(self, step: int) -> Progress:
        return Progress(**self._restore(step, "progress", ocp.args.JsonRestore()))

    def state(self, step: int, like: TrainState, memory: Any = None) -> TrainState:
        """Restores onto the shardings of `like`. A given `memory` replaces the saved one."""
        if memory is None and like.memory is not None:
            memory = self._arrays(step, "memory", {"rows": like.memory})["rows"]
        rest = self._arrays(step, "state", {name: getattr(like, name) for name in _STATE})
        return TrainState(params=self._arrays(step, "params", like.params), memory=memory, **rest)

    def position(self, step: int, shard: int) -> bytes:
        return self._restore(step, "input", _Positions({shard: b""}))[shard]

    def mean(self, steps: Sequence[int], params: Any, like: Any) -> Any:
        """The mean of `params` and the parameters saved at `steps`. Equal values stay exact."""
        for count, step in enumerate(steps, start=2):
            difference = optax.tree.sub(self._arrays(step, "params", like), params)
            params = jax.block_until_ready(optax.tree.add_scale(params, 1 / count, difference))
        return params

    def close(self) -> None:
        with writing(self._directory):
            self._manager.close()

    def _arrays(self, step: int, item: str, like: Any) -> Any:
        return self._restore(step, item, ocp.args.StandardRestore(like))

    def _restore(self, step: int, item: str, args: Any) -> Any:
        try:
            self._manager.wait_until_finished()
            return self._manager.restore(step, args=ocp.args.Composite(**{item: args}))[item]
        except Exception as error:  # Orbax passes on whatever its storage layer raises
            raise UserError(
                f"{self._directory / str(step)}: cannot be restored; remove it to resume from "
                f"the one before ({first_line(error)[:200]})"
            ) from error
