"""One call of every operation on a drawn scene, through Python and through the command line."""

import tempfile
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage

import spectralcut as sc
from spectralcut.cli import main

Shape = tuple[int, ...]
Call = Callable[[], object]

#: Each plane of a volume is a page of its file, and pages take about 0.1 ms each.
MAX_PAGES = 1000


def draw_scene(shape: Shape) -> np.ndarray:
    """Noisy bright blobs, of one size whatever the shape."""
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), 6, mode="wrap")
    blobs = np.tanh(4 * ((field - field.mean()) / field.std() - 0.8))
    return (110 + 70 * blobs + 5 * rng.standard_normal(shape, np.float32)).astype(np.uint8)


def create_calls(scene: np.ndarray, image: np.ndarray, **options: object) -> dict[str, Call]:
    """`image` is `scene` in any type and layout, and `options` say how to read it."""
    mask = scene > 110
    labels, markers = ndimage.label(mask)[0], ndimage.label(scene > 175)[0]
    is_seed = np.random.default_rng(0).random(scene.shape) < 400 / scene.size
    calls = {
        "threshold": partial(sc.threshold, image),
        "flatten": partial(sc.flatten, image),
        "segment": partial(sc.segment, image),
        "segment, seeds": partial(sc.segment, image, seeds=(is_seed * (1 + mask)).astype(np.uint8)),
        "objects": partial(sc.objects, image),
        "grow_objects": partial(sc.grow_objects, markers, image),
        "find_spots": partial(sc.find_spots, image),
    }
    if scene.ndim == 2:
        ends = {"inside": [(0, 0)], "outside": [tuple(n - 1 for n in scene.shape)]}
        calls["regions"] = partial(sc.regions, image)
        calls["select"] = partial(sc.select, image, **ends)
        calls["binarize"] = partial(sc.binarize, image)
    calls = {name: partial(call, **options) for name, call in calls.items()}
    options = {name: options[name] for name in options.keys() & {"ignore", "channel_axis"}}
    calls["measure"] = partial(sc.measure, labels, image, **options)
    if scene.ndim == 2:
        calls["outlines"] = partial(sc.outlines, labels)
    if image.ndim > scene.ndim:
        options.pop("ignore", None)
        calls["separate_stains"] = partial(sc.separate_stains, image, "he", **options)
    return calls


def create_commands(image: np.ndarray) -> dict[str, Call]:
    operations = ["threshold", "segment", "objects", "spots"]
    operations += ["regions", "binarize"] if image.ndim == 2 else []
    return {
        f"`spectralcut {operation}`": partial(run_command, operation, image)
        for operation in operations
        if image.ndim == 2 or len(image) <= MAX_PAGES
    }


def run_command(operation: str, image: np.ndarray) -> None:
    """From file to file, in this process: `cli.py` has the start-up."""
    with tempfile.TemporaryDirectory() as directory, Path(directory, "log").open("w") as log:
        tifffile.imwrite(file := Path(directory, "in.tif"), image, photometric="minisblack")
        with redirect_stdout(log), redirect_stderr(log):
            try:
                main([operation, str(file), "-o", str(Path(directory, "out"))])
            except SystemExit as end:
                if end.code:
                    raise RuntimeError(f"spectralcut {operation} failed on {image.shape}") from end
