"""The outlines of one label image as GeoJSON, in map coordinates or in level-0 pixels."""

import bisect
import math
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._chunked.slabs import iterate_planes
from ..._io.geometry import Geometry
from ..._io.geotiff import get_crs_name, get_map_transform
from ..._io.provenance import Provenance
from ..._io.writers.json import write_json
from ..._operations.outlines import Outlines, Polygon, create_feature, outlines
from ..log import back_up_edited_file
from ..process import UnitResult
from ..summary import Position, list_pages
from .base import ArtifactWriter, number_pages, read_intact_provenance


class _TracedUnit(NamedTuple):
    planes: list[Outlines]
    geometry: Geometry
    transform: Any  #: the 2 x 3 matrix from pixel corners to output coordinates, or None
    table: dict[str, Any] | None


class OutlineWriter(ArtifactWriter[_TracedUnit]):
    option = "outlines"

    def get_path(self, label_path: Path) -> Path:
        return self.cache.paths.outlines

    def add(self, unit: UnitResult) -> None:
        planes = [
            outlines(plane, background=self.label_kind.invalid_label, threads=self.threads)
            for plane in iterate_planes(unit.labels)
        ]
        geometry = unit.series.geometry
        transform = get_map_transform(geometry)
        if transform is None and self.config.input.level and geometry.level_shapes:
            y_scale, x_scale = np.divide(geometry.level_shapes[0][-2:], unit.series.shape[-2:])
            transform = np.array([[x_scale, 0, 0], [0, y_scale, 0]])
        self.parts.append(_TracedUnit(planes, geometry, transform, unit.table))

    def write(self, path: Path, provenance: Provenance) -> None:
        header: dict[str, Any] = {"type": "FeatureCollection"}
        if crs_name := get_crs_name(self.parts[0].geometry):
            # RFC 7946 dropped this member, but GDAL and the programs built on it still read it.
            header["crs"] = {"type": "name", "properties": {"name": crs_name}}
        pages = zip(list_pages(provenance.summary or {}), self.parts, strict=True)
        positions = number_pages(page for page, unit in pages for _ in unit.planes)
        features = (
            feature
            for unit in self.parts
            for plane in unit.planes
            for feature in self._create_features(unit, plane, next(positions))
        )
        if os.path.lexists(path) and not read_intact_provenance(path):
            back_up_edited_file(path)
        write_json(path, header, replace(provenance, summary=None), "features", features)

    def _create_features(
        self, unit: _TracedUnit, plane: Outlines, position: Position
    ) -> Iterator[dict[str, Any]]:
        """Yield a feature for each label, or each component of a class: it may have millions."""
        # QuPath reads only `plane`, `objectType`, `name`, `classification` and `measurements`.
        image_plane = {"c": -1, "z": position.get("page", 0), "t": position.get("time", 0)}
        for label, polygons in plane.items():
            properties: dict[str, Any] = {"label": label, **position, "objectType": "annotation"}
            if self.label_kind.has_classes:
                name = f"Class {label}"
                properties |= {"name": name, "classification": {"name": name}}
            elif unit.table is None:
                properties["name"] = f"Region {label}"
            else:
                properties |= {"objectType": "detection", "name": f"Object {label}"}
                properties["measurements"] = _get_measurements(unit.table, label)
            if unit.transform is not None:
                polygons = [_transform_polygon(polygon, unit.transform) for polygon in polygons]
            for group in [[p] for p in polygons] if self.label_kind.has_classes else [polygons]:
                feature = create_feature(properties, group)
                feature["geometry"]["plane"] = image_plane
                yield feature


def _get_measurements(table: dict[str, Any], label: int) -> dict[str, float]:
    """Return the finite values in the row of `label`. JSON has no NaN."""
    row = bisect.bisect_left(table["label"], label)
    values = {name: float(column.item(row)) for name, column in table.items() if name != "label"}
    return {name: value for name, value in values.items() if math.isfinite(value)}


def _transform_polygon(polygon: Polygon, matrix: Any) -> list[Any]:
    # Most maps flip the y axis, and outer rings must stay counterclockwise.
    stride = int(np.sign(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0])) or 1
    return [
        ring[::stride, :1] * matrix[:, 0] + ring[::stride, 1:] * matrix[:, 1] + matrix[:, 2]
        for ring in polygon
    ]
