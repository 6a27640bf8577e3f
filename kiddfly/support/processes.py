"""Run jobs in worker processes on this machine."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from kiddfly.errors import InputError
from kiddfly.support.checks import missing_extra
from kiddfly.support.cluster import Backend, unpack_and_run

_WATCH_SECONDS = 0.5

_packed_function = b""  # in a worker, what it runs on each job


def _begin_worker(parent: int, packed_function: bytes) -> None:
    """Ctrl-C is for the parent to act on, and a worker must not outlive one that was killed."""
    global _packed_function
    _packed_function = packed_function

    def watch() -> None:
        while os.getppid() == parent:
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
    except ImportError:
        raise missing_extra("arena", "running in worker processes") from None
    arguments = os.getpid(), cloudpickle.dumps(function)
    pool = loky.ProcessPoolExecutor(workers, initializer=_begin_worker, initargs=arguments)

    def finish(job: Any, result: Callable[[], Any]) -> Any:
        try:
            return result()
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
        submit = partial(pool.submit, _run, packed)
        try:
            return partial(finish, job, submit().result)
        except loky.BrokenProcessPool:  # the jobs before this one are still to be reported
            return partial(finish, job, submit)

    try:
        yield start, lambda: workers
    finally:
        pool.shutdown(kill_workers=True)
