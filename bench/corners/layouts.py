"""Every operation on one scene in many types, memory layouts and masks, in time for each pixel."""

import math
from collections.abc import Iterator

import numpy as np

import spectralcut as sc

from ..harness import time_alternately
from .calls import create_calls, draw_scene


def generate_inputs(scene: np.ndarray) -> Iterator[tuple[str, np.ndarray, dict[str, object]]]:
    """Yield a description, an image and its read options. The first is the baseline."""
    fine = scene + np.random.default_rng(0).random(scene.shape, np.float32)
    deep, floats = (16 * fine).astype(np.uint16), fine / np.float32(256)
    yield "uint8", scene, {}
    yield "uint16", deep, {}
    yield "uint16, big-endian", deep.astype(">u2"), {}
    yield "int64", deep.astype(np.int64), {}
    for dtype in "float16", "float32", "float64":
        yield dtype, floats.astype(dtype), {}
    yield "Fortran order", np.asfortranarray(scene), {}
    yield "flipped columns", scene[:, ::-1].copy()[:, ::-1], {}
    rgb = np.stack([scene, 255 - scene // 2, scene // 2 + 50], -1)
    yield "one channel of RGB", rgb, {"channel": 0}
    yield "RGB", rgb, {}
    yield "RGB, float32", rgb / np.float32(255), {}
    yield (
        "RGB, channels first",
        np.moveaxis(rgb, -1, 0).copy(),
        {"channel_axis": sc.Layout(0, rgb=True)},
    )
    is_valid = np.ones(scene.shape, bool)
    is_valid[1:-1] = np.tri(*is_valid[1:-1].shape, k=scene.shape[1] // 2)
    yield "mask", scene, {"mask": is_valid}
    yield "ignore", scene * is_valid, {"ignore": 0}
    is_valid[1:-1] = np.random.default_rng(1).random(is_valid[1:-1].shape) > 0.01
    yield "scattered NaN", np.where(is_valid, floats, np.float32("nan")), {}


def print_grid(pixels: int, threads: int, only: str) -> None:
    scene = draw_scene((math.isqrt(pixels * 3 // 4), math.isqrt(pixels * 4 // 3)))
    rows = {
        description: create_calls(scene, image, **options)
        for description, image, options in generate_inputs(scene)
    }
    names = [name for name in rows["RGB"] if only in name]
    print(f"\n| Threads: {threads}; ns a pixel |", *(f"{name} |" for name in names))
    print("|---" * (len(names) + 1) + "|")
    for description, calls in rows.items() if names else ():
        columns = [
            f"{1e9 * time_alternately(call, seconds_per_round=0.03, pause=0)[0] / scene.size:.1f}"
            if (call := calls.get(name))
            else ""
            for name in names
        ]
        print("|", " | ".join([description, *columns]), "|", flush=True)
