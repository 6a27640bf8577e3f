"""What a new process costs, in CPU time: its first step, and each command on a small input."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import HERE, SETUPS

MINIMAL = "the minimal script"
_MINIMAL = """
import numba, pettingzoo

@numba.njit(cache=True)
def add(a, b):
    return a + b

add(1, 2)
"""
_FIRST_STEP = """
from {package} import {game_id}

env = {game_id}.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""
# A later one may read what an earlier one wrote.
COMMANDS = [
    "list",
    "check galley",
    "rollout loyal_captain_v0",
    "arena loyal_captain_v0 random greedy --workers 1",
    "compare loyal_captain_v0 greedy random --workers 1",
    "fuzz loyal_captain_v0 --games 100 --threads 1",
    "solve loyal_captain_v0 -o tokens=1",
    "grade loyal_captain_v0 greedy",
    "play loyal_captain_v0 --save game.json",
    "replay game.json",
    "train loyal_captain_v0 --decisions 1 --games 0 --out run",
    "plot run",
]


def cpu_seconds(arguments: list[str], folder: str, checkout: Path = HERE, **settings: str) -> float:
    def so_far() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    began, settings = so_far(), {**os.environ, "PYTHONPATH": str(checkout.resolve()), **settings}
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=folder, env=settings, check=True, capture_output=True, input=b"")
    return so_far() - began


def cold_and_warm(source: str, checkout: Path, rounds: int) -> tuple[float, float]:
    """With an empty cache, and then the median with a full one."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "start.py").write_text(source)
        cold, *warm = [
            cpu_seconds(["start.py"], folder, checkout, NUMBA_CACHE_DIR=folder)
            for _ in range(1 + rounds)
        ]
    return cold, statistics.median(warm)


def row(path: str, relative_to: str, ours: float, theirs: float) -> list[str]:
    return [path, relative_to, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.2f}x"]


def first_steps(other: Path | None, rounds: int = 3) -> Iterator[list[str]]:
    _, least = cold_and_warm(_MINIMAL, HERE, rounds)
    checkouts = [HERE, *filter(None, [other])]
    for setup in ("Loyal Captain", "Madagascar", "Freshwater Fly"):
        package = "fly_envs" if "Fly" in setup else "kidd_envs"
        source = _FIRST_STEP.format(package=package, game_id=SETUPS[setup][0])
        runs = [[cold_and_warm(source, each, 1) for each in checkouts] for _ in range(rounds)]
        (cold, warm), *theirs = [
            [statistics.median(times) for times in zip(*own, strict=True)]
            for own in zip(*runs, strict=True)
        ]
        yield row(f"{setup}, warm", MINIMAL, warm, least)
        against = ("the other checkout", theirs[0][0]) if theirs else (MINIMAL, least)
        yield row(f"{setup}, cold", against[0], cold, against[1])


def commands(other: Path | None) -> Iterator[list[str]]:
    """The first round compiles. Each has a folder of its own, so that none resumes another."""
    _, least = cold_and_warm(_MINIMAL, HERE, 3)
    for _ in range(2):
        with tempfile.TemporaryDirectory() as folder:
            times = [cpu_seconds(["-m", "kiddfly", *line.split()], folder) for line in COMMANDS]
    for line, seconds in zip(COMMANDS, times, strict=True):
        yield row(f"`{line}`", MINIMAL, seconds, least)
