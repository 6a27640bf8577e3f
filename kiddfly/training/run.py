"""A training run, from its request or its checkpoint to the end of its budget."""

import json
import time
from collections.abc import Callable, Generator, Iterator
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
from kiddfly.training.alphazero import AlphaZero
from kiddfly.training.entity_agent import EntityAgent
from kiddfly.training.folder import Checkpoint, Folder, Row, StoredNetwork, as_arrays, as_tensors
from kiddfly.training.imitation import Imitation
from kiddfly.training.learner import Learner
from kiddfly.training.lessons import Lessons
from kiddfly.training.mlp import DenseAgent
from kiddfly.training.own_model import told_in_a_line
from kiddfly.training.ppo import PPO
from kiddfly.training.request import BUDGETS, MINUTES, PASSES, Request
from kiddfly.training.scores import evaluated
from kiddfly.training.td import TD

_LEARNERS: dict[str, Callable[..., Learner]] = {"td": TD, "ppo": PPO, "alphazero": AlphaZero}
_CHECKPOINT_SECONDS = 15
_LEAST_WORK_PER_SAVE = 30  # times as long as the saving takes, for a large model or window
_LEARNER_STREAM, _ACTOR_STREAM, _TORCH_STREAM, _MODEL_STREAM = range(4)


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


def _seed_torch(seed: list[int]) -> None:
    torch.manual_seed(int(np.random.default_rng(seed).integers(2**32)))  # it keeps only 32 bits


class Run:
    """It reads and checks all that it needs, and writes nothing until it is told to `train`."""

    _budget: dict[str, Any]

    def __init__(self, request: Request, folder: Folder) -> None:
        self.request, self._folder, self._device = request, folder, _device(request.device)
        self._lessons = None if request.dataset is None else Lessons(request.dataset)
        torch.set_num_threads(request.learner_threads)
        _seed_torch([_MODEL_STREAM, request.seed])
        if (saved := folder.read_checkpoint(request.pool[0])) is None:
            self._begin()
        else:
            self._resume(saved)
        budget = {name: getattr(request, name) for name in BUDGETS}
        if any(budget.values()):
            self._budget = budget
        if request.temperature is not None:
            self._temperature = request.temperature
        _seed_torch(self._seed(_TORCH_STREAM))

    def _begin(self) -> None:
        given = plan.starting_network(self.request)
        self._settle(plan.usual_unit(self.request.pool, given, self._lessons), given)
        most = None if self._lessons is None else PASSES * len(self._lessons)
        self._budget = {"minutes": MINUTES, "decisions": most}
        self._temperature, self.log = self.request.usual_temperature, list[Row]()
        self._commands = given.command.splitlines() if given else []
        self.agent = plan.first_agent(self.request, given, self._device)
        self._learner = self._new_learner()

    def _resume(self, saved: Checkpoint) -> None:
        given = None
        with suppress(InputError):  # the checkpoint has the network
            given = plan.starting_network(self.request)
        self._settle(saved.unit, given)
        if self.request.start == saved.recipe.get("from") == "baseline":  # an upgrade replaces it
            self._recipe["from_contents"] = saved.recipe.get("from_contents")
        plan.require_same(saved.recipe, self._recipe, self.request, self._folder.path)
        if given is None:  # so that the file is known again if it comes back
            self._recipe["from_contents"] = saved.recipe.get("from_contents")
        if not self.request.force:
            self._folder.require_own_network(saved.commands)
        self._budget, self._temperature = saved.budget, saved.temperature
        self._commands, self.log = saved.commands, json.loads(saved.log)
        self.agent = plan.saved_agent(self.request, saved, self._device)
        self._learner = self._new_learner()
        self._learner.optimiser.load(saved.optimiser)
        self._learner.window.extend(map(as_arrays, saved.window))

    def _settle(self, unit: dict[str, Any], given: TrainedPolicy | None) -> None:
        """Have the games pay in this `unit`, but for any rewards that were asked for."""
        free = {name: unit[name] for name in unit if name not in self.request.given_options}
        self.request = replace(self.request, pool=paying_in(free, self.request.pool))
        self._unit, self._recipe = unit, plan.recipe_of(self.request, given, self._lessons)

    def _new_learner(self) -> Learner:
        given = self.agent, self.request, self._seed(_LEARNER_STREAM)
        if self._lessons is not None:
            return Imitation(*given, self._lessons.columns(self.request.pool))
        return _LEARNERS[self.request.method](*given)

    def _seed(self, stream: int) -> list[int]:
        """Games under way are not in a checkpoint, so a run that goes on deals new ones."""
        return [stream, len(self.log), self.request.seed]

    def total(self, column: str) -> float:
        return self.log[-1][column] if self.log else 0

    def part_done(self) -> float:
        limits = [(*BUDGETS[name], most) for name, most in self._budget.items() if most]
        return min(max(self.total(column) / unit / most for column, unit, most in limits), 1.0)

    def _network(self) -> TrainedPolicy:
        command = shared_command(" && ".join(self._commands))
        return self.agent.network_to_save(temperature=self._temperature, command=command)

    def train(self) -> Generator[Snapshot | None, None, None]:
        """It yields after each update, with the snapshot if one was taken."""
        is_due = self.part_done() < 1
        if is_due and self.request.command not in self._commands:
            self._commands.append(self.request.command)
        self._save()  # even with nothing left to do, as a kill may have come halfway through one
        free = {name: getattr(self.request, name) for name in ("snapshots", "games")}
        free |= {"precision": self.request.arithmetic}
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
        name = self.request.model_name
        with told_in_a_line(name, "failed as it learnt") if name else nullcontext():
            figures = self._learner.learn(played.columns, 1 - self.part_done())
        seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_before
        spent = {"update": 1, "decisions": played.decisions, "seconds": seconds}
        spent |= {"cpu_seconds": cpu_seconds + played.cpu_seconds}
        row = {column: self.total(column) + more for column, more in spent.items()}
        row |= {"decisions_per_second": played.decisions / seconds}
        self.log.append({**row, **figures, **(played.figures or {})})

    def _take_snapshot(self) -> Snapshot:
        request, network = self.request, self._network()
        try:
            self.agent.checked(network)
        except InputError:
            self._save()  # which keeps the weights, and then refuses their export too
            raise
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
        network = self._network()  # first, as it may find that the run has diverged
        model: dict[str, Any] = {"network": None, "weights": {}, "sample": {}}
        if isinstance(agent, DenseAgent):
            model |= {"network": StoredNetwork.of(agent.network())}
        elif isinstance(agent, EntityAgent):
            model |= {"weights": agent.state_dict()}
        else:
            sample = {**agent.sample, "outputs": agent.sample_outputs()}
            model |= {"weights": agent.state_dict(), "sample": as_tensors(sample)}
        checkpoint = Checkpoint(
            recipe=self._recipe,
            budget=self._budget,
            commands=self._commands,
            unit=self._unit,
            temperature=self._temperature,
            **model,
            window=list(map(as_tensors, self._learner.window)),
            optimiser=[part.state_dict() for part in self._learner.optimiser.parts],
            log=json.dumps(self.log),
        )
        self._folder.write_checkpoint(checkpoint, self.log)
        self._folder.update(self._folder.network, agent.checked(network).save)
        now = time.perf_counter()
        self._next_save = now + max(_CHECKPOINT_SECONDS, _LEAST_WORK_PER_SAVE * (now - began))
