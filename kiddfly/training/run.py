"""A training run, from its request or its checkpoint to the end of its budget."""

import json
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from kiddfly.core.loading import paying_in
from kiddfly.errors import InputError, NotFiniteError
from kiddfly.policies.trained import TrainedPolicy
from kiddfly.support.machine import cores_at_hand
from kiddfly.support.sharing import shared_command
from kiddfly.training import plan
from kiddfly.training.actors import Source, playing
from kiddfly.training.agent import Agent
from kiddfly.training.alphazero import AlphaZero
from kiddfly.training.folder import Checkpoint, Folder, Row, StoredNetwork
from kiddfly.training.imitation import Imitation
from kiddfly.training.learner import Learner
from kiddfly.training.lessons import Lessons
from kiddfly.training.mlp import DenseAgent
from kiddfly.training.own_model import new_agent
from kiddfly.training.ppo import PPO
from kiddfly.training.request import MINUTES, PASSES, TEMPERATURE, Request
from kiddfly.training.scores import evaluated

_CHECKPOINT_SECONDS = 15
_LEAST_WORK_PER_SAVE = 30  # times as long as the saving takes, for a large model or window
_LEARNER_STREAM, _ACTOR_STREAM, _TORCH_STREAM = range(3)
_SPENT = {
    "minutes": ("seconds", 60),
    "cpu_minutes": ("cpu_seconds", 60),
    "decisions": ("decisions", 1),
}
"""Each kind of budget, with its column of the log and how many of those make one."""


class Snapshot(NamedTuple):
    file: Path
    results: dict[str, float]


def _device(name: str | None) -> torch.device:
    is_gpu = torch.cuda.is_available() if name is None else name == "gpu"
    try:
        device = torch.device("cuda" if is_gpu else name or "cpu")
        torch.zeros(1, device=device).item()
    except Exception as error:  # each kind of device fails in its own way
        raise InputError(f"--device {name}: {str(error).splitlines()[0]}") from None
    return device


@contextmanager
def torch_kept_as_it_is() -> Iterator[None]:
    """A run seeds torch and sets its threads, which its caller should not be left with."""
    threads = torch.get_num_threads()
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)


