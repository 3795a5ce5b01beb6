"""The rerun cache: whether an earlier output is current, and whether it may be replaced."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._compat import outputs_0_1
from ..._io.digest import hash_buffer_as_file, hash_file_contents, hash_file_states, hash_values
from ..._io.outputs import check_integrity, read_provenance
from ..._io.provenance import Provenance
from ..._io.registry import list_files, split_member
from ..._version import __version__
from ..config import BatchConfig
from ..inputs import BatchInput
from .naming import OutputPaths, get_relative_path
from .report_rows import EDITED, describe_conflict

_MAX_CONTENT_BYTES = 2**25  # of a file that is held in memory beside its decoded pixels


class JobResult(NamedTuple):
    provenance: Provenance  #: only its `summary` if there is no output
    output: Any = None  #: the path of the label image, if there is one
    is_skipped: bool = False
    kept_reason: str = ""  #: set if the output is current and the user has edited it
    result: Any = None


class OutputCache:
    """Compares the outputs at `paths` with one input and the configuration of this run."""

    def __init__(self, source: BatchInput, paths: OutputPaths, config: BatchConfig) -> None:
        self.paths, self.source, self._config = paths, source, config
        self.input_path = Path(path) if (path := source.path) else None
        self._location = get_location(source, paths)
        listings = (list_files(each, config.input.level) for each in source.list_paths())
        self._files = [file for listing in listings for file in listing.items()]
        self._input_state = hash_file_states(self._files) if self.input_path else ""
        self._input_hash: str | None = None
        self._content_hash: str | None = None

    def read_content(self) -> bytes | None:
        """Return the bytes of an input that is one small file, to hash and decode in one read."""
        if self._input_hash or not self.input_path or self._files != [("", str(self.input_path))]:
            return None
        status = self.input_path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_CONTENT_BYTES:
            return None
        self._content_hash = hash_buffer_as_file(content := self.input_path.read_bytes())
        return content

    def _get_input_hash(self, earlier: Provenance | None = None) -> str:
        """Hash the input's content, or take the hash from `earlier` if its files are unchanged."""
        if self._input_hash is None:
            if not self.input_path:
                self._input_hash = _hash_array(self.source.array)
            elif earlier and earlier.input_hash and earlier.input_state == self._input_state:
                self._input_hash = earlier.input_hash
            else:
                if self._content_hash:
                    input_hash = self._content_hash
                elif member := split_member(self.input_path)[1]:
                    container_hash = _hash_container(tuple(self._files), self._input_state)
                    input_hash = hash_values(container_hash, member)
                else:
                    input_hash = hash_file_contents(self._files)
                # A file that changed while it was processed is processed again by the next run.
                is_stable = hash_file_states(self._files) == self._input_state
                self._input_hash = input_hash if is_stable else "unsteady"
        return self._input_hash

    def get_key(self, earlier: Provenance | None = None) -> str:
        return hash_values(self._config.cache_key, self._get_input_hash(earlier))

    def create_provenance(self, summary: dict[str, Any] | None = None) -> Provenance:
        operation = self._config.task.operation
        return Provenance(
            **self._location,
            operation=operation.name,
            options=self._config.description,
            version=__version__,
            input_state=self._input_state,
            input_hash=self._get_input_hash(),
            cache_key=self.get_key(),
            has_classes=operation.label_kind.has_classes,
            summary=summary,
        )

    def find_current_output(self) -> JobResult | None:
        """Return the label image that an earlier run made from this input and configuration."""
        for path in map(Path, filter(os.path.exists, self.paths.list_label_paths())):
            provenance = read_provenance(path)
            record = provenance or self.paths.report_entries.get(str(path))
            if not record or record.cache_key != self.get_key(provenance):
                continue
            integrity = check_integrity(path, provenance)
            if integrity == "changed" and not self._config.output.overwrite:
                return JobResult(
                    self.create_provenance(), path, True, describe_conflict(path, EDITED)
                )
            if provenance and integrity == "intact":
                return JobResult(replace(provenance, **self._location), path, is_skipped=True)
        return None

    def get_writable_path(self, suffix: str, labels: Sequence[Any] = ()) -> Path:
        """Return the label path, or raise FileExistsError if it or the overlay must be kept."""
        label_path = self.paths.get_label_path(suffix)
        for path in [label_path, self.paths.overlay][: 1 + self._config.output.overlay]:
            if conflict := self.find_conflict(path, labels):
                raise FileExistsError(describe_conflict(path, conflict))
        return label_path

    def find_conflict(self, path: Path, labels: Sequence[Any] = ()) -> str | None:
        """Return why the file at `path` must not be replaced by `labels`, or None if it may."""
        if self._config.output.overwrite or not os.path.lexists(path):
            return None
        provenance, operation = read_provenance(path), self._config.task.operation
        if (integrity := check_integrity(path, provenance)) == "damaged":
            return None
        if provenance and not provenance.checksum:
            entry, input_path = self.paths.report_entries.get(str(path)), self.source.path
            relative_path = input_path and get_relative_path(input_path, str(path.parent))
            is_listed = outputs_0_1.is_same_input(entry and entry.input, relative_path)
            return outputs_0_1.find_conflict(path, provenance, operation, is_listed, labels)
        if not provenance or integrity == "changed":
            return EDITED
        if provenance.operation != operation.name:
            return f"was made by {provenance.operation or 'another command'}"
        path_hash = self.paths.relative_path_hash
        has_same_path = path_hash and provenance.relative_path_hash == path_hash
        if not has_same_path and provenance.input_hash != self._get_input_hash(provenance):
            return "was made from another input"
        return None


def get_location(source: BatchInput, paths: OutputPaths) -> dict[str, Any]:
    """Return the fields of `Provenance` that say where the input is."""
    name = os.path.basename(source.primary_path or source.path or str(source.name))
    return {"input_name": name, "relative_path_hash": paths.relative_path_hash}


def identify_failed_input(
    source: BatchInput, paths: OutputPaths, config: BatchConfig, reads_content: bool
) -> Provenance:
    """Return the operation and location, and with `reads_content` the hash of a readable input."""
    if reads_content:
        with suppress(OSError):
            return OutputCache(source, paths, config).create_provenance()
    return Provenance(operation=config.task.operation.name, **get_location(source, paths))


def get_correction_key(cache_key: str, label_path: Path) -> str:
    """Return the key of the artifacts that describe the corrected labels at `label_path`."""
    return hash_values(cache_key, hash_file_contents(list_files(str(label_path)).items()))


@lru_cache(maxsize=4)
def _hash_container(files: tuple[tuple[str, str], ...], state: str) -> str:
    """Hash `files` once for all their scenes. `state` makes a change invalidate the cache."""
    return hash_file_contents(files)


def _hash_array(array: Any) -> str:
    header = array.shape, array.dtype, getattr(array, "layout", None)
    buffers = (np.asarray(each).ravel() for each in (array, getattr(array, "mask", False)))
    return hash_values(repr(header), *(buffer.view(np.uint8) for buffer in buffers))
