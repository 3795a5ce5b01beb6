"""Finds the writer of an output by its suffix, and checks outputs of earlier runs.

A module in `writers/` defines those of these functions that its format supports: `write_labels`,
`write_bilevel`, `stream_labels` with `add_provenance`, `read_provenance_json`, `check_decodable`.
"""

import importlib
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from .provenance import Provenance, matches_checksum

type IntegrityStatus = Literal["intact", "changed", "damaged"]

_WRITERS = {
    ".png": "png",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".zarr": "zarr",
    ".pdf": "pdf",
    ".nii": "nifti",
    ".nii.gz": "nifti_gzip",
    ".nrrd": "nrrd",
    ".json": "json",
    ".geojson": "json",
}
#: The suffixes of the label images that a batch writes.
LABEL_SUFFIXES = (".png", ".tif", ".zarr", ".nii.gz", ".nrrd", ".pdf")


def import_writer(path: Path) -> ModuleType | None:
    file_name = path.name.lower()
    names = [name for suffix, name in _WRITERS.items() if file_name.endswith(suffix)]
    return importlib.import_module(f".writers.{names[0]}", __package__) if names else None


def get_writer_function(path: Path, name: str) -> Any:
    """Return the function `name` of the writer for `path`."""
    if function := getattr(import_writer(path), name, None):
        return function
    raise ValueError(f"path must end in .png, .tif, .zarr, .nii, .nii.gz or .nrrd, got {path}")


def read_provenance(path: Path) -> Provenance | None:
    """Return None if the file is absent or was written by another program."""
    try:
        if not (path.is_file() or path.is_dir()):  # opening a pipe would block
            return None
        stored = get_writer_function(path, "read_provenance_json")(path)
        return None if stored is None else Provenance.from_json(stored)
    except Exception:  # we did not write a file that its decoder cannot parse
        return None


def check_integrity(path: Path, provenance: Provenance | None) -> IntegrityStatus:
    """Compare an earlier output with the checksum in `provenance`.

    Returns "intact" if it matches, "damaged" if the file is empty or cannot be decoded (safe to
    overwrite), and otherwise "changed" (possibly edited by the user).
    """
    if provenance is None:
        return "damaged" if path.is_file() and not path.stat().st_size else "changed"
    if provenance.checksum and matches_checksum(path, provenance.checksum):
        return "intact"
    try:
        if check_decodable := getattr(import_writer(path), "check_decodable", None):
            check_decodable(path)
    except Exception:
        return "damaged"
    return "changed"
