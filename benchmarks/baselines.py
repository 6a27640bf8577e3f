"""Train a baseline as it ships: `python -m benchmarks.baselines SETUP --cpu-minutes M`.

It plays on the training set alone, or with --default-box on that alone. Some of its games have
other options than the defaults.
"""

import random
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import kiddfly
from benchmarks.measure import load, on_set
from kiddfly.training import train

_PART_VARIED = 0.3


def other_options(game: kiddfly.Game, rng: random.Random) -> dict[str, Any]:
    valid = game.definition.valid_options
    if "components" in valid:
        options = {"reward": rng.choice(["score", "score", "win"])}
        options |= {"max_rounds": rng.choice([100, 100, 100, rng.randint(2, 12)])}
        return options | ({"miss_points": rng.randint(0, 6)} if "miss_points" in valid else {})
    tokens = rng.choice([1, 2, 2, 2, 3, 4, 5, 6, 6 + (game.num_players == 2)])
    options = {"tokens": tokens, "max_turns": rng.choice([400, 100, rng.randint(10, 100)])}
    if "opening" in valid:
        options["opening"] = rng.randint(1, min(tokens, 6 // game.num_players))
    return options | (
        {"all_laden": rng.choice(["play_on", "majority"])} if "all_laden" in valid else {}
    )


def training_pool(setup: str, default_box: bool) -> list[kiddfly.Game]:
    game, rng = load(setup), random.Random(0)
    first, *others = [game] * 200 if default_box else on_set(game, "train")
    return [first] + [
        kiddfly.load_game(game.id, **game.options | other_options(game, rng))
        if rng.random() < _PART_VARIED
        else game
        for game in others
    ]


def main(
    setup: str,
    minutes: float | None = None,
    cpu_minutes: float | None = None,
    default_box: bool = False,
    workers: int | None = None,
    start: Annotated[str | None, typer.Option("--from")] = None,
    changes: Annotated[list[str] | None, typer.Option("--set")] = None,
) -> None:
    """The run is kept in runs/, and its network is copied to baselines/."""
    pool = training_pool(setup, default_box)
    name = f"{pool[0].id}_{pool[0].num_players}p{'_default' * default_box}"
    settings = {key: float(value) for key, value in (each.split("=") for each in changes or [])}
    given = {"minutes": minutes, "cpu_minutes": cpu_minutes, "workers": workers, "start": start}
    run = train(pool, algorithm="td", threads=1, games=0, out=f"runs/{name}", **given, **settings)
    earlier = [run.network.command.rpartition(" && ")[0]] if start else []
    command = shlex.join(["python", "-m", "benchmarks.baselines", *sys.argv[1:]])
    Path("baselines").mkdir(exist_ok=True)
    run.network.replace(command=" && ".join([*earlier, command])).save(f"baselines/{name}.npz")
    last = run.log[-1]
    print(
        f"{setup}: {last['decisions']:,.0f} decisions, {last['cpu_seconds'] / 60:.0f} CPU minutes"
    )


if __name__ == "__main__":
    typer.run(main)
