"""Whole games as arrays."""

import json
import pickle

import numpy as np
import pytest

import kiddfly
from kiddfly.dataset import rewards_to_come
from tests.helpers import DATA, run_command, short, variant, write_dataset

CAPTAIN = kiddfly.load_game("loyal_captain_v0")


@pytest.mark.parametrize("policy", ["random", "greedy"])
def test_a_dataset_holds_the_games_that_are_played_without_one(game, policy):
    game = variant(game, reward="score", max_rounds=4) if "reward" in game.options else game
    plain = kiddfly.rollouts(game, 5, policy=policy)
    data = kiddfly.rollouts(game, 5, threads=2, policy=policy, dataset=True).dataset
    assert plain.dataset is None
    assert data.game_index.tolist() == np.arange(5).repeat(plain.decisions).tolist()
    assert (data.returns == plain.returns[data.game_index]).all()
    lasts = plain.decisions.cumsum() - 1
    assert np.flatnonzero(data.terminated | data.truncated).tolist() == lasts.tolist()
    assert (data.truncated[lasts] == plain.truncated).all()
    assert np.add.reduceat(data.rewards, lasts + 1 - plain.decisions) == pytest.approx(
        plain.returns
    )
    assert data.action_mask[np.arange(len(data.action)), data.action].all()


def test_each_row_is_the_position_before_its_action_on_its_own_deck():
    pool = [short(CAPTAIN), short(variant(CAPTAIN, deck="wheel"))]
    data = kiddfly.rollouts(pool, 6, policy="mcts:5", random_opening=0, dataset=True).dataset
    assert set(data.pool_index) == {0, 1}
    for row, action in enumerate(data.action.tolist()):
        if row == 0 or data.game_index[row] != data.game_index[row - 1]:
            state = pool[data.pool_index[row]].new_initial_state()
        assert data.player[row] == state.current_player()
        assert (data.observation[row] == state.observation(state.current_player())).all()
        assert np.flatnonzero(data.action_mask[row]).tolist() == state.legal_actions()
        state.apply_action(action)


def first_legal(batch):
    return batch.action_mask.argmax(axis=1)


@pytest.mark.parametrize("opening", [None, 0, 1, 3])
def test_it_holds_the_policys_own_decisions_and_each_game_once(opening):
    settings = {"policy": first_legal, "random_opening": opening, "dataset": True}
    result = kiddfly.rollouts(CAPTAIN, 60, **settings)
    data = result.dataset
    assert (data.action == data.action_mask.argmax(axis=1)).all()
    games, lengths = np.unique(data.game_index, return_counts=True)
    assert lengths.tolist() == result.decisions[games].tolist()
    courses = {data.observation[data.game_index == game].tobytes() for game in games}
    assert len(courses) == len(games) == result.distinct_games
    assert len(games) in {None: [60], 0: [1], 1: range(2, 19), 3: range(19, 61)}[opening]
    threaded = kiddfly.rollouts(CAPTAIN, 60, threads=3, **settings).dataset
    assert all(map(np.array_equal, data, threaded))


def test_too_large_a_dataset_is_refused_at_once():
    with pytest.raises(kiddfly.InputError, match="over 4 GB; play fewer"):
        kiddfly.rollouts(CAPTAIN, 2_000_000, dataset=True)


