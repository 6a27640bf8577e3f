"""Each interface for Python, beside its peer or its limit. `benchmarks.speed` times them."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import kiddfly
from benchmarks import peers
from benchmarks import workloads as play
from benchmarks.measure import SETUPS, Work, load, on_set
from kiddfly.policies import load_policy

EXTREMES = ["Loyal Captain", "Freshwater Fly"]
"""The games with the cheapest step and the dearest."""


class Comparison(NamedTuple):
    path: str
    relative_to: str
    ours: Work
    theirs: list[Work]
    """Their times add up."""


def same_game() -> Iterator[Comparison]:
    game, pgx = load("Connect Four"), peers.pgx_steps()
    for path, sample in {"AEC loop": False, "AEC loop with `sample(mask)`": True}.items():
        ours = play.aec_loop(kiddfly.AECEnv(game), sample)
        yield Comparison(path, "PettingZoo", ours, [peers.connect_four_loop(sample)])
    yield Comparison("`BatchEnv` of 4,096", "Pgx", play.batch_steps(game), [pgx])
    plain = play.batch_steps(load("Plain Connect Four"))
    yield Comparison("The same, with `observe` as plain loops", "Pgx", plain, [pgx])
    for path, ours, theirs in [
        ("`State` loop", play.state_loop, peers.open_spiel_state_loop),
        ("Rollouts", play.playouts, peers.open_spiel_playouts),
        ("`mcts:1000`, for a simulation", play.search, peers.open_spiel_search),
    ]:
        yield Comparison(path, "OpenSpiel", ours(game), [theirs("connect_four")])


def limits() -> Iterator[Comparison]:
    for setup in ["Connect Four", *SETUPS]:
        game = load(setup)
        limit = [play.playouts(game), peers.bare_writes(game)]
        yield Comparison(setup, "a rollout, plus filling the bytes", play.batch_steps(game), limit)


def batches() -> Iterator[Comparison]:
    for setup in EXTREMES:
        game = load(setup)
        steps = partial(play.batch_steps, game)
        usual = steps()
        for path, ours in {
            "`BatchEnv` of 16": steps(16),
            "of 16, with `copy=True`": steps(16, copy=True),
            "of 4,096, with `copy=True`": steps(copy=True),
            "of 4,096, reading `final_observation`": steps(finals=True),
            "of 100,000": steps(100_000),
            "of 4,096, on the training set": play.batch_steps(on_set(game, "train")),
            "`StateBatch` of 16": play.expansions(game, 16),
            "`StateBatch` of 4,096": play.expansions(game, play.BATCH),
            "`Collector` of 64": play.collecting(game, 64),
            "`Collector` of 4,096": play.collecting(game, play.BATCH),
        }.items():
            yield Comparison(f"{setup}: {path}", "`BatchEnv` of 4,096", ours, [usual])


def gymnasium() -> Iterator[Comparison]:
    cartpole = peers.cartpole_steps()
    for setup in EXTREMES:
        single, vector = (partial(f, load(setup)) for f in (play.masked_steps, play.vector_steps))
        two_bots, large = ["random", "greedy"], vector(1024)
        for path, relative_to, ours, theirs in [
            ("`GymEnv` against `random`", "CartPole", single(), cartpole),
            ("against `baseline`", "CartPole", single(opponent="baseline"), cartpole),
            ("against both bots", "`greedy`", single(opponent=two_bots), single(opponent="greedy")),
            ("with `features=True`", "without", single(features=True), single()),
            ("vector of 8", "CartPole's", vector(8), peers.cartpole_vector_steps(8)),
            ("vector of 1,024", "CartPole's", large, peers.cartpole_vector_steps(1024)),
            ("of 1,024, with `features=True`", "without", vector(1024, features=True), large),
        ]:
            yield Comparison(f"{setup}: {path}", relative_to, ours, [theirs])


def policies() -> Iterator[Comparison]:
    for setup in EXTREMES:
        mlp = play.untrained(game := load(setup), [256] * 3)
        for size in (1, 256):
            path, products = f"{setup}: 3 x 256 MLP, {size} at once", peers.bare_products(mlp, size)
            yield Comparison(path, "its matrix products", play.choices(mlp, game, size), [products])
        for name in ("greedy", "baseline"):
            alone, many = (play.choices(load_policy(name, game), game, size) for size in (1, 256))
            yield Comparison(f"{setup}: `{name}`, 1 at once", "256 at once", alone, [many])
