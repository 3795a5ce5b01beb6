"""Saves a sample of all that users store. Run it under a release: make_samples.py DIRECTORY."""

import lzma
import os
import pickle
import sys
import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
import tifffile
import zarr
from PIL import Image

import spectralcut as sc

KERNELS = ["wmd", "mahalanobis", "chi2", "contour", "squared", "wmd_inner"]


def create_images():
    random = np.random.default_rng(0)
    bands = np.broadcast_to(np.arange(36) // 12, (24, 36))
    colors = np.array([[150, 30, 30], [40, 160, 60], [200, 200, 250]])
    gray = (40 + 80 * bands + random.integers(-5, 6, bands.shape)).astype(np.uint8)
    rgb = (colors[bands] + random.integers(-5, 6, (*bands.shape, 3))).astype(np.uint8)
    return {"gray": gray, "rgb": rgb, "volume": np.stack([gray[:6]] * 3) * np.float32(0.01)}


def create_segment_results(gray, rgb, volume):
    small_fit = {"samples": 96, "landmarks": 24}
    for kernel in KERNELS:
        yield f"{kernel} gray", sc.segment(gray, kernel=kernel, **small_fit)
        yield f"{kernel} rgb", sc.segment(rgb, kernel=kernel, **small_fit)
    yield "dcut rgb", sc.segment(rgb, objective="dcut", refine=False, **small_fit)
    yield "wmd volume", sc.segment(volume, spacing=(2, 1, 1), **small_fit)
    for solver in "exact", "recursive":
        yield f"{solver} volume", sc.segment(volume, solver=solver)
    yield "shared gray", next(sc.batch([gray, gray], "segment", shared=True, **small_fit)).result


def create_samples_since_0_2(gray, rgb, volume):
    strokes = np.zeros(gray.shape, np.uint8)
    strokes[4:20, [5, 18, 30]] = 1, 2, 5
    graph = np.kron(np.eye(2), np.ones((12, 12))) + 0.01
    sc.segment(rgb, seeds=strokes).save("seeded.fit")
    sc.segment(rgb, samples=96, landmarks=24).save("segment.fit")
    sc.threshold(gray, 3).save("threshold.fit")
    return {
        "seeded": sc.segment(rgb, seeds=strokes),
        "objects": sc.objects(gray > 160),
        "page": sc.binarize(np.where(strokes > 0, 20, 220).astype(np.uint8)),
        "cutout": sc.select(rgb, inside=[(12, 18)]),
        "graph": sc.SpectralCut(2, affinity="precomputed").fit(graph),
    }


def create_threshold_results(gray, rgb, volume):
    yield "auto gray", sc.threshold(gray, 3)
    yield "otsu rgb", sc.threshold(rgb, 3, method="otsu")
    yield "dcut volume", sc.threshold(volume, 3, method="dcut")
    yield "shared gray", next(sc.batch([gray, gray], shared=True, classes=3)).result
    yield "tile gray", next(sc.batch([gray, gray], classes=3)).result


def create_other_samples(gray, rgb, volume):
    points = rgb.reshape(-1, 3)[::5].astype(float)
    with tempfile.TemporaryDirectory() as out:
        Image.fromarray(gray).save(path := Path(out, "a.png"))
        skipped = [next(sc.batch(path, out_dir=Path(out, "out"), classes=3)) for _ in "12"][1]
    return {
        "histograms": {name: sc.histogram(image) for name, image in create_images().items()},
        "binned": sc.histogram(gray, bins=16, range=(0, 256)),
        "flat histogram": sc.histogram(gray, flatten="dark"),
        "fit on a histogram": sc.threshold(sc.histogram(gray), 3),
        "given": sc.Thresholds([80, 160.5]),
        "flattened": sc.threshold(gray, flatten="bright"),
        "regions": sc.regions(rgb, 3),
        "picture": sc.Picture(rgb, sc.Layout(-1, rgb=True, nodata=0)),
        "clusters": [sc.SpectralCut(3, affinity=a).fit(points) for a in ("neighbors", "gaussian")],
        "items": [next(sc.batch([gray, gray], classes=3)), next(sc.batch(iter([gray]), classes=3))],
        "skipped item": skipped,
        "failed item": next(sc.batch([None])),
    }


def write_outputs(gray, rgb, volume):
    """In the working directory, so that results.csv holds no path of this machine."""
    os.mkdir("in")
    Image.fromarray(rgb).save("in/a.png")
    tifffile.imwrite("in/b.tif", gray)
    zarr.create_array("in/c.zarr", data=gray)
    for operation, options in {"threshold": {"classes": 3}, "segment": {}, "regions": {}}.items():
        list(sc.batch("in", operation, operation, overlay=operation == "regions", **options))


def draw_disks(count, radius):
    y, x = np.indices((48, 128))
    disks = (np.hypot(y - 24, x % 32 - 16) < radius) & (x < 32 * count)
    return (30 + 150 * disks + np.random.default_rng(0).integers(0, 8, y.shape)).astype(np.uint8)


def write_object_outputs():
    """Since 0.2.0: objects.csv, its hidden files and outlines."""
    os.mkdir("disks")
    Image.fromarray(draw_disks(3, 9)).save("disks/a.png")
    tifffile.imwrite("disks/b.tif", draw_disks(4, 9))
    list(sc.batch("disks", "objects", "objects", outlines=True))


def write_assay_outputs():
    """Since 0.3.0: nuclei, cells and spots in one table, and the table of spots."""
    os.mkdir("plate")
    channels = np.stack([draw_disks(3, radius) for radius in (7, 13, 2)])
    tifffile.imwrite("plate/a.tif", channels, imagej=True, metadata={"axes": "CYX"})
    list(sc.batch("plate", "objects", "assay", channel=0, cell_channel=1, spot_channel=2))
    list(sc.batch("plate", "spots", "spots", channel=2))


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    saved = {
        "images": create_images(),
        **create_other_samples(**create_images()),
        **create_samples_since_0_2(**create_images()),
        "scored objects": sc.objects(draw_disks(3, 9)),
        "spots": sc.find_spots(draw_disks(3, 2)),
        "outlines": sc.outlines(draw_disks(3, 9) > 100),
    }
    for operation, results in (
        ("segment", create_segment_results),
        ("threshold", create_threshold_results),
    ):
        saved[operation] = {
            name: (r, np.asarray(r.labels)) for name, r in results(**create_images())
        }
    Path("all.pickle.xz").write_bytes(lzma.compress(pickle.dumps(saved)))
    # In a separate file, because these also hold Dask's classes.
    blocks = da.from_array(saved["images"]["gray"], 12)
    lazy = [sc.threshold(blocks, 3), sc.segment(blocks, samples=96, landmarks=24)]
    Path("lazy.pickle.xz").write_bytes(lzma.compress(pickle.dumps(lazy)))
    write_outputs(**create_images())
    write_object_outputs()
    write_assay_outputs()
