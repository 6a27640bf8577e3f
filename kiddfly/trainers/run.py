"""A training run, from its request or its checkpoint to the end of its budget."""

import hashlib
import json
import math
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from kiddfly.errors import InputError, blaming
from kiddfly.policies import Features, Network, load_policy
from kiddfly.policies.names import identity_of
from kiddfly.policies.network import fitted
from kiddfly.pool import Pool
from kiddfly.pool_data import title_of
from kiddfly.trainers import alphazero, ppo
from kiddfly.trainers.agent import Agent, Optimiser, new_network
from kiddfly.trainers.experience import Practice
from kiddfly.trainers.folder import Folder, Row
from kiddfly.trainers.scores import ladder_shares
from kiddfly.trainers.settings import Request, with_changes

_MODULES: dict[str, Any] = {"ppo": ppo, "alphazero": alphazero}
_USUAL_MINUTES, _USUAL_WIDTH, _USUAL_DEPTH, _USUAL_OPENING = 5.0, 256, 3, 8
_CHECKPOINT_SECONDS = 15
_FEATURES = ("entries", "mean", "scale")


class Snapshot(NamedTuple):
    file: Path
    shares: dict[str, float]


class Run:
    """It reads and checks all that it needs, and writes nothing until it is told to `train`."""

    def __init__(self, request: Request, folder: Folder) -> None:
        self._request, self._folder, pool = request, folder, request.pool
        self._algorithm = _MODULES[request.algorithm]
        self._settings = with_changes(self._algorithm.Settings, request.changes)
        self.practice = _practice_for(request)
        self._recipe = _recipe_of(request, self.practice, asdict(self._settings))
        self._budget = {"minutes": request.minutes, "decisions": request.decisions}
        self.log = list[Row]()

        torch.set_num_threads(request.threads)
        torch.manual_seed(request.seed)
        saved = folder.read_checkpoint()
        if saved is not None:
            _require_same(saved["recipe"], self._recipe, folder)
        self._agent = Agent(_unpacked(saved["network"], pool) if saved else _first_network(request))
        self._optimiser = Optimiser(self._agent)
        earlier = saved["commands"] if saved else [self._agent.start.command]
        self._commands = [line for line in dict.fromkeys([*earlier, request.command]) if line]
        if saved is not None:
            for part, state in zip(self._optimiser.parts, saved["optimiser"], strict=True):
                part.load_state_dict(state)
            self.log = json.loads(saved["log"])
        if not any(self._budget.values()):
            self._budget = saved["budget"] if saved else {**self._budget, "minutes": _USUAL_MINUTES}

    @property
    def device(self) -> str:
        return self._agent.device

    def total(self, column: str) -> float:
        return self.log[-1][column] if self.log else 0

    def part_done(self) -> float:
        spent = {"minutes": self.total("seconds") / 60, "decisions": self.total("decisions")}
        return min(max(spent[unit] / most for unit, most in self._budget.items() if most), 1.0)

    def network(self) -> Network:
        command = " && ".join(self._commands)
        return self._agent.network(
            torch.half, temperature=self._request.temperature, command=command
        )

    def train(self) -> Iterator[Snapshot | None]:
        """It yields after each update, with the snapshot if one was taken."""
        if self.part_done() == 1:
            self.network().save(self._folder.network)  # a kill may have come just before that
            return
        self._save()
        self._folder.write_settings({**self._recipe, **self._budget, "commands": self._commands})
        # Games under way are not in a checkpoint, so a run that goes on deals new ones.
        torch.manual_seed(seed := (self._request.seed + (len(self.log) << 32)) % 2**63)
        practice = self.practice._replace(seed=seed, hides_limit=_hides_limit(self._agent.start))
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

    def _update(self, updates: Iterator[tuple[int, Row]]) -> None:
        began = time.perf_counter()
        decisions, figures = next(updates)
        seconds = time.perf_counter() - began
        if not math.isfinite(figures["policy_loss"] + figures["value_loss"]):
            raise InputError(
                "the losses are no longer finite; start again with a lower learning_rate"
            )
        row = {"update": len(self.log) + 1, "decisions": self.total("decisions") + decisions}
        row |= {"seconds": self.total("seconds") + seconds}
        self.log.append({**row, "decisions_per_second": decisions / seconds, **figures})

    def _take_snapshot(self) -> Snapshot:
        request, network = self._request, self.network()
        number = 1 + sum("snapshot" in row for row in self.log)
        file = self._folder.write_snapshot(number, network)
        has_ladder = request.games > 0
        shares = (
            ladder_shares(network, request.pool, request.games, request.threads)
            if has_ladder
            else {}
        )
        self.log[-1] |= {"snapshot": number, **{f"share/{bot}": shares[bot] for bot in shares}}
        return Snapshot(file, shares)

    def _save(self) -> None:
        contents = {"recipe": self._recipe, "budget": self._budget, "commands": self._commands}
        contents |= {"network": _packed(self._agent.network())}
        contents |= {"optimiser": [part.state_dict() for part in self._optimiser.parts]}
        self._folder.write_checkpoint(contents, self.log)
        self.network().save(self._folder.network)


