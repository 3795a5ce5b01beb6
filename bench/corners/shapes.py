"""Every operation on small, large and thin inputs, in time and peak memory for each pixel."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

import spectralcut as sc

from ..harness import time_alternately
from ..memory import measure_peak_bytes
from .calls import Call, Shape, create_calls, create_commands, draw_scene

STRIP_HEIGHT = 40


def generate_shapes(pixels: int) -> Iterator[Shape]:
    """A small and a large square, a cube, and thin shapes with their transposes."""
    yield from [(64, 64), (math.isqrt(pixels),) * 2, (round(pixels ** (1 / 3)),) * 3]
    for rest in [(1,), (2,), (STRIP_HEIGHT,), (2, 2)]:
        tall = (pixels // math.prod(rest), *rest)
        yield from [tall, tall[::-1]]


def create_shape_calls(shape: Shape) -> dict[str, Call]:
    scene = draw_scene(shape)
    calls = create_calls(scene, scene, channel_axis=None)
    calls["objects, mask"] = partial(sc.objects, scene > 110, split=False, channel_axis=None)
    calls["separate_stains"] = partial(sc.separate_stains, np.stack([scene] * 3, -1), "he")
    return calls | create_commands(scene)


def measure_cost(call: Call, pixels: int) -> str:
    (seconds,) = time_alternately(call, seconds_per_round=0.03, pause=0)
    return f"{1e9 * seconds / pixels:.1f} / {measure_peak_bytes(call) / pixels:.1f}"


def print_grid(pixels: int, threads: int, only: str) -> None:
    names = [name for name in create_shape_calls((64, 64)) if only in name]
    print(f"\n| Threads: {threads}; ns / bytes a pixel |", *(f"{name} |" for name in names))
    print("|---" * (len(names) + 1) + "|")
    for shape in generate_shapes(pixels) if names else ():
        found = create_shape_calls(shape)
        columns = [
            measure_cost(found[name], math.prod(shape)) if name in found else "" for name in names
        ]
        print("|", " | ".join([" × ".join(map(str, shape)), *columns]), "|", flush=True)
