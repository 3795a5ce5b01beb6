"""Writes that either finish or leave nothing under the final name."""

import errno
import hashlib
import itertools
import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_FILE_IN_USE_ERRORS = (5, 32)  # Windows' codes for access denied and for a sharing violation
_RETRY_DELAYS = (0.01, 0.04, 0.15, 0.3, 0.5)  # seconds


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write a file or directory to, and move that to `path` afterwards.

    The hidden name depends only on `path`, so a rerun removes what a killed job left.
    """
    digest = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]
    temporary = (directory := path.parent) / f".spectralcut-{digest}.part"
    if not directory.is_dir():
        directory.mkdir(parents=True, exist_ok=True)
    _remove_path(temporary)
    try:
        yield temporary
        if temporary.is_dir():  # a directory cannot be replaced in one step
            _remove_path(old := temporary.with_suffix(".old"))
            with suppress(FileNotFoundError):
                _move_path(path, old, path)
            _move_path(temporary, path, path)
            _remove_path(old)
        else:
            _move_path(temporary, path, path)
    except BaseException:
        _remove_path(temporary)
        raise


def write_with_backup(path: Path, content: bytes) -> None:
    """Write `content` to `path`, after moving a file with other content to a backup name."""
    if os.path.lexists(path):
        if path.is_file() and path.read_bytes() == content:
            return
        move_to_backup(path)
    with atomic_write(path) as temporary:
        temporary.write_bytes(content)


def move_to_backup(path: Path) -> Path:
    """Append the first unused number to the stem of `path`, and return the new path."""
    names = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(1))
    return _move_path(path, next(name for name in names if not os.path.lexists(name)), path)


def _move_path(source: Path, destination: Path, reported_path: Path) -> Path:
    """Retry, because Windows cannot move a file while a virus scanner briefly has it open."""
    for delay in (0, *_RETRY_DELAYS):
        if delay:
            time.sleep(delay)
        try:
            return source.replace(destination)
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _FILE_IN_USE_ERRORS:
                raise
    message = f"{reported_path} is open in another program, or read-only; close it and run again"
    raise PermissionError(errno.EACCES, message)


def _remove_path(path: Path) -> None:
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(os.lstat(path).st_mode):
            shutil.rmtree(path)
        else:
            path.unlink()
