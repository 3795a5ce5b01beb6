"""Predicts each operation's speed-up on many cores from the durations of its tasks on one.

The prediction schedules each parallel loop's tasks in order on the first idle thread. It assumes
that memory bandwidth is no limit, so it is an upper bound.
"""

import argparse
import heapq
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import spectralcut as sc
from spectralcut import _core

from .assays import draw_cells, draw_spots
from .corners.shapes import draw_scene
from .harness import format_duration, format_ratio, time_alternately
from .images import load_photograph
from .objects import draw_nuclei

CORE_COUNTS = 2, 8, 16
#: The time to start and join the threads of one loop.
LOOP_SECONDS = 5e-6
SIDE = 2048

type Call = Callable[..., object]


def generate_array_calls(name: str, shape: tuple[int, ...]) -> Iterator[Call]:
    """Yield the variants of the operation `name` that take both images and volumes."""
    if name == "find_spots":
        yield partial(sc.find_spots, draw_spots(shape, 3000))
        return
    image = draw_scene(shape)
    mask = image > 110
    match name:
        case "threshold":
            for converted in image, image * np.uint16(16), image / np.float32(255):
                yield partial(sc.threshold, converted)
            yield partial(sc.threshold, image, flatten=True)
        case "flatten":
            yield partial(sc.flatten, image)
        case "segment":
            is_seed = np.random.default_rng(0).random(shape) < 400 / image.size
            yield partial(sc.segment, image)
            yield partial(sc.segment, image, seeds=(is_seed * (1 + mask)).astype(np.uint8))
        case "objects":
            yield partial(sc.objects, image if len(shape) == 3 else draw_nuclei(shape, 18, 300))
            yield partial(sc.objects, mask)
            yield partial(sc.objects, mask, split=False)
        case "measure":
            labels = sc.objects(mask).labels
            yield partial(sc.measure, labels, image)
            yield partial(sc.measure, labels, image, properties=["solidity"])
        case "grow_objects" if len(shape) == 3:
            yield partial(sc.grow_objects, sc.objects(image > 170).labels, image)


def generate_calls(name: str) -> Iterator[Call]:
    for shape in (SIDE, SIDE), (200, 200, 200):
        yield from generate_array_calls(name, shape)
    photograph = load_photograph("astronaut", SIDE)
    match name:
        case "segment" | "regions" | "separate_stains":
            yield partial(getattr(sc, name), photograph)
        case "select":
            yield partial(sc.select, photograph, inside=[(500, 900)], outside=[(200, 1300)])
        case "binarize":
            yield partial(sc.binarize, np.tile(load_photograph("page", 382, 768), (6, 3)))
        case "grow_objects":
            yield partial(sc.grow_objects, *draw_cells(SIDE))
        case "outlines":
            yield partial(sc.outlines, sc.objects(draw_scene((SIDE, SIDE)) > 110).labels)


def compute_makespan(task_seconds: list[float], core_count: int) -> float:
    end_times = [0.0] * core_count
    for seconds in task_seconds:
        heapq.heapreplace(end_times, end_times[0] + seconds)
    return max(end_times) + LOOP_SECONDS


def predict_time(call: Call, core_count: int) -> tuple[float, float, float]:
    """Return the call's seconds on `core_count` cores, outside its loops, and in one task."""
    start = time.perf_counter()
    loops = _core.profile_loops(partial(call, threads=core_count))
    serial = time.perf_counter() - start - sum(map(sum, loops))
    parallel = sum(compute_makespan(tasks, core_count) for tasks in loops)
    return serial + parallel, serial, max(map(max, loops), default=0)


def describe_call(call: partial[object]) -> str:
    image = call.args[0]
    shape = " × ".join(map(str, image.shape))
    keywords = (f"{k}={v}" if isinstance(v, bool) else k for k, v in call.keywords.items())
    return ", ".join([call.func.__name__, f"{shape} {image.dtype}", *keywords])


def format_row(call: partial[object]) -> str:
    one, two = time_alternately(
        partial(call, threads=1), partial(call, threads=2), seconds_per_round=0.03, pause=0
    )
    predictions = [min(predict_time(call, count) for _ in range(5)) for count in CORE_COUNTS]
    _, serial, longest = predictions[CORE_COUNTS.index(8)]
    columns = [describe_call(call), format_duration(one), format_ratio(one / two)]
    columns += [f"{serial / one:.1%}", f"{longest / one:.1%}"]
    columns += [format_ratio(one / seconds) for seconds, *_ in predictions]
    return f"| {' | '.join(columns)} |"


OPERATIONS = [
    *("threshold", "flatten", "binarize", "segment", "regions", "select", "objects"),
    *("grow_objects", "find_spots", "separate_stains", "measure", "outlines"),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.scaling", description=__doc__)
    parser.add_argument("operations", nargs="*", default=OPERATIONS, help=", ".join(OPERATIONS))
    parser.add_argument("-k", default="", metavar="TEXT", help="only rows whose name holds TEXT")
    arguments = parser.parse_args()
    headers = ["Job", "One thread", "Measured on 2", "Outside loops", "Longest task"]
    headers += [f"Predicted on {count}" for count in CORE_COUNTS]
    print(f"| {' | '.join(headers)} |\n{'|---' * len(headers)}|")
    for operation in arguments.operations:
        for job in generate_calls(operation):
            if arguments.k in describe_call(job):
                print(format_row(job), flush=True)
