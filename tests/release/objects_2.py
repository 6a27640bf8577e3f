"""The objects in tests/data/release_2/pickles.tar.xz: how each was made, and how it is used."""

from functools import cache, partial

import gymnasium
import numpy as np

import kiddfly
from kidd_envs import deck_set, madagascar_v0, random_deck
from kiddfly import policies, training
from kiddfly.arena import arena, compare
from kiddfly.exact import grade, solve
from kiddfly.fuzz import fuzz
from kiddfly.policies import Features, Network, load_policy
from tests.release import objects, play, uses
from tests.release.objects import Sample, aec, batch, gym
from tests.release.play import CAPTAIN, FLY, FLY_V0, MADAGASCAR, QUEDAH, SOLO

SAMPLES = {}
TWINS = {}
"""For a sample of Freshwater Fly's version 0 that shows raw observations, how to make version 1's.

One with features or a network has no twin: it must give the inputs and the moves that it gave.
"""


def sample(name, make, use=uses.itself):
    SAMPLES[name] = Sample(make, use)


def with_twin(name, make, use=uses.itself):
    """`make` takes the game's id."""
    sample(name, partial(make, FLY_V0), use)
    TWINS[name] = partial(make, FLY)


def last_legal(state, seed):  # pickles name it here
    return state.legal_actions()[-1 - seed % 2 * (len(state.legal_actions()) > 1)]


def fly(game_id=FLY_V0, **options):
    return kiddfly.load_game(game_id, max_rounds=6, **options)


def boxes(game_id=FLY_V0, numbers=(1, 2, 3), **options):
    return play.on_boxes(game_id, numbers, max_rounds=6, **options)


def decks(game_id=CAPTAIN):
    return [kiddfly.load_game(game_id, deck=deck) for deck in deck_set("test")[:3]]


def network(games, *, values=False, raw=False, **settings):
    """Four hidden units, with weights that take few values so that they pack small."""
    game = games[0] if isinstance(games, list) else games
    features = None if raw else Features.of(games)
    rng = np.random.default_rng(0)

    def layer(outputs, inputs, size):
        return [(rng.integers(-2, 3, n) * size).astype("f2") for n in [(outputs, inputs), outputs]]

    first = layer(4, game.observation_shape[0], 2**-8) if raw else layer(4, len(features), 2**-5)
    weight, bias = layer(game.num_distinct_actions(), 4, 0.5)
    last = weight, (bias + rng.random(len(bias))).astype("f2")  # so that no two logits tie
    head = layer(game.num_players, 4, 0.125) if values else None
    return Network(games, [first, last], features, value_head=head, **settings)


@cache
def pooled_fly_network():
    return network(boxes(), values=True, activation="tanh")


@cache
def fly_network():
    return network(fly(), values=True, temperature=0.5, command="by hand")


def solution():
    return solve(CAPTAIN, tokens=1)


# Games and positions


def pooled_states(pool):
    envs = kiddfly.BatchEnv(pool, 6, seed=1)
    envs.reset()
    play.step_batch(envs, 25)
    return envs.states


def own_box(game_id):
    return boxes(game_id, [4], players=3, reward="score")[0]


sample("Game", lambda: kiddfly.load_game(CAPTAIN, deck=random_deck(3), tokens=3), uses.game)
sample("Game fly", lambda: own_box(FLY), uses.game)
sample("Game solo", lambda: kiddfly.load_game(SOLO, miss_points=9), uses.game)
with_twin("Game fly_v0", own_box, uses.game)
sample("State quedah", lambda: aec(QUEDAH, 25).game_state, uses.state)
sample("State forfeited", lambda: objects.forfeited().game_state, uses.state)
sample("State solo", lambda: aec(SOLO, 60).game_state, uses.state)
with_twin("State fly_v0", lambda v: aec(own_box(v), 150).game_state, uses.state)
sample("StateBatch pool", lambda: pooled_states(decks()), uses.states)
with_twin("StateBatch fly_v0", lambda v: pooled_states(fly(v)), uses.states)
with_twin("StateBatch fly_v0 pool", lambda v: pooled_states(boxes(v)), uses.states)
sample("Decisions pool", lambda: policies.Decisions(pooled_states(decks()), 1), uses.decisions)
sample("GameRecord quedah", lambda: aec(QUEDAH, 25).game_record().with_note("mine"), uses.record)
with_twin("GameRecord fly_v0", lambda v: aec(own_box(v), 90).game_record(), uses.record)
sample("Symmetry", *objects.SAMPLES["Symmetry"])
sample("Deck", lambda: random_deck(4), uses.deck)
sample("Components", lambda: own_box(FLY).options["components"], uses.components)


