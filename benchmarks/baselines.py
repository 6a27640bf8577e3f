"""The shipped networks against the bots: `python -m benchmarks.baselines`."""

import os
import sys

import typer

import kiddfly
from benchmarks.ladder import interval
from benchmarks.measure import RIVALRIES, load, markdown
from kiddfly.arena import arena

BOTS = ["random", "greedy", "mcts:100"]


def main(games: int = 1000, seed: int = 1) -> None:
    """Training watched the deals of seed 0, so these are others."""
    setups = {}
    for setup in RIVALRIES:
        setups[setup] = game = load(setup)
        if "all_laden" in game.options:
            setups[f"{setup}, `majority`"] = kiddfly.load_game(game.id, all_laden="majority")
    rows = []
    for setup, game in setups.items():
        rows.append([setup])
        for bot in BOTS:
            result = arena(
                game, [bot, "baseline"], games, seed, os.cpu_count() or 1, batch_size=256
            )
            rows[-1].append(interval(result.pairing("baseline", bot).share._asdict(), 100))
        print(*rows[-1], file=sys.stderr)
    print(markdown(["Share of `baseline`, %", *[f"against `{bot}`" for bot in BOTS]], rows))


if __name__ == "__main__":
    typer.run(main)
