"""The stages that make text, prepared data and models."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import gin

from nc_doc_mt.checkpoints.folder import ARCHITECTURES, recognizes
from nc_doc_mt.core.errors import require_count
from nc_doc_mt.experiments import synthetic
from nc_doc_mt.experiments.stage import Figures, Needs, Stage, Study, chosen
from nc_doc_mt.preparation.backtranslate import FILES, Backtranslation, backtranslate
from nc_doc_mt.preparation.prepare import prepare
from nc_doc_mt.preparation.settings import Preparation
from nc_doc_mt.preparation.store import is_prepared
from nc_doc_mt.training.inputs import open_corpus
from nc_doc_mt.training.optimizers import Optimizer
from nc_doc_mt.training.settings import Checkpoints, Development, Input, Recipe, Run
from nc_doc_mt.training.train import train


@gin.configurable
@dataclass(frozen=True)
class Synthesize(Stage):
    """Writes `train` documents of the synthetic language, and `held_out` each for dev and test."""

    train: int = 4000
    held_out: int = 40
    seed: int = 0

    place = "synthetic/{}"

    def needs(self, study: Study) -> Needs:
        require_count("train", self.train)
        require_count("held_out", self.held_out)
        return Needs(chosen(self))

    def run(self, study: Study) -> Figures:
        folder = self.output(study)
        synthetic.write_corpus(folder, train=self.train, held_out=self.held_out, seed=self.seed)
        return {"data": "synthetic", "documents": self.train}


@gin.configurable
@dataclass(frozen=True)
class Prepare(Stage):
    """Runs `prepare` with the `Preparation` that is bound in this stage's scope."""

    place = "data/{}"

    def is_complete(self, study: Study) -> bool:
        return is_prepared(self.output(study))

    def needs(self, study: Study) -> Needs:
        settings = self._settings(study)
        splits = {split: settings.files(split) for split in ("train", "dev")}
        sides = settings.sides()
        described = {
            **{split: [files.options() for files in parts] for split, parts in splits.items()},
            **{name: [chosen(s, "vocabulary"), bool(s.vocabulary)] for name, s in sides.items()},
            "filters": chosen(settings.filters),
        }
        paths = [path for parts in splits.values() for files in parts for path in files.paths]
        return Needs(described, paths, [s.vocabulary for s in sides.values() if s.vocabulary])

    def run(self, study: Study) -> Figures:
        manifest = prepare(self._settings(study), self.output(study)).manifest
        return {**manifest["splits"], "dropped": manifest["dropped"]}

    def _settings(self, study: Study) -> Preparation:
        settings = Preparation()
        sides: dict[str, Any] = {
            name: replace(side, vocabulary=study.locate(side.vocabulary, Prepare, Train))
            for name, side in settings.sides().items()
            if side.vocabulary
        }
        return Preparation(data_dir=text_folder(study, settings.data_dir), **sides)


@gin.configurable
@dataclass(frozen=True)
class Train(Stage):
    """Runs `train` with the `Run`, `Recipe` and the rest that are bound in this stage's scope."""

    on_every_host = True
    precious = True
    place = "models/{}"

    def is_complete(self, study: Study) -> bool:
        return recognizes(str(self.output(study)))

    def needs(self, study: Study) -> Needs:
        run, recipe = self._settings(study), Recipe()
        sizes = gin.get_bindings(ARCHITECTURES[recipe.architecture][1])
        described = {
            "run": chosen(run, "model_dir", "data", "initial_checkpoint", "log_period"),
            "model": {name: sizes[name] for name in sizes.keys() - {"remat", "unroll_layers"}},
            "recipe": chosen(recipe),
            "optimizer": chosen(Optimizer()),
            "input": chosen(Input()),
            "development": chosen(Development()),
            "checkpoints": chosen(Checkpoints(), "keep"),
        }
        models = [run.initial_checkpoint] if run.initial_checkpoint else []
        if isinstance(run.data, str | os.PathLike):  # a seqio Task, known by its name alone
            return Needs([described, open_corpus(run.data, False).fingerprint], models=models)
        rates = list(run.data.values()) if isinstance(run.data, Mapping) else len(run.data)
        return Needs([described, rates], models=[*run.data, *models])

    def run(self, study: Study) -> Figures:
        run = self._settings(study)
        train(run)
        return {"steps": run.steps}

    def _settings(self, study: Study) -> Run:
        run = Run(model_dir=self.output(study))
        data: Any = run.data
        if isinstance(data, Mapping):
            data = {study.locate(name, Prepare): rate for name, rate in data.items()}
        elif isinstance(data, list | tuple):
            data = [study.locate(name, Prepare) for name in data]
        elif study.find(data, Prepare) or is_prepared(data):
            data = [study.locate(data, Prepare)]
        initial = run.initial_checkpoint and study.locate(str(run.initial_checkpoint), Train)
        return Run(model_dir=self.output(study), data=data, initial_checkpoint=initial)


@gin.configurable
@dataclass(frozen=True)
class Backtranslate(Stage):
    """Runs `backtranslate` with the `Backtranslation` that is bound in this stage's scope."""

    place = "backtranslated/{}"

    def is_complete(self, study: Study) -> bool:
        return all((self.output(study) / name).exists() for name in FILES)

    def needs(self, study: Study) -> Needs:
        settings = self._settings(study)
        parts = settings.files()
        described = [chosen(settings, "text", "data_dir", "channel"), [f.options() for f in parts]]
        return Needs(described, [path for f in parts for path in f.paths], [settings.channel])

    def run(self, study: Study) -> Figures:
        return {"lines": backtranslate(self._settings(study), self.output(study))}

    def _settings(self, study: Study) -> Backtranslation:
        settings = Backtranslation()
        return Backtranslation(
            data_dir=text_folder(study, settings.data_dir),
            channel=study.locate(settings.channel, Train),
        )


def text_folder(study: Study, name: str) -> str:
    """A `data_dir` may name an earlier stage that writes text."""
    return study.locate(name, Synthesize, Backtranslate)
