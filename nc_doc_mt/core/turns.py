"""Several documents at once, by threads that take turns.

A thread gives up its turn only while it waits for a device. So programs run side by side, and fill
the cores that one alone leaves idle, while no two threads ever run our Python at once.
"""

from __future__ import annotations

import collections
import contextlib
import itertools
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar

_THREADS = 2
_AHEAD = 4  # items begun and not yet yielded, so that a long one does not stall the other thread

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_mine = threading.local()


def in_turn(results: Iterator[_Result], turn: threading.RLock) -> Generator[_Result]:
    """Holds `turn` while each result is made, and not while it is read."""
    while True:
        with turn:
            made = list(itertools.islice(results, 1))
        if not made:
            return
        yield made[0]


def side_by_side(
    work: Callable[[_Item], _Result], items: Iterable[_Item], turn: threading.RLock
) -> Generator[_Result]:
    """`map`, with `turn` held for the work. What is under way stops when the reader does."""
    stopped = threading.Event()

    def held(item: _Item) -> _Result:
        _mine.turn = turn, stopped
        with turn:
            return work(item)

    begun: collections.deque[Future[_Result]] = collections.deque()
    threads = ThreadPoolExecutor(_THREADS)
    try:
        for item in items:
            begun.append(threads.submit(held, item))
            if len(begun) == _AHEAD:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        stopped.set()
        threads.shutdown(wait=False, cancel_futures=True)


@contextlib.contextmanager
def waiting() -> Iterator[None]:
    """Inside `side_by_side`, lets another thread work meanwhile."""
    if not hasattr(_mine, "turn"):
        yield
        return
    turn, stopped = _mine.turn
    turn.release()
    try:
        yield
    finally:
        turn.acquire()
    if stopped.is_set() or not threading.main_thread().is_alive():
        raise CancelledError
