"""The files in tests/data/release_2/files.tar.xz: how each was written, and how it is used.

Both happen in the current folder. Where a file is of Freshwater Fly's version 0, its user is given
the id to play it with: version 0's on the release, and version 1's today.
"""

import contextlib
import csv
import json
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest

import kiddfly
from kidd_envs import random_deck
from kiddfly.arena import ArenaResult, arena, compare
from kiddfly.cli import main
from kiddfly.exact import Solution, solve
from kiddfly.policies import Network, load_policy
from tests.release import objects, objects_2, play, uses
from tests.release.facts import ATTRIBUTES, digest, named
from tests.release.objects_2 import boxes, decks, fly, network
from tests.release.play import CAPTAIN, FLY, FLY_V0, MADAGASCAR, QUEDAH, SOLO


class File(NamedTuple):
    write: Callable
    """It takes the file's name."""
    use: Callable
    """It takes the file's name and Freshwater Fly's id, and returns facts."""


FILES, RUNS = {}, {}


def command(*words):
    with mock.patch.object(sys, "argv", ["kiddfly", *map(str, words)]):
        with pytest.raises(SystemExit) as finished:
            main()
        assert not finished.value.code, words


def saved(name, make, use):
    FILES[name] = File(lambda path: make().save(path), use)


# Weights, in format 1 unless they are pooled or have a value head


def plain_weights(games):
    def use(path, fly_id):
        policy = load_policy(path, game := games(fly_id))
        return {**uses.network(Network.load(path)), "as a policy": policy(play.decisions(game))}

    return use


def guiding_weights(games):
    def use(path, fly_id):
        pool = games(fly_id)
        policy, guided = load_policy(path, pool), load_policy(f"guided:8:{path}", pool)
        return {**uses.network(Network.load(path)), "on": uses.network_on(pool, policy, guided)}

    return use


def captain(_=None):
    return kiddfly.load_game(CAPTAIN)


def other_limit(fly_id):
    return [kiddfly.load_game(fly_id, max_rounds=9)]


def four_boxes(fly_id, players=2):
    """The last two are outside the pool."""
    return [*boxes(fly_id, [1, 2, 3, 4], players=players), fly(fly_id, players=players)]


saved("weights_1.npz", lambda: network(captain(), command="mine"), plain_weights(captain))
saved("values.npz", lambda: network(captain(), values=True), guiding_weights(lambda _: [captain()]))
saved(
    "pooled.npz",
    lambda: network(decks(), values=True, activation="tanh", temperature=0.5),
    guiding_weights(lambda _: [*decks(), captain()]),
)
saved(
    "fly_v0.npz",
    lambda: network(objects_2.own_box(FLY_V0), temperature=0),
    plain_weights(objects_2.own_box),
)
saved("fly_v0_values.npz", objects_2.fly_network, guiding_weights(other_limit))
saved("fly_v0_pooled.npz", objects_2.pooled_fly_network, guiding_weights(four_boxes))
saved(
    "fly_v0_pooled_raw.npz",
    lambda: network(boxes(players=3), values=True, raw=True, activation="tanh"),
    guiding_weights(partial(four_boxes, players=3)),
)

# Solutions


def with_dice():
    return solve(QUEDAH, tokens=1, deck="wheel")


def use_solution(path, _):
    return uses.solution(Solution.load(path))


saved("solution.npz", objects_2.solution, use_solution)
saved("quedah_solution.npz", with_dice, use_solution)

# Records, positions and datasets


def use_record(path, _):
    return uses.record(kiddfly.GameRecord.load(path))


def record_from_a_position():
    env = kiddfly.AECEnv(game := objects_2.own_box(FLY_V0), record=True)
    env.reset(seed=1, options={"state": play.midgames(game)[20]})
    play.step_aec(env, 40)
    return env.game_record().with_note("from the middle")


def write_positions(game_id, path):
    states = play.midgames(kiddfly.load_game(game_id)).take(range(0, 40, 7))
    Path(path).write_text("".join(f"{state.to_text()}\n" for state in states))


