"""With nothing set, the environments suit other libraries, and the figures mean what they say."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import kiddfly
from kiddfly import AECEnv, BatchEnv, GymEnv, GymVectorEnv
from kiddfly.arena import arena
from kiddfly.fuzz import fuzz
from kiddfly.policies import guided_search
from kiddfly.support import machine
from tests.core.test_guided import random_network
from tests.helpers import DATA, midgame, run_python, variant

CAPTAIN, CAPTAIN_ID = "loyal_captain_v0", "kidd_envs:kidd_envs/LoyalCaptain-v0"
FLY, SOLO = "freshwater_fly_v1", "freshwater_fly_solo_v0"


def test_gymnasium_observations_are_float32_with_the_raw_values(game):
    for make in (GymEnv, GymVectorEnv):
        wide, narrow = make(game), make(game, dtype="int8")
        seen, raw = wide.reset(seed=0)[0], narrow.reset(seed=0)[0]
        assert (seen.dtype, raw.dtype, (seen == raw).all()) == (np.float32, np.int8, True)
        assert (seen in wide.observation_space, raw in narrow.observation_space) == (True, True)
    rescaled = gymnasium.wrappers.RescaleObservation(GymEnv(game), np.float32(0), np.float32(1))
    assert np.array_equal(rescaled.reset(seed=0)[0] > 0, raw[0] > 0)


@pytest.mark.parametrize(
    "settings", [{"dtype": "uint8"}, {"dtype": 5}, {"dtype": "int8", "features": True}]
)
def test_another_dtype_is_refused(settings):
    with pytest.raises(kiddfly.InputError, match=r"dtype.* must be one of float32"):
        GymEnv(CAPTAIN, **settings)


def test_the_sample_pickle_of_version_3_goes_on():
    env, batch, result = pickle.loads((DATA / "formats" / "defaults_3.pickle").read_bytes())
    seen, *_, info = env.step(-1)
    assert (seen.dtype, info["illegal_action"]) == (np.float32, True)
    assert batch.reset().observation.shape == (2, 170)
    assert result.balance().decisions.high == np.inf  # all four games are one


def test_an_unmasked_action_gets_advice():
    *_, batch = envs = [
        make(CAPTAIN) for make in (AECEnv, GymEnv, GymVectorEnv, lambda game: BatchEnv(game, 1))
    ]
    for env, action in zip(envs, (0, -1, [-1], [0]), strict=True):
        env.reset(seed=0)
        advice = "action_mask" if env is batch else 'action mask.*on_illegal="random"'
        with pytest.raises(kiddfly.IllegalActionError, match=advice):
            env.step(action)


def test_a_trainer_without_masks_plays_whole_games_with_the_same_keys_in_each_info(game):
    env, replaced = GymEnv(game, on_illegal="random", record=True), set()
    env.action_space.seed(0)
    keys, is_over = env.reset(seed=0)[1].keys(), False
    while not is_over:
        mask = None if replaced else env.action_masks().view(np.int8)  # the first is legal
        is_legal = env.action_masks()[action := env.action_space.sample(mask)]
        _, _, terminated, truncated, info = env.step(action)
        assert (info.keys(), info["illegal_action"]) == (keys, not is_legal)
        assert info["scores"].tolist() == env.game_state.scores()
        replaced.add(info["illegal_action"])
        is_over = terminated or truncated
    assert replaced == {True, False}
    assert env.game_record().final_state() == env.game_state
    assert env.game_state.ending() != "forfeit"


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_replaces_the_same_actions_as_separate_environments(mode):
    settings = {"on_illegal": "random", "max_turns": 9}
    native = GymVectorEnv(CAPTAIN, 3, autoreset_mode=mode, **settings)
    makers = [lambda: GymEnv(CAPTAIN, **settings)] * 3
    separate = gymnasium.vector.SyncVectorEnv(makers, autoreset_mode=mode)
    native.reset(seed=1), separate.reset(seed=1)
    for actions in np.random.default_rng(0).integers(30, 45, (30, 3)):
        given = actions.copy()
        (*ours, info), (*theirs, expected) = native.step(given), separate.step(actions)
        assert all(map(np.array_equal, [*ours, given], [*theirs, actions]))
        assert all(np.array_equal(info[key], expected[key]) for key in ("illegal_action", "scores"))


def test_pettingzoo_replaces_an_illegal_action_and_keeps_its_int8():
    env = AECEnv(CAPTAIN, on_illegal="random")
    env.reset(seed=0)
    env.step(0)
    env.step(env.last()[0]["action_mask"].argmax())
    assert [info["illegal_action"] for info in env.infos.values()] == [True, False]
    assert ("turns=2" in str(env.game_state), env.last()[0]["observation"].dtype) == (True, np.int8)


def test_a_spec_with_features_goes_to_json_and_back():
    env = gymnasium.make(CAPTAIN_ID, features=True)
    again = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    assert np.array_equal(again.reset(seed=0)[0], env.reset(seed=0)[0])


def test_an_entry_written_to_the_infos_of_fly_lasts_to_the_end():
    env = AECEnv(FLY, max_rounds=1, features=True)
    env.reset(seed=0)
    env.infos["player_0"]["mine"] = 1
    while not env.truncations["player_0"]:
        env.step(env.last()[0]["action_mask"].argmax())
    assert [set(info) - {"scores", "score_breakdown"} for info in env.infos.values()] == [
        {"mine"},
        set(),
    ]


@pytest.mark.slow
def test_spawned_workers_find_a_variant(tmp_path):
    (tmp_path / "house.py").write_text(f"import kiddfly\nkiddfly.variant('{CAPTAIN}', 'house_v0')")
    script = (
        "import gymnasium\n"
        "envs = gymnasium.make_vec('house:kiddfly/House-v0', 2, 'async', {'context': 'spawn'})\n"
        "print(envs.get_attr('game')[1].id)"
    )
    assert run_python("-c", script, cwd=tmp_path).stdout == "house_v0\n"


@pytest.mark.parametrize(
    "setup", [(FLY, 2), (FLY, 4), pytest.param((SOLO, 1), marks=pytest.mark.slow)], ids=str
)
def test_a_forfeit_is_no_better_than_any_ending_when_points_count(setup):
    game = kiddfly.load_game(setup[0], players=setup[1], reward="score")
    env, total = GymEnv(game, on_illegal="forfeit"), 0
    seat = env.reset(seed=1)[1]["seat"]
    while not env.game_state.returns()[seat]:
        total += env.step(
            np.flatnonzero(env.action_masks())[env.np_random.integers(env.action_masks().sum())]
        )[1]
    total += env.step(-1)[1]
    returns = env.game_state.returns()
    assert total == pytest.approx(returns[seat]) == game.return_spec.low
    assert game.num_players == 1 or sum(returns) == pytest.approx(0)


def test_a_forfeit_is_refused_where_nothing_says_how_bad_an_ending_can_be(monkeypatch):
    game = kiddfly.load_game(FLY, reward="score")
    monkeypatch.setattr(game, "return_spec", game.return_spec._replace(low=-np.inf))
    with pytest.raises(kiddfly.InputError, match="declares no lowest return"):
        AECEnv(game, on_illegal="forfeit")


@pytest.mark.parametrize("game_id", [FLY, pytest.param(SOLO, marks=pytest.mark.slow)])
def test_a_win_on_a_tie_break_counts_when_points_do(game_id):
    games = [kiddfly.load_game(game_id, reward=reward) for reward in ("win", "score")]
    games = [variant(game, miss_points=0) for game in games] if game_id == SOLO else games
    wins, points = (kiddfly.rollouts(game, 3000) for game in games)
    assert ((points.returns[:, 0] == 0) & (wins.returns[:, 0] == 1)).any()
    assert points.win_shares().tolist() == wins.win_shares().tolist()
    assert points.win_rate_by_holding() == wins.win_rate_by_holding()
    entrants = {"a": "random", "b": "random"}
    wins, points = (arena(game, entrants, 300, batch_size=300) for game in games)
    assert any(game.returns[0] == 0 != game.outcomes[0] for game in points.games)
    assert points.by_seat("a") == wins.by_seat("a")


def test_a_copy_of_a_fly_network_keeps_the_unit_of_its_values():
    game = kiddfly.load_game(FLY)
    network, decisions = random_network(variant(game, reward="score")), midgame(game, 4)
    copy = network.replace(game=game)
    assert copy.value_unit == network.value_unit == {"reward": "score"}
    assert np.array_equal(*[guided_search(decisions, each, 8).values for each in (copy, network)])
    relabelled = network.replace(game=game, value_head=network.value_head)
    assert relabelled.value_unit == {"reward": "win"}


def test_a_users_game_is_fuzzed_with_bounds_checks(monkeypatch, own_registry):
    def stop(game):
        raise InterruptedError

    monkeypatch.setattr("kiddfly.fuzz.run.require_bounds_checks", stop)
    kiddfly.variant(CAPTAIN, "checked_house_v0")
    with pytest.raises(InterruptedError):
        fuzz("checked_house_v0", 1)
    assert fuzz(CAPTAIN, 1).failure is None


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        (
            "3:cpu,cpuacct:/x",
            {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"},
            1,
        ),
        ("3:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_containers_quota_limits_the_cores(groups, files, cores, monkeypatch):
    texts = {f"/sys/fs/cgroup/{name}": text for name, text in files.items()}
    texts["/proc/self/cgroup"] = groups
    monkeypatch.setattr(
        machine, "_text_of", lambda path: texts.get(machine.Path(path).as_posix(), "")
    )
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert machine.cores_at_hand() == cores
