"""The yardsticks and the baselines under the standard protocol: `python -m benchmarks.ladder`."""

import os
import sys

from benchmarks.measure import RIVALRIES, load, markdown
from kiddfly.arena import Estimate, arena

RATED = ["random", "greedy", "mcts:1000", "alphabeta:6", "baseline"]
STEPS = [("greedy", "random"), ("mcts:1000", "mcts:100"), ("mcts:1000", "greedy")]
BOTS = ["random", "greedy", "mcts:100", "mcts:1000"]


def interval(estimate: Estimate, scale: float = 1) -> str:
    return "{} [{}, {}]".format(*[round(scale * number) for number in estimate])


def main() -> None:
    ratings, steps, baselines = [], [], []
    for setup in RIVALRIES:
        workers = os.cpu_count() or 1
        result = arena(load(setup), ["baseline"], workers=workers, standard=True, batch_size=128)
        rated = result.ratings()
        ratings.append([setup, *[interval(rated[name]) if name in rated else "" for name in RATED]])
        steps.append([setup, *[interval(result.pairing(*pair).share, 100) for pair in STEPS]])
        shares = [result.pairing("baseline", bot).share for bot in BOTS]
        baselines.append([setup, *[interval(share, 100) for share in shares]])
        print(*ratings[-1], file=sys.stderr)
    tables = [
        markdown(["Elo above `mcts:100`", *[f"`{name}`" for name in RATED]], ratings),
        markdown(["Share, %", *[f"`{a}` against `{b}`" for a, b in STEPS]], steps),
        markdown(["Share of `baseline`, %", *[f"against `{bot}`" for bot in BOTS]], baselines),
    ]
    print(*tables, sep="\n\n")


if __name__ == "__main__":
    main()
