"""Parallel work: `SplitCall` shares one call among threads, and `run_jobs` runs many jobs.

Jobs run on threads, in worker processes or as Ray tasks, each of which is a `Backend`.
"""

import itertools
import os
import pickle
import re
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from typing import Any, TypeVar

from kiddfly.errors import InputError
from kiddfly.support.checks import missing_extra, whole_number
from kiddfly.support.interrupts import stop_this_thread_on
from kiddfly.support.machine import cores_at_hand

Backend = tuple[Callable[[Any], Callable[[], Any]], Callable[[], int]]
"""One function starts a job and returns a way to wait for its result. One counts the workers."""

LOCAL = "local"
RAY_ADDRESS = re.compile(r"auto|local|\w+://.+|(?!mcts:|alphabeta:|guided:|minimax:).+:[0-9]+")
"""It tells an address from a policy or a game that follows a bare `--ray`."""
_RETRIES = 3


@lru_cache(maxsize=1)
def _unpacked(packed_function: bytes) -> Any:
    return pickle.loads(packed_function)


def unpack_and_run(packed_function: bytes, packed_job: bytes) -> Any:
    """A worker unpacks the function only once, as it may hold much, such as a pool of games."""
    return _unpacked(packed_function)(pickle.loads(packed_job))


@contextmanager
def ray_at(address: str | bool, workers: int) -> Iterator[Any]:
    """The module, once it is connected. A Ray that is already running is used as it is."""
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
    try:
        yield ray
    finally:
        if is_ours:
            ray.shutdown()


def cores_of(ray: Any) -> int:
    """Count them afresh each time, since a cluster may grow while it works."""
    return max(int(ray.cluster_resources().get("CPU", 1)), 1)


@contextmanager
def on_ray(
    ray: Any, function: Callable[[Any], Any], on_death: Callable[[Any, str], Any] | None
) -> Iterator[Backend]:
    # A job depends only on its arguments, so one whose worker died is simply run again.
    task, running = ray.remote(max_retries=_RETRIES)(unpack_and_run), set()

    def finish(job: Any, reference: Any) -> Any:
        try:
            result = ray.get(reference)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError as error:
            if on_death is None:
                raise
            result = on_death(job, f"its Ray worker was lost for good ({type(error).__name__})")
        running.discard(reference)
        return result

    def start(job: Any) -> Callable[[], Any]:
        # As bytes, since Ray would hand a policy its own arrays as read-only shared memory.
        running.add(reference := task.remote(shared, ray.cloudpickle.dumps(job)))
        return partial(finish, job, reference)

    try:
        shared = ray.put(ray.cloudpickle.dumps(function))
        yield start, partial(cores_of, ray)
    finally:
        for reference in running:
            ray.cancel(reference)


_WATCH_SECONDS = 0.5
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

_packed_function = b""  # in a worker, what it runs on each job


def _begin_worker(parent: int, packed_function: bytes) -> None:
    """Ctrl-C is for the parent to act on, and a worker must not outlive one that was killed."""
    import psutil

    global _packed_function
    _packed_function, first = packed_function, os.getppid()

    def watch() -> None:
        while os.getppid() == first and psutil.pid_exists(parent):  # Windows keeps the first
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    sys.stdout = sys.stderr  # what a policy prints must not end up in a command's JSON


def run_in_worker(packed_job: bytes) -> Any:
    return unpack_and_run(_packed_function, packed_job)


def process_pools(function: Callable[[Any], Any], workers: int) -> Callable[[int], Any]:
    """A maker of pools of a given size, whose processes share the cores among so many `workers`.

    Unlike Python's own pool, loky's takes closures, and does not run the main script again.
    """
    try:
        import loky
        import psutil  # noqa: F401  # without it, loky needs `pgrep` to stop its workers
    except ImportError:
        raise missing_extra("arena", "running in worker processes") from None
    arguments = os.getpid(), packed_with_policies(function)
    share = str(max(cores_at_hand() // workers, 1))
    is_set = any(name in os.environ for name in _THREAD_VARIABLES)
    variables = {} if is_set else dict.fromkeys(_THREAD_VARIABLES, share)
    return partial(
        loky.ProcessPoolExecutor, initializer=_begin_worker, initargs=arguments, env=variables
    )


def packed_with_policies(value: Any) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise InputError(
            f"a policy cannot be sent to a worker process ({error}); give it by its name, "
            "as package.module:object"
        ) from None


@contextmanager
def on_processes(
    function: Callable[[Any], Any], workers: int, on_death: Callable[[Any, str], Any] | None
) -> Iterator[Backend]:
    new_pool = process_pools(function, workers)
    pools = {"shared": new_pool(workers), "alone": new_pool(1)}  # neither starts until it has a job

    def submit(name: str, packed: bytes) -> Any:
        try:
            return pools[name].submit(run_in_worker, packed)
        except BrokenExecutor:
            pools[name].shutdown(kill_workers=True)
            pools[name] = new_pool(workers if name == "shared" else 1)
            return pools[name].submit(run_in_worker, packed)

    def finish(job: Any, packed: bytes, future: Any) -> Any:
        """One death fails every waiting job, so each is run again alone, to find the cause."""
        with suppress(BrokenExecutor):
            return future.result()
        try:
            return submit("alone", packed).result()
        except BrokenExecutor:
            if on_death is None:
                raise
            return on_death(job, "a worker process died")

    def start(job: Any) -> Callable[[], Any]:
        packed = packed_with_policies(job)
        return partial(finish, job, packed, submit("shared", packed))

    try:
        yield start, lambda: workers
    finally:
        for pool in pools.values():
            pool.shutdown(kill_workers=True)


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
    with ExitStack() as held:
        if ray:
            backend = on_ray(held.enter_context(ray_at(ray, workers)), function, on_death)
        elif processes:
            backend = on_processes(function, workers, on_death)
        else:
            backend = _on_threads(function, workers)
        start, count_workers = held.enter_context(backend)
        started, waiting = map(start, jobs), deque[Callable[[], _Result]]()
        while True:
            free = _JOBS_AHEAD_PER_WORKER * count_workers() - len(waiting)
            waiting.extend(itertools.islice(started, max(free, 0)))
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
