"""The train loop."""

import collections
import contextlib
import dataclasses
import logging
import math
from collections.abc import Iterator
from typing import Any

import gin
import jax
import numpy as np
import optax
from jax.experimental import multihost_utils

from nc_doc_mt.checkpoints import folder
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core import cluster
from nc_doc_mt.core.config import configuring
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import as_path, locked_folder, write_text
from nc_doc_mt.models.compile_cache import keep_compiled_programs
from nc_doc_mt.training.checkpointing import Checkpointer, Progress, claim
from nc_doc_mt.training.development import development_bleu, development_loss, on_host
from nc_doc_mt.training.inputs import Inputs, open_corpus
from nc_doc_mt.training.interruption import stop_requests
from nc_doc_mt.training.log import Meter, TrainingLog, open_journal, step_bar
from nc_doc_mt.training.settings import Checkpoints, Development, Input, Run
from nc_doc_mt.training.starting_point import starting_point
from nc_doc_mt.training.step import Trainer, absent_biases

logger = logging.getLogger(__name__)


def train(run: Run | None = None) -> None:
    """Trains the model that gin describes, or resumes it, and leaves it in `run.model_dir`.

    After SIGTERM or Ctrl-C it saves a checkpoint and raises KeyboardInterrupt.
    """
    cluster.join()
    keep_compiled_programs()
    with configuring():
        run = run or Run()
        reading, development, keeping = Input(), Development(), Checkpoints()
    corpus = open_corpus(run.data, reading.reverse)
    model = starting_point(run, corpus, reading.prompt)
    trainer = Trainer(model.module, run.steps, frozen=absent_biases(model.params))
    with (
        _own_folder(run, _identity(model, trainer)),
        contextlib.closing(Checkpointer(run.model_dir, keeping)) as checkpointer,
    ):
        done = max(checkpointer.steps(), default=0)
        if done >= run.steps:
            logger.info("%s has already been trained for %d steps", run.model_dir, done)
            return
        inputs = Inputs(corpus, model, trainer, reading, run.seed)
        loop = _Loop(run, trainer, inputs, checkpointer, development, keeping)
        loop.start(model, done)
        del model
        first = jax.process_index() == 0
        if first:
            write_text(as_path(run.model_dir) / "config.gin", gin.operative_config_str())
        with open_journal(run.model_dir, loop.progress.history, done, first) as journal:
            if run.initial_checkpoint and not done and loop.batches and keeping.select != "last":
                loop.consider(journal, loop.state.params, {})  # so that no worse model is kept
            loop.finish(journal)


def _identity(model: LoadedModel, trainer: Trainer) -> dict[str, Any]:
    """What a resumed run must have in common with its checkpoints."""
    config = folder.plain_config(model.module)
    return {
        "architecture": folder.architecture_of(model.module),
        **{name: config[name] for name in config if not ("dropout" in name or "penalty" in name)},
        "input vocabulary": model.input_tokenizer.fingerprint()[:16],
        "output vocabulary": model.output_tokenizer.fingerprint()[:16],
        "Optimizer.name": trainer.optimizer.name,
        "Optimizer.trainable": list(trainer.optimizer.trainable),
    }


@contextlib.contextmanager
def _own_folder(run: Run, identity: dict[str, Any]) -> Iterator[None]:
    """The first process locks and checks the model folder. If it is refused, all stop."""
    with contextlib.ExitStack() as stack:
        refused = True
        try:
            if jax.process_index() == 0:
                stack.enter_context(locked_folder(run.model_dir))
                claim(run.model_dir, identity)
            refused = False
        finally:
            if jax.process_count() > 1:
                refused = bool(multihost_utils.broadcast_one_to_all(np.int32(refused)))
        if refused:
            raise UserError(f"{run.model_dir} cannot be used; the first process says why")
        yield


