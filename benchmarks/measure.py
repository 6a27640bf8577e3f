"""What the benchmarks share: the games to measure, and timing beside a peer."""

import importlib
import platform
import statistics
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import kiddfly

Work = Callable[[], float]
"""Does a slice of work, and returns how many decisions that was."""

HERE = Path(__file__).parent.parent
SETUPS = {
    "Loyal Captain": ("loyal_captain_v0", 2),
    "Quedah Merchant": ("quedah_merchant_v0", 2),
    "Madagascar": ("madagascar_v0", 2),
    "Madagascar, 3": ("madagascar_v0", 3),
    "Freshwater Fly": ("freshwater_fly_v1", 2),
    "Freshwater Fly, 3": ("freshwater_fly_v1", 3),
    "Freshwater Fly, 4": ("freshwater_fly_v1", 4),
    "Freshwater Fly, solo": ("freshwater_fly_solo_v0", 1),
}
RIVALRIES = [setup for setup, (_, players) in SETUPS.items() if players > 1]
"""The setups in which policies meet each other."""


def load(setup: str) -> kiddfly.Game:
    if setup.endswith("Connect Four"):
        importlib.import_module("benchmarks.plain_connect_four")
        return kiddfly.load_game(f"{setup.lower().replace(' ', '_')}_v0")
    game_id, players = SETUPS[setup]
    return kiddfly.load_game(game_id, players=players)


def on_set(game: kiddfly.Game, name: str) -> list[kiddfly.Game]:
    """The game on each deck or box of the set "train" or "test"."""
    option = "deck" if "deck" in game.options else "components"
    boxes = game.definition.valid_options[option].sets[name]()
    return [kiddfly.load_game(game.id, **game.options | {option: box}) for box in boxes]


def short(number: float) -> str:
    return f"{number / 1e6:.3g}M" if number >= 1e6 else f"{number / 1e3:.3g}k"


def rate(work: Work, seconds: float, clock: Callable[[], float] = time.process_time) -> float:
    began, done = clock(), 0.0
    while (elapsed := clock() - began) < seconds:
        done += work()
    return done / elapsed


def median_rates(
    works: dict[str, Work],
    seconds: float,
    rounds: int,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, float]:
    """Each is warmed up, and then they take turns, so that a slow spell falls on all alike."""
    for work in works.values():
        work()
    samples = [
        {name: rate(work, seconds, clock) for name, work in works.items()} for _ in range(rounds)
    ]
    return {name: statistics.median(sample[name] for sample in samples) for name in works}


def markdown(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def machine(*packages: str) -> str:
    processor, info = platform.processor(), Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else []:
        if line.startswith("model name"):
            processor = line.partition(":")[2].strip()
    versions = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", *packages))
    return f"{processor}, {platform.system()}, Python {platform.python_version()}, {versions}"
