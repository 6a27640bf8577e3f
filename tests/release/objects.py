"""An object of each public kind, and what to do with it after it has been unpickled."""

import copy
import dataclasses
from collections import deque

import gymnasium
import numpy as np

import kiddfly
from fly_envs import load_components
from kidd_envs import load_deck, madagascar_v0, random_deck
from kiddfly import authoring, policies
from kiddfly.arena import PolicyError, arena
from kiddfly.drawing import Box
from kiddfly.fuzz import fuzz
from kiddfly.training import Collector, with_features
from tests.release import play

CAPTAIN, QUEDAH, FLY = "loyal_captain_v0", "quedah_merchant_v0", "freshwater_fly_v0 4p score"
SAMPLES = {}
"""By name, a function that makes the object and one that uses it."""


def sample(name, make, use=lambda value: value):
    SAMPLES[name] = (make, use)


def after(steps, value):
    deque(steps, 0)
    return value


# Pickles name these four.
def first_legal(observation, mask):
    return mask.argmax()


def broken(batch):
    raise KeyError("no idea")


def actor(observation, mask):
    return mask.argmax(axis=1), np.zeros(len(mask)), observation[:, :40].sum(axis=1) / 8


def no_capture(state):
    return not any(state.scores())


def decisions():
    return policies.Decisions(play.midgames(play.load(CAPTAIN)).take(range(8)), seed=1)


def network():
    game = play.load(CAPTAIN)
    features = policies.Features.of(game)
    weight = np.sin(np.arange(54 * len(features))).reshape(54, -1).round(2).astype(np.float16)
    return policies.Network(game, [(weight, np.zeros(54))], features, temperature=0.5, command="c")


def raised(call):
    try:
        call()
    except Exception as error:
        return error
    raise AssertionError("it did not fail")


def use_state(state):
    child = state if state.is_terminal() else state.child(state.legal_actions()[0])
    return state, state.rewards(), state.ending(), child, child.observation(1)


def use_states(states):
    states.apply(states.legal_actions_mask().argmax(axis=1))
    return states


sample("Game", lambda: kiddfly.load_game(CAPTAIN, deck=random_deck(3)), play.rollouts)
sample("Game fly", lambda: play.load(FLY), play.rollouts)
sample("State fly", lambda: aec(FLY, 150).game_state, use_state)
sample("State forfeited", lambda: forfeited().game_state, use_state)
sample("StateBatch", lambda: decisions().states, use_states)
sample("Symmetry", lambda: play.load(f"{CAPTAIN} wheel").symmetries()[1], lambda s: s.map_action(3))
sample("GameRecord quedah", lambda: aec(QUEDAH, 25).game_record(), lambda r: (r, r.final_state()))
sample("Deck", lambda: random_deck(4), lambda deck: (deck.paths, load_deck(deck).to_data()))
sample("Components", load_components, lambda box: (box.describe(), box.to_data()))
sample(
    "RolloutResult",
    lambda: dataclasses.replace(kiddfly.rollouts(CAPTAIN, 9), seconds=1.0),
    lambda result: (result, result.win_shares()),
)


def aec(setup, steps, **settings):
    env = kiddfly.AECEnv(play.load(setup), record=True, **settings)
    env.reset(seed=1)
    env.reset()
    return after(play.step_aec(env, steps), env)


def forfeited():
    env = aec(CAPTAIN, 5, on_illegal="forfeit", render_mode="ansi")
    env.step(-1)
    return env


def use_aec(env):
    yield env.game_record(), env.game_record(previous=True), env.game_state.rewards()
    yield from play.step_aec(env, 300)
    yield env.game_record(), env.render_mode and env.render()


def reset_first(step):
    return lambda env: (env.reset(seed=2), step(env, 30))