def use_positions(game_id, path, fly_id):
    """They load one by one, and serve as an arena's openings."""
    game = kiddfly.load_game(game_id or fly_id)
    states = [game.state_from_text(line) for line in Path(path).read_text().splitlines()]
    result = arena(game, ["random", "greedy"], 12, openings=path)
    legal = digest([state.legal_actions() for state in states])
    return {"states": states, "legal": legal, "games": play.games_of(result)}


def write_dataset(path):
    command("rollout", QUEDAH, "--policy=greedy", "--games=2", "--seed=2", "--dataset", path)


def use_dataset(path, _):
    """NumPy opens it, and the same command still writes the same arrays under the same names."""
    write_dataset("again.npz")
    names = ATTRIBUTES["Dataset"].split()
    with np.load(path) as stored, np.load("again.npz") as again:
        return [{name: arrays[name] for name in names} for arrays in (stored, again)]


own_deck = partial(kiddfly.load_game, MADAGASCAR, deck=random_deck(2), players=3)
saved("madagascar_record.json", lambda: objects.aec(own_deck(), 20).game_record(), use_record)
saved("forfeit_record.json", lambda: objects.forfeited().game_record(), use_record)
saved("solo_record.json", lambda: objects.aec(SOLO, 60).game_record(), use_record)
saved("fly_v0_record.json", lambda: objects.aec(fly(), 90).game_record(), use_record)
saved("fly_v0_record_midway.json", record_from_a_position, use_record)
FILES["openings.txt"] = File(partial(write_positions, CAPTAIN), partial(use_positions, CAPTAIN))
FILES["fly_v0_openings.txt"] = File(partial(write_positions, FLY_V0), partial(use_positions, None))
FILES["quedah_dataset.npz"] = File(write_dataset, use_dataset)

# Arena results, in format 3 unless they are of a pool


def results(name, games, entrants, **settings):
    """The file opens, and its arena goes on with more games and another policy."""

    def write(path):
        arena(games(FLY_V0), entrants, 4, out=path, **settings)

    def use(path, fly_id):
        stored = ArenaResult.load(path)
        # The release gave version 0's weights another digest in version 1, as CHANGELOG.md says.
        step = {"assume_unchanged": True} if "in_v1" in name and fly_id != FLY_V0 else {}
        resumed = arena(games(fly_id), [*entrants, "mcts:2"], 8, out=path, **settings, **step)
        times = {(game.deal, game.seating): game.seconds for game in resumed.games}
        return {
            "stored": uses.arena_result(stored),
            "resumed": play.games_of(resumed),
            "not played again": all(times[g.deal, g.seating] == g.seconds for g in stored.games),
            "stored after": play.games_of(ArenaResult.load(path)),
        }

    FILES[name] = File(write, use)


def sequential(path, games=8):
    return compare(CAPTAIN, "mcts:4", "greedy", elo=(0, 5), max_games=games, out=path)


def use_sequential(path, _):
    stored = uses.arena_result(ArenaResult.load(path))
    return {"stored": stored, "resumed": play.games_of(sequential(path, games=16).result)}


class Enough(Exception):
    pass


def begin_standard(game_id, path):
    """Play until there are games in the file."""

    def stop(done, total):
        if done > had:
            raise Enough

    had = len(ArenaResult.load(path).games) if Path(path).exists() else 0
    with contextlib.suppress(Enough):
        arena(game_id, ["random"], standard=True, out=path, batch_size=2, progress=stop)
    return had


def use_standard(game_id, path, fly_id):
    stored = ArenaResult.load(path)
    had = begin_standard(game_id or fly_id, path)
    found = {**named(stored, "game protocol policies"), "games": play.games_of(stored)}
    return {**found, "goes on": len(ArenaResult.load(path).games) > had}


