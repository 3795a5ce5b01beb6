"""The main thresholding jobs, each with labels produced, on natural, noisy and constant inputs."""

import statistics
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from skimage import filters

import spectralcut as sc

from .corners.shapes import draw_scene
from .harness import Figure, Job, format_ratio, time_alternately
from .images import load_photograph

METHODS = ["otsu", "dcut", "auto"]
GRAY_IMAGES = ["camera", "coins", "page", "text", "cell", "moon", "brick", "grass", "gravel"]


def create_images(size: int, dtype: type) -> dict[str, np.ndarray]:
    """Deeper types get 12 bits from a photograph, and 16 from noise."""
    rng = np.random.default_rng(0)
    shape = (size, size)
    natural = load_photograph("camera", size)
    constant = np.full(shape, 40, np.uint8)
    constant[size // 4 : size // 2] = 200
    if dtype is np.uint8:
        return {
            "natural": natural,
            "noisy": rng.integers(0, 256, shape, np.uint8),
            "constant": constant,
        }
    wide = {
        "natural": natural * np.uint16(16) + rng.integers(0, 16, shape, np.uint16),
        "noisy": rng.integers(0, 65536, shape, np.uint16),
        "constant": constant * np.uint16(16),
    }
    if dtype is np.uint16:
        return wide
    return {kind: image / np.float32(image.max()) for kind, image in wide.items()}


def run_opencv_otsu(image: np.ndarray) -> object:
    return cv2.threshold(image, 0, 255, cv2.THRESH_OTSU)


def run_skimage_otsu(image: np.ndarray) -> object:
    return image > filters.threshold_otsu(image)


def run_skimage_multiotsu(image: np.ndarray, classes: int) -> object:
    return np.digitize(image, filters.threshold_multiotsu(image, classes))


def generate_large_jobs() -> Iterator[Job]:
    for dtype, name, peer, target in [
        (np.uint8, "OpenCV Otsu", run_opencv_otsu, 2),
        (np.uint16, "OpenCV Otsu", run_opencv_otsu, 2),
        (np.float32, "skimage Otsu", run_skimage_otsu, 8),
    ]:
        for kind, image in create_images(4096, dtype).items():
            for method in METHODS:
                call = partial(sc.threshold, image, method=method)
                title = f"4096² {image.dtype}, {kind}, {method}"
                is_sampled = dtype is np.uint8 and method == "auto"
                yield Job(title, call, {name: partial(peer, image)}, 4 if is_sampled else target)


def generate_small_jobs() -> Iterator[Job]:
    for kind, image in create_images(512, np.uint8).items():
        call = partial(sc.threshold, image, method="otsu")
        yield Job(
            f"512² uint8, {kind}, otsu", call, {"OpenCV Otsu": partial(run_opencv_otsu, image)}, 1.5
        )
        if kind == "constant":
            continue  # scikit-image refuses more classes than levels
        for classes, target in [(3, 5), (4, 40)]:
            peers = {"skimage multi-Otsu": partial(run_skimage_multiotsu, image, classes)}
            for method in METHODS:
                call = partial(sc.threshold, image, classes, method=method)
                yield Job(f"512² uint8, {kind}, {classes} classes, {method}", call, peers, target)


def compare_on_gray_images() -> str:
    """The time of both depends on the content, so one image is not representative."""
    ratios = []
    for name in GRAY_IMAGES:
        image = load_photograph(name, 512)
        calls = partial(sc.threshold, image, threads=1), partial(run_opencv_otsu, image)
        ours, theirs = time_alternately(*calls, seconds_per_round=0.02, pause=0)
        ratios.append(theirs / ours)
    median, lowest = format_ratio(statistics.median(ratios)), format_ratio(min(ratios))
    return f"{median} OpenCV Otsu in the median, at least {lowest}"


def generate_serial_jobs() -> Iterator[Job | Figure]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    for size, dtype in [(4096, np.uint8), (4096, np.uint16), (512, np.uint8)]:
        for kind, image in create_images(size, dtype).items():
            call, peer = partial(sc.threshold, image, threads=1), partial(run_opencv_otsu, image)
            title, target = f"{size}² {image.dtype}, {kind}, one thread", 2.5 if size > 512 else 1.2
            yield Job(title, call, {"OpenCV Otsu": peer}, target)
    yield Figure("512² uint8, nine images, one thread", compare_on_gray_images, "1.2×")
    cv2.setNumThreads(threads)


def generate_overhead_jobs() -> Iterator[Job]:
    """The reference is the default call on a contiguous image."""
    image = load_photograph("camera", 4096)
    for method in METHODS:
        run = partial(sc.threshold, image, method=method)
        yield Job(
            f"4096², 8 classes, {method}", partial(run, 8), {"3 classes": partial(run, 3)}, 1 / 3
        )
    rows, columns = np.ogrid[-2048:2048, -2048:2048]
    variants = {
        "disc mask": (image, rows**2 + columns**2 < 2048**2),
        "random mask": (image, np.random.default_rng(0).random(image.shape) < 0.5),
        "every second column": (np.repeat(image, 2, axis=1)[:, ::2], None),
        "reversed": (image[::-1, ::-1], None),
        "transposed": (image.T, None),
        "cropped": (np.pad(image, 50)[50:-50, 50:-50], None),
    }
    for name, (view, mask) in variants.items():
        call = partial(sc.threshold, view, mask=mask)
        yield Job(f"4096², {name}", call, {"plain": partial(sc.threshold, image)}, 1 / 2)


def run_skimage_sauvola(image: np.ndarray) -> object:
    return image > filters.threshold_sauvola(image, 51, 0.2)


def generate_flatten_jobs() -> Iterator[Job]:
    """A page in shadow, as scikit-image ships it and enlarged."""
    for height, width in [(191, 384), (1000, 2000)]:
        page = load_photograph("page", height, width)
        call = partial(sc.threshold, page, flatten=True)
        peers = {"skimage Sauvola": partial(run_skimage_sauvola, page)}
        yield Job(f"{width} × {height} page, flatten", call, peers, 10)


def generate_narrow_jobs() -> Iterator[Job]:
    """The reference has as many pixels, in a square."""
    square, narrow = draw_scene((2048, 2048)), draw_scene((2**20, 4))
    for name, run in {
        "threshold": sc.threshold,
        "threshold, flatten": partial(sc.threshold, flatten=True),
        "flatten": sc.flatten,
        "histogram": sc.histogram,
    }.items():
        call = partial(run, narrow, channel_axis=None)
        yield Job(f"4 pixels wide, {name}", call, {"square": partial(run, square)}, 1 / 3)


def generate_jobs() -> Iterator[Job | Figure]:
    yield from generate_large_jobs()
    yield from generate_small_jobs()
    yield from generate_serial_jobs()
    yield from generate_overhead_jobs()
    yield from generate_flatten_jobs()
    yield from generate_narrow_jobs()
