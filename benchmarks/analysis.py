"""The mistakes that a replay's analysis finds, and invents: `python -m benchmarks.analysis`."""

import argparse
import itertools
import random
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

import kiddfly
from benchmarks.measure import load, markdown
from kiddfly import Game, State
from kiddfly.exact import Solution, solve
from kiddfly.play.analysis import Analyst
from kiddfly.play.moves import Ply, ply_from, turns_of
from kiddfly.policies import Decisions, EntityNetwork, Policy, load_policy

JUDGES = ["mcts:1000", "baseline", "guided:200"]
SOLVED = {
    "Loyal Captain, 2 tokens": ("loyal_captain_v0", 2),
    "Madagascar, 2 tokens": ("madagascar_v0", 2),
    "Quedah Merchant, 1 token": ("quedah_merchant_v0", 1),
}
FULL = ["Loyal Captain", "Quedah Merchant", "Madagascar", "Freshwater Fly", "Freshwater Fly, solo"]
WEAK, STRONG = "mcts:30", "guided:32"
SOLVED_GAMES, SOLVED_STEPS, FULL_GAMES = 40, 80, 12
SHOWN = 5  # as many as the page lists
TRUE_LOSS, BLUNDER = 0.1, 0.3
ROLLOUTS, ROLLOUTS_TO_PLANT = 64, [16, 128]

Turn = list[Ply]


class Listed(NamedTuple):
    turn: Turn
    loss: float
    played: State
    """Where the turn leads from the decision that is blamed, before any chance."""
    better: State


class Planted(NamedTuple):
    turns: list[Turn]
    blunder: Ply
    loss: float
    """By other rollouts than those that chose it."""


def played_on(state: State, policy: Policy, rng: random.Random) -> Iterator[Ply]:
    while not state.is_terminal():
        if state.is_chance_node():
            outcomes, odds = zip(*state.chance_outcomes(), strict=True)
            action = rng.choices(outcomes, odds)[0]
        else:
            action = int(policy(Decisions(state, rng.getrandbits(32)))[0])
        yield (ply := ply_from(state, action))
        state = ply.after


def turns_in(plies: list[Ply]) -> list[Turn]:
    return [[plies[place] for place in turn] for turn in turns_of(plies)]


def mistakes_in(turns: list[Turn], analyst: Analyst) -> list[Listed]:
    """The largest comes first."""
    listed = []
    for turn in turns:
        if found := analyst.mistake(turn):
            rest = [ply.after for ply in turn[found.decision :]]
            played = next((state for state in rest if state.is_chance_node()), rest[-1])
            listed.append(Listed(turn, found.loss, played, found.better[-1].after))
    return sorted(listed, key=lambda each: -each.loss)


def true_loss(turn: Turn, solution: Solution) -> float:
    values = [(solution.action_values(ply.before), ply.action) for ply in turn]
    return sum(max(each.values()) - each[action or 0] for each, action in values)


def of(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}"


def against_solution(title: str, seed: int) -> Iterator[list[str]]:
    game_id, tokens = SOLVED[title]
    solution, rng = solve(game_id, tokens=tokens), random.Random(seed)
    player, games = load_policy(WEAK, solution.game), []
    for _ in range(SOLVED_GAMES):
        plies = list(itertools.islice(played_on(solution.start, player, rng), SOLVED_STEPS))
        games.append(turns_in(plies)[: None if plies[-1].after.is_terminal() else -1])
    turns = list(itertools.chain(*games))
    losses = {id(turn): true_loss(turn, solution) for turn in turns}
    for judge in JUDGES:
        analyst = Analyst(judge, solution.game)
        listed = [id(each.turn) for game in games for each in mistakes_in(game, analyst)]
        found = [turn in listed for turn, loss in losses.items() if loss >= TRUE_LOSS]
        invented = [losses[turn] <= 100 * solution.tolerance for turn in listed]
        yield [title, f"`{judge}`", f"{len(turns):,}", of(found), of(invented)]


@cache
def rollout_policy(game: Game) -> Policy:
    """Without dice, only a warmer network makes the rollouts differ."""
    network = load_policy("baseline", game)
    assert isinstance(network, EntityNetwork)
    return network if game.max_chance_outcomes() else network.replace(temperature=0.3)


