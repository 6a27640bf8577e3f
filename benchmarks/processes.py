"""A policy in pure Python on one worker and on two: `python -m benchmarks.processes`."""

import random
import statistics
import time

import typer

import kiddfly
from benchmarks.measure import machine, markdown
from kiddfly.arena import arena
from kiddfly.policies import from_state_function

WAYS = {
    "one thread": {"workers": 1},
    "two threads": {"workers": 2},
    "one process": {"workers": 1, "processes": True},
    "two processes": {"workers": 2, "processes": True},
}


def best_by_a_rollout(state: kiddfly.State, seed: int) -> int:
    """Judge each action by one random game, played through `State`."""
    rng, seat = random.Random(seed), state.current_player()

    def rollout(action: int) -> float:
        after = state.child(action)
        while not after.is_terminal():
            after.apply_action(rng.choice(after.legal_actions()))
        return after.returns()[seat]

    return max(state.legal_actions(), key=rollout)


def main(games: int = 320, rounds: int = 1) -> None:
    """The wall time includes starting the processes."""
    policies = ["random", from_state_function(best_by_a_rollout, seeded=True)]
    arena("loyal_captain_v0", policies, 4)
    seconds, results = {way: [] for way in WAYS}, set()
    for _ in range(rounds):
        for way, settings in WAYS.items():
            began = time.perf_counter()
            result = arena("loyal_captain_v0", policies, games, **settings)
            seconds[way].append(time.perf_counter() - began)
            results.add(tuple(game.fingerprint for game in result.games))
    if len(results) > 1:
        raise SystemExit("the workers changed the games")
    medians = {way: statistics.median(times) for way, times in seconds.items()}
    rows = [[way, f"{medians['one thread'] / t:.2f}x ({t:.1f} s)"] for way, t in medians.items()]
    print(machine("loky"), markdown(["Workers", "Speed, to one thread"], rows), sep="\n\n")


if __name__ == "__main__":
    typer.run(main)
