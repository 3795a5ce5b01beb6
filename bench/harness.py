"""Times a job beside its peers, alternately, so that a noisy machine slows both alike."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

ROUNDS = 3
SLOW_SECONDS = 2.0
#: OpenBLAS keeps its threads spinning for a tenth of a second after a call.
SETTLING_SECONDS = 0.12


@dataclass
class Job:
    """One row of the speed table. The ratio is against the fastest of `peers`."""

    name: str
    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]]
    target: float | None = None


@dataclass
class Figure:
    """A measurement without a peer, such as memory."""

    name: str
    result: str | Callable[[], str]  #: a call runs only if the row is chosen
    target: str = ""


def _time_round(call: Callable[[], object], seconds: float, pause: float) -> float:
    time.sleep(pause)
    times: list[float] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_alternately(
    *calls: Callable[[], object], seconds_per_round: float = 0.1, pause: float = SETTLING_SECONDS
) -> list[float]:
    """Return seconds for each call: the median within a round, and the best of the rounds."""
    best = [_time_round(call, seconds_per_round, pause) for call in calls]
    for _ in range(ROUNDS - 1):
        best = [
            seconds
            if seconds > SLOW_SECONDS
            else min(seconds, _time_round(call, seconds_per_round, pause))
            for call, seconds in zip(calls, best, strict=True)
        ]
    return best


def format_duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def format_ratio(times: float) -> str:
    return f"{times:.{0 if times >= 20 else 1 if times >= 2 else 2}f}×"


def print_report(rows: Iterable[Job | Figure], only: str = "") -> None:
    """Prints a Markdown table, a row as soon as it is measured."""
    print("| Job | Ours | Fastest peer | Its time | Ratio | Target |\n|---|---|---|---|---|---|")
    for row in rows:
        if only not in row.name:
            continue
        if isinstance(row, Figure):
            columns = [row.result() if callable(row.result) else row.result, "", "", "", row.target]
        else:
            ours, *theirs = time_alternately(row.ours, *row.peers.values())
            seconds, peer = min(zip(theirs, row.peers, strict=True))
            missed = " (missed)" if row.target and seconds / ours < row.target else ""
            target = f"{row.target:.2g}×{missed}" if row.target else ""
            columns = [
                format_duration(ours),
                peer,
                format_duration(seconds),
                format_ratio(seconds / ours),
                target,
            ]
        print("|", " | ".join([row.name, *columns]), "|", flush=True)
