"""Records or compares a hash and a time for every operation on varied inputs, at each CPU level.

    python -m bench.label_hashes record before.json
    python -m bench.label_hashes compare before.json [--only segment] [--repeats 5]

A refactoring must leave the hashes unchanged. They hold for one compiler and one set of libraries,
so the file is not kept in the repository. Times are CPU times on one thread.
"""

import argparse
import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from scipy import ndimage
from skimage import data

import spectralcut as sc

type Input = tuple[str, np.ndarray, dict[str, Any]]

PHOTOGRAPHS = ("astronaut", "coffee", "chelsea", "immunohistochemistry", "rocket", "colorwheel")
GRAY_IMAGES = ("camera", "coins", "page", "text", "cell", "moon", "brick", "grass", "gravel")


def draw_blobs(rng: np.random.Generator, shape: tuple[int, ...], sigma: float) -> np.ndarray:
    field = ndimage.gaussian_filter(rng.normal(size=shape), sigma)
    foreground = ndimage.gaussian_filter((field > field.std()).astype(float), 1)
    return 40 + 150 * foreground + rng.normal(0, 6, shape)


def generate_variants(name: str, image: np.ndarray, rng: np.random.Generator) -> Iterator[Input]:
    """Yield `image` with other sample types, invalid pixels, outliers and strides."""
    y, x = np.indices(image.shape[:2])
    disk = np.hypot(y / y.max() - 0.5, x / x.max() - 0.5) < 0.47
    yield f"{name}, mask", image, {"mask": disk}
    yield f"{name}, uint16", image.astype(np.uint16) * 16 + 100, {}
    yield f"{name}, inverted and transposed", (255 - image).swapaxes(0, 1), {}
    floats = image.astype(np.float32) / 255
    floats[20:45, 30:70] = np.nan
    yield f"{name}, NaN", floats, {}
    impulses = image.astype(np.uint16)
    impulses[rng.random(disk.shape) < 0.002] = 60000
    yield f"{name}, hot pixels", impulses, {}
    nodata = image.astype(np.float64)
    nodata[~disk] = -9999
    yield f"{name}, no-data", nodata, {}
    yield f"{name}, ignore", nodata, {"ignore": -9999}
    yield f"{name}, padding", np.pad(image, [(25, 25)] * 2 + [(0, 0)] * (image.ndim - 2)), {}


