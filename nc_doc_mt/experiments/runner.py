"""Running a list of stages, each only if its settings or inputs are new."""

import contextlib
import hashlib
import itertools
import json
import logging
import os
import platform
import time
from collections.abc import Sequence
from dataclasses import dataclass

import gin
import jax

from nc_doc_mt.core import cluster, config
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import as_path, locked_folder, make_folder, move_folder
from nc_doc_mt.experiments.results import write_results
from nc_doc_mt.experiments.stage import Record, Stage, Study

logger = logging.getLogger(__name__)


@gin.configurable
@dataclass(frozen=True)
class Experiment:
    """Stages in the order in which they run. Each may use what the ones before it made."""

    output_dir: str = ""
    stages: Sequence[Stage] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.stages, list | tuple) or not self.stages:
            raise UserError(
                "Experiment.stages lists no stages; try --gin_file experiments/smoke.gin"
            )
        if not isinstance(self.output_dir, str) or not self.output_dir:
            raise UserError("Experiment.output_dir is not set")
        for index, stage in enumerate(self.stages):
            if not isinstance(stage, Stage) or not stage.name:
                raise UserError(f"stage {index + 1} is not written as @NAME/Stage()")
            if any(type(s) is type(stage) and s.name == stage.name for s in self.stages[:index]):
                raise UserError(f"{stage.label} is listed twice")

    def steps(self) -> list[tuple[Stage, Study]]:
        folder = as_path(self.output_dir)
        return [(stage, Study(folder, self.stages[:i])) for i, stage in enumerate(self.stages)]


def run_experiment(experiment: Experiment, command: str = "") -> None:
    """Brings the output folder up to date. `command` is quoted beside the results.

    On a pod every host calls this. All of them train, and the first does the rest.
    """
    cluster.join()
    for stage, study in experiment.steps():
        _check(stage, study)
    leads = jax.process_index() == 0
    folder = as_path(experiment.output_dir)
    with locked_folder(folder) if leads else contextlib.nullcontext():
        for stage, study in experiment.steps():
            with gin.config_scope(list(stage.scope)):
                if leads:
                    _begin(stage, study)
                cluster.wait_for_all(f"before {stage.label}")
                _finish(stage, study, leads)
            if leads:
                write_results(Study(folder, [*study.earlier, stage]), command)
            cluster.wait_for_all(f"after {stage.label}")
    logger.info("the results are in %s", folder / "results.md")


def _check(stage: Stage, study: Study) -> None:
    """Finds a mistake in the last stage before the first has cost anything."""
    try:
        with gin.config_scope(list(stage.scope)), config.configuring():
            needs = stage.needs(study)
        for path in needs.files:
            if not (study.will_hold(path) or as_path(path).exists()):
                raise UserError(f"{path}: no such file")
        for name in needs.models:
            if "/" not in str(name) and not as_path(name).exists():
                raise UserError(f"{name!r} is not an earlier stage, a folder or an OWNER/MODEL")
    except UserError as error:
        raise UserError(f"{stage.label}: {error}") from error


def _begin(stage: Stage, study: Study) -> None:
    """Leaves a record that has figures only if there is nothing to do."""
    needs = stage.needs(study)
    described = json.dumps([needs.settings, needs.digests()], sort_keys=True, default=repr)
    key = hashlib.sha256(described.encode()).hexdigest()
    record = study.record(stage)
    if record and record.key == key and (record.figures is None or stage.is_complete(study)):
        logger.info("%s: %s", stage.label, "resuming" if record.figures is None else "already done")
        return
    logger.info("%s: %s", stage.label, "out of date; running again" if record else "running")
    if stage.precious:
        _set_aside(stage, study)
    study.keep(stage, Record(key))


def _set_aside(stage: Stage, study: Study) -> None:
    output = stage.output(study)
    if not output.exists():
        return
    places = (study.folder / "superseded" / f"{stage.name}.{n}" for n in itertools.count(1))
    place = next(place for place in places if not place.exists())
    # A move in a bucket can be cut short. What it leaves must not pass for the earlier output.
    study.keep(stage, Record(key=""))
    move_folder(output, place)
    logger.info("%s: the earlier one is now %s", stage.label, place)


def _finish(stage: Stage, study: Study, leads: bool) -> None:
    record = study.record(stage)
    if record is None:
        raise UserError(f"{study.folder}: every host must see the same folder")
    if record.figures is not None:
        return
    if not leads:
        if stage.on_every_host:
            stage.run(study)
        return
    make_folder(stage.output(study).parent)
    figures, started, cpu_started = None, time.monotonic(), time.process_time()
    try:
        figures = stage.run(study)
    finally:
        seconds = round(record.seconds + time.monotonic() - started, 1)
        cpu_seconds = round(record.cpu_seconds + time.process_time() - cpu_started, 1)
        study.keep(stage, Record(record.key, figures, seconds, cpu_seconds, _hardware()))


def _hardware() -> str:
    devices = jax.devices()
    if devices[0].platform != "cpu":
        return f"{len(devices)} x {devices[0].device_kind}"
    return f"{os.cpu_count()} {platform.machine()} CPU cores"
