"""Output directories of version 0.1.0, which wrote no checksums and named no operation or input."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from .._chunked import count_labels
from .._core import INVALID
from .._io.provenance import Provenance
from .._io.read import read_stored_series
from .._io.reader import ReadRequest
from .._operations.base import Operation

_COLUMNS = ("input", "status", "output", "method", "thresholds", "counts", "regions", "error")


def find_conflict(
    path: Path,
    provenance: Provenance,
    operation: Operation[Any, Any],
    is_listed: bool,
    labels: Sequence[Any],
) -> str | None:
    """Return why the output at `path` must be kept, or None if it may be replaced.

    It may if it equals `labels`, or if results.csv lists it for this input (`is_listed`) and its
    classes still have the recorded sizes.
    """
    if provenance.summary is None:  # an overlay, which is replaced together with its labels
        return None if provenance.cache_key else "was made by another command"
    pages = provenance.summary.get("pages", [provenance.summary])
    if set(pages[0]) != set(operation.statistic_names):
        return "was made by another operation"
    request = ReadRequest(allow_lazy=True, as_labels=True)
    stored = [series.pixels for series in read_stored_series(path, request)]
    if is_listed and "counts" in pages[0]:
        recorded = sum(np.pad(p["counts"], (0, INVALID - len(p["counts"]))) for p in pages)
        if np.array_equal(recorded, sum(count_labels(array, INVALID) for array in stored)):
            return None
    if labels and np.array_equal(_concatenate(labels), _concatenate(stored)):
        return None
    return "is from version 0.1.0, and may have been corrected or made from another input"


def is_same_input(listed_path: str | None, relative_path: str | None) -> bool:
    """Compare the trailing components of the paths, which do not change when a project moves."""
    if not listed_path or not relative_path:
        return False
    tail = tuple(name for name in PurePosixPath(relative_path).parts if name != "..")
    return Path(listed_path).parts[-len(tail) :] == tail


def are_rows_unedited(rows: list[dict[str, str]], actual_rows: list[dict[str, str]]) -> bool:
    """Whether `rows` of results.csv are what version 0.1.0 wrote for an output's `actual_rows`."""
    return rows == [{column: row.get(column, "") for column in _COLUMNS} for row in actual_rows]


def _concatenate(arrays: Sequence[Any]) -> Any:
    return np.concatenate([np.asarray(array).ravel() for array in arrays])
