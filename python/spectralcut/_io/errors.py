"""The error that reading raises, and the checks that every reader shares."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from .._image.convert import MAX_PIXELS as MAX_PIXELS

#: A JPEG stream that lacks this is truncated, which libjpeg does not report as an error.
JPEG_END_MARKER = b"\xff\xd9"


class UnreadableImageError(OSError, ValueError):
    """A file is damaged, too large, or not an image. The message names the file and the cause."""

    __module__ = "spectralcut"


@contextmanager
def wrap_read_errors(path: Path) -> Iterator[None]:
    """Convert decoder errors, which have any type and rarely name `path`, to our own."""
    try:
        yield
    except UnreadableImageError, FileNotFoundError, PermissionError, MemoryError:
        raise
    except Exception as error:
        cause = str(error) or type(error).__name__
        raise UnreadableImageError(f"cannot read {path}: {cause}") from error


def has_dask() -> bool:
    return all(find_spec(name) for name in ("dask", "zarr"))


def require_modules(names: Sequence[str], extra: str, subject: str = "this format") -> None:
    """Raise an error that names `extra` if any of the modules `names` is not installed."""
    if missing := [name for name in names if not find_spec(name)]:
        raise ValueError(
            f"{subject} needs {' and '.join(missing)}, from the '{extra}' extra: "
            f"pip install 'spectralcut[{extra}]'"
        )


def check_pixel_count(shape: Sequence[int], max_pixels: int) -> None:
    """A damaged header of a few bytes can declare any size, so call this before allocating."""
    if math.prod(shape) > max_pixels:
        raise ValueError(
            f"the header declares {' x '.join(map(str, shape))} pixels, more than the limit of "
            f"{max_pixels:,}; raise max_pixels (--max-pixels) if that size is correct"
        )


def check_level(level: int, level_count: int) -> None:
    if level >= level_count:
        available = f"levels 0 to {level_count - 1}" if level_count > 1 else "no pyramid"
        raise ValueError(f"the image has {available}, and so no level {level}")
