"""What a Cloud Storage bucket needs beyond a path library: fresh listings, and a lock."""

import _thread
import contextlib
import logging
import threading
import time
import uuid
from collections.abc import Iterator
from typing import Any

import filelock

from nc_doc_mt.core.errors import StorageError, UserError, first_line, needs_extra

logger = logging.getLogger(__name__)

# A bucket takes one write a second to the same object.
RENEW_SECONDS = 5.0
EXPIRE_SECONDS = 45.0


def configure() -> None:
    """Stops gcsfs from remembering listings for ever: other workers write to the same folders."""
    import fsspec.config

    with needs_extra("gcs", "a gs:// path"):
        import gcsfs  # noqa: F401

    fsspec.config.conf.setdefault("gcs", {}).setdefault("use_listings_cache", False)


def filesystem() -> Any:
    import fsspec

    configure()
    return fsspec.filesystem("gcs")


@contextlib.contextmanager
def explained(place: str = "Cloud Storage") -> Iterator[None]:
    """Turns the client's own errors, which are not OSErrors, into one line."""
    try:
        yield
    except Exception as error:
        if not type(error).__module__.startswith(("gcsfs.", "aiohttp.", "google.auth.")):
            raise
        signed_out = getattr(error, "code", None) == 401
        hint = " (run `gcloud auth application-default login`)" if signed_out else ""
        raise StorageError(f"{place}: {first_line(error)}{hint}") from error


def generations(path: str) -> dict[str, str]:
    """Maps the file at `path`, or each file under it, to a value that changes when it does."""
    bucket = filesystem()
    if bucket.isfile(path):
        return {path: bucket.info(path)["generation"]}
    return {
        f"gs://{name}": info["generation"]
        for name, info in bucket.find(path, detail=True).items()
        if not name.endswith("/") and ".." not in name.split("/")
    }


class Lease:
    """A lock in a bucket: an object that its holder keeps rewriting.

    Every write is conditional on the object's generation, so only one of two rivals succeeds. A
    newcomer watches an existing lease and takes it if it stands still; no clocks are compared.
    Where its holder lives, it is refused as a lock on a disk is, with `filelock.Timeout`.
    """

    def __init__(self, path: str, what: str) -> None:
        self._path = path
        self._what = what
        self._token = uuid.uuid4().hex.encode()
        self._generation = 0  # as a condition, 0 means that the object must not exist
        self._released = threading.Event()
        self._lost = False
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def __enter__(self) -> None:
        self._generation = self._abandoned_generation()
        if not self._write():
            raise filelock.Timeout(self._path)
        self._renewer.start()

    def __exit__(self, *exception: object) -> None:
        self._released.set()
        with contextlib.suppress(KeyboardInterrupt):
            self._renewer.join()
        if self._lost:
            raise UserError(f"{self._what} was taken over by another process") from None
        with contextlib.suppress(OSError, StorageError), explained():  # it expires by itself
            if self._current_generation() == self._generation:
                filesystem().rm_file(self._path)

    def _current_generation(self) -> int:
        try:
            return int(filesystem().info(self._path)["generation"])
        except FileNotFoundError:
            return 0

    def _abandoned_generation(self) -> int:
        seen = self._current_generation()
        if seen:
            logger.info("%s is locked; watching whether its writer is still alive", self._what)
        deadline = time.monotonic() + EXPIRE_SECONDS
        while seen and time.monotonic() < deadline:
            time.sleep(RENEW_SECONDS / 2)
            previous, seen = seen, self._current_generation()
            if seen not in (previous, 0):
                raise filelock.Timeout(self._path)
        return seen

    def _write(self) -> bool:
        from gcsfs.retry import GenerationMismatchError

        # A failed condition may also be the retry of a write that did arrive, so look.
        with contextlib.suppress(FileExistsError, GenerationMismatchError):
            filesystem().pipe_file(self._path, self._token, if_generation_match=self._generation)
        generation = self._current_generation()
        if not generation or filesystem().cat_file(self._path) != self._token:
            return False
        self._generation = generation
        return True

    def _renew(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with contextlib.suppress(OSError, StorageError), explained():  # try again next time
                if not self._write():
                    self._lost = True
                    _thread.interrupt_main()
                    return
