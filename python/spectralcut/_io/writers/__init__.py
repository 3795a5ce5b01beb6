"""One module for each output format. `outputs.py` maps suffixes to them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..geometry import Geometry

type LabelPage = tuple[NDArray[Any], Geometry]
#: A shape, and the NumPy or Dask label arrays that fill it along its leading axes, in order.
type LabelStream = tuple[tuple[int, ...], Iterator[Any], Geometry]
#: The pixel count of each class, for each array of the streams.
type ClassCounts = list[NDArray[np.int64]]
#: 256 RGB rows.
type Palette = NDArray[np.uint8] | None
