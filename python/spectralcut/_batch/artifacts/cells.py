"""The label image of the cells that were grown from the objects."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..._io.provenance import Provenance
from ..._io.write import write_label_pages
from ..._render.palette import PALETTE
from ..log import back_up_edited_file
from ..process import UnitResult
from ..units import InputSeries
from .base import ArtifactWriter, read_intact_provenance


class CellWriter(ArtifactWriter[tuple[InputSeries, list[Any]]]):
    """Keeps each series with the cell labels of its work units."""

    @property
    def is_requested(self) -> bool:
        return self.config.task.grows_cells

    def get_path(self, label_path: Path) -> Path:
        return self.cache.paths.cells

    def add(self, unit: UnitResult) -> None:
        if not self.parts or self.parts[-1][0] is not unit.series:
            self.parts.append((unit.series, []))
        self.parts[-1][1].append(unit.labels if unit.cells is None else unit.cells)

    def write(self, path: Path, provenance: Provenance) -> None:
        if os.path.lexists(path) and not read_intact_provenance(path):
            back_up_edited_file(path)
        pages = [(np.stack(cells).reshape(s.shape), s.geometry) for s, cells in self.parts]
        write_label_pages(path, pages, replace(provenance, summary=None), PALETTE)
