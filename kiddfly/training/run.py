"""A training run, from its request or its checkpoint to the end of its budget."""

import json
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import torch

from kiddfly.core.loading import paying_in
from kiddfly.errors import InputError
from kiddfly.policies import Network
from kiddfly.support.sharing import shared_command
from kiddfly.training import plan
from kiddfly.training.algorithm import Algorithm
from kiddfly.training.alphazero import AlphaZero
from kiddfly.training.folder import Checkpoint, Folder, Row, StoredNetwork
from kiddfly.training.ppo import PPO
from kiddfly.training.request import MINUTES, TEMPERATURE, Request, with_changes
from kiddfly.training.scores import evaluated

_ALGORITHMS: dict[str, type[Algorithm]] = {"ppo": PPO, "alphazero": AlphaZero}
_CHECKPOINT_SECONDS = 15


class Snapshot(NamedTuple):
    file: Path
    results: dict[str, float]


class Run:
    """It reads and checks all that it needs, and writes nothing until it is told to `train`."""

    def __init__(self, request: Request, folder: Folder) -> None:
        self._folder, saved, given = folder, folder.read_checkpoint(request.pool[0]), None
        with suppress(InputError) if saved else nullcontext():  # a checkpoint has the network
            given = plan.starting_network(request)
        self._unit = saved.unit if saved else plan.usual_unit(request.pool, given)
        unit = {name: self._unit[name] for name in self._unit if name not in request.given_options}
        self.request = request = replace(request, pool=paying_in(unit, request.pool))
        kind = _ALGORITHMS[request.algorithm]
        settings = with_changes(kind.Settings, request.changes or ())
        self._recipe = plan.recipe_of(request, asdict(settings), given)
        if saved:
            plan.require_same(saved.recipe, self._recipe, request, folder.path)
            if given is None:  # so that the file is known again if it comes back
                self._recipe["from_contents"] = saved.recipe.get("from_contents")
            if not request.force:
                folder.require_own_network(saved.commands)
        self._budget = {"minutes": request.minutes, "decisions": request.decisions}
        if not any(self._budget.values()):
            self._budget = saved.budget if saved else {**self._budget, "minutes": MINUTES}
        usual = saved.temperature if saved else TEMPERATURE
        self._temperature = usual if request.temperature is None else request.temperature

        torch.set_num_threads(request.threads)
        torch.manual_seed(request.seed)
        start = saved.network.network(request.pool) if saved else plan.first_network(request, given)
        self._commands = saved.commands if saved else start.command.splitlines()
        self.log: list[Row] = json.loads(saved.log) if saved else []
        # Games under way are not in a checkpoint, so a run that goes on deals new ones.
        self._algorithm = kind(start, request, settings, seed=[len(self.log), request.seed])
        self.agent = self._algorithm.agent
        if saved:
            self._algorithm.optimiser.load(saved.optimiser)

    def total(self, column: str) -> float:
        return self.log[-1][column] if self.log else 0

    def part_done(self) -> float:
        spent = {"minutes": self.total("seconds") / 60, "decisions": self.total("decisions")}
        return min(max(spent[unit] / most for unit, most in self._budget.items() if most), 1.0)

    def network(self) -> Network:
        command = shared_command(" && ".join(self._commands))
        return self.agent.network(torch.half, temperature=self._temperature, command=command)

    def train(self) -> Iterator[Snapshot | None]:
        """It yields after each update, with the snapshot if one was taken."""
        if self.part_done() < 1 and self.request.command not in self._commands:
            self._commands.append(self.request.command)
        self._save()  # even with nothing left to do, as a kill may have come halfway through one
        free = {name: getattr(self.request, name) for name in ("snapshots", "games", "threads")}
        free |= {"temperature": self._temperature, "commands": self._commands}
        self._folder.write_settings({**self._recipe, **self._budget, **free})
        self._warm_up()
        saved_at = time.perf_counter()
        while (before := self.part_done()) < 1:
            self._update()
            wanted = self.request.snapshots
            is_due = int(wanted * self.part_done()) > int(wanted * before)
            snapshot = self._take_snapshot() if is_due else None
            self._folder.write_events(self.log[-1])
            if is_due or time.perf_counter() - saved_at > _CHECKPOINT_SECONDS:
                self._save()
                saved_at = time.perf_counter()
            yield snapshot

    def _warm_up(self) -> None:
        """One small update of a copy, so that compiling is not counted as training."""
        small = replace(self._algorithm.settings, num_envs=2, steps=2, minibatch=4)
        replace(self._algorithm, settings=small).update(0)

    def _update(self) -> None:
        began = time.perf_counter()
        decisions, figures = self._algorithm.update(1 - self.part_done())
        seconds = time.perf_counter() - began
        row = {"update": len(self.log) + 1, "decisions": self.total("decisions") + decisions}
        row |= {"seconds": self.total("seconds") + seconds}
        self.log.append({**row, "decisions_per_second": decisions / seconds, **figures})

    def _take_snapshot(self) -> Snapshot:
        request, network = self.request, self.network()
        last = max(int(row.get("snapshot", 0)) for row in self.log)
        self.log[-1]["snapshot"], file = self._folder.add_snapshot(network, last)
        self._save()  # as the matches may take long
        results = evaluated(network, request.pool, request.games, request.threads)
        self.log[-1] |= results
        return Snapshot(file, results)

    def _save(self) -> None:
        checkpoint = Checkpoint(
            recipe=self._recipe,
            budget=self._budget,
            commands=self._commands,
            unit=self._unit,
            temperature=self._temperature,
            network=StoredNetwork.of(self.agent.network()),
            optimiser=[part.state_dict() for part in self._algorithm.optimiser.parts],
            log=json.dumps(self.log),
        )
        network = self.network()  # first, as it may find that the run has diverged
        self._folder.write_checkpoint(checkpoint, self.log)
        self._folder.update(self._folder.network, network.save)
