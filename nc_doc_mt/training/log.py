"""A run's figures: on standard error, in metrics.jsonl and for TensorBoard."""

import collections
import contextlib
import json
import logging
import math
import os
import pathlib
import tempfile
import time
from collections.abc import Iterator, Mapping
from typing import Any

from tqdm.contrib.logging import logging_redirect_tqdm

from nc_doc_mt.core.errors import needs_extra
from nc_doc_mt.core.files import PathLike, as_path, atomic_write, is_remote, write_text
from nc_doc_mt.core.progress import progress_bar

logger = logging.getLogger(__name__)

_FORMATS = {
    "loss": "loss {:.3f}",
    "perplexity": "perplexity {:.1f}",
    "learning_rate": "rate {:.2e}",
    "tokens_per_second": "{:,.0f} target tokens/s",
    "averaged_checkpoints": "mean of {} checkpoints",
    "dev_loss": "development loss {:.3f}",
    "dev_perplexity": "perplexity {:.1f}",
    "dev_bleu": "BLEU {:.1f}",
}


class Meter:
    """Averages the steps' metrics. Its clock leaves out compilation, evaluation and saving."""

    def __init__(self) -> None:
        self._sums: collections.defaultdict[str, float] = collections.defaultdict(float)
        self._last: float | None = None

    def add(self, metrics: Mapping[str, Any]) -> None:
        now = time.monotonic()
        timed = {"seconds": now - self._last, "timed": metrics["tokens"]} if self._last else {}
        for name, value in {**metrics, **timed, "steps": 1}.items():
            self._sums[name] += float(value)
        self._last = now

    def pause(self) -> None:
        self._last = None

    def take(self) -> dict[str, float]:
        """Returns the figures since the last call."""
        sums, self._sums = self._sums, collections.defaultdict(float)
        speed = {"tokens_per_second": sums["timed"] / sums["seconds"]} if sums["seconds"] else {}
        return {
            "loss": sums["loss"] / sums["tokens"],
            "perplexity": math.exp(min(sums["nll"] / sums["tokens"], 700)),
            **{name: sums[name] / sums["steps"] for name in ("learning_rate", "gradient_norm")},
            "tokens_per_step": sums["tokens"] / sums["steps"],
            **speed,
        }


class TrainingLog:
    """Adds rows to `history`. The files are written by the one process that has a `writer`."""

    def __init__(self, model_dir: PathLike, history: list[dict[str, Any]], writer: Any) -> None:
        self._folder, self._history, self._writer = as_path(model_dir), history, writer

    def write(self, step: int, figures: Mapping[str, float]) -> dict[str, Any]:
        self._history.append(row := {"step": step, **figures})
        if self._writer:
            shown = [form.format(row[name]) for name, form in _FORMATS.items() if name in row]
            logger.info("step %d: %s", step, ", ".join(shown))
            for name, value in figures.items():
                tag = name.replace("dev_", "dev/") if name.startswith("dev_") else f"train/{name}"
                self._writer.add_scalar(tag, value, step)
            self.flush()
        return row

    def flush(self) -> None:
        lines = "".join(json.dumps(row) + "\n" for row in self._history)
        write_text(self._folder / "metrics.jsonl", lines)
        self._writer.flush()
        if is_remote(self._folder):
            for path in pathlib.Path(self._writer.logdir).iterdir():
                with atomic_write(self._folder / "tensorboard" / path.name) as file:
                    file.write(path.read_bytes())


@contextlib.contextmanager
def open_journal(
    model_dir: PathLike, history: list[dict[str, Any]], step: int, writes: bool
) -> Iterator[TrainingLog]:
    """TensorBoard forgets what a run that was killed had written after `step`."""
    if not writes:
        yield TrainingLog(model_dir, history, None)
        return
    with needs_extra("train", "training"):
        from tensorboardX import SummaryWriter
    with tempfile.TemporaryDirectory() as spool:  # a bucket's files cannot be appended to
        events = spool if is_remote(model_dir) else os.fspath(as_path(model_dir) / "tensorboard")
        with SummaryWriter(events, purge_step=step + 1) as writer:
            journal = TrainingLog(model_dir, history, writer)
            yield journal
        if is_remote(model_dir):
            journal.flush()


@contextlib.contextmanager
def step_bar(first: int, steps: int) -> Iterator[Any]:
    """A progress bar that log lines do not break."""
    with progress_bar(label="training", unit="steps", total=steps - first) as bar:
        loggers = [] if bar.disable else [logging.getLogger("nc_doc_mt")]
        with logging_redirect_tqdm(loggers):
            yield bar