BOTS = ["random", "greedy"]
results("book.jsonl", captain, [*BOTS, "values.npz", "guided:4:values.npz"], groups={"bots": BOTS})
results("pool.jsonl", lambda _: decks(), [*BOTS, "pooled.npz"], seed=5)
results("listed_openings.jsonl", captain, BOTS, openings="openings.txt")
results("madagascar.jsonl", lambda _: own_deck(), BOTS, random_opening=3)
results(
    "quedah_perfect.jsonl",
    lambda _: Solution.load("quedah_solution.npz").game,
    ["random", "quedah_solution.npz"],
)
results("solo.jsonl", lambda _: SOLO, BOTS)
results("fly_v0.jsonl", fly, [*BOTS, "fly_v0_values.npz"], random_opening=2)
results("fly_v0_network_in_v1.jsonl", lambda _: fly(FLY), [*BOTS, "fly_v0_values.npz"])
results("fly_v0_pool.jsonl", boxes, [*BOTS, "fly_v0_pooled.npz"])
results("fly_v0_openings.jsonl", kiddfly.load_game, BOTS, openings="fly_v0_openings.txt")
FILES["compare.jsonl"] = File(sequential, use_sequential)
FILES["standard.jsonl"] = File(partial(begin_standard, CAPTAIN), partial(use_standard, CAPTAIN))
FILES["fly_v0_standard.jsonl"] = File(partial(begin_standard, FLY_V0), partial(use_standard, None))

# Training folders, which need torch

SMALL = ["--width=2", "--depth=1", "--set=num_envs=8", "--set=steps=4", "--set=minibatch=16"]
SMALL += ["--snapshots=1", "--games=0", "--threads=1"]


def run(name, game_id, *flags, games=lambda _: [captain()]):
    def train(folder, fly_id, decisions):
        command(
            "train", game_id or fly_id, *flags, *SMALL, "--decisions", decisions, "--out", folder
        )
        with open(Path(folder, "log.csv")) as file:
            return list(csv.DictReader(file))

    def odds(path, fly_id):
        pool = games(fly_id)
        return np.array([load_policy(path, pool).probabilities(play.decisions(g)) for g in pool])

    def write(folder):
        if "--pool=boxes" in flags:
            Path("boxes").mkdir()
            for number in (1, 2, 3):
                Path(f"boxes/{number}.toml").write_text(play.box_text(number))
        train(folder, FLY_V0, 64)
        for events in Path(folder, "tensorboard").iterdir():  # the name has the machine's in it
            shutil.move(events, events.with_name("events.out.tfevents.0.machine"))

    def use(folder, fly_id):
        """Its own command finds the budget spent, and a larger budget trains on from there."""
        network = Path(folder, "network.npz")
        snapshot = odds(f"{folder}/snapshots/0001.npz", fly_id)
        network.unlink()  # so that it is written again, from the checkpoint
        log, before = train(folder, fly_id, 64), odds(network, fly_id)
        longer, change = train(folder, fly_id, 128), np.abs(odds(network, fly_id) - before)
        kept = ["update", "decisions", "seconds", "policy_loss", "value_loss"]
        return {
            "snapshot": snapshot,
            "network": before,
            "log": [[float(row[name]) for name in kept] for row in log],
            "log kept": [[float(row[name]) for name in kept] for row in longer[: len(log)]],
            "went on": float(longer[-1]["decisions"]) >= 128 and len(longer) > len(log),
            "changed a little": bool(change.max() > 0 and change.mean() < 0.01),
            "snapshots": sorted(file.name for file in Path(folder, "snapshots").iterdir()),
            "seed": json.loads(Path(folder, "settings.json").read_text())["seed"],
        }

    RUNS[name] = File(write, use)


run("ppo", CAPTAIN, "--seed=3", "--ignore=reserve")
run("alphazero", CAPTAIN, "--algorithm=alphazero", "--set=simulations=4")
run("response", CAPTAIN, "--against=values.npz")
run("fly_v0_ppo", None, games=lambda fly_id: [kiddfly.load_game(fly_id)])
run("fly_v0_pool", None, "--pool=boxes", games=lambda fly_id: play.on_boxes(fly_id, [1, 2, 3, 4]))
