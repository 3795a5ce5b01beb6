"""The lock that admits one run at a time to an output directory and its subdirectories."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..._io.paths import is_zarr_store

_LOCK_NAME = ".spectralcut.lock"


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create and lock `directory`. The operating system releases the lock if the process dies."""
    parents = directory.resolve().parents
    _check_unlocked(parents)  # before a refused run has created any directory
    directory.mkdir(parents=True, exist_ok=True)
    lock = _acquire_lock(directory)
    try:
        # Each run locks first and checks afterwards, so two nested runs cannot both proceed.
        _check_unlocked([*parents, *_find_subdirectories_with_lock(directory)])
        yield
    finally:
        # The file is removed while locked, so that filelock retries in a run that has opened it.
        with suppress(OSError):
            (directory / _LOCK_NAME).unlink()
        lock.release()


def _acquire_lock(directory: Path) -> Any:
    from filelock import FileLock, Timeout

    # A generator may be finished by another thread than the one that started it.
    lock = FileLock(directory / _LOCK_NAME, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        message = f"another run is writing to {directory}; wait for it, or choose another directory"
        raise BlockingIOError(errno.EAGAIN, message) from None
    return lock


def _check_unlocked(directories: Iterable[Path]) -> None:
    """Raise BlockingIOError if a lock is held. The file alone may be left from a killed run."""
    for directory in directories:
        if os.path.exists(directory / _LOCK_NAME):
            with suppress(PermissionError):  # another user's file cannot be tested
                _acquire_lock(directory).release()


def _find_subdirectories_with_lock(root: Path) -> Iterator[Path]:
    for directory, subdirectories, names in root.walk():
        if _LOCK_NAME in names and directory != root:
            yield directory
        subdirectories[:] = (
            name
            for name in subdirectories
            if name[0] != "." and not is_zarr_store(directory / name)
        )
