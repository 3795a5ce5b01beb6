"""Matplotlib code for the `plot` methods of results. It is imported when one is called."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .overlay import get_preview_index
from .palette import PALETTE

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
    from matplotlib.collections import LineCollection
except ImportError as error:
    raise ImportError("plot() needs matplotlib: pip install matplotlib") from error


def _get_axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def show_labels(labels: NDArray[Any], ax: Axes | None, title: str) -> Axes:
    """Draw the middle slice of `labels` in the palette's colors, subsampled if it is large."""
    plane = np.asarray(labels[get_preview_index(labels.shape)])
    ax = _get_axes(ax)
    ax.imshow(PALETTE[plane.astype(np.uint8)], interpolation="nearest")
    ax.set_title(title)
    ax.set_axis_off()
    return ax


def show_ink(ink: NDArray[np.bool_], ax: Axes | None, title: str) -> Axes:
    """Draw `ink` black on white, antialiased so that thin strokes survive downscaling."""
    ax = _get_axes(ax)
    ax.imshow(ink[get_preview_index(ink.shape)], cmap="gray_r", vmin=0, vmax=1)
    ax.set(title=title, xticks=[], yticks=[])
    return ax


def show_counts(counts: NDArray[Any], ax: Axes | None, title: str) -> Axes:
    """Draw each class's pixel count as a bar in its color."""
    ax = _get_axes(ax)
    classes = range(len(counts))
    ax.bar(classes, counts, color=PALETTE[: len(counts)] / 255)
    ax.set(title=title, xlabel="class", ylabel="pixels", xticks=classes)
    return ax


def show_borders(labels: NDArray[Any], image: NDArray[Any], ax: Axes | None, title: str) -> Axes:
    """Draw the label borders as vector lines, which stay visible on an image of any size."""
    if image.shape not in (labels.shape, (*labels.shape, 3), (*labels.shape, 4)):
        raise ValueError(f"image must be gray or RGB of shape {labels.shape}, got {image.shape}")
    if image.ndim == 3 and image.dtype != np.uint8:
        image = (image[..., :3] / (np.nanmax(image[..., :3]) or 1)).clip(0, 1)
    ax = _get_axes(ax)
    ax.imshow(image, cmap="gray")
    vertical = _find_points(labels[:, 1:] != labels[:, :-1]) + np.array([[0.5, -0.5], [0.5, 0.5]])
    horizontal = _find_points(labels[1:] != labels[:-1]) + np.array([[-0.5, 0.5], [0.5, 0.5]])
    lines = LineCollection(
        [*vertical, *horizontal], colors="yellow", linewidths=1, capstyle="round"
    )
    ax.add_collection(lines, autolim=False)
    ax.set_title(title)
    ax.set_axis_off()
    return ax


def show_points(points: NDArray[Any], image: NDArray[Any], ax: Axes | None, title: str) -> Axes:
    """Circle `points`, which are rows of (y, x), on a 2-D `image`."""
    ax = _get_axes(ax)
    ax.imshow(image, cmap="gray")
    ax.scatter(points[:, 1], points[:, 0], s=80, facecolors="none", edgecolors="yellow")
    ax.set_title(title)
    ax.set_axis_off()
    return ax


def _find_points(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the (x, y) of each true pixel, shaped to broadcast over a line's two ends."""
    return np.argwhere(mask)[:, None, ::-1]
