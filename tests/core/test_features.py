"""Observations as a network's inputs."""

import hashlib
import json
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import kiddfly
from kiddfly.policies import Features
from tests.helpers import DATA, midgame, short

CAPTAIN = kiddfly.load_game("loyal_captain_v0")
# Models that were trained on `Features.of` need it to stay as it is.
FEATURE_DIGESTS = json.loads((DATA / "formats" / "features_1.json").read_text())


def feature_digest(features):
    columns = (
        features.entries.astype("<i8"),
        features.mean.astype("<f4"),
        features.scale.astype("<f4"),
    )
    return hashlib.sha256(b"".join(column.tobytes() for column in columns)).hexdigest()[:16]


def test_features_are_what_varies_and_never_change(game):
    features, seen = Features.of(game), midgame(game, 500).observation
    assert feature_digest(features) == FEATURE_DIGESTS[f"{game.id} {game.num_players}"]
    assert set(np.flatnonzero(seen.std(axis=0))) <= set(features.entries)
    for name in game.observation_parts.keys() & {"deck" * ("deck" in game.options), "miss_points"}:
        fixed = game.observation_parts[name]
        assert not set(range(fixed.start, fixed.stop)) & set(features.entries)
    assert features(seen).dtype == np.float32
    assert (features(seen[3]) == features(seen)[3]).all()


@pytest.mark.filterwarnings("ignore")
def test_environments_observe_features_and_keep_their_masks():
    features = Features.of(CAPTAIN)
    aec, gym = (
        kiddfly.AECEnv(CAPTAIN, features=True),
        kiddfly.GymEnv(CAPTAIN, seat=0, features=True),
    )
    aec.reset(seed=0)
    start = CAPTAIN.new_initial_state()
    for inputs, mask in [aec.last()[0].values(), (gym.reset(seed=0)[0], gym.action_masks())]:
        assert (inputs == features(start.observation(0))).all()
        assert (mask == start.legal_actions_mask()).all()
    api_test(pickle.loads(pickle.dumps(aec)), num_cycles=100)
    made = gymnasium.make(
        "kidd_envs:kidd_envs/LoyalCaptain-v0", on_illegal="forfeit", features=True
    )
    check_env(made, skip_render_check=True)


def test_features_must_suit_the_environment():
    with pytest.raises(kiddfly.InputError, match=r"are for madagascar_v0 with 2 players, not .* 3"):
        kiddfly.GymEnv("madagascar_v0", players=3, features=Features.of("madagascar_v0"))
    with pytest.raises(kiddfly.InputError, match="the features take observations of 9 entries"):
        kiddfly.GymEnv(CAPTAIN, features=Features(9, [0], [0], [1]))


def test_the_limit_shows_at_a_usual_size_even_if_random_play_never_nears_it(game):
    features, limit = Features.of(game), "turns_left" if "deck" in game.options else "rounds_left"
    place = features.entries.tolist().index(game.observation_parts[limit].start)
    assert -8 <= features(midgame(short(game)).observation)[0, place] < -2


def test_ignored_parts_are_left_out():
    whole, fewer = Features.of(CAPTAIN), Features.of(CAPTAIN, ignore=["reserve", "turns_left"])
    assert fewer.entries.tolist() == list(range(108)) == whole.entries[:108].tolist()
    assert len(whole) > 108
    with pytest.raises(kiddfly.InputError, match="an ignored part must be one of tokens, reserve"):
        Features.of(CAPTAIN, ignore="turns")


@pytest.mark.parametrize("shape", [(), (0,), (37,), (2, 3)])
def test_raw_observations_give_just_what_floats_do_for_entries_in_any_order(shape):
    rng = np.random.default_rng(0)
    seen = rng.integers(-128, 128, (*shape, 200), np.int8)[..., ::2]
    for entries in ([99], range(100), rng.permutation(100)[:60], np.r_[83:100, 3:36, 40, 38]):
        mean, scale = rng.normal(size=(2, len(entries)))
        features = Features(100, np.array(entries), mean, scale)
        assert features(seen).shape == (*shape, len(entries))
        assert np.array_equal(features(seen), features(seen.astype(float)))
