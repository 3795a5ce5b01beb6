"""Find the label images in an output directory, and delete orphaned hidden files."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..._io.change_time import get_change_time_ns
from ..._io.digest import hash_values
from ..._io.outputs import LABEL_SUFFIXES
from ..._io.paths import list_stored_files

REPORT_NAME = "results.csv"
#: A sidecar file, or the temporary file of a write that was killed.
_HIDDEN_NAME = re.compile(r"\.spectralcut-[0-9a-f]{16}\.(json|png|part|old)")


def get_sidecar_path(label_path: Path, suffix: str) -> Path:
    """Return the path of a hidden file that belongs to the label image at `label_path`."""
    return label_path.with_name(_get_sidecar_stem(label_path.name) + suffix)


def _get_sidecar_stem(label_name: str) -> str:
    return f".spectralcut-{hash_values(label_name)[:16]}"


def scan_outputs(directory: str) -> Iterator[str]:
    """Yield every possible label image, except in subdirectories that have their own report."""
    label_names, hidden_paths = [], []
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            if entry.name[0] == "." or entry.is_symlink():
                hidden_paths += [Path(entry)] if _HIDDEN_NAME.fullmatch(entry.name) else []
            elif not entry.is_dir() or os.path.exists(os.path.join(entry, "zarr.json")):
                if entry.name.endswith(LABEL_SUFFIXES):
                    label_names.append(entry.name)
                    yield entry.path
            elif not os.path.exists(os.path.join(entry, REPORT_NAME)):
                yield from scan_outputs(entry.path)
        used_stems = set(map(_get_sidecar_stem, label_names if hidden_paths else ()))
        for path in hidden_paths:
            if path.is_dir(follow_symlinks=False):
                shutil.rmtree(path)
            elif path.stem not in used_stems:
                path.unlink()


def get_last_change_ns(path: Path) -> int:
    """Return when a file, or any file of a store, was last modified, moved or replaced."""
    paths = [path, *map(Path, list_stored_files(str(path)).values())] if path.is_dir() else [path]
    statuses = ((each, each.stat()) for each in paths)
    return max(max(status.st_mtime_ns, get_change_time_ns(p, status)) for p, status in statuses)
