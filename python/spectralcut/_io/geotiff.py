"""The map position and coordinate reference system in the GeoTIFF tags of a `Geometry`."""

import io
from dataclasses import replace
from typing import Any

import numpy as np

from .errors import require_modules
from .geometry import Geometry

PIXEL_SCALE, _TIE_POINTS, TRANSFORMATION, _POLYNOMIALS = 33550, 33922, 34264, 50844
_KEY_DIRECTORY, _DOUBLE_PARAMETERS, _ASCII_PARAMETERS = 34735, 34736, 34737
GEO_TAGS = (
    *(PIXEL_SCALE, _TIE_POINTS, TRANSFORMATION),
    *(_KEY_DIRECTORY, _DOUBLE_PARAMETERS, _ASCII_PARAMETERS, _POLYNOMIALS),
)
GDAL_METADATA, GDAL_NODATA = 42112, 42113
GEOGRAPHIC_MODEL = _PIXEL_IS_POINT = 2
_MODEL_KEY, _RASTER_KEY, _GEOGRAPHIC_KEY, _PROJECTED_KEY = 1024, 1025, 2048, 3072
_USER_DEFINED, _WGS84 = 32767, 4326


def _get_tags(geometry: Geometry) -> dict[int, Any]:
    return {code: value for code, _, _, value, _ in geometry.geo_tags}


def _get_integer_keys(geometry: Geometry) -> dict[int, int]:
    entries = np.reshape(_get_tags(geometry).get(_KEY_DIRECTORY, ())[4:], (-1, 4))
    return {int(key): int(value) for key, location, _, value in entries if not location}


def get_map_transform(geometry: Geometry) -> Any:
    """Return the 2 × 3 matrix from pixel corners (x, y, 1) to map coordinates.

    Returns None if there is no map, or if it has only control points or polynomials.
    """
    tags = _get_tags(geometry)
    if TRANSFORMATION in tags:
        matrix = np.reshape(tags[TRANSFORMATION], (4, 4))[:2, [0, 1, 3]]
    elif PIXEL_SCALE in tags and _TIE_POINTS in tags:
        (width, height, *_), (column, row, _, x, y, *_) = tags[PIXEL_SCALE], tags[_TIE_POINTS]
        matrix = np.array([[width, 0, x - column * width], [0, -height, y + row * height]])
    else:
        return None
    if _get_integer_keys(geometry).get(_RASTER_KEY) == _PIXEL_IS_POINT:
        matrix[:, 2] -= matrix[:, :2].sum(axis=1) / 2
    return matrix


def get_crs_name(geometry: Geometry) -> str | None:
    """Return the GeoJSON `crs` name of the map coordinates: an EPSG URN, or else WKT.

    Returns None for GeoJSON's default, and if the file declares no coordinate system.
    """
    keys = _get_integer_keys(geometry)
    if get_map_transform(geometry) is None or not keys.keys() - {_RASTER_KEY}:
        return None
    is_geographic = keys.get(_MODEL_KEY) == GEOGRAPHIC_MODEL
    code = keys.get(_GEOGRAPHIC_KEY if is_geographic else _PROJECTED_KEY, 0)
    if 0 < code < _USER_DEFINED:
        return None if code == _WGS84 else f"urn:ogc:def:crs:EPSG::{code}"
    require_modules(["rasterio"], "geo", "a coordinate system without an EPSG code")
    import rasterio
    import tifffile

    # GDAL converts the keys to WKT, from a one-pixel file that carries them.
    tifffile.imwrite(file := io.BytesIO(), np.zeros((1, 1), np.uint8), extratags=geometry.geo_tags)
    with rasterio.MemoryFile(file.getvalue()) as memory, memory.open() as dataset:
        return str(dataset.crs.to_wkt()) if dataset.crs else None


def downsample_with_geo_tags(geometry: Geometry, x_factor: float, y_factor: float) -> Geometry:
    """Return the `geometry` of a level whose pixels are larger by the given factors."""
    to_base = np.diag([x_factor, y_factor, 1, 1])  # from the level's columns and rows
    if _get_integer_keys(geometry).get(_RASTER_KEY) == _PIXEL_IS_POINT:
        to_base[:2, 3] = (x_factor - 1) / 2, (y_factor - 1) / 2
    tags = tuple(
        (code, dtype, count, _transform_tag(code, value, to_base), write_once)
        for code, dtype, count, value, write_once in geometry.geo_tags
        if code != _POLYNOMIALS
    )
    return replace(geometry.downsample(x_factor, y_factor), geo_tags=tags)


def _transform_tag(code: int, value: Any, to_base: Any) -> Any:
    factors = to_base.diagonal()[:3]
    if code == PIXEL_SCALE:
        return tuple(value * factors[: len(value)])
    if code == _TIE_POINTS:
        points = np.reshape(value, (-1, 6)).copy()
        points[:, :3] = (points[:, :3] - to_base[:3, 3]) / factors
        return tuple(points.flat)
    return tuple((np.reshape(value, (4, 4)) @ to_base).flat) if code == TRANSFORMATION else value
