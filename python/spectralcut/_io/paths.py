"""File names: which are hidden, which belong to one image, and their order."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

#: GDAL appends this to a file's name for a mask band that it stores outside the file.
MASK_BAND_SUFFIX = ".msk"
_ZARR_MARKERS = ("zarr.json", ".zarray", ".zgroup")
_HIDDEN_BY_WINDOWS = ("thumbs.db", "desktop.ini", "$recycle.bin", "system volume information")


def is_zarr_store(path: Path) -> bool:
    return path.is_dir() and any((path / marker).is_file() for marker in _ZARR_MARKERS)


def is_associated_image(name: str) -> bool:
    """True if `name` is one that slide scanners give to their photographs of the glass slide."""
    return name.lower().removesuffix(" image") in ("label", "macro", "overview", "thumbnail")


def is_hidden(name: str) -> bool:
    return name[0] == "." or name.lower() in _HIDDEN_BY_WINDOWS


def list_visible_names(directory: str | Path) -> list[str]:
    names = (name for name in os.listdir(directory) if not is_hidden(name))
    return sorted(names, key=natural_sort_key)


def natural_sort_key(name: str) -> str:
    """Sort 2 before 10, by prefixing each number in `name` with its digit count."""
    stem = os.path.splitext(name)[0].casefold()
    return re.sub(r"0*([0-9]+)", lambda n: f"{len(n[1]):03d}{n[1]}", stem) + f"\0{name}"


def sort_slices(paths: Sequence[Path]) -> list[Path]:
    """Sort by position if the names differ only in signed decimal numbers, and else naturally."""
    paths = sorted(paths, key=lambda path: natural_sort_key(path.name))
    tokens = [re.split(r"([-+]?[0-9]+(?:\.[0-9]+)?)", path.stem) for path in paths]
    if len({tuple(each[::2]) for each in tokens}) > 1:
        return paths
    columns = []
    for texts in zip(*(each[1::2] for each in tokens), strict=True):
        is_separator = all(text[0] == "-" for text in texts)  # a hyphen in every name is no sign
        columns.append([-float(text) if is_separator else float(text) for text in texts])
    by_position = dict(zip(zip(*columns, strict=True), paths, strict=False))
    if len(by_position) < len(paths):  # such as 1.1 and 1.10, which are pairs of integers
        return paths
    return [by_position[position] for position in sorted(by_position)]


def list_stored_files(path: str, subdirectory: str = "") -> dict[str, str]:
    """Return a file and its mask band, or the files of a directory, by names relative to `path`.

    If `subdirectory` is given, no other subdirectory is listed.
    """
    if not os.path.isdir(path):
        band = path + MASK_BAND_SUFFIX
        return {"": path, MASK_BAND_SUFFIX: band} if os.path.isfile(band) else {"": path}
    walks = os.walk(path)
    listings = [next(walks), *os.walk(os.path.join(path, subdirectory))] if subdirectory else walks
    files = sorted(
        os.path.join(directory, name)
        for directory, _, names in listings
        for name in names
        if not is_hidden(name) or name in (*_ZARR_MARKERS, ".zattrs")  # file browsers add others
    )
    return {file[len(path) :].replace(os.sep, "/"): file for file in files}
