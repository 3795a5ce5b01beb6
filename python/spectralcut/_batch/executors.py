"""Map a function over jobs, in order and with bounded read-ahead, on threads or a Dask cluster."""

import itertools
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from .cluster import ClusterMap

#: Takes a job, a thread count, and whether it has exclusive use of all workers. It may raise.
type JobFunction[Job] = Callable[[Job, int, bool], Any]

_JOBS_PER_THREAD = 4  # in flight, so that one slow image leaves no thread idle


class NeedsAllWorkers(Exception):
    """Raised by a job that is parallel itself, so that it is run again with exclusive use."""


@dataclass(frozen=True)
class Executor:
    threads: int
    client: Any = None  #: a `distributed.Client`, or None to use threads

    def map[Job](
        self, function: JobFunction[Job], jobs: Iterable[Job]
    ) -> Generator[tuple[Job, Any]]:
        """Yield each job with the value that `function` returned or the exception it raised."""
        if self.client is None:
            outcomes = self._map_on_threads(function, iter(jobs))
        else:
            call = partial(_call_capturing_error, function, threads=1)
            outcomes = ClusterMap(self.client, call).map(iter(jobs))
        with closing(outcomes):
            for job, outcome in outcomes:
                if isinstance(outcome, NeedsAllWorkers):
                    outcome = self._run_exclusively(function, job)
                yield job, outcome

    def _run_exclusively[Job](self, function: JobFunction[Job], job: Job) -> Any:
        import dask

        with dask.config.set(scheduler=self.client or "threads", num_workers=self.threads):
            return _call_capturing_error(function, job, self.threads, is_exclusive=True)

    def _map_on_threads[Job](
        self, function: JobFunction[Job], jobs: Iterator[Job]
    ) -> Generator[tuple[Job, Any]]:
        first_jobs = list(itertools.islice(jobs, self.threads))
        jobs, pool_size = itertools.chain(first_jobs, jobs), max(1, len(first_jobs))

        def run_job(job: Job) -> tuple[Job, Any]:
            return job, _call_capturing_error(function, job, self.threads // pool_size)

        if pool_size == 1:  # on the calling thread, where Ctrl-C can interrupt the call itself
            yield from map(run_job, jobs)
            return
        pool = ThreadPoolExecutor(pool_size, thread_name_prefix="spectralcut")
        try:
            yield from pool.map(run_job, jobs, buffersize=_JOBS_PER_THREAD * pool_size)
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def open_executor(threads: int, scheduler: Any) -> Iterator[Executor]:
    """`scheduler` is None, a `distributed.Client`, or the argument to create one with."""
    with ExitStack() as stack:
        if scheduler is not None:
            from distributed import Client

            if not isinstance(scheduler, Client):
                scheduler = stack.enter_context(Client(scheduler, set_as_default=False))
        yield Executor(threads, scheduler)


def _call_capturing_error[Job](
    function: JobFunction[Job], job: Job, threads: int, is_exclusive: bool = False
) -> Any:
    try:
        return function(job, threads, is_exclusive)
    except Exception as error:
        # A traceback would keep the pixels of every failed image alive.
        error.__cause__ = error.__context__ = None
        return error.with_traceback(None)