def test_the_command_writes_a_file_that_numpy_reads_and_never_writes_over_one(tmp_path):
    command = ["rollout", CAPTAIN.id, "--policy", "greedy", "--games", 9, "--dataset", "d.npz"]
    said = run_command(*command, cwd=tmp_path).stdout
    expected = kiddfly.rollouts(CAPTAIN, 9, policy="greedy", dataset=True).dataset._asdict()
    assert f"Wrote d.npz: {len(expected['action']):,} rows from 9 games." in said
    with np.load(tmp_path / "d.npz") as stored:
        assert set(stored) == {"about", *expected}
        assert all(np.array_equal(stored[name], array) for name, array in expected.items())
        assert json.loads(str(stored["about"]))["policy"] == "greedy"
    assert "d.npz already exists" in run_command(*command, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    "settings", [{}, {"random_opening": 30}, {"random_opening": 999}, {"policy": first_legal}]
)
def test_a_file_that_is_written_in_pieces_has_the_same_arrays(settings, tmp_path, monkeypatch):
    settings, path = {"random_opening": 2 * bool(settings)} | settings, tmp_path / "new" / "d.npz"
    whole = kiddfly.rollouts(CAPTAIN, 40, dataset=True, **settings).dataset
    monkeypatch.setattr("kiddfly.arena.scripts._PIECE_BYTES", 30_000)
    assert kiddfly.rollouts(CAPTAIN, 40, threads=3, dataset=path, **settings).dataset is None
    assert all(map(np.array_equal, kiddfly.load_dataset(path), whole))
    assert list(path.parent.iterdir()) == [path]


def test_compiled_random_play_gives_the_rows_of_refereed_play():
    game = kiddfly.load_game("freshwater_fly_v1", players=3, reward="score", max_rounds=4)
    whole, later = (kiddfly.rollouts(game, 1, random_opening=n, dataset=True) for n in (0, 1))
    assert all(map(np.array_equal, [column[1:] for column in whole.dataset], later.dataset))


def test_a_run_that_fails_leaves_the_old_file_and_is_not_blamed_on_it(tmp_path):
    def fail(finished):
        raise FileNotFoundError("the caller's own")

    (path := tmp_path / "d.npz").write_text("old")
    with pytest.raises(FileNotFoundError, match="the caller's own"):
        kiddfly.rollouts(CAPTAIN, 3, dataset=path, progress=fail)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_changed_byte_is_found(tmp_path):
    kiddfly.rollouts(CAPTAIN, 20, dataset=(path := tmp_path / "d.npz"))
    raw = bytearray(path.read_bytes())
    raw[len(raw) // 2] ^= 1
    path.write_bytes(raw)
    with pytest.raises(kiddfly.DataFileError, match="cut short, damaged or not a dataset"):
        kiddfly.load_dataset(path)


def test_the_rewards_to_come_are_counted_from_the_mover():
    game = kiddfly.load_game("freshwater_fly_v1", players=3, reward="score", max_rounds=4)
    data = kiddfly.rollouts(game, 3, policy="greedy", dataset=True).dataset
    for row, found in enumerate(rewards_to_come(data)):
        later = data.rewards[row:][data.game_index[row:] == data.game_index[row]].sum(axis=0)
        assert found == pytest.approx(np.roll(later, -data.player[row]))
    with pytest.raises(kiddfly.InputError, match="breaks off at row 4"):
        rewards_to_come(data._make(column[:5] for column in data))


def test_a_file_loads_as_rows_and_a_wrong_one_is_refused(tmp_path):
    data, path = kiddfly.rollouts(CAPTAIN, 3, dataset=True).dataset, tmp_path / "d.npz"
    write_dataset(path, data, {})
    rows = pickle.loads(pickle.dumps(kiddfly.load_dataset(path).rows()))
    assert [row["action"] for row in rows] == data.action.tolist()
    assert np.array_equal(rows[[4, 2]]["observation"], data.observation[[4, 2]])
    for change, message in [
        ({"action": data.action + 54}, "the action in row 0 is not legal"),
        ({"action": data.action - 54}, "the action in row 0 is not legal"),
        ({"action_mask": 1 - data.action_mask}, "the action in row 0 is not legal"),
        ({"player": data.player[1:]}, "player must have a row for each action"),
        ({"observation": data.observation / 2}, "observation must be an array of int8"),
        ({"rewards": data.rewards * np.nan}, "must be finite"),
    ]:
        write_dataset(path, data._replace(**change), {})
        with pytest.raises(kiddfly.DataFileError, match=message):
            kiddfly.load_dataset(path)
    with pytest.raises(kiddfly.DataFileError, match="that this is a kiddfly dataset"):
        kiddfly.load_dataset(DATA / "formats" / "weights_3.npz")
