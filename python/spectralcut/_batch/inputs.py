"""One input of a batch."""

import os
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

from .._io.registry import is_image_directory, split_member


class BatchInput(NamedTuple):
    """A file, a stack of files or an array. Paths are strings: a `Path` is five times as large."""

    name: Any  #: the path as the caller wrote it, or the index of an array among the inputs
    working_directory: str | None = None  #: the caller's, since workers may have another one
    array: Any = None
    error: Exception | None = None
    is_discovered: bool = False  #: it was found in a directory or a container file
    slice_names: tuple[str, ...] = ()  #: the files of a stack, whose directory is `name`
    member: str = ""  #: the end of `name`, if the input is one of several images in a container
    primary_path: str = ""  #: the first file of its multi-file data set, if that is another one

    @property
    def path(self) -> str | None:
        """The absolute path, or None for an array."""
        if self.working_directory is None:
            return None
        path = os.path.join(self.working_directory, self.name)
        return make_absolute(path) if os.pardir in path else os.path.normpath(path)  # much faster

    @property
    def display_name(self) -> Any:
        return Path(self.name) if self.is_discovered else self.name

    def list_paths(self) -> list[str]:
        """Return the absolute path of each slice, or else of the input. An array has none."""
        if (path := self.path) is None:
            return []
        return [os.path.join(path, name) for name in self.slice_names] or [path]


def make_absolute(path: str | os.PathLike[str]) -> str:
    """Resolve only the symbolic links that precede a `..`, which is relative to their target."""
    head, parent, tail = os.path.join(path, "").rpartition(os.sep + os.pardir + os.sep)
    return os.path.abspath(os.path.join(os.path.realpath(head + parent), tail) if parent else path)


def input_exists(path: str) -> bool:
    """Whether `path` names a file, a directory, or a scene in an existing file."""
    return os.path.lexists(split_member(Path(path))[0])


def is_plain_directory(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a directory to search, and not one image such as a Zarr store."""
    return os.path.isdir(path) and not is_image_directory(Path(path))


def is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)
