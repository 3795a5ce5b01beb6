"""The entries of results.csv, in a temporary database so that memory use does not grow with them.

An entry holds the rows of one output, or of one input that failed.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from ..inputs import input_exists
from .report_rows import Row, split_input_key

_IDENTITY = ("input", "input_key")  # the columns that say which input an entry belongs to


class Recency(IntEnum):
    UNLISTED = 0  #: found in the output directory, but not in the previous report
    LISTED = 1  #: in the previous report
    CURRENT = 2  #: its input was part of this run


class Entry(NamedTuple):
    name: str
    rows: list[Row]
    recency: Recency

    @property
    def is_kept(self) -> bool:
        return self.rows[0]["status"] == "kept"


class EntryTable:
    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(
            "CREATE TABLE entries (name BLOB UNIQUE, rows, recency, path_key, content_key);"
            "CREATE INDEX by_path ON entries (path_key);"
        )
        self.used_columns: set[str] = set()

    def close(self) -> None:
        self._database.close()

    def select(self, condition: str = "TRUE", *values: object) -> Iterator[Entry]:
        """Yield the entries that meet the SQL `condition`, in the order of their last update."""
        query = f"SELECT name, rows, recency FROM entries WHERE {condition} ORDER BY rowid"
        for name, rows, recency in self._database.execute(query, values):
            yield Entry(os.fsdecode(name), json.loads(rows), Recency(recency))

    def __contains__(self, name: str) -> bool:
        query = "SELECT 1 FROM entries WHERE name = ?"
        return bool(self._database.execute(query, [os.fsencode(name)]).fetchone())

    def get(self, name: str) -> Entry | None:
        return next(self.select("name = ?", os.fsencode(name)), None)

    def put(self, name: str, rows: list[Row], recency: Recency = Recency.CURRENT) -> None:
        """Replace the entry `name`, or delete it if `rows` is empty."""
        if not rows:
            self._database.execute("DELETE FROM entries WHERE name = ?", [os.fsencode(name)])
            return
        self.used_columns.update(column for row in rows for column in row if row[column])
        values = os.fsencode(name), json.dumps(rows), recency, *split_input_key(rows[0])
        self._database.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", values)

    def remove_superseded(self, prefers_corrections: bool) -> list[str]:
        """Keep one entry for each input and operation, and return the outputs that are delisted."""
        self._database.execute("CREATE INDEX IF NOT EXISTS by_content ON entries (content_key)")
        for group in self._find_duplicates("content_key"):
            self._follow_renamed_input(group)

        def get_priority(entry: Entry) -> tuple[bool, bool, Recency]:
            is_listed = entry.recency > Recency.UNLISTED
            return is_listed, prefers_corrections and entry.is_kept, entry.recency

        delisted = []
        for group in self._find_duplicates("path_key"):
            for entry in sorted(group, key=get_priority, reverse=True)[1:]:
                self.put(entry.name, [])
                if entry.recency > Recency.UNLISTED and entry.rows[0]["output"]:
                    delisted.append(entry.name)
        return delisted

    def _find_duplicates(self, column: str) -> Iterator[list[Entry]]:
        query = f"SELECT {column} FROM entries WHERE {column} != '' GROUP BY 1 HAVING COUNT(*) > 1"
        for (key,) in self._database.execute(query).fetchall():
            yield list(self.select(f"{column} = ?", key))

    def _follow_renamed_input(self, group: list[Entry]) -> None:
        """Of entries with equal content, attribute those whose input is gone to one that exists."""

        def get_rank(entry: Entry) -> Recency:
            if entry.recency is not Recency.LISTED:
                return entry.recency
            return Recency.CURRENT if input_exists(entry.rows[0]["input"]) else Recency.LISTED

        ranks = list(map(get_rank, group))
        best_rank = max(ranks)
        identity = {name: group[ranks.index(best_rank)].rows[0][name] for name in _IDENTITY}
        for entry, rank in zip(group, ranks, strict=True):
            if rank < best_rank:
                self.put(entry.name, [row | identity for row in entry.rows], entry.recency)