class Run:
    """It reads and checks all that it needs, and writes nothing until it is told to `train`."""

    def __init__(self, request: Request, folder: Folder) -> None:
        self._folder, saved, given = folder, folder.read_checkpoint(request.pool[0]), None
        device = _device(request.device)
        with suppress(InputError) if saved else nullcontext():  # a checkpoint has the network
            given = plan.starting_network(request)
        lessons = None if request.dataset is None else Lessons(request.dataset)
        self._unit = saved.unit if saved else plan.usual_unit(request.pool, given, lessons)
        unit = {name: self._unit[name] for name in self._unit if name not in request.given_options}
        self.request = request = replace(request, pool=paying_in(unit, request.pool))
        data = None if lessons is None else lessons.columns(request.pool)
        self._recipe = plan.recipe_of(request, given, lessons)
        if saved:
            plan.require_same(saved.recipe, self._recipe, request, folder.path)
            if given is None:  # so that the file is known again if it comes back
                self._recipe["from_contents"] = saved.recipe.get("from_contents")
            if not request.force:
                folder.require_own_network(saved.commands)
        self._budget: dict[str, Any] = {name: getattr(request, name) for name in _SPENT}
        if not any(self._budget.values()):
            most = PASSES * len(data["action"]) if data else None
            self._budget = saved.budget if saved else {"minutes": MINUTES, "decisions": most}
        usual = saved.temperature if saved else TEMPERATURE
        self._temperature = usual if request.temperature is None else request.temperature
        self._commands = saved.commands if saved else (given.command if given else "").splitlines()
        self.log: list[Row] = json.loads(saved.log) if saved else []

        torch.set_num_threads(request.learner_threads)
        torch.manual_seed(int(np.random.default_rng(self._seed(_TORCH_STREAM)).integers(2**32)))
        self.agent = (
            self._resumed(saved, device) if saved else plan.first_agent(request, given, device)
        )
        learning = self.agent, request, self._seed(_LEARNER_STREAM)
        kind: type[Learner] = PPO if request.method == "ppo" else AlphaZero
        self._learner = kind(*learning) if data is None else Imitation(*learning, data)
        if saved:
            self._learner.optimiser.load(saved.optimiser)
            self._learner.window += (
                {n: c.numpy() for n, c in part.items()} for part in saved.window
            )

    def _seed(self, stream: int) -> list[int]:
        """Games under way are not in a checkpoint, so a run that goes on deals new ones."""
        return [stream, len(self.log), self.request.seed]

    def _resumed(self, saved: Checkpoint, device: torch.device) -> Agent:
        if saved.network is not None:
            return DenseAgent(saved.network.network(self.request.pool), self.request.pool, device)
        agent = new_agent(self.request, device)
        try:
            agent.load_state_dict(saved.weights)
        except RuntimeError as error:
            cause = str(error).splitlines()[-1].strip()
            raise InputError(
                f"{self._folder.path} has the weights of another model: {cause}"
            ) from None
        return agent

    def total(self, column: str) -> float:
        return self.log[-1][column] if self.log else 0

    def part_done(self) -> float:
        limits = [(*_SPENT[name], most) for name, most in self._budget.items() if most]
        return min(max(self.total(column) / unit / most for column, unit, most in limits), 1.0)

    def network(self) -> TrainedPolicy:
        command = shared_command(" && ".join(self._commands))
        return self.agent.network_to_save(temperature=self._temperature, command=command)

    def train(self) -> Generator[Snapshot | None, None, None]:
        """It yields after each update, with the snapshot if one was taken."""
        is_due = self.part_done() < 1
        if is_due and self.request.command not in self._commands:
            self._commands.append(self.request.command)
        self._save()  # even with nothing left to do, as a kill may have come halfway through one
        free = {name: getattr(self.request, name) for name in ("snapshots", "games", "precision")}
        free |= {"threads": self.request.learner_threads, "workers": self.request.workers}
        free |= {"temperature": self._temperature, "commands": self._commands}
        self._folder.write_settings({**self._recipe, **self._budget, **free})
        if not is_due:
            return
        try:
            if isinstance(self._learner, Imitation):
                yield from self._updates(self._learner)
            else:
                with playing(self.agent, self.request, self._seed(_ACTOR_STREAM)) as source:
                    yield from self._updates(source)
        except NotFiniteError as error:
            raise InputError(
                f"training has diverged, as {error}; its last good state is saved. Start again, "
                "with another --out and a lower learning_rate"
            ) from None

    def _updates(self, source: Source) -> Iterator[Snapshot | None]:
        while (before := self.part_done()) < 1:
            self._update(source)
            wanted = self.request.snapshots
            is_due = int(wanted * self.part_done()) > int(wanted * before)
            snapshot = self._take_snapshot() if is_due else None
            self._folder.write_events(self.log[-1])
            if time.perf_counter() > self._next_save:
                self._save()
            yield snapshot

    def _update(self, source: Source) -> None:
        began, cpu_before = time.perf_counter(), time.process_time()
        played = source.gather()
        figures = self._learner.learn(played.columns, 1 - self.part_done())
        seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_before
        spent = {"update": 1, "decisions": played.decisions, "seconds": seconds}
        spent |= {"cpu_seconds": cpu_seconds + played.cpu_seconds}
        row = {column: self.total(column) + more for column, more in spent.items()}
        row |= {"decisions_per_second": played.decisions / seconds}
        self.log.append({**row, **figures, **(played.figures or {})})

    def _take_snapshot(self) -> Snapshot:
        request, network = self.request, self.network()
        last = max(int(row.get("snapshot", 0)) for row in self.log)
        self.log[-1]["snapshot"], file = self._folder.add_snapshot(network, last)
        self._save()  # as the matches may take long
        results = evaluated(
            network, request.pool, request.games, request.threads or cores_at_hand()
        )
        if results:
            self.log[-1] |= results
            self._save()
        return Snapshot(file, results)

    def _save(self) -> None:
        began, agent = time.perf_counter(), self.agent
        network = self.network()  # first, as it may find that the run has diverged
        is_dense = isinstance(agent, DenseAgent)
        checkpoint = Checkpoint(
            recipe=self._recipe,
            budget=self._budget,
            commands=self._commands,
            unit=self._unit,
            temperature=self._temperature,
            network=StoredNetwork.of(agent.network()) if isinstance(agent, DenseAgent) else None,
            weights={} if is_dense else agent.state_dict(),
            window=[
                {n: torch.from_numpy(c) for n, c in part.items()} for part in self._learner.window
            ],
            optimiser=[part.state_dict() for part in self._learner.optimiser.parts],
            log=json.dumps(self.log),
        )
        self._folder.write_checkpoint(checkpoint, self.log)
        self._folder.update(self._folder.network, network.save)
        now = time.perf_counter()
        self._next_save = now + max(_CHECKPOINT_SECONDS, _LEAST_WORK_PER_SAVE * (now - began))
