"""Timing whole processes, and the machine's matrix products."""

import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

PROGRAMS = "JAX_COMPILATION_CACHE_DIR"
_MATRIX = 2048


@dataclass(frozen=True)
class Process:
    seconds: float
    gib: float  # peak resident memory
    printed: str

    @property
    def report(self) -> dict[str, Any]:
        """What `print_report` wrote."""
        return json.loads(self.printed)


def run(module: str, *arguments: object, environment: Mapping[str, str] | None = None) -> Process:
    command = [sys.executable, "-m", module, *map(str, arguments)]
    started = time.perf_counter()
    variables = {**os.environ, **(environment or {})}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables, text=True) as child:
        assert child.stdout
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    gib = usage.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)
    return Process(time.perf_counter() - started, gib, printed)


def warm(*command: object, **options: Any) -> Process:
    """A run that compiled nothing: the second, if the first did."""
    cache = Path(os.environ[PROGRAMS])
    known = set(cache.glob("*"))
    first = run(*command, **options)
    return first if set(cache.glob("*")) == known else run(*command, **options)


def once(folder: Path, name: str, measure: Callable[[], Process]) -> Process:
    """A peer's run, which is kept for this kind of machine. Delete its file to measure afresh."""
    info = Path("/proc/cpuinfo")
    named = re.search("model name.*: (.*)", info.read_text()) if info.exists() else None
    machine = f"{named[1] if named else platform.processor()} x {os.cpu_count()}"
    path = folder / re.sub(r"\W+", "-", machine) / f"{name}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(vars(measure())))
    return Process(**json.loads(path.read_text()))


def print_report(work: Callable[[], dict[str, Any]]) -> None:
    """Prints what `work` returns, and the seconds that it took."""
    started = time.perf_counter()
    found = work()
    print(json.dumps({**found, "seconds": time.perf_counter() - started}))


def matrix_rate() -> float:
    """The operations a second of JAX's best large product in float32."""
    import jax

    matrix = jax.device_put(np.ones((_MATRIX, _MATRIX), np.float32))
    product = jax.jit(lambda a, b: jax.numpy.matmul(a, b.T, precision="highest"))
    times = []
    for _ in range(10):
        started = time.perf_counter()
        product(matrix, matrix).block_until_ready()
        times.append(time.perf_counter() - started)
    return 2 * _MATRIX**3 / min(times)


if __name__ == "__main__":
    print_report(lambda: {"rate": matrix_rate()})