@cache
def rolled_out(state: State, count: int, seed: int) -> list[float]:
    if state.is_terminal():
        return state.returns()
    policy = rollout_policy(state.game)
    result = kiddfly.rollouts(state.game, count, seed, policy=policy, position=state)
    return list(result.returns.mean(axis=0))


def gain(seat: int, played: State, better: State, count: int, seed: int) -> float:
    """By the results of whole games, with the same seeds for both positions."""
    return rolled_out(better, count, seed)[seat] - rolled_out(played, count, seed)[seat]


def worse_plies(plies: list[Ply], rng: random.Random) -> Iterator[tuple[Ply, Ply]]:
    """Steps, each with another to try: in Fly a rest in place of a landing, in Kidd any other."""
    for ply in rng.sample(plies, len(plies)):
        state = ply.before
        if ply.player < 0 or ply.action is None:
            continue
        if "components" not in state.game.options:
            if others := [action for action in state.legal_actions() if action != ply.action]:
                yield ply, ply_from(state, rng.choice(others))
        elif state.action_to_string(ply.action) == "reel" and lands_a_fish(ply):
            yield ply, ply_from(state, state.string_to_action("rest"))


def lands_a_fish(ply: Ply) -> bool:
    return any(event.kind == "land" for event in ply.events)


def is_blunder(ply: Ply, worse: Ply) -> bool:
    """It must lose much in a few rollouts, and again in many others."""
    trials = enumerate(ROLLOUTS_TO_PLANT, start=1)
    return all(gain(ply.player, worse.after, ply.after, n, seed) >= BLUNDER for seed, n in trials)


def games_with_a_blunder(game: Game, seed: int) -> Iterator[Planted]:
    player, rng = load_policy(STRONG, game), random.Random(seed)
    while True:
        plies = list(played_on(game.new_initial_state(), player, rng))
        for ply, worse in worse_plies(plies, rng):
            if is_blunder(ply, worse):
                plies[plies.index(ply) :] = [worse, *played_on(worse.after, player, rng)]
                loss = gain(ply.player, worse.after, ply.after, ROLLOUTS, 0)
                yield Planted(turns_in(plies), worse, loss)
                break


def mean_of(values: list[float]) -> str:
    """With the half width of its 95% interval."""
    if len(values) < 2:
        return ""
    return f"{np.mean(values):z.2f} ± {1.96 * np.std(values, ddof=1) / len(values) ** 0.5:.2f}"


def against_blunders(title: str, games: list[Planted]) -> Iterator[list[str]]:
    for judge in JUDGES:
        analyst = Analyst(judge, games[0].blunder.before.game)
        found, shown, others, count = [], [], [], 0
        for turns, blunder, _ in games:
            listed = mistakes_in(turns, analyst)
            found.append(any(blunder in each.turn for each in listed))
            shown.append(any(blunder in each.turn for each in listed[:SHOWN]))
            others += [each for each in listed[:SHOWN] if blunder not in each.turn]
            count += sum(blunder not in each.turn for each in listed)
        gains = [gain(m.turn[0].player, m.played, m.better, ROLLOUTS, 0) for m in others]
        yield [
            *[title, f"`{judge}`", of(found), of(shown)],
            f"{count} of {sum(len(game.turns) - 1 for game in games):,}",
            of([each <= 0 for each in gains]),
            f"{np.mean([each.loss for each in others]):.2f}" if others else "",
            mean_of(gains),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=3, help="the analysis is tuned on 0 to 2")
    seed = parser.parse_args().seed
    rows = [row for title in SOLVED for row in against_solution(title, seed)]
    headings = ["Solved game", "Judge", "Turns", "True mistakes found", "Listed ones invented"]
    print(markdown(headings, rows), end="\n\n", flush=True)
    rows = []
    for title in FULL:
        games = list(itertools.islice(games_with_a_blunder(load(title), seed), FULL_GAMES))
        print(f"{title}: the blunders lose {mean_of([game.loss for game in games])}", flush=True)
        rows += against_blunders(title, games)
    headings = ["Full game", "Judge", "Blunders listed", "In the top five", "Other turns listed"]
    headings += ["Rest of the top five: no gain in rollouts", "Claimed loss", "Loss in rollouts"]
    print("\n" + markdown(headings, rows))


if __name__ == "__main__":
    main()
