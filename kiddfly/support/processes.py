"""Run jobs in worker processes on this machine."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from kiddfly.errors import InputError
from kiddfly.support.checks import missing_extra
from kiddfly.support.cluster import Backend, unpack_and_run
from kiddfly.support.machine import cores_at_hand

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


def _run(packed_job: bytes) -> Any:
    return unpack_and_run(_packed_function, packed_job)


@contextmanager
def on_processes(
    function: Callable[[Any], Any], workers: int, on_death: Callable[[Any, str], Any] | None
) -> Iterator[Backend]:
    """Unlike Python's own pool, loky's takes closures, and does not run the main script again."""
    try:
        import cloudpickle
        import loky
        import psutil  # noqa: F401  # without it, loky needs `pgrep` to stop its workers
    except ImportError:
        raise missing_extra("arena", "running in worker processes") from None
    arguments = os.getpid(), cloudpickle.dumps(function)
    share = str(max(cores_at_hand() // workers, 1))
    is_set = any(name in os.environ for name in _THREAD_VARIABLES)
    variables = {} if is_set else dict.fromkeys(_THREAD_VARIABLES, share)
    new_pool = partial(
        loky.ProcessPoolExecutor, initializer=_begin_worker, initargs=arguments, env=variables
    )
    pools = {"shared": new_pool(workers), "alone": new_pool(1)}  # neither starts until it has a job

    def submit(name: str, packed: bytes) -> Any:
        try:
            return pools[name].submit(_run, packed)
        except loky.BrokenProcessPool:
            pools[name].shutdown(kill_workers=True)
            pools[name] = new_pool(workers if name == "shared" else 1)
            return pools[name].submit(_run, packed)

    def finish(job: Any, packed: bytes, future: Any) -> Any:
        """One death fails every waiting job, so each is run again alone, to find the cause."""
        with suppress(loky.BrokenProcessPool):
            return future.result()
        try:
            return submit("alone", packed).result()
        except loky.BrokenProcessPool:
            if on_death is None:
                raise
            return on_death(job, "a worker process died")

    def start(job: Any) -> Callable[[], Any]:
        try:
            packed = cloudpickle.dumps(job)
        except Exception as error:
            raise InputError(
                f"a policy cannot be sent to a worker process ({error}); give it by its name, "
                "as package.module:object"
            ) from None
        return partial(finish, job, packed, submit("shared", packed))

    try:
        yield start, lambda: workers
    finally:
        for pool in pools.values():
            pool.shutdown(kill_workers=True)
