"""The interface of the files that accompany a label image."""

import itertools
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import ClassVar

from ..._io.outputs import check_integrity, read_provenance
from ..._io.provenance import Provenance
from ..._operations.base import Statistics
from ..config import BatchConfig
from ..process import UnitResult
from ..store.cache import OutputCache
from ..summary import Position


class ArtifactWriter[Part](ABC):
    """Builds one file from the work units of one input. Its provenance shows if it is current."""

    option: ClassVar[str]  #: the field of `OutputOptions` that requests the file

    def __init__(self, cache: OutputCache, config: BatchConfig, threads: int) -> None:
        self.cache, self.config, self.threads = cache, config, threads
        self.label_kind = config.task.operation.label_kind
        self.parts: list[Part] = []  # what `add` keeps for `write`

    @property
    def is_requested(self) -> bool:
        return bool(getattr(self.config.output, self.option))

    @abstractmethod
    def get_path(self, label_path: Path) -> Path: ...

    @abstractmethod
    def add(self, unit: UnitResult) -> None:
        """Keep what `write` needs of `unit`. It is called in order, and only if `is_requested`."""

    @abstractmethod
    def write(self, path: Path, provenance: Provenance) -> None:
        """Write the file. `provenance` is that of the label image."""

    def is_current(self, label_path: Path) -> bool:
        return bool(read_intact_provenance(self.get_path(label_path), self.cache.get_key()))

    def can_write(self) -> bool:
        """False if the user has edited the file and it cannot be kept under another name."""
        return True

    def can_remove(self, path: Path) -> bool:
        return bool(read_intact_provenance(path))

    def commit(self, label_path: Path, provenance: Provenance) -> None:
        """Write the file if it is requested. Otherwise remove one that shows other labels."""
        path = self.get_path(label_path)
        if self.is_requested:
            self.write(path, provenance)
        elif os.path.exists(path) and not self.is_current(label_path) and self.can_remove(path):
            path.unlink()


def read_intact_provenance(path: Path, cache_key: str | None = None) -> Provenance | None:
    """Return the provenance if the file is unedited and, if `cache_key` is given, has that key."""
    provenance = None if os.path.islink(path) else read_provenance(path)
    if not provenance or cache_key not in (None, provenance.cache_key):
        return None
    return provenance if check_integrity(path, provenance) == "intact" else None


def number_pages(pages: Iterable[Statistics]) -> Iterator[Position]:
    """Yield the position of each page, with a "page" index if others have its image and time."""
    positions: Iterator[Position] = (
        {key: value for key, value in page.items() if key in ("image", "time")} for page in pages
    )
    for position, group in itertools.groupby(positions):
        count = len(list(group))
        yield from ({**position, "page": n} if count > 1 else position for n in range(count))
