"""Keep results.csv consistent with the output directory across runs, with each input listed once.

The provenance in the outputs is authoritative, and the previous report adds the inputs' paths.
"""

import itertools
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..._compat import outputs_0_1
from ..._io.digest import hash_file_states
from ..._io.outputs import LABEL_SUFFIXES, check_integrity, read_provenance
from ..._io.provenance import Provenance
from ..inputs import BatchInput, input_exists
from ..log import back_up_edited_file, logger
from .entries import Entry, EntryTable, Recency
from .naming import OutputPaths, ReportEntry
from .report_file import ReportState, read_report_rows, read_report_state, write_report
from .report_rows import (
    Row,
    create_failed_row,
    create_kept_rows,
    create_output_rows,
    get_input_key,
    list_columns,
    split_input_key,
)
from .scan import REPORT_NAME, get_last_change_ns, scan_outputs

_PUBLISH_INTERVAL = 200  # between interim reports, in multiples of the time that writing one took
_FAILURE_PREFIX = "\0"  # of the entry of an input that failed; no file name contains it


class Report:
    def __init__(self, directory: Path, overwrite: bool) -> None:
        self.directory, self._prefix = directory, os.path.join(directory, "")
        self._path, self._overwrite = directory / REPORT_NAME, overwrite
        self._entries = EntryTable()
        self._running: dict[str, tuple[str, OutputPaths]] = {}
        #: For the content key of each corrected output: that input, once this run has seen it.
        self._corrected_inputs: dict[str, BatchInput | None] = {}
        self._next_publish_time = 0.0
        self._file_state = self._get_file_state()

    def load(self) -> None:
        """Read the previous report, and add the outputs that it does not list."""
        if os.path.lexists(self._path) and not self._import_previous_report():
            back_up_edited_file(self._path)
        for name in (path.removeprefix(self._prefix) for path in scan_outputs(self._prefix)):
            if name not in self._entries:
                self._entries.put(name, self._read_output_rows(name, None), Recency.UNLISTED)
        keys = (split_input_key(entry.rows[0])[1] for entry in self._select_unmeasured())
        self._corrected_inputs = dict.fromkeys(keys)

    def close(self) -> None:
        self._entries.close()

    def get_entry(self, path: str) -> ReportEntry | None:
        entry = self._entries.get(path.removeprefix(self._prefix))
        return entry and ReportEntry(entry.rows[0]["input"], entry.rows[0]["key"])

    def iterate_entries(self) -> Iterator[list[Row]]:
        """Yield the rows of each output, and of each input that failed."""
        return (entry.rows for entry in self._entries.select())

    def mark_running(self, source: BatchInput, paths: OutputPaths) -> None:
        """Record a started job, so that its output is listed even if the batch ends early."""
        self._running[paths.stem] = str(source.display_name), paths

    def add_output(
        self, source: BatchInput, paths: OutputPaths, path: Path, provenance: Provenance, kept: bool
    ) -> None:
        """`provenance` must name the input's present location, even if the output's does not."""
        name, display_name = self._get_name(path), self._running.pop(paths.stem)[0]
        rows = (create_kept_rows if kept else create_output_rows)(display_name, name, provenance)
        self._entries.put(_FAILURE_PREFIX + (paths.relative_path_hash or display_name), [])
        self._entries.put(name, rows)
        self._note_input(source, rows[0])
        self._publish_if_due()

    def add_failure(
        self,
        source: BatchInput,
        paths: OutputPaths,
        message: str,
        identify: Callable[[bool], Provenance],
    ) -> None:
        """`identify(reads_content)` returns the provenance that an output would have had."""
        display_name, path_hash = self._running.pop(paths.stem)[0], paths.relative_path_hash
        failure = create_failed_row(display_name, message, identify(False))
        name, rows = _FAILURE_PREFIX + (path_hash or display_name), [failure]
        # An earlier output of the unchanged input is still valid, so its rows carry the error.
        condition = "path_key = ? AND content_key != '' AND recency > 0"
        if earlier := next(self._entries.select(condition, split_input_key(failure)[0]), None):
            input_key = get_input_key(identify(True))
            self._note_input(source, {"input_key": input_key})
            if earlier.is_kept:
                name, rows = earlier.name, earlier.rows
            elif earlier.rows[0]["input_key"] == input_key:
                changes = {column: failure[column] for column in ("input", "status", "error")}
                name, rows = earlier.name, [row | changes for row in earlier.rows]
        self._entries.put(name, rows)
        self._publish_if_due()

    def list_unmeasured_corrections(self) -> list[tuple[Path, Row, BatchInput | None]]:
        """Return the path and row of each, and its input if that was part of this run."""
        return [
            (self.directory / name, row, self._corrected_inputs.get(split_input_key(row)[1]))
            for name, (row, *_), recency in self._select_unmeasured()
            if recency > Recency.UNLISTED or row["input_key"]
        ]

    def set_measurements(self, path: Path, provenance: Provenance) -> None:
        """Give the corrected output at `path` the statistics in `provenance`."""
        if entry := self._entries.get(name := self._get_name(path)):
            identity = {column: entry.rows[0][column] for column in ("input", "key", "input_key")}
            rows = [row | identity for row in create_kept_rows("", name, provenance)]
            self._entries.put(name, rows, entry.recency)

    def remove_superseded(self) -> None:
        if names := self._entries.remove_superseded(prefers_corrections=not self._overwrite):
            message = (
                "Label images left unlisted because another row has their input: %d, such as %s"
            )
            logger.warning(message, len(names), names[0])

    def finish(self) -> None:
        """Add what the jobs that were never reported have written, and publish the final report."""
        for source, paths in self._running.values():
            for path in filter(os.path.exists, paths.list_label_paths()):
                provenance, entry = read_provenance(Path(path)), self.get_entry(path)
                listed_key = entry and entry.cache_key
                if provenance and provenance.checksum and provenance.cache_key != listed_key:
                    name = path.removeprefix(self._prefix)
                    self._entries.put(name, self._read_output_rows(name, {"input": source}))
        self.remove_superseded()
        self._publish("final")

    def _get_name(self, path: Path) -> str:
        return str(path).removeprefix(self._prefix)

    def _select_unmeasured(self) -> Iterator[Entry]:
        """Yield the corrected outputs without statistics, whose rows name no operation either."""
        entries = self._entries.select("""rows LIKE '%"status": "kept"%'""")
        return (entry for entry in entries if entry.is_kept and not entry.rows[0].get("verb"))

    def _note_input(self, source: BatchInput, row: Row) -> None:
        if (key := split_input_key(row)[1]) and key in self._corrected_inputs:
            self._corrected_inputs[key] = source

    def _import_previous_report(self) -> bool:
        """Import the rows that are still true, and return whether the file may be replaced."""
        state, report_time = read_report_state(self._path), self._path.lstat().st_mtime_ns
        row_checks = set()
        for output, group in itertools.groupby(read_report_rows(self._path), lambda r: r["output"]):
            rows, name = list(group), os.path.normpath(output)
            actual_rows = []
            if not output:  # a failure is listed until its input is retried or removed
                for row in rows if state != "edited" else ():
                    if row["key"] and input_exists(row["input"]):
                        self._entries.put(_FAILURE_PREFIX + row["key"], [row], Recency.LISTED)
            elif name.endswith(LABEL_SUFFIXES) and self._contains_file(name):
                is_complete = state == "final" and "input_key" in rows[0]
                if is_complete and get_last_change_ns(self.directory / name) < report_time:
                    actual_rows = rows
                else:
                    actual_rows = self._read_output_rows(name, rows[0])
                self._entries.put(name, actual_rows, Recency.LISTED)
            row_checks.add(outputs_0_1.are_rows_unedited(rows, actual_rows))
        return state != "edited" or row_checks == {True}

    def _contains_file(self, name: str) -> bool:
        is_inside = not os.path.isabs(name) and not name.startswith(os.pardir + os.sep)
        return is_inside and os.path.exists(self._prefix + name)

    def _read_output_rows(self, name: str, listed: Row | None) -> list[Row]:
        """Return the rows of the file `name`, or none if it is not a usable label image."""
        provenance = read_provenance(path := self.directory / name)
        if not (provenance.summary is not None if provenance else listed):
            return []
        if (integrity := check_integrity(path, provenance)) == "damaged":
            return []
        listed = listed or {}
        known = provenance or Provenance(cache_key=listed.get("key", ""))
        is_as_listed = listed.get("key") == known.cache_key and listed.get("input_key")
        source = listed.get("input", "")
        if not is_as_listed and not source.endswith(known.input_name or ""):
            source = known.input_name or ""  # provenance has no directory names
        if provenance and (integrity == "intact" or not provenance.checksum):
            rows = create_output_rows(source, name, provenance)
        else:
            rows = create_kept_rows(source, name, replace(known, summary=None))
        # The input may have moved since the output was written, which only the report records.
        return [row | {"input_key": listed["input_key"]} for row in rows] if is_as_listed else rows

    def _publish_if_due(self) -> None:
        if (start := time.monotonic()) >= self._next_publish_time:
            with suppress(OSError):  # `finish` raises it if it persists
                self._publish("interim")
            self._next_publish_time = start + _PUBLISH_INTERVAL * (time.monotonic() - start)

    def _publish(self, state: ReportState) -> None:
        if self._get_file_state() not in (None, self._file_state):  # it was saved during the run
            back_up_edited_file(self._path)
        rows = itertools.chain.from_iterable(self.iterate_entries())
        write_report(self._path, list_columns(self._entries.used_columns), rows, state)
        self._file_state = self._get_file_state()

    def _get_file_state(self) -> str | None:
        return hash_file_states([("", str(self._path))]) if self._path.exists() else None
