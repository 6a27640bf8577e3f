"""PettingZoo's own tests, and the faults that other libraries have had."""

import copy
import importlib
import pickle
import random
from functools import partial

import numpy as np
import pettingzoo
import pytest
from gymnasium.spaces import Discrete
from pettingzoo import test as conformance

import kiddfly
from tests.helpers import random_game, short, step_randomly


@pytest.fixture(autouse=True)
def no_display(monkeypatch):
    """So that "human" prints text, even on a desktop."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "none")


def module_of(game):
    package = "fly_envs" if "fly" in game.id else "kidd_envs"
    return importlib.import_module(f"{package}.{game.id}")


def started(game, seed=0, steps=0, **settings):
    env = kiddfly.AECEnv(game, **settings)
    env.reset(seed=seed)
    step_randomly(env, random.Random(seed), steps)
    return env


# These are advice against the dict observations and masks that PettingZoo's own board games use.
@pytest.mark.filterwarnings("ignore:Observation is not a NumPy|Observation space for each agent")
def test_pettingzoo_conformance(game):
    make = partial(module_of(game).env, players=game.num_players)
    conformance.api_test(make(), num_cycles=1500)
    conformance.seed_test(make)
    conformance.render_test(make)
    assert isinstance(module_of(game).raw_env(), kiddfly.AECEnv)


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_the_registry_makes_it(game):
    name = module_of(game).__name__.replace(".", "/").replace("_v0", "-v0")
    assert pettingzoo.make("aec", name, players=game.num_players).game == game


def test_the_mask_suits_the_action_space_and_is_never_empty(game):
    env = started(game)
    while not env.game_state.is_terminal():
        mover = env.agent_selection
        for agent in env.agents:
            assert env.observation_space(agent).contains(env.observe(agent))
            assert env.observe(agent)["action_mask"].any() == (agent == mover)
        mask = env.last()[0]["action_mask"]
        assert np.flatnonzero(mask).tolist() == env.game_state.legal_actions()
        env.step(env.action_space(mover).sample(mask))


def test_an_observation_never_changes_after_it_is_returned(game):
    env = started(game)
    shown = env.last()[0]
    kept = copy.deepcopy(shown)
    step_randomly(env, random.Random(0), 9)
    assert all(np.array_equal(shown[key], kept[key]) for key in kept)


def test_changing_what_was_returned_does_not_change_the_game(game):
    env = started(game, steps=5)
    env.last()[0]["action_mask"][:] = 0
    env.last()[0]["observation"][:] = 0
    env.game_state.apply_action(env.game_state.legal_actions()[0])
    twin = started(game, steps=5)
    assert step_randomly(env, random.Random(1)) == step_randomly(twin, random.Random(1))


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]
)
def test_a_copy_in_mid_game_keeps_the_position_and_the_dice(game, duplicate):
    env = started(game, steps=11)
    twin = duplicate(env)
    for _ in range(2):
        assert step_randomly(twin, random.Random(1)) == step_randomly(env, random.Random(1))
        twin = duplicate(twin)
        env.reset()
        twin.reset()


def test_a_pickle_before_reset_works(game):
    twin = pickle.loads(pickle.dumps(kiddfly.AECEnv(game)))
    twin.reset(seed=0)
    assert twin.game_state == started(game).game_state


def test_no_global_random_stream_is_used(game):
    np.random.seed(0)
    random.seed(0)
    first = step_randomly(started(game, seed=3), random.Random(0))
    assert (np.random.random(), random.random()) == (
        np.random.RandomState(0).random(),
        random.Random(0).random(),
    )
    assert step_randomly(started(game, seed=3), random.Random(0)) == first


def test_reset_keeps_the_options_and_moves_on_to_a_new_episode(game):
    env = started(short(game))
    episodes = set()
    for _ in range(8):
        env.reset()
        episodes.add(tuple(step_randomly(env, random.Random(0))))
        assert env.game_state.is_truncated()
    assert (len(episodes) > 1) == (game.max_chance_outcomes() > 0)
    env.reset(seed=1)
    step_randomly(env, random.Random(0))
    assert env.game_state.is_truncated()


def test_every_agent_gets_its_reward_and_a_final_observation(game):
    decided = 0
    for seed in range(6):
        env = started(game, seed)
        seen, final = step_randomly(env, random.Random(seed)), env.game_state
        decided += any(final.returns())
        for seat, agent in enumerate(env.possible_agents):
            own = [entry for entry in seen if entry[0] == agent]
            assert sum(entry[2] for entry in own) == pytest.approx(final.returns()[seat])
            assert own[-1][1] == final.observation(seat).tobytes()
            assert own[-1][3:] == (not final.is_truncated(), final.is_truncated())
    assert decided


def test_the_limit_is_a_truncation(game):
    seen = step_randomly(started(short(game)), random.Random(0))
    assert [entry[2:] for entry in seen[-game.num_players :]] == [
        (0, False, True)
    ] * game.num_players


def bad_actions(env):
    mask = env.last()[0]["action_mask"]
    allowed = int(mask.argmax())
    return [
        *(int(mask.argmin()), -1, -2, len(mask), 2**70, np.int64(-1), None, True, np.True_),
        *(float(allowed), str(allowed), [allowed], np.array([allowed, allowed])),
    ]


def test_an_illegal_action_lists_the_legal_ones_and_changes_nothing(game):
    env, twin = started(game, steps=9), started(game, steps=9)
    for action in bad_actions(env):
        with pytest.raises(kiddfly.IllegalActionError) as caught:
            env.step(action)
        state = env.game_state
        assert isinstance(caught.value, ValueError)
        for allowed in state.legal_actions():
            assert f"{allowed} ({state.action_to_string(allowed)})" in str(caught.value)
    assert step_randomly(env, random.Random(0)) == step_randomly(twin, random.Random(0))


@pytest.mark.parametrize("kind", [np.int16, np.uint8, np.int64, np.array])
def test_any_kind_of_integer_is_an_action(kind):
    env = started("loyal_captain_v0")
    before = env.game_state
    env.step(kind(before.legal_actions()[0]))
    assert env.game_state == before.child(before.legal_actions()[0])


def test_a_forfeit_is_a_loss(game):
    for action in bad_actions(started(game, steps=9)):
        env = started(game, steps=9, on_illegal="forfeit")
        offender, share = env.agent_selection, 1 / max(game.num_players - 1, 1)
        env.step(action)
        assert env.rewards == {agent: -1 if agent == offender else share for agent in env.agents}
        assert all(env.terminations.values())
        assert not any(env.truncations.values())
        assert env.game_state.ending() == "forfeit"
        assert env.game_state.returns() == list(env.rewards.values())
        assert game.state_from_text(env.game_state.to_text()) == env.game_state
        assert len(step_randomly(pickle.loads(pickle.dumps(env)), None)) == game.num_players


def test_an_observation_tells_apart_all_positions(game):
    """With who observes, it must hold all that the future depends on."""
    seen = {}
    for seed in range(4):
        for state in random_game(game, seed):
            if state.current_player() >= 0:
                assert seen.setdefault(state.observation(0).tobytes(), state) == state
    assert len(seen) > 100
    assert not np.array_equal(started(game).state(), started(short(game)).state())


def test_an_observation_is_from_the_observers_seat(game):
    state = started(game, steps=12).game_state
    views = [game.split_observation(state.observation(seat)) for seat in range(game.num_players)]
    for seat, view in enumerate(views):
        assert view["to_move"].argmax() == (state.current_player() - seat) % game.num_players
        own = "board" if "fly" in game.id else "tokens"
        for offset in range(game.num_players):
            other = views[(seat + offset) % game.num_players]
            assert np.array_equal(view[own][offset], other[own][0])
    assert len({view[own].tobytes() for view in views}) > (game.num_players > 1)


def test_reset_from_a_position(game):
    *_, state, last = random_game(game, 0)
    decision = next(s for s in list(random_game(game, 0))[20:] if s.current_player() >= 0)
    env = started(game)
    for position in (decision, decision.to_text()):
        env.reset(options={"state": position})
        assert env.game_state == decision
        assert env.agent_selection == f"player_{decision.current_player()}"
    for bad, complaint in [(last, "over"), (short(game).new_initial_state(), "differs")]:
        with pytest.raises(kiddfly.InputError, match=complaint):
            env.reset(options={"state": bad})
        assert env.game_state == decision
    env.reset(options={"state": state})
    step_randomly(env, random.Random(0))
    assert env.game_state.is_terminal()


def test_calls_out_of_order_say_so():
    env = kiddfly.AECEnv("loyal_captain_v0", render_mode="ansi")
    for call in (env.last, env.state, env.render, env.agent_iter, partial(env.step, 36)):
        with pytest.raises(RuntimeError, match=r"call reset\(\) first"):
            call()
    env.reset()
    step_randomly(env, random.Random(0))
    with pytest.raises(RuntimeError, match="the episode is over"):
        env.step(None)


def test_bad_settings_name_the_valid_ones():
    with pytest.raises(ValueError, match="ansi, human"):
        kiddfly.AECEnv("loyal_captain_v0", render_mode="window")
    with pytest.raises(ValueError, match="raise, forfeit"):
        kiddfly.AECEnv("loyal_captain_v0", on_illegal="ignore")
    with pytest.raises(ValueError, match="player_0, player_1"):
        started("loyal_captain_v0").observe("player_2")
    with pytest.raises(ValueError, match="seed must be"):
        started("loyal_captain_v0", seed=-1)


def test_every_position_renders(game, capsys):
    assert len({state.render() for state in random_game(game, 0)}) > 20
    env = started(game, steps=2, render_mode="human")
    assert capsys.readouterr().out.endswith(env.game_state.render(diagram=True) + "\n\n")


def test_the_action_space_draws_just_as_gymnasiums_own():
    ours, theirs = kiddfly.AECEnv("loyal_captain_v0").action_space("player_0"), Discrete(54)
    assert ours == theirs == pickle.loads(pickle.dumps(ours))
    assert repr(ours) == repr(theirs)
    ours.seed(3), theirs.seed(3)
    rng = np.random.default_rng(0)
    for density in [0, 0.02, 0.2, 1] * 50:
        mask = (rng.random(108) < density).astype(np.int8)[::2]
        drawn, usual = ours.sample(mask), theirs.sample(mask)
        assert (drawn, type(drawn), ours.sample()) == (usual, type(usual), theirs.sample())
    odds = np.full(54, 1 / 54)
    assert ours.sample(probability=odds) == theirs.sample(probability=odds)
    for wrong in (mask * 2, mask[1:], mask.astype(bool), mask.tolist()):
        with pytest.raises(AssertionError, match="sample mask"):
            ours.sample(wrong)
