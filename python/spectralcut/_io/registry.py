"""Finds the reader of a path. The path of a scene or a well is `container/member`."""

import importlib
import os
import pkgutil
from contextlib import suppress
from functools import cache
from pathlib import Path

from . import readers
from .errors import require_modules
from .paths import MASK_BAND_SUFFIX, list_stored_files
from .reader import Reader

_HEADER_BYTES = 512


@cache
def _list_readers() -> list[Reader]:
    modules = pkgutil.iter_modules(readers.__path__, f"{readers.__name__}.")
    found = [importlib.import_module(module.name).READER for module in modules]
    return sorted(found, key=lambda reader: -reader.priority)


@cache
def list_suffixes() -> tuple[str, ...]:
    return tuple(suffix for reader in _list_readers() for suffix in reader.suffixes)


def _read_header(path: Path) -> bytes:
    if path.is_fifo():  # opening it would block
        raise ValueError("the path is a pipe, not a file")
    with path.open("rb", buffering=0) as file:
        return file.read(_HEADER_BYTES)


def find_reader(path: Path, content: bytes | None = None) -> Reader | None:
    """Select by content. Returns None only for an ordinary directory."""
    if content:
        candidates, header = _list_readers(), content[:_HEADER_BYTES]
    elif path.is_dir():
        candidates, header = [r for r in _list_readers() if r.reads_directories], b""
    else:
        candidates, header = _list_readers(), _read_header(path)
    return next((reader for reader in candidates if reader.can_read(path, header)), None)


def find_reader_by_name(path: Path) -> Reader | None:
    """Select by suffix, without opening a file."""
    if path.is_dir():
        return find_reader(path)
    name = path.name.lower()
    return next((reader for reader in _list_readers() if name.endswith(reader.suffixes)), None)


def is_image_directory(path: Path) -> bool:
    """True if `path` is a directory that one reader reads as a whole, such as a Zarr store."""
    return path.is_dir() and find_reader(path) is not None


def is_image_file(path: str) -> bool:
    """True if a directory search should read the file at `path`."""
    if path.lower().endswith(list_suffixes()):
        return True
    candidates = (reader for reader in _list_readers() if reader.suffix_is_optional)
    with suppress(OSError, ValueError):
        return any(reader.can_read(Path(path), _read_header(Path(path))) for reader in candidates)
    return False


def is_sidecar_file(name: str) -> bool:
    """True if the file `name` is read as a part of another image."""
    stem, suffix = os.path.splitext(name.lower())
    return suffix == MASK_BAND_SUFFIX and stem.endswith(list_suffixes())


def list_members(path: Path) -> list[str]:
    """Return the scenes or wells in `path`, or none if it holds one image or is unreadable."""
    with suppress(Exception):  # reading `path` reports the cause
        if reader := find_reader_by_name(path):
            require_modules(reader.required_modules, reader.extra)
            return reader.list_members(path)
    return []


def split_member(path: Path) -> tuple[Path, str]:
    """Return the container and member that `path` names, or `path` and "" if it names none."""
    if not os.path.exists(path):
        container = next(filter(os.path.exists, path.parents), path)
        if (member := path.relative_to(container).as_posix()) in list_members(container):
            return container, member
    return path, ""


def get_primary_file(path: str) -> str:
    """Return the same path for all files that are read as one data set, or else `path`."""
    with suppress(Exception):  # reading `path` reports the cause
        if reader := find_reader_by_name(Path(path)):
            return min(reader.list_data_set(Path(path)), default=path)
    return path


def list_files(path: str, level: int = 0) -> dict[str, str]:
    """Return the files whose content determines pyramid `level` of the image at `path`."""
    container, _ = split_member(Path(path))
    with suppress(Exception):  # reading `path` reports the cause
        if reader := find_reader_by_name(container):
            return reader.list_files(container, level)
    return list_stored_files(str(container))