def seen_decisions(game_id):
    decisions = policies.Decisions(pooled_states(boxes(game_id)), 1)
    uses.decisions(decisions)  # so that it holds whatever it caches
    return decisions


with_twin("Decisions fly_v0", seen_decisions, uses.decisions)

# PettingZoo


def wrapped_aec(game):
    return training.with_features(aec(game, 35))


sample("AECEnv quedah", lambda: aec(QUEDAH, 25, render_mode="ansi"), uses.recorded_aec)
sample("AECEnv drawn", lambda: aec(CAPTAIN, 5, render_mode="rgb_array"), uses.recorded_aec)
sample("AECEnv forfeited", objects.forfeited, uses.recorded_aec)
sample("AECEnv features", lambda: aec(CAPTAIN, 5, features=True), uses.recorded_aec)
sample("AECEnv with_features", lambda: wrapped_aec(CAPTAIN), uses.aec)
sample(
    "AECEnv madagascar unreset", lambda: madagascar_v0.env(players=3), uses.after_reset(uses.aec)
)
sample("env madagascar", *objects.SAMPLES["env madagascar"])
sample("AECEnv fly", lambda: aec(fly(FLY, players=3), 90), uses.recorded_aec)
sample("AECEnv solo", lambda: aec(SOLO, 60), uses.recorded_aec)
with_twin("AECEnv fly_v0", lambda v: aec(own_box(v), 90, render_mode="ansi"), uses.recorded_aec)
sample("AECEnv fly_v0 features", lambda: aec(own_box(FLY_V0), 90, features=True), uses.recorded_aec)
sample("AECEnv fly_v0 with_features", lambda: wrapped_aec(fly()), uses.aec)

# Batches

sample("BatchEnv quedah", lambda: batch(QUEDAH, 40, copy=False, threads=2), uses.recorded_batch)
sample("BatchEnv pool", lambda: batch(decks(), 40), uses.recorded_batch)
sample("BatchEnv unreset", lambda: kiddfly.BatchEnv(decks(), 3, seed=9), objects.unreset_batch)
sample("BatchEnv fly", lambda: batch(fly(FLY), 90), uses.recorded_batch)
sample("BatchEnv solo", lambda: batch(SOLO, 60), uses.recorded_batch)
with_twin("BatchEnv fly_v0", lambda v: batch(own_box(v), 90, copy=False), uses.recorded_batch)
with_twin("BatchEnv fly_v0 pool", lambda v: batch(boxes(v), 90), uses.recorded_batch)
sample("BatchEnv.save pool", lambda: batch(decks(), 40).save(), objects.restored_in(decks))
sample("BatchStep", lambda: batch(CAPTAIN, 4).observe())


def large_batch(game_id):
    """Over 2 MB of version 0's observations, which the release wrote past the cache."""
    return kiddfly.BatchEnv(game_id, 900, seed=1, copy=False)


def use_large_batch(envs):
    envs.reset()
    return {"game": envs.game, "play": play.step_batch(envs, 2)}


with_twin("BatchEnv fly_v0 large", large_batch, use_large_batch)
with_twin(
    "BatchEnv.save fly_v0",
    lambda v: batch(boxes(v), 90).save(),
    objects.restored_in(partial(boxes, FLY)),
)

# Gymnasium


def league(games):
    return [
        "greedy",
        "mcts:5",
        network(games),
        policies.from_state_function(last_legal, seeded=True),
    ]


def gym_env(games, **settings):
    return gym(13, kiddfly.GymEnv(games, **settings))


def vector(games, **settings):
    envs = kiddfly.GymVectorEnv(games, 4, **settings)
    envs.reset(seed=1)
    play.step_vector(envs, 13)
    return envs


def replaced(env):
    """Its episodes under way keep opponents that are no longer drawn."""
    env.set_opponent(["random", "alphabeta:2"])
    return env


