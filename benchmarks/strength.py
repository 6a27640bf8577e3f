"""How strong the guided search is: `python -m benchmarks.strength [SETUP...] [--plot FILE]`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from matplotlib.figure import Figure

from benchmarks.ladder import interval
from benchmarks.measure import RIVALRIES, load, markdown
from kiddfly import Game
from kiddfly.arena import ArenaResult, Estimate, arena

GUIDED, YARDSTICK = "guided:200", 1000
SIMULATIONS = [4, 16, 64, 256]
SEED = 2_000_003  # which no training or tuning has used


def meet(game: Game, policies: list[str], games: int, out: Path | None) -> ArenaResult:
    """The first meets each of the others."""
    file = out and out / f"{game.id}_{game.num_players}p_{'_'.join(policies)}.jsonl".replace(
        ":", ""
    )
    workers = os.cpu_count() or 1
    return arena(game, policies, games, SEED, workers, gauntlet=policies[0], out=file)


def against_the_bots(game: Game, games: int, out: Path | None) -> list[str]:
    has_alphabeta = game.num_players == 2 and not game.max_chance_outcomes()
    bots = [f"mcts:{YARDSTICK}", *["alphabeta:6"] * has_alphabeta]
    result = meet(game, [GUIDED, *bots], games, out)
    shares = [interval(result.pairing(GUIDED, bot).share, 100) for bot in bots]

    equal = f"mcts:{round(YARDSTICK * time_ratio(result, GUIDED, bots[0]), -2):.0f}"
    rematch = meet(game, [GUIDED, equal], games, out)
    share, ratio = rematch.pairing(GUIDED, equal).share, time_ratio(rematch, equal, GUIDED)
    return [*shares, *[""] * (not has_alphabeta), interval(share, 100), f"`{equal}`, {ratio:.2f}x"]


def time_ratio(result: ArenaResult, first: str, second: str) -> float:
    """Of the time that they took for a decision, each on one thread."""
    return result.seconds_per_move(first) / result.seconds_per_move(second)


def against_the_baseline(game: Game, games: int, out: Path | None) -> list[Estimate]:
    searches = [f"guided:{count}" for count in SIMULATIONS]
    result = meet(game, ["baseline", *searches], games, out)
    return [result.pairing(search, "baseline").share for search in searches]


def draw(curves: dict[str, list[Estimate]], file: Path) -> None:
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    for place, (setup, marker) in enumerate(zip(curves, "osD^v<>", strict=False)):
        shares = curves[setup]
        errors = [[100 * abs(end - share.value) for end in share[1:]] for share in shares]
        apart = [count * 1.03 ** (place - len(curves) / 2) for count in SIMULATIONS]
        heights, bars = [100 * share.value for share in shares], list(zip(*errors, strict=True))
        axes.errorbar(apart, heights, bars, marker=marker, elinewidth=0.6, label=setup)
    axes.axhline(50, color="grey", linestyle="--", linewidth=1)
    axes.set(xscale="log", xlabel="simulations", ylabel="share against the network alone, %")
    axes.set_xticks(SIMULATIONS, map(str, SIMULATIONS))
    axes.minorticks_off()
    figure.legend(loc="outside right upper")
    figure.savefig(file, dpi=110)


def main(
    setups: Annotated[list[str] | None, typer.Argument()] = None,
    games: Annotated[int, typer.Option(help="Against each bot; the curves have half.")] = 240,
    plot: Path | None = None,
    out: Annotated[Path | None, typer.Option(help="A folder that keeps the games.")] = None,
) -> None:
    rows, curves = [], {}
    for setup in setups or RIVALRIES:
        rows.append([setup, *against_the_bots(load(setup), games, out)])
        print(*rows[-1], file=sys.stderr)
        if plot:
            curves[setup] = against_the_baseline(load(setup), games // 2, out)
    bots = [f"`mcts:{YARDSTICK}`", "`alphabeta:6`", "`mcts:N` in equal time"]
    print(markdown([f"Share of `{GUIDED}`, %", *bots, "N, and the time that it took"], rows))
    if plot:
        draw(curves, plot)


if __name__ == "__main__":
    typer.run(main)
