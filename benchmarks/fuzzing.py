"""The fuzzer, with every check on, beside the plain reference with none.

`python -m benchmarks.fuzzing`
"""

import itertools

import kiddfly
from benchmarks.measure import RIVALRIES, Work, load, machine, markdown, median_rates
from benchmarks.workloads import reference_playouts
from kiddfly.fuzz import fuzz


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


if __name__ == "__main__":
    print(machine(), end="\n\n")
    print(markdown(["Game", "`fuzz`", "`fuzz --checked`"], list(map(row, RIVALRIES))))
