"""Several documents at once, by threads that take turns.

A thread gives up its turn only while it waits for a device. So programs run side by side, and fill
the cores that one alone leaves idle, while no two threads ever run our Python at once.
"""

import collections
import contextlib
import itertools
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar

_AT_ONCE = 2
_AHEAD = 4  # items begun and not yet yielded, so that a long one does not stall the other thread

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class _Worker(threading.local):
    """What a thread of `side_by_side` holds, and how it knows to go on."""

    lock: Any = None
    is_wanted: Callable[[], bool]


_worker = _Worker()


class Turns:
    def __init__(self) -> None:
        self._lock = threading.RLock()

    def held(self) -> contextlib.AbstractContextManager[Any]:
        """A worker has the turn already, and could not give up one that it took twice."""
        return contextlib.nullcontext() if _worker.lock is self._lock else self._lock

    def one_by_one(self, results: Iterator[_Result]) -> Generator[_Result]:
        """Holds the turn while each result is made, and not while it is read."""
        while True:
            with self.held():
                made = list(itertools.islice(results, 1))
            if not made:
                return
            yield made[0]

    def side_by_side(
        self, work: Callable[[_Item], _Result], items: Iterable[_Item]
    ) -> Generator[_Result]:
        """Like `map`. What is under way stops when the reader leaves, or the program ends.

        A pool's threads would not do: Python waits for those before it ends the main one.
        """
        stopped, room = threading.Event(), threading.Semaphore(_AT_ONCE)
        reader = threading.current_thread()

        def is_wanted() -> bool:
            has_ended = reader is threading.main_thread() and not reader.is_alive()
            return not (stopped.is_set() or has_ended)

        def run(item: _Item, outcome: Future[_Result]) -> None:
            _worker.lock, _worker.is_wanted = self._lock, is_wanted
            with room, self._lock:
                try:
                    _raise_if_stopped()
                    outcome.set_result(work(item))
                except BaseException as error:
                    outcome.set_exception(error)

        begun: collections.deque[Future[_Result]] = collections.deque()
        try:
            for item in items:
                begun.append(Future())
                threading.Thread(target=run, args=(item, begun[-1])).start()
                if len(begun) == _AHEAD:
                    yield begun.popleft().result()
            while begun:
                yield begun.popleft().result()
        finally:
            stopped.set()


@contextlib.contextmanager
def waiting() -> Iterator[None]:
    """In a thread of `side_by_side`, lets the other work meanwhile."""
    if _worker.lock is None:
        yield
        return
    _worker.lock.release()
    try:
        yield
    finally:
        _worker.lock.acquire()
    _raise_if_stopped()


def _raise_if_stopped() -> None:
    if not _worker.is_wanted():
        raise CancelledError
