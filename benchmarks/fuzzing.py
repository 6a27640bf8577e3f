"""The fuzzer, with every check on, beside the plain reference with none, or another checkout.

`python -m benchmarks.fuzzing [--other FOLDER]`
"""

import itertools
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

import kiddfly
from benchmarks.measure import RIVALRIES, SETUPS, Work, load, machine, markdown, median_rates
from benchmarks.workloads import reference_playouts
from kiddfly.fuzz import fuzz

HERE = Path(__file__).parent.parent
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
    """A game's run comes before its command, and so fills the cache for it."""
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
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=checkout, text=True)
    return float(printed.split()[-1])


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


def fuzzing(game: kiddfly.Game, checked: bool) -> Work:
    seeds = itertools.count()
    return lambda: sum(fuzz(game, seed=next(seeds), checked=checked).decisions)


def row(setup: str) -> list[str]:
    game = load(setup)
    works = {
        "plain": reference_playouts(game),
        "fuzz": fuzzing(game, False),
        "checked": fuzzing(game, True),
    }
    plain, *ours = median_rates(works, seconds=0.5, rounds=1).values()
    return [setup, *[f"{rate / plain:,.0f}x ({rate / 1e6:.2f}M)" for rate in ours]]


def main(
    other: Annotated[Path | None, typer.Option(help="A checkout, such as a release's.")] = None,
) -> None:
    print(machine(), end="\n\n")
    if other is None:
        print(markdown(["Game", "`fuzz`", "`fuzz --checked`"], list(map(row, RIVALRIES))))
    else:
        print(markdown(["Path", "Relative to", "Ours", "Theirs", "Ratio"], rows(other)))


if __name__ == "__main__":
    typer.run(main)
