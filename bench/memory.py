"""The memory that one call takes. Linux only."""

import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path


def measure_peak_bytes(call) -> int:
    """How far a picklable `call` raises resident memory, its result included.

    It runs in a new process, because an old one has freed memory that it would reuse unseen.
    """
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, call).result()


def _measure(call) -> int:
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = _read_peak()
    call()
    return _read_peak() - before


def _read_peak() -> int:
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
