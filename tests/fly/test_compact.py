"""Version 1 is version 0 with a smaller observation, from which the larger can be rebuilt."""

import random

import gymnasium
import numpy as np
import pytest

import kiddfly
from fly_envs import freshwater_fly_v1
from fly_envs.fuzzing.scramble import scrambled_components
from kiddfly.policies import load_policy
from tests.helpers import midgame

OLD, NEW = "freshwater_fly_v1", "freshwater_fly_v1"


def rebuilt(game, observation):
    """Version 0's parts, by the look-ups that the manual describes."""
    parts, fixed = game.split_observation(observation), dict(game.constants)
    sides, goals = fixed.pop("momentum_sides"), fixed.pop("goals_by_board")
    flips = parts.pop("flipped")
    parts["momentum"] = [
        both[::-1] if flip else both for both, flip in zip(sides, flips, strict=True)
    ]
    parts["board_goals"] = [goals[held.argmax()] * held.any() for held in parts["board"]]
    return parts | fixed


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_versions_play_alike_and_nothing_is_lost(players):
    boxes = [scrambled_components(random.Random(seed)) for seed in range(2)]
    settings = [{}, {"reward": "score", "components": boxes[0]}, {"components": boxes[1]}]
    old, new = (
        kiddfly.BatchEnv(
            [kiddfly.load_game(v, players=players, **s) for s in settings], 6, seed=0, max_rounds=8
        )
        for v in (OLD, NEW)
    )
    ours, theirs, endings = new.reset(), old.reset(), 0
    for turn in range(250):
        for mine, other in zip(ours[1:-1], theirs[1:-1], strict=True):
            assert (mine == other).all()
        row = turn % new.num_envs
        parts = rebuilt(new.pool[new.pool_index[row]], ours.observation[row])
        whole = np.concatenate([np.ravel(parts[name]) for name in old.game.observation_parts])
        assert (whole == theirs.observation[row]).all()
        actions = old.random_actions()
        ours, theirs = new.step(actions), old.step(actions)
        endings += ours.truncated.sum()
    assert endings


def test_the_observation_is_small_and_the_constants_are_given_once():
    old, new = kiddfly.load_game(OLD), kiddfly.load_game(NEW)
    assert new.observation_shape[0] <= 896
    assert sum(a.size for name, a in new.constants.items() if name in old.observation_parts) == 887
    assert not new.constants.keys() & new.observation_parts.keys()


def test_each_version_reads_the_positions_of_the_other():
    old, new = kiddfly.load_game(OLD), kiddfly.load_game(NEW)
    state = midgame(old).states[0]
    twin = new.state_from_text(state.to_text())
    assert twin.to_text() == state.to_text().replace(OLD, NEW)
    assert old.state_from_text(twin.to_text()) == state
    with pytest.raises(kiddfly.InputError, match="must begin with freshwater_fly_solo_v0"):
        kiddfly.load_game("freshwater_fly_solo_v0").state_from_text(twin.to_text())


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_baseline_plays_both_alike(players):
    games = [kiddfly.load_game(version, players=players) for version in (OLD, NEW)]
    old, new = (load_policy("baseline", game).probabilities(midgame(game)) for game in games)
    assert new == pytest.approx(old, abs=1e-4)
    assert old.std(axis=0).max() > 0.1


def test_a_network_for_the_new_version_is_refused_by_the_old():
    with pytest.raises(kiddfly.InputError, match=f"is for {NEW} with 2 players, not {OLD}"):
        load_policy(load_policy("baseline", NEW), OLD)


def test_a_pooled_network_keeps_to_its_version():
    with pytest.raises(kiddfly.InputError, match="pooled plays only its own version"):
        load_policy(load_policy("baseline", OLD).replace(pooled=True), NEW)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("version", [OLD, NEW])
def test_other_components_in_a_pool_are_not_blamed_on_an_option(version):
    boxes = [scrambled_components(random.Random(seed)) for seed in range(2)]
    pool = [kiddfly.load_game(version, components=box) for box in boxes]
    assert load_policy("baseline", pool).pooled


def test_it_is_registered_everywhere():
    assert freshwater_fly_v1.env(players=3).game == kiddfly.load_game(NEW, players=3)
    assert gymnasium.make("fly_envs:fly_envs/FreshwaterFly-v1").game.id == NEW
