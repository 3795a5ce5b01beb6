"""Rendering of labels as RGB images. Only `plot` needs Matplotlib."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import matplotlib.axes

type Axes = matplotlib.axes.Axes
