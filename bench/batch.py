"""Batches: tiles in memory, directories of PNG and TIFF files, memory use and a Dask cluster."""

import io
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import tifffile
import zarr
from distributed import Client, LocalCluster
from skimage.filters import threshold_otsu

import spectralcut as sc

from .gil import create_gil_figure
from .harness import Figure, Job, format_duration, format_ratio, time_alternately
from .images import load_photograph

COMMAND = [sys.executable, "-m", "spectralcut"]
PNG_COUNT, TIFF_COUNT, TIFF_SHAPE = 500, 600, (1040, 1392)
#: A description, a compression and the rows of a strip. libtiff writes 8 KB, and tifffile 256.
TIFF_STORAGES = [
    ("uncompressed", None, None),
    ("deflate", "deflate", None),
    ("LZW", "lzw", None),
    ("LZW in small strips", "lzw", 2),
]
VOLUME = (2048, 2048, 2048)
DASK_SCRIPT = """
import sys, dask.array as da
volume = da.from_zarr(sys.argv[1])
(volume > volume.max().compute() // 2).astype("u1").to_zarr(sys.argv[2])
"""
OTSU = cv2.THRESH_BINARY + cv2.THRESH_OTSU


def generate_jobs():
    yield from create_tile_jobs()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        yield from create_png_jobs(directory)
        for storage in TIFF_STORAGES:
            yield from create_tiff_jobs(*storage)
        yield Figure(
            "a 1 GB Zarr volume, against Dask",
            lambda: compare_with_dask(directory),
            "1.2× its time",
        )
        yield Figure(
            "Dask client and scheduler, CPU time a file", lambda: measure_serial_time(directory)
        )
        yield Figure(
            "peak memory, 1,000 and 10,000 files", lambda: measure_many_files(directory), "flat"
        )
        yield Figure(
            "peak memory, an 8 GiB Zarr volume", lambda: measure_large_volume(directory), "1 GB"
        )


def create_tile_jobs():
    source = load_photograph("camera", 6400)
    tiles = source.reshape(100, 64, 100, 64).swapaxes(1, 2).reshape(-1, 64, 64).copy()

    def ours(method, labels):
        if labels:
            return lambda: consume(item.result.labels for item in sc.batch(tiles, method=method))
        return lambda: consume(sc.batch(tiles, method=method))

    opencv = {"OpenCV loop": lambda: consume(cv2.threshold(t, 0, 1, OTSU) for t in tiles)}
    skimage = {"scikit-image loop": lambda: consume(t > threshold_otsu(t) for t in tiles)}
    yield Job("10,000 tiles of 64², otsu", ours("otsu", False), opencv, 3)
    yield Job(
        "10,000 tiles of 64², otsu, each `result.labels` taken", ours("otsu", True), opencv, 3
    )
    yield Job(
        "10,000 tiles of 64², auto, each `result.labels` taken", ours("auto", True), skimage, 2
    )


def consume(values):
    deque(values, maxlen=0)


def create_png_jobs(directory):
    names = ["camera", "brick", "coins", "moon", "gravel"]
    contents = [cv2.imencode(".png", load_photograph(name, 1024))[1] for name in names]
    inputs = write_copies(directory / "png", contents, PNG_COUNT, ".png")
    name = f"{PNG_COUNT} PNGs of 1 MP, file to file"
    yield from create_file_jobs(name, inputs, 1.3)
    for workers in sorted({1, sc.default_threads()}):
        yield Figure(
            f"{name}: a Dask cluster of {workers}",
            lambda workers=workers: format_duration(
                time_on_cluster(inputs, directory / f"out-{workers}-workers", workers)[0]
            ),
        )


def create_tiff_jobs(description, compression, strip_rows):
    contents = []
    for seed in range(5):
        file, options = io.BytesIO(), {"compression": compression, "predictor": bool(compression)}
        tifffile.imwrite(file, draw_nuclei(seed), rowsperstrip=strip_rows, metadata=None, **options)
        contents.append(file.getvalue())
    with tempfile.TemporaryDirectory() as directory:
        inputs = write_copies(Path(directory, "tiff"), contents, TIFF_COUNT, ".tif")
        name = f"{TIFF_COUNT} uint16 TIFFs of 1.4 MP, {description}, file to file"
        yield from create_file_jobs(name, inputs, 2)


def draw_nuclei(seed):
    rng, image = np.random.default_rng(seed), np.zeros(TIFF_SHAPE, np.float32)
    for y, x in rng.integers(0, TIFF_SHAPE, (300, 2)).tolist():
        cv2.circle(image, (x, y), int(rng.integers(10, 18)), rng.uniform(500, 1500), cv2.FILLED)
    return rng.poisson(200 + cv2.GaussianBlur(image, None, 2)).astype(np.uint16)


