"""A training run, from its request or its checkpoint to the end of its budget."""

import json
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from kiddfly.core.loading import paying_in
from kiddfly.errors import InputError
from kiddfly.policies import Network
from kiddfly.support.sharing import shared_command
from kiddfly.training import alphazero, ppo
from kiddfly.training.agent import Agent, Optimiser, require_finite
from kiddfly.training.folder import Folder, Row, packed, unpacked
from kiddfly.training.plan import (
    digests_of,
    first_network,
    hides_limit,
    practice_for,
    recipe_of,
    require_same,
    starting_network,
    usual_unit,
)
from kiddfly.training.scores import evaluated
from kiddfly.training.settings import Request, with_changes

_MODULES: dict[str, Any] = {"ppo": ppo, "alphazero": alphazero}
_USUAL_MINUTES, _USUAL_TEMPERATURE = 5.0, 0.25
_CHECKPOINT_SECONDS = 15


class Snapshot(NamedTuple):
    file: Path
    results: dict[str, float]


class Run:
    """It reads and checks all that it needs, and writes nothing until it is told to `train`."""

    def __init__(self, request: Request, folder: Folder) -> None:
        self._folder, saved, given = folder, folder.read_checkpoint(), None
        with suppress(InputError) if saved else nullcontext():  # a checkpoint has the network
            given = starting_network(request)
        self._unit = saved.get("unit", {}) if saved else usual_unit(request.pool, given)
        unit = {
            name: each for name, each in self._unit.items() if name not in request.given_options
        }
        self.pool = pool = paying_in(unit, request.pool)
        self._request = request = replace(request, pool=pool)
        self._algorithm = _MODULES[request.algorithm]
        self._settings = with_changes(self._algorithm.Settings, request.changes)
        self.practice = practice_for(request)
        self._recipe = recipe_of(request, self.practice, asdict(self._settings))
        self._recipe |= digests_of(request, self.practice, given)
        if saved:
            require_same(saved["recipe"], self._recipe, request, folder)
            if given is None:  # so that the file is known again if it comes back
                self._recipe["from_contents"] = saved["recipe"].get("from_contents")
            if not request.force:
                folder.require_own_network(saved["commands"])
        self._budget = {"minutes": request.minutes, "decisions": request.decisions}
        if not any(self._budget.values()):
            self._budget = saved["budget"] if saved else {**self._budget, "minutes": _USUAL_MINUTES}
        usual = saved["temperature"] if saved else _USUAL_TEMPERATURE
        self._temperature = usual if request.temperature is None else request.temperature

        torch.set_num_threads(request.threads)
        torch.manual_seed(request.seed)
        start = unpacked(saved["network"], pool) if saved else first_network(request, given)
        self._commands, self.log = start.command.splitlines(), list[Row]()
        self._agent = Agent(start)
        self._optimiser = Optimiser(self._agent)
        if saved:
            self._optimiser.load(saved["optimiser"])
            self._commands, self.log = saved["commands"], json.loads(saved["log"])

    @property
    def device(self) -> str:
        return self._agent.device

    def total(self, column: str) -> float:
        return self.log[-1][column] if self.log else 0

    def part_done(self) -> float:
        spent = {"minutes": self.total("seconds") / 60, "decisions": self.total("decisions")}
        return min(max(spent[unit] / most for unit, most in self._budget.items() if most), 1.0)

    def network(self) -> Network:
        command = shared_command(" && ".join(self._commands))
        return self._agent.network(torch.half, temperature=self._temperature, command=command)

    def train(self) -> Iterator[Snapshot | None]:
        """It yields after each update, with the snapshot if one was taken."""
        if self.part_done() < 1 and self._request.command not in self._commands:
            self._commands.append(self._request.command)
        self._save()  # even with nothing left to do, as a kill may have come halfway through one
        free = {name: getattr(self._request, name) for name in ("snapshots", "games", "threads")}
        free |= {"temperature": self._temperature, "commands": self._commands}
        self._folder.write_settings({**self._recipe, **self._budget, **free})
        self._warm_up()
        # Games under way are not in a checkpoint, so a run that goes on deals new ones.
        seed = (self._request.seed + (len(self.log) << 32)) % 2**63
        torch.manual_seed(np.random.SeedSequence(seed).generate_state(1).item())  # it keeps 32 bits
        practice = self.practice._replace(seed=seed, hides_limit=hides_limit(self._agent.start))
        updates = self._algorithm.updates(
            self._agent, self._optimiser, practice, self._settings, lambda: 1 - self.part_done()
        )
        saved_at = time.perf_counter()
        while (before := self.part_done()) < 1:
            self._update(updates)
            wanted = self._request.snapshots
            is_due = int(wanted * self.part_done()) > int(wanted * before)
            snapshot = self._take_snapshot() if is_due else None
            self._folder.write_events(self.log[-1])
            if is_due or time.perf_counter() - saved_at > _CHECKPOINT_SECONDS:
                self._save()
                saved_at = time.perf_counter()
            yield snapshot

    def _warm_up(self) -> None:
        """One small update of a copy, so that compiling is not counted as training."""
        agent = Agent(self._agent.start)
        small = replace(self._settings, num_envs=2, steps=2, minibatch=4)
        next(self._algorithm.updates(agent, Optimiser(agent), self.practice, small, lambda: 0))

    def _update(self, updates: Iterator[tuple[int, Row]]) -> None:
        began = time.perf_counter()
        decisions, figures = next(updates)
        seconds = time.perf_counter() - began
        require_finite(torch.tensor([figures["policy_loss"], figures["value_loss"]]))
        row = {"update": len(self.log) + 1, "decisions": self.total("decisions") + decisions}
        row |= {"seconds": self.total("seconds") + seconds}
        self.log.append({**row, "decisions_per_second": decisions / seconds, **figures})

    def _take_snapshot(self) -> Snapshot:
        request, network = self._request, self.network()
        last = max(int(row.get("snapshot", 0)) for row in self.log)
        self.log[-1]["snapshot"], file = self._folder.add_snapshot(network, last)
        self._save()  # as the matches may take long
        results = evaluated(network, request.pool, request.games, request.threads)
        self.log[-1] |= results
        return Snapshot(file, results)

    def _save(self) -> None:
        contents: dict[str, Any] = {"recipe": self._recipe, "budget": self._budget}
        contents |= {"commands": self._commands, "unit": self._unit}
        contents |= {"temperature": self._temperature, "network": packed(self._agent.network())}
        contents |= {"optimiser": [part.state_dict() for part in self._optimiser.parts]}
        network = self.network()  # first, as it may find that the run has diverged
        self._folder.write_checkpoint(contents, self.log)
        self._folder.update(self._folder.network, network.save)
