"""Calls from many threads. These tests need only the package, so they run on every Python."""

import pickle
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import spectralcut as sc

OPERATIONS = ["threshold", "binarize", "segment", "regions", "objects"]
THREAD_COUNT = 6


def create_image(seed):
    y, x = np.indices((300, 400))
    bright = np.sin(y / (9 + seed)) * np.sin(x / 13 + seed) > 0.5
    return (50 + 130 * bright + np.random.default_rng(seed).normal(0, 6, y.shape)).astype(np.uint8)


def call_concurrently(call):
    """Return `call(index)` from each of several threads that start together."""
    start = threading.Barrier(THREAD_COUNT)

    def call_after_barrier(index):
        start.wait()
        return call(index)

    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        return list(pool.map(call_after_barrier, range(THREAD_COUNT)))


@pytest.mark.parametrize("operation", OPERATIONS)
def test_calls_from_many_threads_give_the_right_results(operation):
    images = [create_image(seed) for seed in range(THREAD_COUNT)]
    results = call_concurrently(
        lambda index: getattr(sc, operation)(images[index], threads=index or None)
    )
    for image, result in zip(images, results, strict=True):
        assert_array_equal(result.labels, getattr(sc, operation)(image, threads=1).labels)


@pytest.mark.parametrize(
    ("operation", "use"),
    [
        ("threshold", lambda fit: fit.apply(create_image(1))),
        ("segment", lambda fit: fit.apply(create_image(1))),
        ("segment", lambda fit: pickle.loads(pickle.dumps(fit)).labels),
        ("regions", lambda result: result.cut(5).labels),
        ("regions", lambda result: result.boundaries),
        ("binarize", lambda page: page.ink),
        ("objects", lambda result: sc.measure(result.labels)["area"]),
    ],
)
def test_threads_may_share_a_result(operation, use):
    shared, unshared = (getattr(sc, operation)(create_image(0)) for _ in range(2))
    for result in call_concurrently(lambda _: use(shared)):
        assert_array_equal(result, use(unshared))


def test_batches_may_run_concurrently(tmp_path):
    paths = [tmp_path / f"{seed}.{suffix}" for seed, suffix in enumerate(["png", "tif"] * 2)]
    for seed, path in enumerate(paths):
        Image.fromarray(create_image(seed)).save(path)
    runs = call_concurrently(
        lambda n: list(sc.batch(paths, "threshold", tmp_path / str(n), threads=2))
    )
    expected = [sc.threshold(create_image(seed)).counts.tolist() for seed in range(len(paths))]
    assert [[item.summary.get("counts") for item in run] for run in runs] == [
        expected
    ] * THREAD_COUNT


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python has a GIL")
def test_the_gil_stays_off():
    program = "import sys; from spectralcut import *; sys.exit(sys._is_gil_enabled())"
    subprocess.run([sys.executable, "-c", program], check=True)