def write_copies(directory, contents, count, suffix):
    directory.mkdir()
    for index, content in zip(range(count), itertools.cycle(contents)):
        (directory / f"{index}{suffix}").write_bytes(content)
    os.sync()  # or the first job to be timed shares the cores with the kernel's writeback
    return directory


def create_file_jobs(name, inputs, target):
    """Both sides write 8-bit masks in the inputs' format, with their default compression."""

    def create_output_directory():
        return Path(tempfile.mkdtemp(dir=inputs.parent))

    def threshold_file(path, output_directory):
        mask = cv2.threshold(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), 0, 255, OTSU)[1]
        cv2.imwrite(str(output_directory / path.name), mask.astype(np.uint8, copy=False))

    def run_opencv():
        with ThreadPoolExecutor(sc.default_threads()) as pool:
            directories = itertools.repeat(create_output_directory())
            consume(pool.map(threshold_file, inputs.iterdir(), directories))

    peers = {"OpenCV on a thread pool": run_opencv}
    yield Job(name, lambda: run_batch(inputs, create_output_directory()), peers, target)
    yield create_gil_figure(name, inputs, "threshold")


def time_on_cluster(inputs, out, workers):
    """Return the wall-clock time, and the CPU time of this process as client and scheduler."""
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=workers, **local) as cluster, Client(cluster) as client:
        client.run(lambda: sc.batch and None)  # the workers import the package
        start, busy = time.perf_counter(), time.process_time()
        run_batch(inputs, out, scheduler=client)
        return time.perf_counter() - start, time.process_time() - busy


def run_batch(inputs, out, **options):
    assert all(item.error is None for item in sc.batch(inputs, "threshold", out, **options))


def measure_serial_time(directory):
    inputs = write_small_files(directory / "for-dask", 5_000)
    return format_duration(time_on_cluster(inputs, directory / "out-dask", 1)[1] / 5_000)


def measure_peak_memory(*arguments):
    """Run the command from a small process, because a child inherits its parent's peak memory."""
    code = (
        "import resource, subprocess, sys\n"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", code, *COMMAND, *arguments]))
    return f"{peak * (1 if sys.platform == 'darwin' else 1024) / 1e6:.0f} MB"


def write_small_files(directory, count):
    image = cv2.imencode(".png", load_photograph("camera", 128))[1]
    return write_copies(directory, [image], count, ".png")


def measure_many_files(directory):
    return " and ".join(
        measure_peak_memory(
            "threshold", write_small_files(directory / f"{n}", n), "-o", directory / f"out-{n}"
        )
        for n in (1_000, 10_000)
    )


def measure_large_volume(directory):
    """All layers of chunks are hard links to the first; each is still read and decoded."""
    store = directory / "volume.zarr"
    volume = zarr.create_array(store, shape=VOLUME, dtype=np.uint8, chunks=(32, 512, 512))
    image = load_photograph("gravel", VOLUME[1])
    volume[:32] = np.stack([np.roll(image, 97 * z, axis=(0, 1)) for z in range(32)])
    for slab in range(1, VOLUME[0] // 32):
        shutil.copytree(store / "c/0", store / f"c/{slab}", copy_function=os.link)
    start = time.perf_counter()
    peak = measure_peak_memory("threshold", store, "-o", directory / "out-volume")
    return f"{peak}, in {format_duration(time.perf_counter() - start)}"


def compare_with_dask(directory):
    """Time whole processes. The Dask script does the minimum: two reads and one write."""
    store, runs = directory / "deep.zarr", itertools.count()
    volume = zarr.create_array(store, shape=(512, 1024, 1024), dtype="u2", chunks=(64, 256, 256))
    image = load_photograph("gravel", 1024).astype(np.uint16) * 16
    noise = np.random.default_rng(0).integers(0, 64, (64, 1024, 1024), np.uint16)
    for z in range(0, 512, 64):
        volume[z : z + 64] = np.roll(image, z, axis=1) + noise

    def run(*command):
        subprocess.run([*command, directory / f"deep{next(runs)}"], check=True, capture_output=True)

    ours, theirs = time_alternately(
        lambda: run(*COMMAND, "threshold", store, "-o"),
        lambda: run(sys.executable, "-c", DASK_SCRIPT, store),
    )
    return f"{format_ratio(ours / theirs)} ({format_duration(ours)} and {format_duration(theirs)})"
