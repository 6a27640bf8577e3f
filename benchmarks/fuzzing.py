"""The fuzzer, with every check on, beside another checkout's. `benchmarks.speed` prints it."""

import subprocess
import sys
from pathlib import Path

from benchmarks.measure import HERE, SETUPS

GAMES = {setup: game for setup, (game, players) in SETUPS.items() if players <= 2}

# Each prints its CPU time last, and needs nothing that a release lacks.
_RUN = """
import time, examples.pig.pig_game
from kiddfly.fuzz import fuzz
fuzz({game!r}, **{settings} | dict(games=4))
began = time.process_time()
assert fuzz({game!r}, **{settings}).failure is None
print(time.process_time() - began)
"""
_COMMAND = """
import atexit, sys, time
atexit.register(lambda: print(time.process_time()))
sys.argv[1:] = ["fuzz", {game!r}, "--threads", "1"]
import kiddfly.__main__
"""
_UNUSUAL = {
    "checked": {"checked": True},
    "varied": {"vary": True},
    "50,000 games": {"games": 50_000},
}


def _scripts() -> dict[str, str]:
    scripts = {}
    for name, game in GAMES.items():
        scripts[f"Fuzz {name}"] = _RUN.format(game=game, settings={})
        scripts[f"Fuzz {name}, whole command"] = _COMMAND.format(game=game)
    scripts["Fuzz Pig, a third party's game"] = _RUN.format(game="pig_v0", settings={})
    for name, settings in _UNUSUAL.items():
        scripts[f"Fuzz Loyal Captain, {name}"] = _RUN.format(
            game=GAMES["Loyal Captain"], settings=settings
        )
    return scripts


def _seconds(script: str, checkout: Path) -> float:
    """The quicker of two runs, since the first may have to compile."""
    runs = [subprocess.check_output([sys.executable, "-c", script], cwd=checkout) for _ in range(2)]
    return min(float(printed.split()[-1]) for printed in runs)


def rows(other: Path | None) -> list[list[str]]:
    """Each path, what it is measured against, both CPU times, and how many times as fast it is."""
    found = []
    for path, script in _scripts().items():
        ours = _seconds(script, HERE)
        if other is None:
            found.append([path, "", f"{ours:.2f} s", "", ""])
            continue
        theirs = _seconds(script, other)
        figures = [f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}x"]
        found.append([path, "the other checkout", *figures])
    return found
