"""Finds the colors of painted strokes among the blends that antialiasing and compression add."""

import colorsys
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: The largest distances between 8-bit colors within one stroke, and within a uniform area.
_STROKE_TOLERANCE, _UNIFORM_TOLERANCE = 28, 3
_MAX_EXACT_COLORS = 16  # a file with more has soft edges
_MAX_CLUSTERS = 400
_MIN_ALPHA = 32  # the colors of more transparent pixels are rounded too coarsely
_MIN_UNIFORM_FRACTION = 1 / 2  # of a cluster's pixels
_MIN_SIZE_FRACTION = 1 / 50  # of the largest cluster's size
_REMEDY = "save the strokes alone, without the image"


def label_stroke_colors(
    colors: NDArray[np.uint8], alpha: NDArray[np.uint8] | None, is_lossy: bool
) -> tuple[NDArray[np.uint8], dict[int, str]]:
    """Return labels from 1, and the color of each label. `colors` has one or three channels."""
    rgb = np.broadcast_to(colors, (*colors.shape[:-1], 3))
    packed = rgb[..., 0].astype(np.int32) << 16 | rgb[..., 1].astype(np.int32) << 8 | rgb[..., 2]
    if alpha is None or alpha.min() == 255:
        background, is_stroke, is_exact = _separate_background(packed, is_lossy)
        opacity = np.full(np.count_nonzero(is_stroke), 255)
    else:
        is_stroke = alpha >= max(min(_MIN_ALPHA, int(alpha.max()) // 2), 1)
        background, opacity = np.zeros(3), alpha[is_stroke]  # some programs darken stroke edges
        is_exact = not is_lossy and bool((opacity == 255).all())
    unique, inverse, counts = np.unique(packed[is_stroke], return_inverse=True, return_counts=True)
    if is_exact and len(unique) <= _MAX_EXACT_COLORS:
        centers, pixel_clusters = _unpack_rgb(unique), inverse
        retained = list(range(len(centers)))
    else:
        tolerance = _STROKE_TOLERANCE * (2 if is_lossy else 1)
        centers, color_clusters = _cluster_colors(_unpack_rgb(unique), counts, tolerance)
        pixel_clusters = color_clusters[inverse]
        retained = _remove_blends(centers, pixel_clusters, background, rgb, is_stroke, tolerance)
        for cluster in retained if is_lossy else []:  # compression leaves no common exact color
            centers[cluster] = np.median(rgb[is_stroke][pixel_clusters == cluster], axis=0)
    stroke_labels = np.zeros(len(pixel_clusters), np.uint8)
    retained.sort(key=lambda cluster: _hue_sort_key(centers[cluster]))
    for label, cluster in enumerate(retained, 1):
        is_member = pixel_clusters == cluster
        stroke_labels[is_member & (opacity >= opacity[is_member].max() / 2)] = label
    labels = np.zeros(is_stroke.shape, np.uint8)
    labels[is_stroke] = stroke_labels
    return labels, _make_legend(centers[retained])


def _unpack_rgb(packed: Any) -> Any:
    return np.asarray(packed)[..., None] >> [16, 8, 0] & 255


def _compute_distance(a: Any, b: Any) -> Any:
    return np.linalg.norm(np.subtract(a, b, dtype=np.float32), axis=-1)


def _separate_background(packed: Any, is_lossy: bool) -> tuple[Any, Any, bool]:
    """Return the background color, the mask of the strokes, and whether no color is a blend."""
    unique, counts = np.unique(packed, return_counts=True)
    background = unique[counts.argmax()]
    if not is_lossy and len(unique) <= _MAX_EXACT_COLORS:
        background = background if 2 * counts.max() > packed.size else 0
        return _unpack_rgb(background), packed != background, True
    distances = _compute_distance(_unpack_rgb(unique), _unpack_rgb(background))
    tolerance = _STROKE_TOLERANCE if is_lossy else _UNIFORM_TOLERANCE
    if 2 * counts[distances <= tolerance].sum() < packed.size:
        raise ValueError(f"the background is not uniform: {_REMEDY}")
    is_stroke = np.isin(packed, unique[distances > 2 * _STROKE_TOLERANCE])
    return _unpack_rgb(background), is_stroke, False


def _cluster_colors(colors: Any, counts: Any, tolerance: float) -> tuple[Any, Any]:
    """Cluster greedily around the most frequent color. Returns centers and each color's cluster."""
    center_indices: list[int] = []
    clusters, remaining = np.zeros(len(colors), int), np.argsort(-counts, kind="stable")
    while len(remaining):
        is_near = _compute_distance(colors[remaining], colors[remaining[0]]) <= tolerance
        clusters[remaining[is_near]] = len(center_indices)
        center_indices.append(remaining[0])
        remaining = remaining[~is_near]
        if len(center_indices) > _MAX_CLUSTERS:
            raise ValueError(f"the file has too many colors: {_REMEDY}")
    return colors[center_indices], clusters


def _remove_blends(
    centers: Any, pixel_clusters: Any, background: Any, rgb: Any, is_stroke: Any, tolerance: float
) -> list[int]:
    """Return the clusters that are strokes.

    A blend has a color between two others, and touches both, directly or through a gradient.
    """
    positions, count = np.argwhere(is_stroke), len(centers)
    cluster_image = np.full(is_stroke.shape, -1, np.int16)
    cluster_image[is_stroke] = pixel_clusters
    colors, in_gradient = rgb[is_stroke], np.zeros(len(positions), bool)
    adjacency, last_position = np.zeros((count, count), bool), np.subtract(is_stroke.shape[-2:], 1)
    for offset in itertools.product([-1, 0, 1], repeat=2):
        neighbors = positions.copy()
        neighbors[:, -2:] = (positions[:, -2:] + offset).clip(0, last_position)
        other = cluster_image[*neighbors.T]
        differs = _compute_distance(colors, rgb[*neighbors.T]) > _UNIFORM_TOLERANCE
        in_gradient |= (other >= 0) & differs
        adjacency[pixel_clusters[other >= 0], other[other >= 0]] = True
    sizes = np.bincount(pixel_clusters, minlength=count)
    is_uniform = np.bincount(pixel_clusters, ~in_gradient, count) >= _MIN_UNIFORM_FRACTION * sizes
    is_large = sizes >= _MIN_SIZE_FRACTION * sizes.max(initial=0)
    retained = np.flatnonzero(is_large | (is_uniform & (adjacency.sum(axis=1) == 1))).tolist()

    def is_connected(cluster: int, end: int, passable: Any) -> bool:
        reached = np.arange(count) == cluster
        for _ in range(0 if is_uniform[cluster] else np.count_nonzero(passable)):
            reached |= adjacency[reached].any(axis=0) & passable
        return bool(adjacency[reached, end].any())

    def is_blend(cluster: int) -> bool:
        others = [c for c in retained if c != cluster] + [None] * (not is_uniform[cluster])
        for ends in itertools.combinations(others, 2):  # None is the background
            a, b = (background if end is None else centers[end] for end in ends)
            between = _is_between(centers, a, b, tolerance)
            if between[cluster] and all(
                e is None or is_connected(cluster, e, between) for e in ends
            ):
                return True
        return False

    for cluster in sorted(retained, key=lambda c: sizes[c]):
        if is_blend(cluster):
            retained.remove(cluster)
    return list(retained)


def _is_between(colors: Any, a: Any, b: Any, tolerance: float) -> Any:
    """True for each of `colors` within `tolerance` of the open line segment from `a` to `b`."""
    fraction = (colors - a) @ (b - a) / max((b - a) @ (b - a), 1)
    distances = _compute_distance(colors, a + fraction[:, None] * (b - a))
    return (fraction > 0) & (fraction < 1) & (distances <= tolerance)


def _hue_sort_key(color: Any) -> tuple[bool, float, float]:
    hue, saturation, value = colorsys.rgb_to_hsv(*color / 255)
    is_gray = saturation * value < 0.1
    return is_gray, 0 if is_gray else (hue + 1 / 24) % 1, value  # the shift sorts crimson with red


def merge_legends(legends: list[dict[int, str]]) -> tuple[dict[int, str], list[Any]]:
    """Return one legend for all `legends`, and for each a table from its labels to the new ones."""
    centers: list[Any] = []
    assignments: list[list[int]] = [[] for _ in legends]
    for clusters, legend in zip(assignments, legends, strict=True):
        earlier = list(enumerate(centers))  # the colors of one legend are never merged
        for color in _unpack_rgb([int(text[1:], 16) for text in legend.values()]):
            distances = [(_compute_distance(center, color), index) for index, center in earlier]
            if distances and min(distances)[0] <= _STROKE_TOLERANCE:
                clusters.append(min(distances)[1])
            else:
                clusters.append(len(centers))
                centers.append(color)
    order = sorted(range(len(centers)), key=lambda cluster: _hue_sort_key(centers[cluster]))
    tables = [np.array([0, *(order.index(c) + 1 for c in each)], np.uint8) for each in assignments]
    return _make_legend([centers[cluster] for cluster in order]), tables


def _make_legend(colors: Any) -> dict[int, str]:
    return {label: f"#{bytes(color.tolist()).hex()}" for label, color in enumerate(colors, 1)}
