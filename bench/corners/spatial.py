"""Every kernel, pixel type and option of `segment` and `regions`."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import spectralcut as sc

from ..harness import Job
from ..regions import run_opencv_graph
from ..segment import run_sklearn_nystrom


def generate_jobs(rgb: np.ndarray, gray: np.ndarray) -> Iterator[Job]:
    """The peers take as long on any of these inputs, so each gets the bytes."""
    inputs = {
        "RGB": (rgb, {}),
        "gray": (gray, {}),
        "uint16 gray": (gray * np.uint16(257), {}),
        "float32 RGB": (rgb / np.float32(255), {}),
        "6 bands": (np.dstack([rgb, rgb[::-1]]), {"channel_axis": -1}),
        "mask": (rgb, {"mask": np.tri(len(gray), k=len(gray) // 2, dtype=bool)}),
    }
    segment_options = [
        *({"kernel": name} for name in ("mahalanobis", "chi2", "contour", "squared", "wmd_inner")),
        {"objective": "dcut"},
        {"refine": False},
        {"classes": 10},
        {"classes": "auto"},
    ]
    for operation, peers, variants in [
        (sc.segment, {"sklearn": partial(run_sklearn_nystrom, rgb)}, segment_options),
        (sc.regions, {"OpenCV": partial(run_opencv_graph, rgb)}, [{"count": 500}]),
    ]:
        for name, (image, options) in inputs.items():
            yield Job(f"{operation.__name__}, {name}", partial(operation, image, **options), peers)
        for options in variants:
            name = ", ".join(f"{key}={value}" for key, value in options.items())
            yield Job(f"{operation.__name__}, {name}", partial(operation, rgb, **options), peers)
