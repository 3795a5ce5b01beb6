"""The axes and scales in OME-Zarr (NGFF) metadata."""

import math
from collections.abc import Mapping
from typing import Any

from ...geometry import Geometry

_AXIS_TYPES = {"t": "time", "c": "channel", "z": "space", "y": "space", "x": "space"}

type Multiscale = Mapping[str, Any]  #: one entry of "multiscales"


def get_attributes(node: Any) -> Any:
    """Return the OME attributes of `node`, which are nested under one key since version 0.5."""
    return node.attrs.get("ome", node.attrs)


def _get_axes(multiscale: Multiscale) -> list[dict[str, Any]]:
    """Normalize the axes of every version: five fixed ones, bare names, or coordinate systems."""
    axes = multiscale.get("coordinateSystems", [multiscale])[0].get("axes", "tczyx")
    named = [{"name": axis} if isinstance(axis, str) else axis for axis in axes]
    return [{"type": _AXIS_TYPES.get(axis["name"].lower()), **axis} for axis in named]


def get_axis_letters(multiscale: Multiscale) -> str:
    """Identify each axis by its type, whatever its name."""
    axes = _get_axes(multiscale)
    space = [axis["name"].upper() for axis in axes if axis["type"] == "space"]
    if not set(space) <= set("ZYX"):
        space = list("ZYX".rjust(len(space), "Q")[-len(space) :])
    letters = {"time": "T", "channel": "C"}
    return "".join(
        space.pop(0) if axis["type"] == "space" else letters.get(axis["type"], "Q") for axis in axes
    )


def read_geometry(multiscale: Multiscale, level: int, label_axes: list[int]) -> Geometry:
    """Return the geometry of `level` along the axes with the indices `label_axes`."""
    axes = [_get_axes(multiscale)[index] for index in label_axes]
    letters = "".join(get_axis_letters(multiscale)[index] for index in label_axes)
    identity: list[dict[str, Any]] = [{"type": "scale", "scale": [1] * len(label_axes)}]
    per_level = _get_transforms(multiscale["datasets"][level], label_axes) or identity
    common = _get_transforms(multiscale, label_axes)
    scales = [each["scale"] for each in per_level + common if each["type"] == "scale"]
    lengths = {
        letter: (math.prod(scale[index] for scale in scales), axis.get("unit"))
        for index, (letter, axis) in enumerate(zip(letters, axes, strict=True))
        if letter in "ZYX"
    }
    metadata = {
        "name": "labels",
        "axes": [{k: a[k] for k in ("name", "type", "unit") if a.get(k)} for a in axes],
        "datasets": [{"path": "0", "coordinateTransformations": per_level}],
        **({"coordinateTransformations": common} if common else {}),
    }
    return Geometry(letters, metadata_format="ome-zarr", metadata=metadata).with_lengths(lengths)


def _get_transforms(parent: Mapping[str, Any], label_axes: list[int]) -> list[dict[str, Any]]:
    return [
        {"type": kind, kind: [transform[kind][index] for index in label_axes]}
        for entry in parent.get("coordinateTransformations") or []
        for transform in entry.get("transformations", [entry])
        if (kind := transform["type"]) in ("scale", "translation")
    ]