def _practice_for(request: Request) -> Practice:
    pool, game, opponent = request.pool, request.pool[0], None
    if request.against is not None:
        if game.num_players == 1:
            raise InputError(f"{game.id} has one player, so there is nobody to train --against")
        if request.algorithm != "ppo":
            raise InputError(
                "a search takes the other seats to play as its own network does, and not as a "
                "fixed policy; with --against, give --algorithm ppo"
            )
        opponent = load_policy(request.against, pool)
    usual_opening = 0 if game.max_chance_outcomes() else _USUAL_OPENING
    opening = usual_opening if request.opening is None else request.opening
    symmetries = game.symmetries()[: None if request.symmetries else 1]
    if request.symmetries and len(pool) > 1:
        raise InputError("each game of a pool has its own symmetries, so leave out --symmetries")
    if request.symmetries and len(symmetries) == 1:
        raise InputError(f"{game} has no symmetries, so leave out --symmetries")
    return Practice(pool, opponent, opening, symmetries, request.seed, request.threads)


def _hides_limit(network: Network) -> bool:
    if (countdown := network.game.internal.definition.countdown) is None:
        return False
    part, entries = network.game.observation_parts[countdown[1]], network.features.entries
    return not ((part.start <= entries) & (entries < part.stop)).any()


def _recipe_of(request: Request, practice: Practice, settings: dict[str, Any]) -> dict[str, Any]:
    """All that must stay the same for a run to go on."""
    options = json.dumps([game.internal.plain_options for game in request.pool])
    return {
        "game": title_of(request.pool),
        "game_contents": f"sha256:{hashlib.sha256(options.encode()).hexdigest()}",
        "algorithm": request.algorithm,
        **settings,
        "from": request.start,
        "against": request.against,
        "against_contents": practice.opponent and identity_of(practice.opponent),
        "width": None if request.start else request.width or _USUAL_WIDTH,
        "depth": None if request.start else request.depth or _USUAL_DEPTH,
        "ignore": request.ignore,
        "opening": practice.opening,
        "symmetries": request.symmetries,
        "seed": request.seed,
    }


def _require_same(saved: dict[str, Any], wanted: dict[str, Any], folder: Folder) -> None:
    for name in wanted:
        if saved.get(name) != wanted[name]:
            raise InputError(
                f"{folder.path} has a run whose {name} is {saved.get(name)}, not {wanted[name]}; "
                "give the same settings to go on with it, or another --out"
            )


def _first_network(request: Request) -> Network:
    pool = request.pool
    if request.start is None:
        hidden = [request.width or _USUAL_WIDTH] * (request.depth or _USUAL_DEPTH)
        return new_network(pool, Features.of(pool, request.ignore), hidden)
    if request.width or request.depth or request.ignore:
        raise InputError(
            "--from decides the network's shape, so leave out --width, --depth and --ignore"
        )
    given = load_policy("baseline", pool) if request.start == "baseline" else None
    given = given if isinstance(given, Network) else Network.load(request.start)
    with blaming(request.start):
        if given.game.id != pool[0].id:
            given = fitted(given, pool)
        given.replace(game=pool)  # which refuses another game
    # Values in another kind of reward would only mislead.
    names = pool[0].internal.definition.reward_options
    pays_alike = all(given.game.options[name] == pool[0].options[name] for name in names)
    head = given.value_head if pays_alike else None
    kept: dict[str, Any] = {"activation": given.activation, "command": given.command}
    return Network(pool, given.layers, given.features, value_head=head, **kept)


def _packed(network: Network) -> dict[str, Any]:
    """As tensors, which torch loads without running any code."""
    layers = [*network.layers, network.value_head or ()]
    return {
        "features": [torch.tensor(getattr(network.features, name)) for name in _FEATURES],
        "layers": [[torch.tensor(array) for array in layer] for layer in layers],
        "activation": network.activation,
    }


def _unpacked(packed: dict[str, Any], pool: Pool) -> Network:
    features = Features(pool[0].observation_shape[0], *map(np.asarray, packed["features"]))
    *layers, head = packed["layers"]
    return Network(pool, layers, features, activation=packed["activation"], value_head=head)
