"""Behavior inside a host process: forks, threads, signals, limits and other libraries."""

import importlib.util
import os
import subprocess
import sys
import textwrap

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_limits

import spectralcut as sc

OPERATIONS = ["threshold", "binarize", "segment", "regions"]


def run_program(program, **environment):
    """Run `program` in a new interpreter, and return its standard output."""
    prelude = "import os, numpy as np, spectralcut as sc\n"
    process = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(program)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_gets_the_same_result():
    program = f"""
        import signal
        image = np.random.default_rng(0).integers(0, 50, (400, 400), np.uint8).cumsum(0)
        for operation in {OPERATIONS} * 3:
            expected = getattr(sc, operation)(image, threads=3).labels
            if not os.fork():
                signal.alarm(30)
                os._exit(int((getattr(sc, operation)(image, threads=3).labels != expected).any()))
            print(os.wait()[1], end="")
    """
    assert run_program(program) == "0" * 3 * len(OPERATIONS)


def test_the_default_thread_count_obeys_the_environment():
    assert run_program("print(sc.default_threads())", OMP_NUM_THREADS="1") == "1"


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no affinity masks")
def test_the_default_thread_count_obeys_an_affinity_mask_set_later():
    program = """
        import psutil
        sc.default_threads()
        psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[:1])
        print(sc.default_threads())
    """
    assert run_program(program) == "1"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux builds use OpenMP")
def test_the_default_thread_count_obeys_threadpoolctl():
    before = sc.default_threads()
    with threadpool_limits(1):
        assert sc.default_threads() == 1
    assert sc.default_threads() == before


LONG_CALLS = {
    "histogram": "sc.histogram(np.broadcast_to(row, (10**8, 4096)))",
    "tao": "sc.threshold(np.broadcast_to(row, (50_000, 4096)), method='tao')",
    "binarize": "sc.binarize(np.broadcast_to(row, (100_000, 4096)))",
    "segment": "sc.segment(np.broadcast_to(row, (200_000, 4096)), kernel='chi2')",
    "regions": "sc.regions(np.broadcast_to(row, (100_000, 4096)))",
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_stops_a_long_call(name):
    """The signal comes from a Python thread, which also shows that the GIL is released."""
    program = f"""
        import signal, threading, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        row = (np.arange(4096) // 16).astype(np.uint8)
        sc.threshold, sc.histogram, sc.segment, sc.regions
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        start = time.thread_time()
        try:
            {LONG_CALLS[name]}
        except KeyboardInterrupt:
            print(time.thread_time() - start)
    """
    # This thread's CPU seconds, which a busy machine does not increase.
    assert float(run_program(program)) < 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
@pytest.mark.parametrize("operation", OPERATIONS)
def test_running_out_of_memory_is_an_exception(operation):
    """The cap rises in steps, so that one allocation after another is the one to fail."""
    program = f"""
        import resource, psutil
        image = np.random.default_rng(0).integers(0, 50, (900, 900), np.uint8).cumsum(0)
        expected = sc.{operation}(image, threads=2).labels
        outcomes = set()
        for headroom in [0, *(1 << power for power in range(17, 28))]:
            cap = psutil.Process().memory_info().vms + headroom
            resource.setrlimit(resource.RLIMIT_AS, (cap, resource.RLIM_INFINITY))
            try:
                outcomes.add(np.array_equal(sc.{operation}(image, threads=2).labels, expected))
            except MemoryError:
                outcomes.add("refused")
            resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
        print(*sorted(map(str, outcomes)))
    """
    # glibc then gives freed blocks back at once, so the first call leaves no reserve.
    assert (
        run_program(program, MALLOC_MMAP_THRESHOLD_="65536", MALLOC_ARENA_MAX="1") == "True refused"
    )


@pytest.mark.parametrize("ours_first", [True, False])
@pytest.mark.parametrize(
    ("library", "work"),
    [
        ("sklearn", "from sklearn.cluster import KMeans; KMeans(2).fit(image[:, :9] / 2)"),
        ("cv2", "import cv2; cv2.GaussianBlur(image, (9, 9), 0)"),
        ("torch", "import torch; torch.ones(500, 500).exp().sum()"),
    ],
)
def test_it_works_beside_other_threaded_libraries(library, work, ours_first):
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed")
    ours = "print(sc.threshold(image, method='otsu', threads=2).thresholds[0])"
    image = "image = np.indices((1024, 1024))[0].astype(np.uint8)"
    steps = [ours, work, ours] if ours_first else [work, ours, work, ours]
    assert run_program("\n".join([image, *steps])).split() == ["127", "127"]


def test_operations_import_no_library_but_numpy():
    program = f"""
        import sys
        before = set(sys.modules)
        [getattr(sc, operation)(np.eye(9)) for operation in {OPERATIONS}]
        print(*(name.split(".")[0] for name in set(sys.modules) - before))
    """
    assert set(run_program(program).split()) - sys.stdlib_module_names <= {"numpy", "spectralcut"}


def test_import_star_does_not_import_scikit_learn():
    program = "import sys; from spectralcut import *; print('sklearn' in sys.modules, threshold)"
    assert run_program(program).startswith("False <function threshold")


@pytest.mark.skipif(psutil.virtual_memory().available < 7e9, reason="the labels take 4.3 GB")
def test_more_than_2_to_the_32_pixels():
    # Each row starts 1 pixel further along one strip, so only the last three reach its bright end.
    strip = np.full(65_600 + 65_535, 10, np.uint8)
    strip[-3:] = 200
    image = np.lib.stride_tricks.sliding_window_view(strip, 65_536)
    result = sc.threshold(image, method="otsu", out=np.empty(image.shape, np.uint8))
    assert result.counts.tolist() == [image.size - 6, 6]
    assert result.counts[0] > 2**32
    assert np.array_equal(result.labels[-4:], image[-4:] > 10)
    assert np.count_nonzero(result.labels) == 6


@pytest.mark.parametrize(
    ("operation", "calls"), [("threshold", 100_000), ("segment", 3000), ("regions", 3000)]
)
def test_repeated_calls_leak_nothing(operation, calls):
    """The resident size of the test runner also changes for reasons of its own."""
    program = f"""
        import gc, sys, psutil, pytest
        from spectralcut._core import NoValidPixelsError
        image = np.arange(36, dtype=np.uint8).reshape(6, 6)
        mask, empty_mask = image > 2, image > 99

        def measure_memory_after(count):
            for _ in range(count):
                sc.{operation}(image, mask=mask)
            for _ in range(count // 20):
                with pytest.raises(NoValidPixelsError):
                    sc.{operation}(image, mask=empty_mask)
            gc.collect()
            return psutil.Process().memory_info().rss, sys.getallocatedblocks()

        before = measure_memory_after(1000)
        references = sys.getrefcount(image), sys.getrefcount(mask)
        after = measure_memory_after({calls})
        assert after[0] - before[0] < 1 << 20
        assert after[1] - before[1] < 100
        assert (sys.getrefcount(image), sys.getrefcount(mask)) == references
    """
    run_program(program)