sample("AECEnv quedah", lambda: aec(QUEDAH, 25, render_mode="ansi"), use_aec)
sample("AECEnv fly", lambda: aec(FLY, 150), use_aec)
sample("AECEnv forfeited", forfeited, use_aec)
sample("AECEnv madagascar before reset", madagascar_v0.env, reset_first(play.step_aec))
sample("env madagascar", lambda: madagascar_v0.env, lambda env: reset_first(play.step_aec)(env()))
sample("AEC with_features", lambda: with_features(aec(CAPTAIN, 5)), lambda e: play.step_aec(e, 9))


def batch(setup, steps, **settings):
    envs = kiddfly.BatchEnv(play.load(setup), 3, seed=1, record=True, **settings)
    envs.reset()
    envs.reset()  # so that each place has an earlier episode
    return after(play.step_batch(envs, steps), envs)


def use_batch(envs):
    yield envs.observe()
    yield from play.step_batch(envs, 250)
    yield envs.game_record(1), envs.game_record(2, previous=True)


def use_saved(saved):
    envs = batch(FLY, 0)
    return envs.restore(saved), play.step_batch(envs, 50), envs.game_record(0)


sample("BatchEnv quedah", lambda: batch(QUEDAH, 40, copy=False, threads=2), use_batch)
sample("BatchEnv fly", lambda: batch(FLY, 150), use_batch)
sample(
    "BatchEnv quedah before reset",
    lambda: kiddfly.BatchEnv(QUEDAH, 3, seed=9),
    lambda envs: (envs.reset(), play.step_batch(envs, 30)),
)
sample("BatchEnv.save fly", lambda: batch(FLY, 150).save(), use_saved)
sample("BatchStep", lambda: batch(CAPTAIN, 4).observe())


def gym(steps, env):
    env.reset(seed=1)
    return after(play.step_gym(env, steps), env)


def use_gym(env):
    return env.unwrapped.np_random.integers(2**30), play.step_gym(env, 120)


def vector(setup, steps, **settings):
    envs = kiddfly.GymVectorEnv(play.load(setup), 4, on_illegal="forfeit", **settings)
    envs.reset(seed=1)
    deque(play.step_vector(envs, steps), 0)
    envs.step([-1, *envs.action_masks().argmax(axis=1)[1:]])
    return envs


def use_vector(envs):
    return envs.game_states, envs.action_masks(), play.step_vector(envs, 80)


sample("GymEnv fly", lambda: gym(35, kiddfly.GymEnv(play.load(FLY))), use_gym)
sample("GymEnv mcts", lambda: gym(3, kiddfly.GymEnv(CAPTAIN, opponent="mcts:20")), use_gym)
sample("GymEnv network", lambda: gym(3, kiddfly.GymEnv(CAPTAIN, opponent=network())), use_gym)
sample("GymEnv before reset", lambda: kiddfly.GymEnv(CAPTAIN, seat=1), reset_first(play.step_gym))
sample(
    "GymEnv quedah recorded",
    lambda: gym(9, gymnasium.make("kidd_envs/QuedahMerchant-v0", record=True, render_mode="ansi")),
    lambda env: (env.spec.id, play.step_gym(env, 20), env.game_record(), env.render()),
)
sample("Gym with_features", lambda: gym(3, with_features(kiddfly.GymEnv(CAPTAIN))), use_gym)
sample("GymVectorEnv fly", lambda: vector(FLY, 35), use_vector)
sample("GymVectorEnv quedah", lambda: vector(QUEDAH, 9, autoreset_mode="SameStep"), use_vector)


def ask(policy):
    return np.array(policy(decisions()))


sample("Decisions", decisions, lambda d: (d.player, d.seed, d.game_index, d.observation, d.states))
sample("Features", lambda: network().features, lambda features: features(decisions().observation))
sample("Network", network, lambda net: (ask(net), net.command, net.temperature, repr(net)))
sample("random", lambda: policies.load_policy("random", CAPTAIN), ask)
sample("greedy", lambda: policies.load_policy("greedy", CAPTAIN), ask)
sample("mcts", lambda: policies.load_policy("mcts:30", CAPTAIN), ask)
sample("alphabeta", lambda: policies.load_policy("alphabeta:3", CAPTAIN), ask)
sample("from_observation_function", lambda: policies.from_observation_function(first_legal), ask)
sample("SearchResult", lambda: policies.alphabeta_search(decisions().states[5], 3))


