"""Read and write results.csv. Its last field is a checksum, which reveals any edit."""

import csv
import mmap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ..._io.atomic import atomic_write
from ..._io.digest import hash_values, map_file
from .report_rows import Row, list_fields

#: "final" is written at the end of a run, and "interim" while workers may be ahead of the report.
type ReportState = Literal["final", "interim", "edited"]

_NEWLINE = b"\r\n"
_TRAILER_BYTES = len(f"#{hash_values()}") + len(_NEWLINE)
_MAX_FIELD_SIZE = 2**31 - 1  # the statistics of a file of many pages exceed the csv module's limit


def write_report(path: Path, columns: list[str], rows: Iterable[Row], state: ReportState) -> None:
    with atomic_write(path) as temporary_path:
        with temporary_path.open("w", -1, "utf-8", "backslashreplace", newline="") as file:
            writer = csv.writer(file)
            writer.writerow([*columns, "checksum"])
            header_size = file.tell()
            writer.writerows([*list_fields(row, columns), ""] for row in rows)
            size = file.tell()
        if size > header_size:
            with map_file(temporary_path) as data:
                trailer = _create_trailer(data, size - len(_NEWLINE), state)
            with temporary_path.open("r+b") as file:
                file.seek(size - len(_NEWLINE))
                file.write(trailer)


def read_report_state(path: Path) -> ReportState:
    if not path.is_file() or path.is_symlink() or path.stat().st_size < _TRAILER_BYTES:
        return "edited"
    with map_file(path) as data:
        if data.readline().endswith(b",checksum" + _NEWLINE) and data.tell() == len(data):
            return "interim"  # it has no row, and so no checksum
        offset = len(data) - _TRAILER_BYTES
        for state in ("final", "interim"):
            if data[offset:] == _create_trailer(data, offset, state):
                return state
    return "edited"


def _create_trailer(data: mmap.mmap, offset: int, state: ReportState) -> bytes:
    with memoryview(data) as view:
        return b"#" + hash_values(view[:offset], state).encode() + _NEWLINE


def read_report_rows(path: Path) -> Iterator[Row]:
    """Yield the rows that can still be parsed, even after a spreadsheet has saved the file."""
    previous_limit = csv.field_size_limit(_MAX_FIELD_SIZE)
    try:
        with (
            suppress(csv.Error, OSError),
            path.open(encoding="utf-8-sig", errors="replace", newline="") as file,
        ):
            delimiter = csv.Sniffer().sniff(file.readline(), ",;\t").delimiter
            file.seek(0)
            rows = csv.DictReader(file, delimiter=delimiter, restkey="notes", restval="")
            if {"input", "status", "output"} <= set(rows.fieldnames or ()):
                yield from rows
    finally:
        csv.field_size_limit(previous_limit)
