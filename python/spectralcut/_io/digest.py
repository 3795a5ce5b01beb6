"""Hashes of values and files. They detect accidents, not forgery, so a fast one is used."""

import mmap
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from .change_time import get_change_time_ns

_CHUNK_BYTES = 2**20  # each chunk releases the GIL twice, and may then have to wait for it


def hash_values(*values: Any) -> str:
    """Hash strings, bytes and other buffers."""
    total = xxh3_128()
    for value in values:
        total.update(xxh3_128(os.fsencode(value) if isinstance(value, str) else value).digest())
    return total.hexdigest()


def map_file(path: Path, writable: bool = False) -> mmap.mmap:
    """Memory-map `path`, so that hashing a large file allocates no memory."""
    with path.open("r+b" if writable else "rb") as file:
        access = mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ
        return mmap.mmap(file.fileno(), 0, access=access)


def hash_file_contents(files: Iterable[tuple[str, str]]) -> str:
    """Hash the names and contents of (name, path) pairs, so that a copy has the same hash."""
    total = xxh3_128()
    for name, path in files:
        if os.path.isfile(path):  # reading a pipe would block
            with open(path, "rb", buffering=0) as file:
                content = xxh3_128()
                while chunk := file.read(_CHUNK_BYTES):
                    content.update(chunk)
            total.update(os.fsencode(name) + content.digest())
    return total.hexdigest()


def hash_buffer_as_file(content: bytes) -> str:
    """Return what `hash_file_contents` gives for one file with `content` and an empty name."""
    return xxh3_128(xxh3_128(content).digest()).hexdigest()


def hash_file_states(files: Iterable[tuple[str, str]]) -> str:
    """Hash the paths, sizes and times of (name, path) pairs, which change with their contents."""
    stats = [(path, os.stat(path)) for _, path in files]
    states = [(p, s.st_size, s.st_mtime_ns, get_change_time_ns(p, s)) for p, s in stats]
    return hash_values(ascii(states))
