"""What a run is asked to do. Nothing here needs torch."""

import math
from collections.abc import Collection, Iterable
from dataclasses import Field, dataclass, field, fields
from functools import cached_property
from typing import Any, TypeVar

from kiddfly.core.game import Pool
from kiddfly.errors import InputError
from kiddfly.policies.interface import BasePolicy
from kiddfly.policies.names import resolve
from kiddfly.support.checks import one_of, real_number, whole_number
from kiddfly.support.machine import cores_at_hand
from kiddfly.support.parallel import MAX_THREADS
from kiddfly.support.text import listed
from kiddfly.training.collector import MAX_OPENING

_Settings = TypeVar("_Settings")

MINUTES, WIDTH, DEPTH, OPENING, TEMPERATURE = 5, 256, 3, 8, 0.25
"""The defaults that a checkpoint, a starting network or the game may overrule."""
_HELD, _MAX_HELD = ("num_envs", "steps", "window"), 10**7  # the decisions in memory at once


def setting(default: Any, *bounds: float, **option: Any) -> Any:
    """A field with any `bounds` on its value. `option` says how a flag is shown in the help."""
    return field(default=default, metadata={"bounds": bounds, "option": option})


def _checked(name: str, value: Any, declared: Field[Any]) -> Any:
    check = whole_number if declared.type in (int, int | None) else real_number
    return check(name, value, *declared.metadata["bounds"])


@dataclass(frozen=True)
class Request:
    """The arguments of `kiddfly train`. Each `setting` is a flag, whose help is its entry here.

    Attributes:
        given_options: The game's options that were set, and not left to their defaults.
        algorithm: Train with ppo or with alphazero.
        minutes: Stop after this many minutes of training in total, including those before a resume.
        decisions: Stop after this many decisions in total. With --minutes too, the first limit that
            is reached ends the run.
        out: Keep the run's networks, logs and checkpoint in this folder.
        start: Start from the network in this weights file, or give baseline for the network that
            ships.
        against: Train a best response to this fixed policy, instead of by self-play.
        width: Give each hidden layer this many units.
        depth: Use this many hidden layers.
        ignore: Hide these parts of the observation from the network. Separate their names with
            commas.
        changes: Change one of the algorithm's hyperparameters, as in steps=64. Repeat the flag for
            more.
        opening: Begin each training game with up to this many random decisions.
        symmetries: Augment the data by applying a random symmetry of the game to each position.
        temperature: Save the networks with this sampling temperature. With 0 they play their best
            action.
        snapshots: Save this many snapshots of the network, evenly spaced over the run.
        games: Evaluate each snapshot with this many games against each of random, greedy and
            mcts:100, or alone in a one-player game. 0 skips the evaluation.
        seed: Use this seed for the initial weights and the games.
        threads: Use this many CPU threads.
    """

    pool: Pool
    given_options: Collection[str] = ()
    command: str = ""
    assume_unchanged: bool = False
    force: bool = False
    algorithm: str = setting("ppo")
    minutes: float | None = setting(None, 0.001, 10**7, show_default=str(MINUTES))
    decisions: int | None = setting(None, 1, 10**15)
    out: str | None = setting(None, metavar="FOLDER", show_default="runs/GAME_2p_ALGORITHM")
    start: str | None = setting(None, flag="--from", metavar="FILE")
    against: str | None = setting(None, metavar="POLICY")
    width: int | None = setting(None, 1, 4096, show_default=str(WIDTH))
    depth: int | None = setting(None, 1, 16, show_default=str(DEPTH))
    ignore: str = setting("", metavar="PARTS")
    changes: list[str] | None = setting(None, flag="--set", metavar="NAME=VALUE")  # noqa: RUF009
    opening: int | None = setting(
        None, 0, MAX_OPENING, show_default=f"{OPENING} in a game without chance, otherwise 0"
    )
    symmetries: bool = setting(False)
    temperature: float | None = setting(None, 0, 1000, show_default=str(TEMPERATURE))
    snapshots: int = setting(5, 1, 9999)
    games: int = setting(100, 0, 10**6)
    seed: int = setting(0, 0, 2**63 - 1)
    threads: int = setting(cores_at_hand(), 1, MAX_THREADS, show_default="all cores")

    def __post_init__(self) -> None:
        one_of("--algorithm", self.algorithm, ("ppo", "alphazero"))
        for each in fields(self):
            if each.metadata.get("bounds") and (value := getattr(self, each.name)) is not None:
                _checked(f"--{each.name}", value, each)
        game = self.pool[0]
        if self.against is not None and game.num_players == 1:
            raise InputError(f"{game.id} has one player, so there is nobody to train --against")
        if self.against is not None and self.algorithm != "ppo":
            raise InputError(
                "a search takes the other seats to play as its own network does, and not as a "
                "fixed policy; with --against, give --algorithm ppo"
            )
        if self.symmetries and len(self.pool) > 1:
            raise InputError("each game of a pool has its own symmetries; leave out --symmetries")
        if self.symmetries and len(game.symmetries()) == 1:
            raise InputError(f"{game} has no symmetries, so leave out --symmetries")
        if self.start and (self.width or self.depth or self.ignored_parts):
            raise InputError(
                "--from decides the network's shape, so leave out --width, --depth and --ignore"
            )

    @property
    def folder(self) -> str:
        game, method = self.pool[0], self.algorithm if self.against is None else "response"
        return self.out or f"runs/{game.id}_{game.num_players}p_{method}"

    @property
    def ignored_parts(self) -> list[str]:
        return self.ignore.replace(",", " ").split()

    @property
    def opening_length(self) -> int:
        usual = 0 if self.pool[0].max_chance_outcomes() else OPENING
        return usual if self.opening is None else self.opening

    @cached_property
    def opponent(self) -> BasePolicy | None:
        return None if self.against is None else resolve(self.against, self.pool)


def with_changes(kind: type[_Settings], texts: Iterable[str]) -> _Settings:
    """An algorithm's settings, from texts such as `learning_rate=1e-3`."""
    known, changes = {each.name: each for each in fields(kind)}, {}  # type: ignore[arg-type]
    for text in texts:
        name, _, number = text.partition("=")
        if (name := name.strip().replace("-", "_")) not in known:
            raise InputError(f"--set {text}: the algorithm's settings are {listed(known)}")
        try:
            value = float(number)
        except ValueError:
            raise InputError(
                f"--set {text}: give a number, as in {name}={known[name].default}"
            ) from None
        changes[name] = _checked(name, int(value) if value.is_integer() else value, known[name])
    settings = kind(**changes)
    if math.prod(getattr(settings, name, 1) for name in _HELD) > _MAX_HELD:
        held = " times ".join(name for name in _HELD if name in known)
        raise InputError(f"{held} may come to at most {_MAX_HELD:,} decisions")
    return settings
