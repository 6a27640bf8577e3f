"""How near a batch is to its limit, and what a pool costs: `python -m benchmarks.batches`."""

from typing import Annotated

import typer

import kiddfly
from benchmarks import workloads
from benchmarks.measure import SETUPS, load, machine, markdown, median_rates, short
from kidd_envs import deck_set


def limit_row(setup: str, seconds: float, rounds: int) -> list[str]:
    game = load(setup)
    kinds = workloads.playouts, workloads.bare_writes, workloads.batch_steps
    rates = median_rates({kind.__name__: kind(game) for kind in kinds}, seconds, rounds)
    playing, writing, whole = (1e9 / rate for rate in rates.values())
    size = game.observation_shape[0] + game.num_distinct_actions()
    times = [f"{time:.0f}" for time in (playing, writing, whole)]
    return [setup, f"{size:,}", *times, f"{(playing + writing) / whole:.0%}"]


def pool_row(setup: str, seconds: float, rounds: int) -> list[str]:
    game = load(setup)
    pool = [kiddfly.load_game(game.id, **{**game.options, "deck": d}) for d in deck_set("train")]
    works = {"one": workloads.batch_steps(game), "many": workloads.batch_steps(pool)}
    one, many = median_rates(works, seconds, rounds).values()
    return [setup, short(one), short(many), f"{many / one:.2f}x"]


def main(
    seconds: Annotated[float, typer.Option(help="The length of one sample.")] = 0.15,
    rounds: Annotated[int, typer.Option(help="Samples of each figure.")] = 9,
) -> None:
    limits = [limit_row(setup, seconds, rounds) for setup in ["Connect Four", *SETUPS]]
    pools = [pool_row(setup, seconds, rounds) for setup in SETUPS if "Fly" not in setup]
    costs = ["Game", "Bytes", "Playout, ns", "Writing, ns", "Batch, ns", "Of the limit's speed"]
    print(machine(), markdown(costs, limits), sep="\n\n", end="\n\n")
    print(markdown(["Game", "One deck", "1,000 decks", "Ratio"], pools))


if __name__ == "__main__":
    typer.run(main)
