"""How strong the baselines are on any box: `python -m benchmarks.any_box COMMAND [SETUP...]`."""

import random
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import kiddfly
from benchmarks.ladder import interval
from benchmarks.measure import SETUPS, load, markdown, median_rates, on_set
from benchmarks.strength import GUIDED, SEED, time_ratio
from kiddfly import Game
from kiddfly.arena import ArenaResult, arena
from kiddfly.policies import Decisions, load_policy

app = typer.Typer()
Setups = Annotated[list[str] | None, typer.Argument()]


def meet(pool: Sequence[Game], first: str, second: str, games: int) -> ArenaResult:
    return arena(pool, [first, second], games, SEED + 1, batch_size=200)


def share(pool: Sequence[Game], first: str, second: str, games: int) -> str:
    """In the solo game, it is each one's win rate on the same deals."""
    result = meet(pool, first, second, games)
    if pool[0].num_players == 1:
        return " to ".join(interval(result.win_rate(name), 100) for name in (first, second))
    return interval(result.pairing(first, second).share, 100)


def noted(*row: str) -> list[str]:
    print(*row, sep=" | ", file=sys.stderr, flush=True)
    return list(row)


@app.command()
def unseen(setups: Setups = None, games: int = 400) -> None:
    """On the test sets. With no search it plays twice as many games."""
    rows, pairs = [], [("baseline", "mcts:100"), ("baseline", "mcts:1000"), (GUIDED, "mcts:1000")]
    for setup in setups or SETUPS:
        pool = on_set(load(setup), "test")
        shares = [share(pool, a, b, games * (1 + (a != GUIDED))) for a, b in pairs]
        rows.append(noted(setup, *shares))
    print(markdown(["Share, %", *[f"`{a}` against `{b}`" for a, b in pairs]], rows))


@app.command()
def tangled(games: int = 400) -> None:
    """On the fuzzer's decks, which are seldom planar, and its boxes, which go to the limits."""
    rows, rng = [], random.Random(SEED)
    for setup in ("Loyal Captain", "Quedah Merchant", "Madagascar", "Freshwater Fly"):
        game = load(setup)
        option = "deck" if "deck" in game.options else "components"
        boxes = [game.definition.valid_options[option].draw(rng) for _ in range(200)]
        pool = [kiddfly.load_game(game.id, **{option: box}) for box in boxes]
        rows.append(noted(setup, share(pool, "baseline", "mcts:100", games)))
    print(markdown(["Share, %", "`baseline` against `mcts:100`"], rows))


def positions_of(game: Game, policy: str) -> kiddfly.StateBatch:
    """1,024 from all the stages of that policy's games."""
    batch, play = kiddfly.BatchEnv(game, 64, SEED), load_policy(policy, game)
    batch.reset()
    kept = game.states(1024)
    for step in range(400):
        batch.step(play(Decisions(batch.states, step)))
        if step % 25 == 24:
            kept.copy(None, range(step // 25 * 64, step // 25 * 64 + 64), origin=batch.states)
    return kept


def relative_time(states: kiddfly.StateBatch, first: str, second: str) -> str:
    policies = {name: load_policy(name, states.game) for name in (first, second)}
    works = {name: lambda p=p: len(p(Decisions(states, 0))) for name, p in policies.items()}
    rates = median_rates(works, 0.1, 5)
    return f"{rates[second] / rates[first]:.2f}x"


def rivals_in(folder: Path, game: Game) -> list[tuple[str, str]]:
    """The baseline and the folder's network, alone and with search."""
    other = str(folder / f"{game.id}_{game.num_players}p.npz")
    return [("baseline", other), (GUIDED, f"{GUIDED}:{other}")]


@app.command()
def against(folder: Path, setups: Setups = None, games: int = 400) -> None:
    """On the default box, against the networks in a folder, which are named as baselines are."""
    rows = []
    for setup in setups or SETUPS:
        alone, searching = rivals_in(folder, game := load(setup))
        rows.append(
            noted(setup, share([game], *alone, 5 * games), share([game], *searching, games))
        )
    print(markdown(["Share, %", "Alone", "With search"], rows))


@app.command()
def cost(folder: Path, setups: Setups = None) -> None:
    """The time for a decision in a batch, relative to those networks'."""
    rows = []
    for setup in setups or SETUPS:
        alone, searching = rivals_in(folder, game := load(setup))
        states = positions_of(game, alone[1])
        few = states.take(range(0, len(states), 4))
        rows.append(noted(setup, relative_time(states, *alone), relative_time(few, *searching)))
    print(markdown(["Relative time", "Alone", "With search"], rows))


@app.command()
def duel(setup: str, first: str, second: str, games: int = 200, test_set: bool = False) -> None:
    """Two searches, with the time that the first takes for a decision relative to the second."""
    game = load(setup)
    result = meet(on_set(game, "test") if test_set else [game], first, second, games)
    found = interval(result.pairing(first, second).share, 100)
    print(f"{setup}: {first} against {second}: {found}, {time_ratio(result, first, second):.2f}x")


if __name__ == "__main__":
    app()
