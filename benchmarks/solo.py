"""Each bot's win rate against the Silent Angler: `python -m benchmarks.solo`."""

import os
import sys

import typer

import kiddfly
from benchmarks.ladder import interval
from benchmarks.measure import markdown
from kiddfly.arena import arena

POLICIES = ["random", "greedy", "mcts:100", "mcts:1000", "baseline"]
MISS_POINTS = [0, 2, 4, 6, 9]


def main(games: int = 1000, seed: int = 1) -> None:
    """Training watched the deals of seed 0, so these are others."""
    rows = []
    for points in MISS_POINTS:
        game = kiddfly.load_game("freshwater_fly_solo_v0", miss_points=points)
        result = arena(game, POLICIES, games, seed, os.cpu_count() or 1, batch_size=256)
        rows.append([str(points), *[interval(result.win_rate(p), 100) for p in POLICIES]])
        print(*rows[-1], file=sys.stderr)
    print(markdown(["`miss_points`", *[f"`{name}`" for name in POLICIES]], rows))


if __name__ == "__main__":
    typer.run(main)
