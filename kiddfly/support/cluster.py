"""Run jobs as Ray tasks."""

import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

from kiddfly.errors import InputError
from kiddfly.support.checks import missing_extra

Backend = tuple[Callable[[Any], Callable[[], Any]], Callable[[], int]]
"""One function starts a job and returns a way to wait for its result. One counts the workers."""

LOCAL = "local"
_RETRIES = 3


@lru_cache(maxsize=1)
def _unpacked(packed_function: bytes) -> Any:
    return pickle.loads(packed_function)


def unpack_and_run(packed_function: bytes, packed_job: bytes) -> Any:
    """A worker unpacks the function only once, as it may hold much, such as a pool of games."""
    return _unpacked(packed_function)(pickle.loads(packed_job))


@contextmanager
def on_ray(
    function: Callable[[Any], Any],
    workers: int,
    address: str | bool,
    on_death: Callable[[Any, str], Any] | None,
) -> Iterator[Backend]:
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
        # Counted afresh each time, since a cluster may grow while the jobs run.
        yield start, lambda: max(int(ray.cluster_resources().get("CPU", 1)), 1)
    finally:
        for reference in running:
            ray.cancel(reference)
        if is_ours:
            ray.shutdown()
