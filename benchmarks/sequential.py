"""The error rates of `compare`, and the games that it saves, in simulated matches.

`python -m benchmarks.sequential`
"""

import os
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import typer
from scipy import stats

from benchmarks.intervals import LUCK, share_at, simulated_deals
from benchmarks.measure import markdown
from kiddfly.arena.sequential import ERROR_RATE, SequentialTest

Bounds = tuple[float, float]


def shares(elo: float, draws: float, deals: int, rng: np.random.Generator) -> np.ndarray:
    """So large a part of the deals is drawn, and the others make up the lead."""
    decided = 0.5 + (share_at(elo) - 0.5) / (1 - draws)
    lead = 400 * np.log10(decided / (1 - decided))
    return np.where(
        rng.random(deals) < draws, 0.5, simulated_deals([lead, 0], deals, LUCK, rng)[0, 1]
    )


def outcome(bounds: Bounds, elo: float, draws: float, seed: int) -> tuple[bool, int]:
    """Whether one test with no cap says "stronger", and after how many games."""
    rng, test, games = np.random.default_rng(seed), SequentialTest(*bounds), 0
    while True:
        for share in shares(elo, draws, 256, rng).tolist():
            test.add(share)
            games += 2
            if test.verdict != "undecided":
                return test.verdict == "stronger", games


def fixed_games(bounds: Bounds, draws: float) -> float:
    """What a test of fixed length needs for the same two error rates, if it knows the variance."""
    rng = np.random.default_rng(0)
    spreads = sum(shares(elo, draws, 1_000_000, rng).std() for elo in bounds)
    gap = share_at(bounds[1]) - share_at(bounds[0])
    return 2 * (stats.norm.isf(ERROR_RATE) * spreads / gap) ** 2


def main(trials: int = 2000) -> None:
    rows = []
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for bounds, draws in [((0, 20), 0.0), ((0, 20), 0.8), ((0, 100), 0.0)]:
            low, high = bounds
            fixed = fixed_games(bounds, draws)
            for elo in (low, (low + high) / 2, high, 3 * high):
                count = trials if elo in bounds else trials // 10
                arguments = [[bounds] * count, [elo] * count, [draws] * count, range(count)]
                stronger, games = np.mean(list(pool.map(outcome, *arguments, chunksize=20)), axis=0)
                setting = [f"{low}, {high}", f"{draws:.0%}", f"{elo:g}"]
                figures = [f"{stronger:.1%}", f"{games:,.0f}", f"{fixed:,.0f}"]
                rows.append([*setting, *figures, f"{1 - games / fixed:.0%}"])
    headings = ["Bounds", "Drawn deals", "True lead", "Called stronger", "Games", "Fixed test"]
    print(markdown([*headings, "Saved"], rows))


if __name__ == "__main__":
    typer.run(main)
