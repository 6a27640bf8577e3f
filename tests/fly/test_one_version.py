"""Version 1 is the only version: its observation and constants hold all that version 0 showed."""

import hashlib
import random

import gymnasium
import pettingzoo
import pytest

import fly_envs
import kiddfly
from fly_envs.fuzzing import scrambled_components
from kiddfly.policies import load_policy
from kiddfly.storage.migrations import fly_v0
from tests.core.test_networks import random_network
from tests.helpers import midgame

OLD, NEW = "freshwater_fly_v0", "freshwater_fly_v1"
BOXES = [scrambled_components(random.Random(seed)) for seed in range(2)]

# What the release that had version 0 gave for `seeded_steps(OLD, players)`: the digest of its
# observations, and that of the masks, players, rewards and endings.
VERSION_0 = {
    2: ("1a641306d387090a", "776d6ce20545a566"),
    3: ("c0f06d5cec95778c", "77f7744545c6b381"),
    4: ("2d8ed668afbd0e34", "f0e7a4d2a3dc3858"),
}


def seeded_steps(game_id, players):
    """Each step of random play on three sets of components, with its batch."""
    settings = [{}, {"reward": "score", "components": BOXES[0]}, {"components": BOXES[1]}]
    pool = [kiddfly.load_game(game_id, players=players, **options) for options in settings]
    batch = kiddfly.BatchEnv(pool, 6, seed=0, max_rounds=8)
    yield batch, batch.reset()
    for _ in range(250):
        yield batch, batch.step(batch.random_actions())


@pytest.mark.parametrize("players", [2, 3, 4])
def test_it_plays_as_version_0_did_and_nothing_is_lost(players):
    seen, played, endings = hashlib.sha256(), hashlib.sha256(), 0
    for batch, step in seeded_steps(NEW, players):
        wide = fly_v0.widened(step.observation, batch.pool, batch.pool_index)
        assert (fly_v0.narrowed(wide, batch.pool, batch.pool_index) == step.observation).all()
        seen.update(wide.tobytes())
        played.update(b"".join(array.tobytes() for array in step[1:-1]))
        endings += step.truncated.sum()
    assert (seen.hexdigest()[:16], played.hexdigest()[:16]) == VERSION_0[players]
    assert endings


def test_the_observation_is_small_and_the_constants_are_given_once():
    game = kiddfly.load_game(NEW)
    assert game.observation_shape == (882,)
    assert sum(array.size for array in game.constants.values()) == 887 + 4 * 6 * 20 + 7 * 2 * 9
    assert not game.constants.keys() & game.observation_parts.keys()


def test_it_reads_the_positions_of_version_0():
    game = kiddfly.load_game(NEW)
    state = midgame(game).states[0]
    old_text = state.to_text().replace(NEW, OLD)
    assert old_text.startswith(OLD)
    assert game.state_from_text(old_text) == state
    for text in (old_text, state.to_text()):
        with pytest.raises(kiddfly.InputError, match="must begin with freshwater_fly_solo_v0"):
            kiddfly.load_game("freshwater_fly_solo_v0").state_from_text(text)


@pytest.mark.filterwarnings("error")
def test_other_components_in_a_pool_are_not_blamed_on_an_option():
    network = random_network(kiddfly.load_game(NEW))
    assert load_policy(network, [kiddfly.load_game(NEW, components=b) for b in BOXES]).pooled


def test_it_is_registered_everywhere():
    assert fly_envs.freshwater_fly_v1.env(players=3).game == kiddfly.load_game(NEW, players=3)
    assert gymnasium.make("fly_envs:fly_envs/FreshwaterFly-v1").game.id == NEW


@pytest.mark.parametrize(
    "make",
    [
        lambda: kiddfly.load_game(OLD),
        lambda: kiddfly.BatchEnv(OLD, 1),
        lambda: kiddfly.variant(OLD, "mine_v0"),
        fly_envs.freshwater_fly_v0.env,
        fly_envs.freshwater_fly_v0.raw_env,
    ],
)
def test_version_0_names_its_successor(make):
    with pytest.raises(kiddfly.InputError, match=f"{OLD} is no longer supported; use {NEW}"):
        make()


@pytest.mark.filterwarnings("ignore:.*out of date")
@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_gymnasiums_id_of_version_0_names_its_successor(make):
    with pytest.raises(gymnasium.error.DeprecatedEnv, match="fly_envs/FreshwaterFly-v1"):
        make("fly_envs:fly_envs/FreshwaterFly-v0")


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_pettingzoos_id_of_version_0_names_its_successor():
    with pytest.raises(pettingzoo.env_registry.exceptions.VersionNotFound, match="v1"):
        pettingzoo.make("aec", "fly_envs/freshwater_fly-v0")
