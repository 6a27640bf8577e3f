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

from kiddfly.errors import InputError
from kiddfly.support.checks import missing_extra, whole_number

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

Start = Callable[[Any], Callable[[], Any]]
"""Starts a job, and returns a function that waits for its result."""

LOCAL = "local"
MAX_THREADS = 1024
_JOBS_AHEAD_PER_WORKER = 2
_RETRIES = 3


class SplitCall:
    """Ordinary threads running kernels that let go of the GIL. Numba's own do not survive fork."""

    def __init__(self, threads: int) -> None:
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def run(self, task: Callable[[int, int], None], count: int) -> None:
        """Call `task(start, stop)` on ranges that cover range(count), and wait for all."""
        shares = min(self.threads, count)
        if shares == 1:
            task(0, count)
            return
        if self._pool is None or self._process != os.getpid():  # a fork copies no threads
            self._pool, self._process = ThreadPoolExecutor(self.threads - 1), os.getpid()
        own, *others = itertools.pairwise(count * share // shares for share in range(shares + 1))
        futures = [self._pool.submit(task, *span) for span in others]
        try:
            task(*own)
        finally:
            wait(futures)
        for future in futures:
            future.result()

    def close(self) -> None:
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None


class Stop(threading.Event):
    """Asks jobs on this machine to give up. One sent elsewhere is cancelled by Ray instead."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Stop, ()


def run_jobs(
    function: Callable[[_Job], _Result],
    jobs: Iterable[_Job],
    workers: int,
    ray: str | bool = False,
    on_exit: Callable[[], None] = lambda: None,
) -> Generator[_Result, None, None]:
    """Give the results in order. Jobs are taken as there is room, so `jobs` may be endless.

    Close the iterator to stop early; `on_exit` can then tell running jobs to give up.
    `ray` is True or "local" for a Ray on this machine with that many workers, or a cluster's
    address; a Ray that is already running is used as it is.
    """
    workers = whole_number("workers", workers, 1, MAX_THREADS)
    backend: AbstractContextManager[tuple[Start, int]] = (
        _on_ray(function, workers, ray) if ray else _on_threads(function, workers)
    )
    with backend as (start, width):
        started = map(start, jobs)
        waiting = deque(itertools.islice(started, _JOBS_AHEAD_PER_WORKER * width))
        try:
            while waiting:
                yield waiting.popleft()()
                waiting.extend(itertools.islice(started, 1))
        finally:
            on_exit()


@contextmanager
def _on_threads(function: Callable[[Any], Any], workers: int) -> Iterator[tuple[Start, int]]:
    if workers == 1:  # on the caller's own thread, Ctrl-C and debuggers work at once
        yield (lambda job: partial(function, job)), 1
        return
    pool = ThreadPoolExecutor(workers)
    try:
        yield (lambda job: pool.submit(function, job).result), workers
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _on_ray(
    function: Callable[[Any], Any], workers: int, address: str | bool
) -> Iterator[tuple[Start, int]]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise missing_extra("ray", "running on Ray") from None
    is_ours, is_local = not ray.is_initialized(), address is True or address == LOCAL
    if is_ours:
        settings = {"num_cpus": workers, "include_dashboard": False} if is_local else {}
        try:
            ray.init(LOCAL if is_local else address, logging_level="ERROR", **settings)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"cannot reach Ray at {address}: {error}") from None
    # A job depends only on its arguments, so one whose worker died is simply run again.
    task, running = ray.remote(max_retries=_RETRIES)(function), set()

    def finish(reference: Any) -> Any:
        try:
            result = ray.get(reference)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        running.discard(reference)
        return result

    def start(job: Any) -> Callable[[], Any]:
        running.add(reference := task.remote(job))
        return partial(finish, reference)

    try:
        yield start, max(int(ray.cluster_resources().get("CPU", 1)), 1)
    finally:
        for reference in running:
            ray.cancel(reference)
        if is_ours:
            ray.shutdown()
