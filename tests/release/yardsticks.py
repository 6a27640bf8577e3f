"""What people publish against: the bots, the openings, the deck sets, the features and the dice."""

import numpy as np

import kiddfly
from kidd_envs import deck_set
from kiddfly.arena import arena
from kiddfly.policies import Features, load_policy
from tests.release import play
from tests.release.facts import digest, named
from tests.release.play import CAPTAIN, FLY, MADAGASCAR, QUEDAH, SOLO

SETUPS = {
    CAPTAIN: {},
    f"{CAPTAIN} wheel": {"deck": "wheel", "max_turns": 30},
    QUEDAH: {},
    f"{QUEDAH} majority": {"all_laden": "majority", "opening": 3},
    MADAGASCAR: {},
    f"{MADAGASCAR} 3p": {"players": 3},
    FLY: {},
    f"{FLY} 3p": {"players": 3, "max_rounds": 4},
    f"{FLY} 4p score": {"players": 4, "reward": "score", "max_rounds": 6},
    SOLO: {},
}


def suits_alphabeta(game):
    return game.num_players == 2 and not game.max_chance_outcomes()


def aec(game):
    env = kiddfly.AECEnv(game, record=True)
    env.reset(seed=1)
    found = {"play": play.step_aec(env, 500), "record": env.game_record()}
    env.reset(seed=2, options={"state": play.midgames(game)[-1]})
    return {**found, "from a position": play.step_aec(env, 30)}


def batch(game):
    envs = kiddfly.BatchEnv(game, 6, seed=2)
    return {
        "reset": envs.reset(),
        "play": play.step_batch(envs, 400),
        "reset some": envs.reset(seed=3, where=[4, 1], states=play.midgames(game).take([39, 30])),
        "play on": play.step_batch(envs, 30),
    }


def chance(game):
    states = play.midgames(game)
    states.apply(states.legal_actions_mask().argmax(axis=1))
    states.sample_chance(6)
    return {"states": states, "observation": states.observe(), "returns": states.returns()}


def opponents(game):
    names = ["random", "greedy", "mcts:4", *["alphabeta:2"] * suits_alphabeta(game)]
    return {"opponent": names} if game.num_players > 1 else {}


def gym(game):
    found = {}
    for name, settings in {"random": {}, "bots": opponents(game)}.items():
        env = kiddfly.GymEnv(game, **settings)
        env.reset(seed=3)
        found[name] = play.step_gym(env, 120)
    return found


def vector(game):
    """Forfeits are left out where the reward is a score, since CHANGELOG.md changes their cost."""
    found, mistakes = {}, 0.01 if game.options.get("reward", "win") == "win" else 0
    for mode, settings in {"NextStep": {}, "SameStep": opponents(game)}.items():
        envs = kiddfly.GymVectorEnv(game, 4, on_illegal="forfeit", autoreset_mode=mode, **settings)
        envs.reset(seed=4)
        found[mode] = play.step_vector(envs, 80, mistakes)
    return found


def rollouts(game):
    """Given a position, a game without chance starts there and not from varied openings."""
    start = {} if game.max_chance_outcomes() else {"position": game.new_initial_state()}
    results = {
        "random": kiddfly.rollouts(game, 200, seed=5),
        "greedy": kiddfly.rollouts(game, 4, seed=5, policy="greedy", **start),
        "mcts:4": kiddfly.rollouts(game, 2, seed=5, policy="mcts:4", **start),
    }
    names = "returns decisions truncated ending_counts"
    return {policy: named(result, names) for policy, result in results.items()}


def features(game):
    return named(Features.of(game), "entries mean scale")


def bots(game):
    names = ["random", "greedy", "mcts:1", "mcts:60", "mcts:400"]
    names += ["alphabeta:1", "alphabeta:5"] * suits_alphabeta(game)
    decisions = play.decisions(game)
    return {name: np.array(load_policy(name, game)(decisions)) for name in names}


def matches(game):
    """With no `random_opening`, a game without chance starts from the openings of `book-1`."""
    searching = ["greedy", "alphabeta:2" if suits_alphabeta(game) else "mcts:2"]
    return {
        "usual": play.games_of(arena(game, searching, 1, seed=8)),
        "random_opening": play.games_of(arena(game, ["random", "greedy"], 1, 8, random_opening=3)),
    }


def of_setup(setup):
    game = kiddfly.load_game(setup.split()[0], **SETUPS[setup])
    ways = aec, batch, chance, gym, vector, rollouts, features, bots, matches
    return {way.__name__: way(game) for way in ways}


def of_pool(pool):
    envs = kiddfly.BatchEnv(pool, 6, seed=2)
    envs.reset()
    return {
        "batch": {**play.step_batch(envs, 100), "pool_index": envs.pool_index},
        "features": features(pool),
        "rollouts": named(kiddfly.rollouts(pool, 50, seed=5), "returns decisions pool_index"),
        "arena": play.games_of(arena(pool, ["random", "greedy"], 12, seed=8)),
    }


def standard(game_id):
    result = arena(game_id, ["greedy"], standard=True)
    ratings = {name: round(rating.value, 1) for name, rating in result.ratings().items()}
    return {"protocol": result.protocol, "games": play.games_of(result), "ratings": ratings}


YARDSTICKS = {setup: lambda setup=setup: of_setup(setup) for setup in SETUPS} | {
    "pool of decks": lambda: of_pool(
        [kiddfly.load_game(CAPTAIN, deck=d) for d in deck_set("test")[:4]]
    ),
    "pool of fly boxes": lambda: of_pool(play.on_boxes(FLY, [1, 2, 3], max_rounds=4)),
    "test decks": lambda: digest(deck_set("test")),
    "train decks": lambda: digest(deck_set("train")),
    "standard-1": lambda: standard(CAPTAIN),
}
SLOW = {SOLO, f"{FLY} 3p", f"{QUEDAH} majority", f"{CAPTAIN} wheel", "train decks", "standard-1"}
