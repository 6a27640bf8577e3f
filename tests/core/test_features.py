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
from kiddfly.training import with_features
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
def test_wrapped_environments_observe_features_and_keep_their_masks():
    features = Features.of(CAPTAIN)
    aec, gym = (
        with_features(kiddfly.AECEnv(CAPTAIN)),
        with_features(kiddfly.GymEnv(CAPTAIN, seat=0)),
    )
    aec.reset(seed=0)
    start = CAPTAIN.new_initial_state()
    for inputs, mask in [aec.last()[0].values(), (gym.reset(seed=0)[0], gym.action_masks())]:
        assert (inputs == features(start.observation(0))).all()
        assert (mask == start.legal_actions_mask()).all()
    api_test(pickle.loads(pickle.dumps(aec)), num_cycles=100)
    made = gymnasium.make("kidd_envs:kidd_envs/LoyalCaptain-v0", on_illegal="forfeit")
    check_env(with_features(made), skip_render_check=True)


def test_features_must_suit_the_environment():
    with pytest.raises(kiddfly.InputError, match=r"are for madagascar_v0 with 2 players, not .* 3"):
        with_features(kiddfly.GymEnv("madagascar_v0", players=3), Features.of("madagascar_v0"))
    with pytest.raises(kiddfly.InputError, match="the features take observations of 9 entries"):
        with_features(kiddfly.GymEnv(CAPTAIN), Features(9, [0], [0], [1]))
    with pytest.raises(kiddfly.InputError, match="made from raw observations"):
        with_features(with_features(kiddfly.AECEnv(CAPTAIN)))
    with pytest.raises(kiddfly.InputError, match="env must be one of"):
        with_features(CAPTAIN)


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


def test_the_last_infos_of_wrapped_fly_hold_only_numbers():
    env = with_features(kiddfly.AECEnv(short(kiddfly.load_game("freshwater_fly_v1"))))
    env.reset(seed=0)
    while not env.truncations["player_0"]:
        assert env.last()[4] == {}
        env.step(env.last()[0]["action_mask"].argmax())
    assert env.last()[4] == {"scores": env.game_state.scores()}
