"""The solver beside the plain one of the tests, on Loyal Captain with two tokens.

    python -m benchmarks.solver [--whole]

The plain solver gets two tokens against one, whose positions have fewer moves and so cost it less.
With --whole it gets the same game, which takes it over nine minutes and some gigabytes.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time

import kiddfly
from benchmarks.measure import machine, markdown
from kiddfly.exact import solve
from tests.reference import new_reference
from tests.reference.solver import PlainSolution

GAME, ROUNDS = kiddfly.load_game("loyal_captain_v0", tokens=2), 3


def peak_megabytes(cache: str) -> float:
    """That of the whole command, with Python and numba. It is read as Linux reports it."""
    command = [sys.executable, "-m", "kiddfly", "solve", GAME.id, "-o", "tokens=2", "--json"]
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        assert json.load(process.stdout)["returns"] == [0, 0]
        return os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e6


def compiled_solver() -> tuple[int, float]:
    began = time.process_time()
    return len(solve(GAME)), time.process_time() - began


def plain_solver(endgame: bool) -> tuple[int, float]:
    start = new_reference(GAME)
    start.reserve[1] -= endgame
    began = time.process_time()
    return len(PlainSolution(start).games), time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whole", action="store_true")
    endgame = not parser.parse_args().whole
    with tempfile.TemporaryDirectory() as cache:  # first, as a child starts at its parent's size
        cold, warm = peak_megabytes(cache), peak_megabytes(cache)
    solve(GAME.id, tokens=1)
    ours = sorted(compiled_solver() for _ in range(ROUNDS))[ROUNDS // 2]
    results = {"`solve`": ours, "plain": plain_solver(endgame)}
    rates = {name: positions / seconds for name, (positions, seconds) in results.items()}
    rows = [
        [
            name,
            f"{positions:,}",
            f"{seconds:.1f}",
            f"{rates[name]:,.0f}",
            f"{rates[name] / rates['plain']:.0f}x",
        ]
        for name, (positions, seconds) in results.items()
    ]
    print(machine(), end="\n\n")
    print(markdown(["Solver", "Positions", "CPU-seconds", "Positions a second", "Ratio"], rows))
    print(f"\nPeak memory of the command: {warm:.0f} MB, or {cold:.0f} MB when it compiles.")


if __name__ == "__main__":
    main()
