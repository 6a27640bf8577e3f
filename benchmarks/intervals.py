"""How often the arena's intervals hold the truth, in simulated arenas whose truth is known.

`python -m benchmarks.intervals`
"""

import itertools
from functools import partial

import numpy as np
from scipy import stats

from benchmarks.measure import markdown
from kiddfly.arena.ratings import elo_ratings
from kiddfly.support.statistics import mean_repeats, of_mean, t_quantile

LUCK, TRIALS = 0.6, 500

share_interval = partial(of_mean, bounds=(0, 1), quantile=t_quantile)


def share_at(elo: float | np.ndarray) -> float | np.ndarray:
    return 1 / (1 + 10 ** (-elo / 400))


def simulated_deals(
    elos: list[float], deals: int, luck: float, rng: np.random.Generator
) -> dict[tuple[int, int], np.ndarray]:
    """Each pair's shares. `luck` is how much of a game's fate its deal decides.

    A deal's luck favours one seat and, less, one policy, which ties all of its games together.
    """
    seat, form, shares = rng.normal(size=deals), rng.normal(size=(len(elos), deals)), {}
    for a, b in itertools.combinations(range(len(elos)), 2):
        shared = 0.8 * np.array([seat, -seat]) + 0.6 * (form[a] - form[b]) / 2**0.5
        fate = luck**0.5 * shared + (1 - luck) ** 0.5 * rng.normal(size=(2, deals))
        shares[a, b] = (fate < stats.norm.ppf(share_at(elos[a] - elos[b]))).mean(axis=0)
    return shares


def coverage(
    elos: list[float],
    deals: int,
    luck: float,
    trials: int,
    odds: list[float] | None = None,
    counts_repeats_once: bool = True,
) -> tuple[float, float]:
    """For shares and for ratings.

    With `odds`, play is deterministic: there are only so many different deals, each drawn with its
    odds, and one that is drawn again gives the very same games.
    """
    rng, held_shares, held_ratings = np.random.default_rng(0), [], []
    for _ in range(trials):
        shares = simulated_deals(elos, deals if odds is None else len(odds), luck, rng)
        drawn = np.arange(deals) if odds is None else rng.choice(len(odds), deals, p=odds)
        shares = {pair: by_deal[drawn] for pair, by_deal in shares.items()}
        repeats = mean_repeats(drawn.tolist()) if counts_repeats_once else 1.0
        for (a, b), by_deal in shares.items():
            _, low, high = share_interval(by_deal, repeats)
            held_shares.append(low <= share_at(elos[a] - elos[b]) <= high)
        ratings = elo_ratings(shares, len(elos), 0, dict.fromkeys(shares, repeats))
        held_ratings += [r.low <= elo <= r.high for r, elo in zip(ratings, elos, strict=True)][1:]
    return float(np.mean(held_shares)), float(np.mean(held_ratings))


def group_coverage(seeds: int, spread: float, deals: int, trials: int) -> tuple[float, float]:
    """Two equal methods, whose seeds' ratings have this standard deviation.

    It is for the interval of the groups, and for that of the first seed of each.
    """
    rng, held = np.random.default_rng(0), []
    for _ in range(trials):
        shares = simulated_deals(rng.normal(0, spread, 2 * seeds).tolist(), deals, LUCK, rng)
        table = np.array([[shares[a, seeds + b] for b in range(seeds)] for a in range(seeds)])
        estimates = share_interval(table), share_interval(table[0, 0])
        held.append([low <= 0.5 <= high for _, low, high in estimates])
    of_groups, of_one_seed = np.mean(held, axis=0)
    return float(of_groups), float(of_one_seed)


def percents(*rates: float) -> list[str]:
    return [f"{rate:.1%}" for rate in rates]


def main() -> None:
    rows = [
        [", ".join(map(str, elos)), str(deals), *percents(*coverage(elos, deals, LUCK, TRIALS))]
        for elos in ([0, 0], [0, 100, 300], [0, 500, 700, 900], [0, 1200, 1500, 1700])
        for deals in (20, 100, 400)
    ]
    print(
        markdown(["True ratings", "Deals", "Shares covered", "Ratings covered"], rows), "", sep="\n"
    )

    lines = {f"{count}": [1 / count] * count for count in (1, 5, 20, 100)}
    lines["100, one of them half of the time"] = [0.5] + [0.5 / 99] * 99
    rows = [
        [
            name,
            *percents(*coverage([0, 100, 300], 100, LUCK, TRIALS, odds)),
            *percents(coverage([0, 100, 300], 100, LUCK, TRIALS, odds, False)[0]),
        ]
        for name, odds in lines.items()
    ]
    headings = [
        "Different deals",
        "Shares covered",
        "Ratings covered",
        "Shares, if repeats counted",
    ]
    print(markdown(headings, rows), "", sep="\n")

    rows = [
        [str(seeds), str(spread), *percents(*group_coverage(seeds, spread, 100, TRIALS))]
        for seeds in (2, 3, 5, 10)
        for spread in (0, 50, 150)
    ]
    print(markdown(["Seeds a group", "Their spread, Elo", "Groups covered", "One seed each"], rows))


if __name__ == "__main__":
    main()
