"""How often the arena's intervals hold the truth, in simulated arenas whose truth is known.

`python -m benchmarks.intervals`
"""

import itertools

import numpy as np
from scipy import stats

from benchmarks.measure import markdown
from kiddfly.arena.statistics import elo_ratings, mean_estimate


def coverage(elos: list[float], deals: int, luck: float, trials: int) -> tuple[float, float]:
    """For shares and for ratings. `luck` is how much of a game's fate its deal decides.

    A deal's luck favours one seat and, less, one policy, which ties all of its games together.
    """
    rng, pairs = np.random.default_rng(0), list(itertools.combinations(range(len(elos)), 2))
    truth = {(a, b): 1 / (1 + 10 ** ((elos[b] - elos[a]) / 400)) for a, b in pairs}
    held_shares, held_ratings = [], []
    for _ in range(trials):
        seat, form = rng.normal(size=deals), rng.normal(size=(len(elos), deals))
        shares = {}
        for a, b in pairs:
            shared = 0.8 * np.array([seat, -seat]) + 0.6 * (form[a] - form[b]) / 2**0.5
            fate = luck**0.5 * shared + (1 - luck) ** 0.5 * rng.normal(size=(2, deals))
            shares[a, b] = (fate < stats.norm.ppf(truth[a, b])).mean(axis=0)
            _, low, high = mean_estimate(shares[a, b], (0, 1))
            held_shares.append(low <= truth[a, b] <= high)
        ratings = zip(elo_ratings(shares, len(elos), anchor=0)[1:], elos[1:], strict=True)
        held_ratings += [low <= elo <= high for (_, low, high), elo in ratings]
    return float(np.mean(held_shares)), float(np.mean(held_ratings))


if __name__ == "__main__":
    rows = [
        [
            ", ".join(map(str, elos)),
            str(deals),
            *[f"{r:.1%}" for r in coverage(elos, deals, 0.6, 500)],
        ]
        for elos in ([0, 0], [0, 100, 300], [0, 500, 700, 900], [0, 1200, 1500, 1700])
        for deals in (20, 100, 400)
    ]
    print(markdown(["True ratings", "Deals", "Shares covered", "Ratings covered"], rows))