def collector():
    collecting = Collector(kiddfly.BatchEnv(QUEDAH, 3, seed=0), gamma=0.5, gae_lambda=0.25)
    return after([collecting.collect(actor, 7)], collecting)


sample("Collector quedah", collector, lambda collecting: collecting.collect(actor, 9))
sample("Rollout quedah", lambda: collector().collect(actor, 9))


def result():
    played = arena(CAPTAIN, ["random", "greedy"], 6, random_opening=0)
    games = tuple(game._replace(seconds=(1.0, 2.0)) for game in played.games)
    untimed = dataclasses.replace(played, versions={"kiddfly": "0.1.0"}, games=games)
    return after([untimed.ratings()], untimed)


def use_result(result):
    ratings = {name: round(rating.value) for name, rating in result.ratings().items()}
    return result.game, result.versions, result.games, result.by_seat("greedy"), ratings


def report():
    return dataclasses.replace(fuzz(CAPTAIN, checked=True, invariant=no_capture), seconds=1.0)


def use_report(report):
    failure = report.failure
    return failure.found_by, no_capture(failure.record.final_state()), report.decisions._fields


def use_error(error):
    assert isinstance(error, kiddfly.InputError | PolicyError)
    complaint = str(error).partition(". Choose with")[0]  # the advice came later
    return complaint, getattr(error, "policy", None), getattr(error, "record", None)


sample("ArenaResult", result, use_result)
sample("Pairing", lambda: result().pairing("greedy", "random"), lambda p: p.share.value)
sample("Tally", lambda: result().by_seat("greedy")[0])
sample("FuzzReport", report, use_report)
sample(
    "PolicyError",
    lambda: raised(lambda: arena(CAPTAIN, ["random", broken], random_opening=0)),
    use_error,
)
sample("InputError", lambda: raised(lambda: kiddfly.load_game(CAPTAIN, players=9)), use_error)
sample("DataFileError", lambda: raised(lambda: load_deck({"paths": 3})), use_error)
sample("IllegalActionError", lambda: raised(lambda: aec(CAPTAIN, 0).step(0)), use_error)
sample("illegal in a batch", lambda: raised(lambda: batch(CAPTAIN, 0).step([36, 0, 0])), use_error)


def rules():
    functions = ["reset", "current_player", "legal_actions", "apply_action", "observe", "returns"]
    dtype = authoring.record_dtype(("count", np.int8))
    return authoring.Rules(
        name="nothing_v0",
        state_dtype=dtype,
        table_dtype=dtype,
        observation=[authoring.Part("count", (2,), 9, "a count")],
        num_actions=3,
        check=broken,
        problems={},
        **dict.fromkeys(functions, broken),
    )


def file_option():
    return authoring.FileOption("galley", "deck", None, ("paths",), load_deck)


sample("Rules", rules, lambda r: (r.view_dtype.itemsize, r.endings, r.is_truncated(None)))
sample("IntegerOption", lambda: authoring.IntegerOption(2, 1, 3), lambda o: o.describe())
sample("ChoiceOption", lambda: authoring.ChoiceOption("a", ("a", "b")), lambda o: o.describe())
sample("FileOption", file_option, lambda option: option.check("deck", load_deck()).to_data())
sample("Overlay", lambda: authoring.Overlay("status", "caption", None, {3: 0.5}))
sample("Box", lambda: Box(1, 2, 3, 4), lambda box: copy.copy(box).centre)


def public_attributes(value):
    """Those of the object itself; `interface` has those of its class."""
    return sorted(name for name in getattr(value, "__dict__", ()) if not name.startswith("_"))
