"""The objects in tests/data/release_1/pickles.zip: how each was made, and how it is used."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import gymnasium
import numpy as np

import kiddfly
from fly_envs import load_components
from kidd_envs import madagascar_v0, random_deck
from kiddfly import policies
from kiddfly.arena import arena
from kiddfly.fuzz import fuzz
from kiddfly.training import Collector
from tests.release import play, uses
from tests.release.facts import named
from tests.release.play import CAPTAIN, FLY, QUEDAH


class Sample(NamedTuple):
    make: Callable
    use: Callable


SAMPLES = {}
"""Those whose names end in "fly" were made of version 0, and `make` gives the twin of version 1."""


def sample(name, make, use=uses.itself):
    SAMPLES[name] = Sample(make, use)


def first_legal(observation, mask):  # pickles name it here
    return mask.argmax()


def fly():
    return kiddfly.load_game(FLY, players=4, reward="score", max_rounds=6)


def decisions():
    return policies.Decisions(play.midgames(kiddfly.load_game(CAPTAIN)).take(range(8)), seed=1)


def aec(game, steps, **settings):
    env = kiddfly.AECEnv(game, record=True, **settings)
    env.reset(seed=1)
    env.reset()
    play.step_aec(env, steps)
    return env


def forfeited():
    env = aec(CAPTAIN, 5, on_illegal="forfeit", render_mode="ansi")
    env.step(-1)
    return env


def symmetry():
    return kiddfly.load_game(CAPTAIN, deck="wheel").symmetries()[1]


sample("Game", lambda: kiddfly.load_game(CAPTAIN, deck=random_deck(3)), uses.game)
sample("Game fly", fly, uses.game)
sample("State fly", lambda: aec(fly(), 150).game_state, uses.state)
sample("State forfeited", lambda: forfeited().game_state, uses.state)
sample("StateBatch", lambda: decisions().states, uses.states)
sample("Symmetry", symmetry, lambda s: [s.map_action(3), named(s, "action observation")])
sample("GameRecord quedah", lambda: aec(QUEDAH, 25).game_record(), uses.record)
sample("Deck", lambda: random_deck(4), uses.deck)
sample("Components", load_components, uses.components)

sample("AECEnv quedah", lambda: aec(QUEDAH, 25, render_mode="ansi"), uses.recorded_aec)
sample("AECEnv fly", lambda: aec(fly(), 150), uses.recorded_aec)
sample("AECEnv forfeited", forfeited, uses.recorded_aec)
sample("AECEnv madagascar before reset", madagascar_v0.env, uses.after_reset(uses.aec))
sample("env madagascar", lambda: madagascar_v0.env, lambda env: uses.after_reset(uses.aec)(env()))
sample("AEC with_features", lambda: aec(CAPTAIN, 5, features=True), uses.aec)


def batch(game, steps, **settings):
    envs = kiddfly.BatchEnv(game, 3, seed=1, record=True, **settings)
    envs.reset()
    envs.reset()  # so that each place has an earlier episode
    for _ in range(steps):
        envs.step(envs.random_actions())
    return envs


def restored_in(make_game):
    def use(saved):
        envs = batch(make_game(), 0)
        shown = envs.restore(saved)
        return {"shown": shown, "play": play.step_batch(envs, 50), "record": envs.game_record(0)}

    return use


def unreset_batch(envs):
    return {"reset": envs.reset(), **uses.batch(envs)}


sample("BatchEnv quedah", lambda: batch(QUEDAH, 40, copy=False, threads=2), uses.recorded_batch)
sample("BatchEnv fly", lambda: batch(fly(), 150), uses.recorded_batch)
sample("BatchEnv quedah before reset", lambda: kiddfly.BatchEnv(QUEDAH, 3, seed=9), unreset_batch)
sample("BatchEnv.save fly", lambda: batch(fly(), 150).save(), restored_in(fly))
sample("BatchStep", lambda: batch(CAPTAIN, 4).observe())


def gym(steps, env):
    env.reset(seed=1)
    play.step_gym(env, steps)
    return env


def vector(game, steps, **settings):
    envs = kiddfly.GymVectorEnv(game, 4, on_illegal="forfeit", **settings)
    envs.reset(seed=1)
    play.step_vector(envs, steps, mistakes=0.01)
    envs.step([-1, *envs.action_masks().argmax(axis=1)[1:]])
    return envs


def network():
    features = policies.Features.of(game := kiddfly.load_game(CAPTAIN))
    weight = np.sin(np.arange(54 * len(features))).reshape(54, -1).round(2).astype(np.float16)
    return policies.Network(game, [(weight, np.zeros(54))], features, temperature=0.5, command="c")


def made():
    return gym(9, gymnasium.make("kidd_envs/QuedahMerchant-v0", record=True, render_mode="ansi"))


sample("GymEnv fly", lambda: gym(35, kiddfly.GymEnv(fly())), uses.gym)
sample("GymEnv mcts", lambda: gym(3, kiddfly.GymEnv(CAPTAIN, opponent="mcts:20")), uses.gym)
sample("GymEnv network", lambda: gym(3, kiddfly.GymEnv(CAPTAIN, opponent=network())), uses.gym)
sample("GymEnv before reset", lambda: kiddfly.GymEnv(CAPTAIN, seat=1), uses.after_reset(uses.gym))
sample("GymEnv quedah recorded", made, uses.made_gym)
sample("Gym with_features", lambda: gym(3, kiddfly.GymEnv(CAPTAIN, features=True)), uses.gym)
sample("GymVectorEnv fly", lambda: vector(fly(), 35), uses.vector)
sample("GymVectorEnv quedah", lambda: vector(QUEDAH, 9, autoreset_mode="SameStep"), uses.vector)

sample("Decisions", decisions, uses.decisions)
sample("Features", lambda: network().features, uses.features_on(CAPTAIN))
sample("Network", network, uses.network)
for name in ("random", "greedy", "mcts:30", "alphabeta:3"):
    bot = partial(policies.load_policy, name, CAPTAIN)
    sample(name.partition(":")[0], bot, uses.policy_on(CAPTAIN))
adapter = partial(policies.from_observation_function, first_legal)
sample("from_observation_function", adapter, uses.policy_on(CAPTAIN))
sample("SearchResult", lambda: policies.alphabeta_search(decisions().states[5], 3))


def actor(observation, mask):
    return mask.argmax(axis=1), np.zeros(len(mask)), observation[:, :40].sum(axis=1) / 8


def collector():
    collecting = Collector(kiddfly.BatchEnv(QUEDAH, 3, seed=0), gamma=0.5, gae_lambda=0.25)
    collecting.collect(actor, 7)
    return collecting


def no_capture(state):
    return not any(state.scores())


def result():
    return arena(CAPTAIN, ["random", "greedy"], 6, random_opening=0)


def rollouts():
    return dataclasses.replace(kiddfly.rollouts(CAPTAIN, 9), seconds=1.0)


sample("Collector quedah", collector, uses.collector)
sample("Rollout quedah", lambda: collector().collect(actor, 9))
sample("RolloutResult", rollouts, uses.rollout_result)
sample("ArenaResult", result, uses.arena_result)
sample("Pairing", lambda: result().pairing("greedy", "random"))
sample("Tally", lambda: result().by_seat("greedy")[0])
sample("FuzzReport", lambda: fuzz(CAPTAIN, checked=True, invariant=no_capture))

MEASURED = {"ArenaResult", "Pairing", "FuzzReport"}
"""They hold times, intervals or the fuzzer's choices, so one that is made today may differ."""
