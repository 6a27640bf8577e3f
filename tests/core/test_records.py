import copy
import json
import os
import pickle
import random
import tracemalloc

import numpy as np
import pytest

import kiddfly
from kiddfly import GameRecord
from tests.helpers import DATA, random_game, run_command, short, step_randomly


def recorded(game, steps=10**9, **settings):
    env = kiddfly.AECEnv(game, record=True, **settings)
    env.reset(seed=1)
    step_randomly(env, random.Random(0), steps)
    return env


def test_an_episode_is_saved_and_loaded_whole(game, tmp_path):
    env = recorded(game)
    env.game_record().save(tmp_path / "game.json")
    record = GameRecord.load(tmp_path / "game.json")
    assert record == env.game_record()
    assert record.final_state() == env.game_state
    env.reset()
    assert env.game_record(previous=True) == record
    assert env.game_record().final_state() == env.game_state


def test_a_start_position_and_a_forfeit_show_in_the_record(game):
    env = recorded(game, steps=0, on_illegal="forfeit")
    start = list(random_game(game, 0))[9]
    env.reset(options={"state": start})
    step_randomly(env, random.Random(0), 3)
    env = pickle.loads(pickle.dumps(env))
    offender = env.game_state.current_player()
    env.step(-1)
    record = GameRecord.from_data(env.game_record().to_data())
    assert record.steps[-1] == f"player {offender}: forfeit"
    assert next(record.states()) == start
    assert record.final_state().returns() == list(env.rewards.values())


def test_a_batch_records_each_place(game):
    batch = kiddfly.BatchEnv(short(game), 3, seed=0, record=True)
    step = batch.reset()
    for _ in range(2):
        while not (step := batch.step(batch.random_actions())).truncated[2]:
            pass
        last = copy.deepcopy(batch).game_record(2, previous=True).final_state()
        assert np.array_equal(last.observation(game.num_players - 1), step.final_observation[2, -1])
    assert [batch.game_record(index).final_state() for index in range(3)] == list(batch.states)


def test_gymnasium_records_the_opponents_moves_too():
    envs = [kiddfly.GymEnv("quedah_merchant_v0", record=record) for record in (True, False)]
    vector = kiddfly.GymVectorEnv("quedah_merchant_v0", 2, record=True)
    vector.reset(seed=2)
    for env in envs:
        env.reset(seed=3)
    for _ in range(20):
        vector.step(vector.action_masks().argmax(axis=1))
        for env in envs:
            env.step(env.action_masks().argmax())
    assert envs[0].game_record().final_state() == envs[1].game_state
    assert vector.game_record(1) == envs[0].game_record()
    with pytest.raises(kiddfly.InputError, match="record=True"):
        envs[1].game_record()


@pytest.fixture
def data():
    return recorded("quedah_merchant_v0", steps=12).game_record().to_data()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda d: d["steps"].__setitem__(1, "player 1: 5>6"), "step 2, .*not legal here"),
        (lambda d: d["steps"].pop(2), "step 3, .*it is for chance to act"),
        (lambda d: d["steps"].__setitem__(2, "chance: forfeit"), "step 3, .*only the player"),
        (lambda d: d["steps"].__setitem__(0, 7), "got `int` - at `..steps.0.`"),
        (lambda d: d["steps"].pop(), "step_count is"),
        (lambda d: d.update(end="quedah_merchant_v0 p0=+A reserve=6,7"), "end: the steps lead"),
        (lambda d: d.update(format=2, novelty=1), "format 2 is newer"),
        (lambda d: d.update(kind="recipe"), 'the field "kind"'),
        (lambda d: d.update(game="chess_v0"), "unknown game 'chess_v0'"),
        (lambda d: d.update(start="nowhere"), "start: not a valid"),
        (lambda d: d.update(moves=[]), "unknown field `moves`"),
        (lambda d: d.update(options={}), "options: deck is missing"),
        (lambda d: d.pop("steps"), "missing required field `steps`"),
        (lambda d: d["options"].update(deck="my.toml"), "options: deck must hold"),
        (lambda d: d["options"]["deck"]["paths"].pop(), "options: deck: it has 23 paths"),
    ],
)
def test_an_edited_record_names_the_step_or_field(data, tmp_path, change, complaint):
    change(data)
    (tmp_path / "game.json").write_text(json.dumps(data))
    with pytest.raises(kiddfly.DataFileError, match=f"game.json: .*{complaint}"):
        GameRecord.load(tmp_path / "game.json")


def test_a_cut_record_says_where_it_stops(data, tmp_path):
    GameRecord.from_data(data).save(file := tmp_path / "game.json")
    text = file.read_text()
    file.write_text(kept := text[: text.index('"chance') + 4])
    with pytest.raises(kiddfly.DataFileError, match=f"cut short.*line {len(kept.splitlines())} "):
        GameRecord.load(file)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_saved_again_by_an_editor_loads(data, tmp_path, encoding):
    text = json.dumps(data, indent="\t", sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "game.json").write_bytes(text.encode(encoding))
    assert GameRecord.load(tmp_path / "game.json") == GameRecord.from_data(data)


def test_a_failed_save_leaves_the_old_file(data, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (file := tmp_path / "game.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(kiddfly.DataFileError, match="No space left"):
        GameRecord.from_data(data).save(file)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "ending", "scores"),
    [("kidd_record_1.json", "forfeit", [0, 1]), ("fly_record_1.json", "round limit", [9, 7, 0])],
)
def test_released_formats_load(name, ending, scores):
    last = GameRecord.load(DATA / "formats" / name).final_state()
    assert (last.ending(), last.scores()) == (ending, scores)


def test_replay_prints_every_step_and_explains_a_bad_file(tmp_path):
    file = DATA / "formats" / "kidd_record_1.json"
    shown = run_command("replay", file).stdout
    for number, step in enumerate(json.loads(file.read_text())["steps"], 1):
        assert f"{number}. {step}" in shown
    assert "Player 1 captures player 0's" in shown
    assert "forfeits" in shown
    refused = run_command("replay", tmp_path / "none.json")
    assert refused.returncode == 2
    assert "none.json: cannot be read" in refused.stderr
    assert "Traceback" not in refused.stderr


def test_a_step_costs_a_recording_no_more_late_in_an_episode_than_early():
    """The memory that a step needs for a moment shows whether it copies the log."""
    env = kiddfly.AECEnv("madagascar_v0", record=True, max_turns=100_000)
    env.reset(seed=0)
    peaks, rng = [], random.Random(0)

    def step():
        state = env.game_state
        quiet = [a for a in state.legal_actions() if not state.child(a).is_terminal()]
        tracemalloc.start()
        env.step(rng.choice(quiet))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    for _ in range(2000):
        step()
    assert max(peaks[-100:]) <= 2 * max(peaks[100:200])
    assert len(env.game_record().steps) == 2000
