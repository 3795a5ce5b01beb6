"""Prints our times beside the fastest peer's by image size, and our time by shape and layout."""

import argparse
import os
from collections.abc import Callable, Iterator

import cv2
import SimpleITK
from threadpoolctl import threadpool_limits

import spectralcut as sc

from ..harness import SLOW_SECONDS, Job, format_duration, format_ratio, time_alternately
from ..images import load_photograph
from . import cli, layouts, others, shapes, spatial, threshold

SlowPeers = dict[Callable[[], object], float]
GRIDS = ["peers", "shapes", "layouts"]


def generate_jobs_for_size(length: int) -> Iterator[Job]:
    rgb = load_photograph("immunohistochemistry", length)
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    for topic in (threshold, spatial, others, cli):
        yield from topic.generate_jobs(rgb, gray)


def measure_job(job: Job, slow: SlowPeers) -> str:
    """Return one entry of the table. A slow peer is timed once for all the rows that share it."""
    untimed = [call for call in job.peers.values() if call not in slow]
    ours, *theirs = time_alternately(job.ours, *untimed, seconds_per_round=0.03, pause=0)
    times = slow | dict(zip(untimed, theirs, strict=True))
    slow |= {call: seconds for call, seconds in times.items() if seconds > SLOW_SECONDS}
    if not job.peers:
        return format_duration(ours)
    seconds, peer = min((times[call], name) for name, call in job.peers.items())
    text = f"{format_ratio(seconds / ours)} {peer}"
    return f"{format_duration(ours)}, {text if seconds >= ours else f'**{text}**'}"


def print_grid(lengths: list[int], threads: int, only: str) -> None:
    print(f"\n| Threads: {threads} |", *(f"{length}² |" for length in lengths))
    print("|---" * (len(lengths) + 1) + "|")
    slow: SlowPeers = {}
    for jobs in zip(*map(generate_jobs_for_size, lengths), strict=True):
        if only in jobs[0].name:
            columns = [measure_job(job, slow) for job in jobs]
            print("|", " | ".join([jobs[0].name, *columns]), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.corners", description=__doc__)
    parser.add_argument("only", nargs="?", choices=GRIDS, help="one of the grids")
    parser.add_argument("--pixels", type=int, default=2_000_000, help="of each large shape")
    parser.add_argument("--sides", dest="lengths", type=int, nargs="+", default=[64, 512, 4096])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, sc.default_threads()])
    parser.add_argument("-k", default="", metavar="TEXT", help="only jobs whose name holds TEXT")
    arguments = parser.parse_args()
    SimpleITK.ProcessObject.SetGlobalWarningDisplay(False)
    for count in arguments.threads:
        os.environ["OMP_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = str(count)
        cv2.setNumThreads(count)
        SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(count)
        with threadpool_limits(count):
            if arguments.only in (None, "peers"):
                print_grid(arguments.lengths, count, arguments.k)
            for name, module in ("shapes", shapes), ("layouts", layouts):
                if arguments.only in (None, name):
                    module.print_grid(arguments.pixels, count, arguments.k)
