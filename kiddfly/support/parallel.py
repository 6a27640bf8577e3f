"""Parallel work: `SplitCall` shares one call among threads, and `run_jobs` runs many jobs."""

import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, TypeVar

from kiddfly.support.checks import whole_number
from kiddfly.support.cluster import Backend, on_ray
from kiddfly.support.interrupts import stop_this_thread_on
from kiddfly.support.processes import on_processes

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

MAX_THREADS = 1024
_JOBS_AHEAD_PER_WORKER = 2


class SplitCall:
    """Ordinary threads running kernels that let go of the GIL. Numba's own do not survive fork."""

    def __init__(self, threads: int) -> None:
        self.count = whole_number("threads", threads, 1, MAX_THREADS)
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def run(self, task: Callable[[slice], _Result], rows: int) -> list[_Result]:
        """Call the task on slices that cover so many rows, and wait for all."""
        if self._pool is None or self._process != os.getpid():  # a fork copies no threads
            self._pool, self._process = ThreadPoolExecutor(max(self.count - 1, 1)), os.getpid()
        ends = [rows * share // self.count for share in range(self.count + 1)]
        own, *others = map(slice, ends, ends[1:])
        futures = [self._pool.submit(task, part) for part in others if part.start < part.stop]
        try:
            return [task(own), *[future.result() for future in futures]]
        finally:
            wait(futures)

    def close(self) -> None:
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None


def run_jobs(
    function: Callable[[_Job], _Result],
    jobs: Iterable[_Job],
    workers: int,
    ray: str | bool = False,
    on_death: Callable[[_Job, str], _Result] | None = None,
    processes: bool = False,
) -> Generator[_Result, None, None]:
    """Give the results in order. Jobs are taken as there is room, so `jobs` may be endless.

    Close the iterator to stop early; running jobs then give up at their next `checkpoint`.
    `ray` is True or "local" for a Ray on this machine with that many workers, or a cluster's
    address; a Ray that is already running is used as it is. Without Ray the workers are threads,
    or `processes`. If a job is lost with its worker, `on_death` makes its result from the job and
    the cause. Each worker is sent the `function` once, so bind to it what all the jobs share.
    """
    workers = whole_number("workers", workers, 1, MAX_THREADS)
    backend: AbstractContextManager[Backend]
    if ray:
        backend = on_ray(function, workers, ray, on_death)
    elif processes:
        backend = on_processes(function, workers, on_death)
    else:
        backend = _on_threads(function, workers)
    with backend as (start, count_workers):
        started, waiting = map(start, jobs), deque[Callable[[], _Result]]()
        while True:
            room = _JOBS_AHEAD_PER_WORKER * count_workers() - len(waiting)
            waiting.extend(itertools.islice(started, max(room, 0)))
            if not waiting:
                return
            yield waiting.popleft()()


@contextmanager
def _on_threads(function: Callable[[Any], Any], workers: int) -> Iterator[Backend]:
    if workers == 1:  # on the caller's own thread, Ctrl-C and debuggers work at once
        yield (lambda job: partial(function, job)), lambda: 1
        return
    stop = threading.Event()
    pool = ThreadPoolExecutor(workers, initializer=stop_this_thread_on, initargs=(stop,))
    try:
        yield (lambda job: pool.submit(function, job).result), lambda: workers
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