@dataclasses.dataclass
class _Loop:
    """Every process runs the same loop, and takes the same branches."""

    run: Run
    trainer: Trainer
    inputs: Inputs
    checkpointer: Checkpointer
    development: Development
    keeping: Checkpoints

    def start(self, model: LoadedModel, step: int) -> None:
        """Takes up the checkpoint of `step`, unless that is 0."""
        trainer, inputs, checkpointer = self.trainer, self.inputs, self.checkpointer
        self.model, self.step = dataclasses.replace(model, params=None), step
        self.batches = inputs.development_batches(self.development.max_batches)
        self.pairs = inputs.development_pairs(self.development.bleu_sentences)
        if self.keeping.select == "bleu" and not (self.batches and self.pairs):
            raise UserError("Checkpoints.select = 'bleu' needs development sentences to translate")
        self.progress = progress = checkpointer.progress(step) if step else Progress()
        exact = progress.input == inputs.signature
        if not exact:
            progress.input, progress.input_step = inputs.signature, step
        if progress.data != inputs.corpus.fingerprint:  # scores on other data cannot be compared
            progress.data, progress.best = inputs.corpus.fingerprint, None
        inputs.start(progress.input_step)
        if not step:
            self.state = trainer.initial_state(self.run.seed, model.params)
            size = optax.tree.size(self.state.params)
            logger.info("training %s parameters on %d device(s)", f"{size:,}", trainer.mesh.size)
        elif exact:
            logger.info("resuming from step %d", step)
            self.state = checkpointer.state(step, trainer.abstract_state)
            inputs.seek(lambda shard: checkpointer.position(step, shard))
        else:
            logger.warning(
                "resuming from step %d with the input restarted: the data, its order, the batches' "
                "shape or the number of processes has changed",
                step,
            )
            self.state = checkpointer.state(step, trainer.abstract_state, trainer.empty_memory())

    def finish(self, journal: TrainingLog) -> None:
        """Takes the remaining steps. The host stays one step ahead of the devices."""
        run, meter, stop = self.run, Meter(), False
        in_flight: collections.deque[tuple[int, Any, Any]] = collections.deque()
        with stop_requests(self.trainer.mesh) as vote, step_bar(self.step, run.steps) as bar:
            while self.step < run.steps and not stop:
                self.state, metrics = self.trainer.update(self.state, self.inputs.batch())
                self.step += 1
                in_flight.append((self.step, metrics, vote()))
                last = self.step == run.steps
                evaluates = last or self.step % self.development.period == 0
                saves = last or self.step % self.keeping.period == 0
                while len(in_flight) > (0 if evaluates or saves or stop else 1):
                    step, metrics, asked = jax.device_get(in_flight.popleft())
                    self._require_finite(step, metrics["loss"] + metrics["gradient_norm"])
                    stop |= bool(asked)
                    meter.add(metrics)
                    bar.update()
                    if step % run.log_period == 0 or step == run.steps:
                        journal.write(step, meter.take())
                if evaluates or saves or stop:
                    self._pause(journal, evaluates and (last or not stop), saves or stop)
                    meter.pause()
        if self.inputs.skipped:
            logger.warning(
                "skipped %d training examples longer than a row (TASK_FEATURE_LENGTHS)",
                self.inputs.skipped,
            )
        if self.step < run.steps:
            logger.info("saving step %d; the same command resumes from there", self.step)
            raise KeyboardInterrupt
        assert self.progress.best
        logger.info("%s has the model of step %d", run.model_dir, self.progress.best["step"])

    def _pause(self, journal: TrainingLog, evaluates: bool, saves: bool) -> None:
        """The last checkpoint is written after the model, so a run that has it is finished."""
        params = self.trainer.current_parameters(self.state)
        self._require_finite(self.step, float(_norm(params)))
        if evaluates and self.batches:
            self.consider(journal, params, {})
            losses = [row["dev_loss"] for row in self.progress.history if "dev_loss" in row]
            if self.trainer.optimizer.starts_averaging(losses) and not int(self.state.averaged):
                logger.info("step %d: averaging the parameters from here on", self.step)
                self.state = self.trainer.start_averaging(self.state)
        elif saves and self._score(self.progress.best) is None:
            self._keep(on_host(params), {"step": self.step})
        earlier = self.checkpointer.steps()[::-1][: self.keeping.average - 1]
        if self.step == self.run.steps and earlier:
            like = self.trainer.abstract_state.params
            mean = self.checkpointer.mean(earlier, self.state.params, like)
            self.consider(journal, mean, {"averaged_checkpoints": len(earlier) + 1})
        if saves:
            self.checkpointer.save(self.step, self.state, self.inputs.positions(), self.progress)

    def consider(self, journal: TrainingLog, params: Any, figures: dict[str, float]) -> None:
        """Evaluates `params`, and makes them the model folder's unless those there are better."""
        if self.batches:
            figures |= development_loss(self.trainer, params, self.batches)
            self._require_finite(self.step, figures["dev_loss"])
        model = dataclasses.replace(self.model, params=on_host(params))
        if self.batches and self.pairs:
            figures["dev_bleu"] = development_bleu(model, self.pairs, self.development.beam)
        row = journal.write(self.step, figures)
        score, best = self._score(row), self._score(self.progress.best)
        if score is None or best is None or score >= best:
            self._keep(model.params, row)

    def _score(self, row: dict[str, Any] | None) -> float | None:
        """Higher is better. None where the newest parameters are wanted, or nothing is known."""
        select = self.keeping.select
        value = (row or {}).get(f"dev_{select}")
        return -value if value is not None and select == "loss" else value

    def _keep(self, params: Any, row: dict[str, Any]) -> None:
        self.progress.best = row
        if jax.process_index() == 0:
            folder.save_model(self.run.model_dir, dataclasses.replace(self.model, params=params))

    def _require_finite(self, step: int, value: float) -> None:
        if not math.isfinite(value):
            saved = self.checkpointer.steps()
            left = f"the checkpoint of step {saved[-1]} is intact" if saved else "nothing is saved"
            raise UserError(
                f"training diverged at step {step}, where the loss or a parameter is not finite; "
                f"{left}. Try a lower Optimizer.learning_rate or more Optimizer.warmup_steps"
            )


_norm = jax.jit(optax.tree.norm)