def generate_inputs() -> Iterator[Input]:
    rng = np.random.default_rng(0)
    for index, name in enumerate(PHOTOGRAPHS + GRAY_IMAGES):
        image = getattr(data, name)()
        yield name, image, {}
        if index % 2 == 0:
            yield from generate_variants(name, image[::2, ::2][:150, :190], rng)
    yield "large gray", np.tile(data.coins(), (5, 4)), {}
    yield "large color", np.tile(data.coffee(), (2, 2, 1)), {}
    yield "large page", np.kron(np.tile(data.page(), (2, 1)), np.ones((3, 3), np.uint8)), {}
    for shape in (1, 900), (900, 1), (5, 2000), (2000, 5), (7, 9), (64, 64), (300, 400):
        yield f"blobs {shape}", draw_blobs(rng, shape, 4).astype(np.float32), {}
    for shape in (24, 70, 80), (6, 90, 90), (40, 40, 40):
        volume = draw_blobs(rng, shape, 3).clip(0, 255).astype(np.uint8)
        yield f"volume {shape}", volume, {}
        yield f"volume {shape}, mask", volume, {"mask": rng.random(shape) < 0.95}
    bands = np.stack([draw_blobs(rng, (120, 140), 6) for _ in range(5)], axis=-1)
    yield "five bands", bands, {"channel_axis": -1}
    yield "binary", draw_blobs(rng, (200, 200), 4) > 110, {}
    yield "binary volume", draw_blobs(rng, (30, 50, 50), 3) > 110, {}
    yield "noise", rng.normal(100, 5, (200, 200)).astype(np.uint8), {}
    yield "constant", np.full((50, 60), 7, np.uint8), {}
    yield "four values", (draw_blobs(rng, (150, 150), 8) // 60 * 50).astype(np.uint8), {}


def draw_seeds(image: np.ndarray, options: dict[str, Any]) -> np.ndarray:
    has_channels = "channel_axis" in options or (image.ndim == 3 and image.shape[-1] == 3)
    seeds = np.zeros(image.shape[:-1] if has_channels else image.shape, np.uint8)
    height, width = seeds.shape[-2:]
    for label in 1, 2, 3:
        seeds[..., height * label // 4, width * label // 5 : width * (label + 1) // 5 + 1] = label
    return seeds


def run_select(image: np.ndarray, **options: Any) -> list[np.ndarray]:
    height, width = image.shape[:2]
    box = sc.select(image, (height // 5, width // 5, height * 4 // 5, width * 4 // 5), **options)
    refined = box.refine(outside=[(height // 2, width // 2)], threads=1)
    click = sc.select(image, inside=[(height // 2, width // 2)], **options)
    return [box.mask, refined.mask, click.mask]


def run_cluster(image: np.ndarray, **_: Any) -> list[np.ndarray]:
    values = np.nan_to_num(image.ravel().astype(float))[: 3 * (image.size // 3)]
    points = values.reshape(3, -1).T[:: 1 + image.size // 900]
    return [
        sc.SpectralCut(3, affinity=affinity, threads=1).fit_predict(points)
        for affinity in ("neighbors", "gaussian", "nearest_neighbors")
    ]


def run_regions(image: np.ndarray, **options: Any) -> list[np.ndarray]:
    result = sc.regions(image, **options)
    return [result.labels, result.boundaries]


def run_objects(image: np.ndarray, **options: Any) -> list[np.ndarray]:
    result = sc.objects(image, **options)
    return [result.labels, *result.table.values()]


def run_measure(image: np.ndarray, **options: Any) -> list[np.ndarray]:
    labels = sc.threshold(image, 3, method="otsu", **options).labels
    return list(sc.measure(labels, threads=1).values())


def bind_labels(function: Callable[..., Any], *args: Any, **fixed: Any) -> Callable[..., Any]:
    return lambda image, **options: [function(image, *args, **fixed, **options).labels]


#: Each case runs on every n-th input, which keeps the slow ones short.
CASES: dict[str, tuple[int, Callable[..., list[np.ndarray]]]] = {
    "threshold": (1, bind_labels(sc.threshold)),
    "threshold auto classes": (1, bind_labels(sc.threshold, "auto")),
    "threshold flatten": (1, bind_labels(sc.threshold, flatten=True)),
    **{
        f"threshold {method}": (3, bind_labels(sc.threshold, classes, method=method))
        for method, classes in [
            ("dcut", 3),
            ("otsu", 4),
            ("kapur", 3),
            ("kittler", 3),
            ("tao", 2),
            ("li", 2),
            ("triangle", 2),
        ]
    },
    "binarize": (1, bind_labels(sc.binarize)),
    "segment": (1, bind_labels(sc.segment, 3)),
    "segment auto classes": (7, bind_labels(sc.segment, "auto")),
    "segment chi2": (5, bind_labels(sc.segment, 3, kernel="chi2")),
    "segment contour": (5, bind_labels(sc.segment, 3, kernel="contour")),
    "segment seeds": (2, lambda i, **o: [sc.segment(i, seeds=draw_seeds(i, o), **o).labels]),
    "regions": (1, run_regions),
    "select": (2, run_select),
    "objects": (1, run_objects),
    "measure": (2, run_measure),
    "cluster": (7, run_cluster),
}


def hash_call(call: Callable[..., list[np.ndarray]], image: np.ndarray, options: Any) -> str:
    try:
        arrays = call(image, **options, threads=1)
    except ValueError:  # a refusal is a result too
        return "ValueError"
    return xxhash.xxh3_64_hexdigest(b"".join(np.asarray(array).tobytes() for array in arrays))


def measure_cases(only: str, repeats: int) -> dict[str, dict[str, Any]]:
    inputs = list(generate_inputs())
    hashes, seconds = {}, defaultdict(float)
    for level in sc.cpu_levels():
        sc.set_cpu_level(level)
        for case, (stride, call) in CASES.items():
            for name, image, options in inputs[::stride] if case.startswith(only) else ():
                times = []
                for _ in range(repeats):
                    start = time.process_time()
                    hashes[f"{case} | {name} | {level}"] = hash_call(call, image, options)
                    times.append(time.process_time() - start)
                seconds[f"{case} | {level}"] += min(times)
    return {"hashes": hashes, "seconds": seconds}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--only", default="", help="the start of the names of the cases to run")
    parser.add_argument("--repeats", type=int, default=1, help="the best of so many times counts")
    arguments = parser.parse_args()
    actual = measure_cases(arguments.only, arguments.repeats)
    if arguments.action == "record":
        arguments.path.write_text(json.dumps(actual, indent=1))
        return 0
    expected = json.loads(arguments.path.read_text())
    for case, seconds in actual["seconds"].items():
        print(f"{case}: {seconds:.3f} s, {seconds / expected['seconds'][case]:.2f} of the record")
    changed = [key for key, value in actual["hashes"].items() if value != expected["hashes"][key]]
    print(*changed[:20], f"{len(changed)} of {len(actual['hashes'])} hashes changed", sep="\n")
    return bool(changed)


if __name__ == "__main__":
    sys.exit(main())
