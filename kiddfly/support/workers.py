"""Workers that keep their state from one job to the next, as processes or as Ray's actors.

Each has its own copy of one function, which it calls with a pair: bytes that all share, and a job.
"""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from kiddfly.support.parallel import (
    cores_of,
    packed_with_policies,
    process_pools,
    run_in_worker,
)

Function = Callable[[tuple[bytes, Any]], Any]


class WorkerLost(Exception):
    """It died, or its machine did."""


class Workers(ABC):
    @abstractmethod
    def wanted(self) -> int:
        """How many there is room for just now."""

    @abstractmethod
    def start(self) -> Any:
        """A new worker."""

    @abstractmethod
    def stop(self, worker: Any) -> None: ...

    def share(self, contents: bytes) -> Any:
        """What `submit` takes in their place."""
        return contents

    @abstractmethod
    def submit(self, worker: Any, shared: Any, job: Any) -> Future[Any]: ...

    @abstractmethod
    def result(self, future: Future[Any]) -> Any:
        """Raises WorkerLost, or whatever the function raised."""


class Processes(Workers):
    """Each has a pool of its own, since one death fails all the jobs of a pool."""

    def __init__(self, function: Function, count: int) -> None:
        self._new_pool, self._count = process_pools(function, count), count

    def wanted(self) -> int:
        return self._count

    def start(self) -> Any:
        return self._new_pool(1)

    def stop(self, worker: Any) -> None:
        worker.shutdown(kill_workers=True)

    def submit(self, worker: Any, shared: bytes, job: Any) -> Future[Any]:
        future = Future[Any]()
        try:
            future = worker.submit(run_in_worker, pickle.dumps((shared, job)))
        except BrokenExecutor as error:  # it died while it had no job
            future.set_exception(error)
        return future

    def result(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except BrokenExecutor:
            raise WorkerLost("its process died") from None


class _Host:
    def __init__(self, packed_function: bytes) -> None:
        self._packed = packed_function
        self._function: Any = None

    def run(self, shared: bytes, job: Any) -> Any:
        """The function is unpacked here, so that a failure to do so is not taken for a death."""
        self._function = self._function or pickle.loads(self._packed)
        return self._function((shared, job))


class RayActors(Workers):
    """With no `count`, there is one for each of the cluster's CPUs."""

    def __init__(self, ray: Any, function: Function, count: int | None) -> None:
        self._ray, self._count, self._host = ray, count, ray.remote(num_cpus=1)(_Host)
        self._function = ray.put(packed_with_policies(function))

    def wanted(self) -> int:
        cores = cores_of(self._ray)
        return min(cores, self._count or cores)

    def start(self) -> Any:
        return self._host.remote(self._function)

    def stop(self, worker: Any) -> None:
        self._ray.kill(worker)

    def share(self, contents: bytes) -> Any:
        return self._ray.put(contents)  # so that each node fetches it once

    def submit(self, worker: Any, shared: Any, job: Any) -> Future[Any]:
        future: Future[Any] = worker.run.remote(shared, job).future()
        return future

    def result(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except self._ray.exceptions.RayError as error:
            raise WorkerLost(f"Ray reports {type(error).__name__}") from None
