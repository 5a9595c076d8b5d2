"""Real processes that start at once: each is forked from one that has imported the libraries.

Tests that use them carry the marks `forks`, so that only one of pytest's workers pays for that.
"""

import atexit
import contextlib
import gc
import multiprocessing
import os
import socket
import sys
import tempfile

import jax
import pytest

from nc_doc_mt.cli.main import main
from nc_doc_mt.core import config

forks = [pytest.mark.slow, pytest.mark.xdist_group("forks")]

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["nc_doc_mt.training.train", "nc_doc_mt.pipeline"])


def run_commands(*commands):
    """Runs the program with each list of arguments in turn, and exits if one of them fails."""
    for command in commands:
        with config.isolated():
            if status := main([str(word) for word in command]):
                sys.exit(status)


def side_by_side(*calls, devices=1, joined=False):
    """Makes each call, `(function, *arguments)`, in a process. Returns their exit statuses.

    `joined` makes them the hosts of one job.
    """
    environment = dict(os.environ)
    if joined:
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        environment["JAX_COORDINATOR_ADDRESS"] = address
        environment["JAX_COORDINATOR_BIND_ADDRESS"] = address
        environment["JAX_NUM_PROCESSES"] = str(len(calls))
    with tempfile.NamedTemporaryFile("r") as log, contextlib.ExitStack() as stack:
        started = []
        for index, call in enumerate(calls):
            own = {**environment, "JAX_PROCESS_ID": str(index)}
            started.append(_CONTEXT.Process(target=_enter, args=(own, devices, log.name, *call)))
            started[-1].start()
            stack.callback(started[-1].kill)
        for process in started:
            process.join(timeout=1200)
        print(log.read())  # pytest shows it if the test fails
        return [process.exitcode for process in started]


def _enter(environment, devices, log, function, *arguments):
    gc.freeze()
    os.environ.update(environment)
    jax.config.update("jax_num_cpu_devices", devices)
    with open(log, "ab") as file:
        for descriptor in 1, 2:
            os.dup2(file.fileno(), descriptor)
    function(*arguments)
    atexit._run_exitfuncs()  # which multiprocessing skips; hosts take their leave there
