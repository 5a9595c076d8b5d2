"""Stopping at a step on which all hosts agree, when any of them gets SIGTERM or Ctrl-C."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from nc_doc_mt.training.step import place


@contextlib.contextmanager
def stop_requests(mesh: Mesh) -> Iterator[Callable[[], Any]]:
    """Gives a function that every host calls once a step, and that does not wait for the others.

    Its result is true if any host has been asked to stop. A second Ctrl-C interrupts at once.
    """
    asked = False

    def handle(number: int, frame: Any) -> None:
        nonlocal asked
        if asked and number == signal.SIGINT:
            raise KeyboardInterrupt
        asked = True

    by_device = NamedSharding(mesh, PartitionSpec(mesh.axis_names))
    anywhere = jax.jit(jnp.max, out_shardings=NamedSharding(mesh, PartitionSpec()))

    def vote() -> Any:
        if jax.process_count() == 1:
            return asked
        return anywhere(place(np.full(mesh.size, asked, np.int32), by_device))

    can_handle = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGTERM, signal.SIGINT) if can_handle else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield vote
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
