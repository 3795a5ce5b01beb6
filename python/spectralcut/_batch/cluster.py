"""Map a function over jobs on a Dask cluster, in order and with bounded read-ahead."""

import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any

_TASKS_PER_THREAD = 4  # in flight, so that one slow image leaves no worker idle
_MAX_JOBS_PER_TASK = 16  # the scheduler spends milliseconds on a task, whatever its size
_RECOUNT_SECONDS = 1  # workers join and leave, and a queued cluster starts with none


class ClusterMap:
    """Runs `function`, which takes one job and does not raise, on groups of jobs."""

    def __init__(self, client: Any, function: Callable[[Any], Any]) -> None:
        self._client = client
        # The function can hold a mask, so it is sent once and not with every task.
        self._function = client.submit(partial(_identity, function), pure=False)
        self._running: deque[tuple[list[Any], Any]] = deque()
        self._submitted_count, self._max_running, self._count_time = 0, 0, -math.inf

    def map(self, jobs: Iterator[Any]) -> Generator[tuple[Any, Any]]:
        try:
            while self._fill_queue(jobs):
                group, future = self._running.popleft()
                yield from zip(group, self._get_outcomes(group, future), strict=True)
        finally:
            self._client.cancel([self._function, *(future for _, future in self._running)])

    def _fill_queue(self, jobs: Iterator[Any]) -> bool:
        """Submit tasks up to the limit, and return whether any is running."""
        if time.monotonic() - self._count_time > _RECOUNT_SECONDS:
            self._max_running = _TASKS_PER_THREAD * max(1, sum(self._client.nthreads().values()))
            self._count_time = time.monotonic()
        while len(self._running) < self._max_running:
            # Groups start with one job, so that a short batch still uses the whole cluster.
            size = min(_MAX_JOBS_PER_TASK, 1 + self._submitted_count // self._max_running)
            if not (group := list(itertools.islice(jobs, size))):
                break
            self._running.append((group, self._submit(group)))
        return bool(self._running)

    def _submit(self, group: list[Any]) -> Any:
        self._submitted_count += 1
        return self._client.submit(partial(_run_group, group), self._function, pure=False)

    def _get_outcomes(self, group: list[Any], future: Any, is_retry: bool = False) -> list[Any]:
        try:
            return list(future.result())
        except Exception as error:
            if is_retry:
                return [error]
        # A job has crashed its workers, and Dask blames every task that they held. So each job
        # is retried while nothing else runs.
        for _, other in self._running:
            other.exception()
        return [self._get_outcomes([job], self._submit([job]), is_retry=True)[0] for job in group]


def _run_group(group: list[Any], function: Callable[[Any], Any]) -> list[Any]:
    return [function(job) for job in group]


def _identity(value: Any) -> Any:
    return value
