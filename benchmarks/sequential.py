"""The error rates of `compare`, the games that it saves and its interval's coverage, by simulation.

`python -m benchmarks.sequential`
"""

import os
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import typer
from scipy import stats

from benchmarks.intervals import LUCK, share_at, share_interval, simulated_deals
from benchmarks.measure import markdown
from kiddfly.arena.comparison import ERROR_RATE, SequentialTest

Bounds = tuple[float, float]


def shares(elo: float, draws: float, deals: int, rng: np.random.Generator) -> np.ndarray:
    """So large a part of the deals is drawn, and the others make up the lead."""
    decided = 0.5 + (share_at(elo) - 0.5) / (1 - draws)
    lead = 400 * np.log10(decided / (1 - decided))
    return np.where(
        rng.random(deals) < draws, 0.5, simulated_deals([lead, 0], deals, LUCK, rng)[0, 1]
    )


class Outcome(NamedTuple):
    is_stronger: bool
    games: int
    is_covered: bool
    would_be_covered: bool
    """By the arena's interval, which takes no account of the stop."""
    widening: float


def outcome(bounds: Bounds, elo: float, draws: float, seed: int) -> Outcome:
    """One test with no cap."""
    rng, test, seen = np.random.default_rng(seed), SequentialTest(*bounds), []
    while True:
        for share in shares(elo, draws, 256, rng).tolist():
            test.add(share)
            seen.append(share)
            if test.verdict != "undecided":
                own, plain = test.share(), share_interval(np.array(seen))
                covers = [low <= share_at(elo) <= high for _, low, high in (own, plain)]
                widening = (own.high - own.low) / (plain.high - plain.low)
                return Outcome(test.verdict == "stronger", 2 * len(seen), *covers, widening)


def fixed_games(bounds: Bounds, draws: float) -> float:
    """What a test of fixed length needs for the same two error rates, if it knows the variance."""
    rng = np.random.default_rng(0)
    spreads = sum(shares(elo, draws, 1_000_000, rng).std() for elo in bounds)
    gap = share_at(bounds[1]) - share_at(bounds[0])
    return 2 * (stats.norm.isf(ERROR_RATE) * spreads / gap) ** 2


def main(trials: int = 2000) -> None:
    rows, intervals = [], []
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for bounds, draws in [((0, 20), 0.0), ((0, 20), 0.8), ((0, 100), 0.0)]:
            low, high = bounds
            fixed = fixed_games(bounds, draws)
            for elo in (low, (low + high) / 2, high, 3 * high):
                count = trials if elo in bounds else trials // 10
                arguments = [[bounds] * count, [elo] * count, [draws] * count, range(count)]
                outcomes = list(pool.map(outcome, *arguments, chunksize=20))
                stronger, games, covered, plain, widening = np.mean(outcomes, axis=0)
                setting = [f"{low}, {high}", f"{draws:.0%}", f"{elo:g}"]
                figures = [f"{stronger:.1%}", f"{games:,.0f}", f"{fixed:,.0f}"]
                rows.append([*setting, *figures, f"{1 - games / fixed:.0%}"])
                intervals.append([*setting, f"{covered:.1%}", f"{plain:.1%}", f"{widening:.1f}x"])
    headings = ["Bounds", "Drawn deals", "True lead", "Called stronger", "Games", "Fixed test"]
    print(markdown([*headings, "Saved"], rows), end="\n\n")
    print(markdown([*headings[:3], "Coverage", "Ignoring the stop", "Width"], intervals))


if __name__ == "__main__":
    typer.run(main)