def made(gym_id, **settings):
    return gym(9, gymnasium.make(gym_id, record=True, render_mode="ansi", **settings))


def against_a_guide():
    return gym_env(CAPTAIN, opponent=guided(network(kiddfly.load_game(CAPTAIN), values=True)))


def guided(network):
    network.save("guide.npz")
    return load_policy("guided:8:guide.npz", network.game)


sample("GymEnv league", lambda: gym_env(decks(), opponent=league(decks())), uses.gym)
sample("GymEnv set_opponent", lambda: replaced(gym_env(CAPTAIN, opponent="greedy")), uses.gym)
sample("GymEnv guided", against_a_guide, uses.gym)
sample("GymEnv unreset", lambda: kiddfly.GymEnv(CAPTAIN, seat=1), uses.after_reset(uses.gym))
sample("GymEnv features", lambda: gym_env(decks(), features=True), uses.gym)
sample("GymEnv with_features", lambda: training.with_features(gym_env(decks())), uses.gym)
sample("GymEnv quedah made", lambda: made("kidd_envs/QuedahMerchant-v0"), uses.made_gym)
sample("GymEnv fly", lambda: gym_env(fly(FLY), opponent=fly_network()), uses.gym)
sample("GymEnv solo", lambda: gym_env(SOLO), uses.gym)
with_twin("GymEnv fly_v0", lambda v: gym_env(own_box(v), opponent="greedy"), uses.gym)
with_twin("GymEnv fly_v0 network", lambda v: gym_env(fly(v), opponent=fly_network()), uses.gym)
with_twin("GymEnv fly_v0 made", lambda v: made(f"fly_envs/FreshwaterFly-{v[-2:]}"), uses.made_gym)
sample("GymEnv fly_v0 features", lambda: gym_env(fly(), features=True), uses.gym)
sample("GymEnv fly_v0 with_features", lambda: training.with_features(gym_env(fly())), uses.gym)

sample(
    "GymVectorEnv league", lambda: replaced(vector(decks(), opponent=league(decks()))), uses.vector
)
sample(
    "GymVectorEnv quedah",
    lambda: vector(QUEDAH, autoreset_mode="SameStep", max_episode_steps=20, record=True),
    uses.vector,
)
sample("GymVectorEnv madagascar features", lambda: vector(MADAGASCAR, features=True), uses.vector)
sample(
    "GymVectorEnv with_features",
    lambda: training.with_features(vector(CAPTAIN, autoreset_mode="SameStep")),
    uses.vector,
)
with_twin(
    "GymVectorEnv fly_v0", lambda v: vector(boxes(v), opponent=["random", "greedy"]), uses.vector
)
sample(
    "GymVectorEnv fly_v0 pool features",
    lambda: vector(boxes(), features=True, opponent=pooled_fly_network()),
    uses.vector,
)

# Collectors


def collector(games, later_opponent=None, **settings):
    collecting = training.Collector(kiddfly.BatchEnv(games, 4, seed=0), gamma=0.9, **settings)
    collecting.collect(uses.actor, 11)
    if later_opponent:
        collecting.set_opponent(later_opponent)
    return collecting


def short_quedah():
    return collector(kiddfly.load_game(QUEDAH, max_turns=12), bootstrap_truncated=True)


sample("Collector quedah", short_quedah, uses.collector)
sample("Collector unused", lambda: training.Collector(batch(CAPTAIN, 3)), uses.collector)
sample("Collector pool", lambda: collector(decks(), gae_lambda=0.5), uses.collector)
sample(
    "Collector league",
    lambda: collector(decks(), opponent=[None, *league(decks())]),
    uses.collector,
)
sample("Collector set_opponent", lambda: collector(CAPTAIN, "greedy"), uses.collector)
with_twin("Collector fly_v0", lambda v: collector(boxes(v)), uses.collector)
with_twin(
    "Collector fly_v0 opponents",
    lambda v: collector(fly(v), opponent=[None, "greedy", fly_network()]),
    uses.collector,
)
sample("Rollout quedah", lambda: short_quedah().collect(uses.actor, 9))
sample("Rollout pool", lambda: collector(decks()).collect(uses.actor, 9))
sample("Rollout fly arrays", lambda: collector(fly()).collect(uses.actor, 2))  # it names no game

