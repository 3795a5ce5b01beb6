"""Zarr label images. Zarr and Dask are imported only for writing, not to read a provenance."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..._chunked import count_labels
from ..._image.convert import BLOCK_PIXELS, is_lazy
from ..errors import require_modules
from ..geometry import Geometry
from ..provenance import PROVENANCE_KEY, Provenance, embed_checksum
from . import ClassCounts, LabelPage, LabelStream

_AXIS_TYPES = {"T": "time", "Z": "space", "Y": "space", "X": "space"}


def write_labels(
    path: Path, pages: Sequence[LabelPage], provenance: Provenance | None, *_: object
) -> None:
    labels, geometry = pages[0]
    _create_array(path, labels.shape, labels.dtype, "auto", geometry)[...] = labels
    if provenance:
        add_provenance(path, provenance)


def stream_labels(
    path: Path, streams: Sequence[LabelStream], dtype: np.dtype[Any], class_count: int, _: object
) -> ClassCounts:
    import dask.array as da

    shape, arrays, geometry = streams[0]
    first, counts = next(arrays), []
    chunks = (
        first if is_lazy(first) else da.empty_like(first, chunks=f"{BLOCK_PIXELS} B")
    ).chunksize
    leading = shape[: len(shape) - first.ndim]
    store = _create_array(path, shape, dtype, (1,) * len(leading) + chunks, geometry)
    for index, labels in zip(np.ndindex(*leading), itertools.chain([first], arrays), strict=True):

        def write_block(slices: tuple[slice, ...], block: Any, index: Any = index) -> None:
            store[(*index, *slices)] = block

        if is_lazy(labels):  # rechunked, so that each chunk of the store has one writer
            counts.append(count_labels(labels.rechunk(chunks), class_count, write_block))
        else:
            write_block((), labels)
            counts.append(count_labels(labels, class_count))
    return counts


def _create_array(
    path: Path, shape: tuple[int, ...], dtype: Any, chunks: Any, geometry: Geometry
) -> Any:
    """Create an empty array, inside an OME-Zarr label image if there are pixel sizes to keep."""
    require_modules(["zarr"], "dask")
    import zarr
    from zarr.codecs import BloscCodec

    options: dict[str, Any] = {"shape": shape, "dtype": dtype, "chunks": chunks}
    # Labels use few of their bits. This packs them as small as Zarr's default, four times as fast.
    options["compressors"] = BloscCodec(cname="lz4", shuffle="bitshuffle")
    multiscale = _make_multiscale(geometry)
    if multiscale is None:
        names = geometry.metadata.get("names")
        if names is None and set(geometry.axes) <= set(_AXIS_TYPES):
            names = list(geometry.axes.lower())
        return zarr.create_array(str(path.absolute()), dimension_names=names, **options)
    version = {"version": "0.5"}
    ome: Any = {**version, "multiscales": [multiscale], "image-label": version}
    group = zarr.create_group(str(path.absolute()), attributes={"ome": ome})
    names = [axis["name"] for axis in multiscale["axes"]]
    return group.create_array("0", dimension_names=names, **options)


def _make_multiscale(geometry: Geometry) -> dict[str, Any] | None:
    """Return the OME-Zarr metadata of the input, or new metadata with its pixel sizes, or None."""
    if geometry.metadata_format == "ome-zarr":
        return dict(geometry.metadata)
    if not geometry.pixel_sizes or "names" in geometry.metadata:  # xarray reads only plain arrays
        return None
    axes = [{"name": a.lower(), "type": _AXIS_TYPES.get(a, "other")} for a in geometry.axes]
    for letter, axis in zip(geometry.axes, axes, strict=True):
        if letter in geometry.pixel_sizes and geometry.unit:
            axis["unit"] = geometry.unit
    scale = {"type": "scale", "scale": [geometry.pixel_sizes.get(a, 1.0) for a in geometry.axes]}
    datasets = [{"path": "0", "coordinateTransformations": [scale]}]
    return {"name": "labels", "axes": axes, "datasets": datasets}


def add_provenance(path: Path, provenance: Provenance) -> None:
    import zarr

    node = zarr.open(str(path.absolute()), mode="r+")
    node.attrs[PROVENANCE_KEY] = provenance.to_json_with_placeholder()
    embed_checksum(path)


def read_provenance_json(path: Path) -> Any:
    return json.loads((path / "zarr.json").read_bytes())["attributes"][PROVENANCE_KEY]
