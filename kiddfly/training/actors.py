"""Who plays the games: the learner between its updates, or actors elsewhere while it learns.

The actors share an update's games equally, so their number changes no hyperparameter. Each is given
its next job, with the latest weights, as its last one is taken. So its data is an update old.
"""

import itertools
import math
import pickle
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from kiddfly.errors import InputError
from kiddfly.policies.names import portable
from kiddfly.support.machine import cores_at_hand, keeping_freed_memory
from kiddfly.support.parallel import ray_at
from kiddfly.support.workers import Processes, RayActors, WorkerLost, Workers
from kiddfly.training.request import Request
from kiddfly.training.rollout import Experience, joined
from kiddfly.training.selfplay import Player, Setup

if TYPE_CHECKING:  # an actor's process never imports torch
    from kiddfly.training.agent import Agent

_LEAST_GAMES = 32  # for an actor, as a smaller batch is mostly overhead
_DEATHS_PER_ACTOR = 3  # with no result between them, after which the run gives up
_LOOK_AROUND_SECONDS = 1


class Source(Protocol):
    def gather(self) -> Experience:
        """An update's worth, for the agent as it is now."""


class _InTurn:
    def __init__(self, agent: "Agent", setup: Setup, seed: Sequence[int], threads: int) -> None:
        setup.warm_up(model := agent.acting())
        if agent.device.type != "cpu" and not model.is_compiled:
            threads = 1  # a GPU wants whole batches
        self._agent, self._games = agent, setup.self_play(seed, setup.settings.num_envs, threads)

    def gather(self) -> Experience:
        return self._games.play(self._agent.acting())


class _Actor:
    """In a worker, it keeps its games from one job to the next."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._idle_since = setup, 0.0
        self._games: Player | None = None

    def __call__(self, task: tuple[bytes, tuple[Sequence[int], int]]) -> Experience:
        weights, (seed, num_envs) = task
        if self._games is None:
            self._setup.warm_up(pickle.loads(weights).as_model)
            self._idle_since = time.perf_counter()
        waited, began = time.perf_counter() - self._idle_since, time.process_time()
        if self._games is None or self._games.settings.num_envs != num_envs:
            self._games = self._setup.self_play(seed, num_envs)
        with keeping_freed_memory():
            played = self._games.play(pickle.loads(weights).as_model)
        self._idle_since = time.perf_counter()
        return played._replace(cpu_seconds=time.process_time() - began, figures={"waited": waited})


class _Job(NamedTuple):
    worker: Any
    version: int
    """That of the weights, which is the number of updates before them."""
    is_first: bool


class _Elsewhere:
    def __init__(
        self, agent: "Agent", settings: Any, seed: Sequence[int], workers: Workers
    ) -> None:
        self._agent, self._settings, self._workers = agent, settings, workers
        self._seeds = ([number, *seed] for number in itertools.count(1))
        self._jobs: dict[Future[Any], _Job] = {}
        self._version = self._deaths = 0

    def begin(self) -> None:
        """Wait for the first actor, so that its start is not timed as training."""
        self._publish()
        self._next_done()

    def _publish(self) -> None:
        self._weights = self._workers.share(pickle.dumps(self._agent.network()))

    def _give_job(self, worker: Any, is_first: bool) -> None:
        games = self._settings.num_envs
        shares = min(self._wanted, max(games // _LEAST_GAMES, 1))
        job = next(self._seeds), math.ceil(games / shares)
        future = self._workers.submit(worker, self._weights, job)
        self._jobs[future] = _Job(worker, self._version, is_first)

    def _next_done(self) -> Future[Any]:
        """The oldest of the jobs that are done, so that every actor has its turn."""
        while True:
            self._wanted = self._workers.wanted()
            for _ in range(self._wanted - len(self._jobs)):
                self._give_job(self._workers.start(), is_first=True)
            if done := wait(self._jobs, _LOOK_AROUND_SECONDS, FIRST_COMPLETED).done:
                return next(future for future in self._jobs if future in done)

    def _take(self, future: Future[Any]) -> Experience | None:
        """It is None if the actor has died, and `_next_done` then starts another."""
        worker = self._jobs[future].worker
        try:
            played: Experience = self._workers.result(future)
        except WorkerLost as cause:
            self._deaths += 1
            if self._deaths >= _DEATHS_PER_ACTOR * len(self._jobs):
                raise InputError(
                    f"{self._deaths} actors in a row were lost ({cause}), perhaps for lack of "
                    "memory; the same command goes on from the checkpoint"
                ) from None
            warnings.warn(f"an actor was lost ({cause}), and is replaced", stacklevel=1)
            self._workers.stop(self._jobs.pop(future).worker)
            return None
        self._deaths = 0
        self._give_job(worker, is_first=False)
        del self._jobs[future]
        return played

    def gather(self) -> Experience:
        self._publish()
        parts, ages, waited = list[Experience](), [], 0.0
        while (
            sum(part.decisions for part in parts) < self._settings.num_envs * self._settings.steps
        ):
            began = time.perf_counter()
            version = self._jobs[future := self._next_done()].version
            waited += time.perf_counter() - began
            if (played := self._take(future)) is not None:
                parts.append(played)
                ages.append(self._version - version)
        self._version += 1
        columns, decisions, cpu_seconds, reports = zip(*parts, strict=True)
        actors = sum(not job.is_first for job in self._jobs.values())
        figures = {
            "actors": actors,
            "staleness": float(np.average(ages, weights=decisions)),
            "learner_waited": waited,
            "actors_waited": sum(report["waited"] for report in reports) / actors,
            "actor_cpu_seconds": sum(cpu_seconds),
            "megabytes": sum(column.nbytes for each in columns for column in each.values()) / 1e6,
        }
        return Experience(joined(columns), sum(decisions), sum(cpu_seconds), figures)

    def close(self) -> None:
        for job in self._jobs.values():
            self._workers.stop(job.worker)


@contextmanager
def playing(agent: "Agent", request: Request, seed: Sequence[int]) -> Iterator[Source]:
    opponent = request.opponent and portable(request.against, request.opponent)
    given = request.settings, opponent, request.opening_length, request.symmetries
    setup = Setup(request.method, request.pool, *given, agent.hides_limit())
    if not request.has_actors:
        yield _InTurn(agent, setup, [0, *seed], request.learner_threads)
        return
    with ExitStack() as held:
        workers: Workers
        if request.ray:
            ray = held.enter_context(ray_at(request.ray, request.workers or cores_at_hand()))
            workers = RayActors(ray, _Actor(setup), request.workers)
        else:
            workers = Processes(_Actor(setup), request.workers or 1)
        actors = held.enter_context(closing(_Elsewhere(agent, request.settings, seed, workers)))
        actors.begin()
        yield actors