# Policies


def on_boxes(network):
    """Box 4 is outside the pool."""
    games = boxes(network.game.id, [1, 2, 3, 4], players=network.game.num_players)
    return {**uses.network(network), "boxes": uses.network_on(games, network, guided(network))}


def fly_inputs(features):
    """They name no components, so they take those of the game that they are given to."""
    version = FLY_V0 if FLY_V0 in kiddfly.list_games() else FLY
    env = kiddfly.AECEnv(version, features=features)
    return {"game": version, "inputs": uses.features_on(version)(env.features)}


for name in ("random", "greedy", "mcts:30", "alphabeta:3"):
    sample(name.partition(":")[0], partial(load_policy, name, CAPTAIN), uses.policy_on(CAPTAIN))
sample("from_observation_function", *objects.SAMPLES["from_observation_function"])
adapter = partial(policies.from_state_function, last_legal, seeded=True)
sample("from_state_function", adapter, uses.policy_on(CAPTAIN))
sample("Features", lambda: Features.of(decks(), ignore=["reserve"]), uses.features_on(CAPTAIN))
sample("Features fly_v0", lambda: Features.of(FLY_V0), fly_inputs)
sample("Network", lambda: network(decks(), values=True, any_limit=True), uses.network)
sample("Network fly", lambda: network(fly(FLY), activation="tanh", temperature=0), uses.network)
sample("Network fly_v0", fly_network, uses.network)
sample("Network fly_v0 pooled", pooled_fly_network, on_boxes)
sample("guided", lambda: guided(network(decks(), values=True)), uses.policy_on(CAPTAIN))
sample("guided fly_v0", lambda: guided(fly_network()), uses.policy_on(FLY, max_rounds=6))
sample("perfect", lambda: solution().policy, uses.policy_on(CAPTAIN, tokens=1))

# Results


@cache
def arena_result():
    groups = {"bots": ["greedy", "mcts:5"]}
    return arena(decks(), ["random", "greedy", "mcts:5"], 8, seed=3, groups=groups)


@cache
def solo_result():
    return arena(SOLO, ["random", "greedy"], 4)


def use_groups(result):
    return {**uses.arena_result(result), "group": result.pairing("bots", "random").share.value}


def rollouts(games, **settings):
    return kiddfly.rollouts(games, 6, seed=4, policy="greedy", final_states=True, **settings)


def fuzzed(game, invariant):
    return fuzz(game, games=20, invariant=invariant)


def searched():
    return policies.guided_search(objects.decisions(), network(decks(), values=True), 8)


sample("ArenaResult", arena_result, use_groups)
sample("ArenaResult solo", solo_result, uses.arena_result)
sample("ArenaResult fly_v0", lambda: arena(boxes(), ["random", "greedy"], 4), uses.arena_result)
sample("Played", lambda: arena_result().games[3])
sample("Pairing", lambda: arena_result().pairing("greedy", "random"))
sample("Tally", lambda: arena_result().by_seat("greedy")[0])
sample("Estimate", lambda: arena_result().mean_return("greedy"))
sample("Difference", lambda: solo_result().difference("greedy", "random"))
sample("Comparison", lambda: compare(CAPTAIN, "greedy", "random", elo=(0, 200)), uses.comparison)
sample("RolloutResult", lambda: rollouts(decks(), dataset=True), uses.rollout_result)
sample("RolloutResult fly", lambda: rollouts(fly(FLY)), uses.rollout_result)
sample("RolloutResult fly_v0", lambda: rollouts(boxes()), uses.rollout_result)
sample("Dataset", lambda: rollouts(decks(), dataset=True).dataset)
sample("Balance", lambda: kiddfly.rollouts(CAPTAIN, 50).balance())
sample("Solution", solution, uses.solution)
sample("GradeReport", lambda: grade(solution(), ["random", "greedy"], positions=30, blunders=2))
sample("FuzzReport", lambda: fuzzed(CAPTAIN, objects.no_capture))
sample("FuzzReport passed", lambda: fuzzed(CAPTAIN, None))
sample("GuidedResult", searched)
sample("SearchResult", *objects.SAMPLES["SearchResult"])
