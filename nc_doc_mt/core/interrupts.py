"""A Ctrl-C that cannot get lost.

Python drops a KeyboardInterrupt that is raised in a finalizer or in a garbage collector's callback,
of which JAX has one. Libraries also catch it, or turn it into an error of their own.
"""

import _thread
import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

from nc_doc_mt.core.errors import UserError

_pressed = False


@contextlib.contextmanager
def never_lost() -> Iterator[None]:
    """After a Ctrl-C the block ends in KeyboardInterrupt, or in a UserError that says more."""
    global _pressed
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    report, repeats = sys.unraisablehook, []

    def repeat(dropped: Any) -> None:
        if not isinstance(dropped.exc_value, KeyboardInterrupt):
            report(dropped)
            return
        # Not at once: it would be raised inside this hook, and dropped again.
        repeats.append(threading.Timer(0.05, _thread.interrupt_main))
        repeats[-1].start()

    signal.signal(signal.SIGINT, _press)
    sys.unraisablehook = repeat
    try:
        yield
        raise_if_lost()
    except Exception as error:
        if not isinstance(error, UserError):
            raise_if_lost()
        raise
    finally:
        for timer in repeats:
            timer.cancel()
        _pressed, sys.unraisablehook = False, report
        signal.signal(signal.SIGINT, signal.default_int_handler)


def raise_if_lost() -> None:
    """Call this before replacing a file. Code that cleans up after the interrupt may go on."""
    if _pressed and not isinstance(sys.exception(), KeyboardInterrupt):
        raise KeyboardInterrupt


def _press(number: int, frame: Any) -> None:
    global _pressed
    _pressed = True
    raise KeyboardInterrupt
