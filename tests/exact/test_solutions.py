"""A solution plays, is stored, and refuses what it cannot do."""

import copy
import json
import pickle
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest

import kiddfly
from kidd_envs import load_deck
from kiddfly.arena import arena
from kiddfly.core.game import Pool, gather_states
from kiddfly.exact import Solution, grade, solve
from kiddfly.exact.value_iteration import Layers
from kiddfly.policies import Decisions, Network, load_policy
from kiddfly.support import machine
from tests.exact.solved import CAPTAIN, MADAGASCAR, MERCHANT, endgame, expectimax, small, two_towers
from tests.exact.test_values import decided_positions
from tests.helpers import DATA, variant

SAMPLE = DATA / "formats" / "solution_1.npz"


@pytest.fixture
def saved(tmp_path):
    small(CAPTAIN).save(file := tmp_path / "perfect.npz")
    return file


def test_the_policy_wins_fastest_and_loses_slowest():
    solution = endgame()
    for seed, state in enumerate(list(decided_positions(solution, 3))[::4]):
        value, turns = solution.returns(state), solution.turns_to_end(state)
        for _ in range(turns):
            state = state.child(solution.policy(Decisions(state, seed))[0])
        assert state.returns() == value


def test_its_choices_among_equals_follow_the_seeds_and_not_the_batch():
    solution = small(CAPTAIN)
    states = solution.game.states(40)
    together = solution.policy(Decisions(states, np.arange(40)))
    assert together.tolist() == [solution.policy(Decisions(states[n], [n]))[0] for n in range(40)]
    values = solution.action_values(solution.start)
    assert set(together) == {action for action in values if values[action] == 0}


@pytest.mark.parametrize("tokens", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_it_never_loses_from_a_drawn_start_and_punishes_mistakes(tokens):
    solution = solve(CAPTAIN, tokens=tokens, max_turns=100)
    assert solution.returns(solution.start) == [0, 0]
    policies = [solution.policy, "random", "alphabeta:4"]
    result = arena(solution.game, policies, 60, random_opening=0, gauntlet="perfect")
    own = [played.returns[played.seating.index(0)] for played in result.games]
    assert (min(own), max(own)) == (0, 1)


def test_in_quedah_merchant_it_earns_the_value_on_average():
    solution, game = small(MERCHANT), small(MERCHANT).game
    start = game.state_from_text(f"{MERCHANT} p0=9>4 p1=2>C reserve=0,0 turns=20")
    result = kiddfly.rollouts(game, 1000, policy=solution.policy, position=start)
    assert result.returns[:, 0].mean() == pytest.approx(solution.returns(start)[0], abs=0.09)
    assert not result.truncated.any()


def test_a_saved_solution_enters_the_arena_and_gymnasium_by_its_path(saved, tmp_path):
    game = variant(small(CAPTAIN).game, max_turns=30)
    result = arena(game, [str(saved), "random"], 20, random_opening=0, out=tmp_path / "out.jsonl")
    assert min(played.returns[played.seating.index(0)] for played in result.games) >= 0
    assert result.summary()["digests"][str(saved)].startswith("sha256:")
    env = gymnasium.make(
        "kidd_envs:kidd_envs/LoyalCaptain-v0", opponent=str(saved), tokens=1, max_turns=30
    )
    env.reset(seed=0)
    env, over = pickle.loads(pickle.dumps(env)), False
    while not over:
        _, reward, terminated, truncated, _ = env.step(env.unwrapped.action_masks().argmax())
        over = terminated or truncated
    assert reward <= 0


def alike(first, second):
    pairs = zip(first.internal.known, second.internal.known, strict=True)
    return first.start == second.start and all(np.allclose(*pair, atol=1e-7) for pair in pairs)


def test_an_endgame_comes_back_from_a_file_or_a_pickle(tmp_path):
    (solution := endgame()).save(file := tmp_path / "end")
    for again in (Solution.load(file), pickle.loads(pickle.dumps(solution))):
        assert alike(again, solution)
        assert again.action_values(again.start) == solution.action_values(solution.start)
    assert copy.deepcopy(solution.policy) is solution.policy
    with np.load(file, allow_pickle=False) as arrays:
        assert sorted(arrays) == ["about", "delays", "turns", "values"]


def test_format_1_opens_for_madagascar_and_is_what_solving_gives():
    solution = Solution.load(SAMPLE)
    assert alike(solution, two_towers())


def test_format_1_opens_for_quedah_merchant():
    solution = Solution.load(DATA / "formats" / "solution_with_dice_1.npz")
    assert solution.returns(solution.start)[0] == pytest.approx(0.015568, abs=6e-7)


@pytest.mark.parametrize(
    ("game_id", "options", "complaint"),
    [
        (MADAGASCAR, {"tokens": 1}, "is for loyal_captain_v0.*, not madagascar_v0"),
        (CAPTAIN, {}, "tokens=1.*, not"),
        (CAPTAIN, {"tokens": 1, "deck": "wheel"}, "deck=galley.*, not .*deck=wheel"),
        (
            CAPTAIN,
            {"tokens": 1, "deck": {**load_deck("wheel").to_data(), "name": "galley"}},
            "other contents in its files",
        ),
    ],
    ids=["game", "tokens", "deck", "a deck of the same name"],
)
def test_another_setup_refuses_it(saved, game_id, options, complaint):
    game = kiddfly.load_game(game_id, **options)
    for attempt in (
        lambda: load_policy(saved, game),
        lambda: load_policy(small(CAPTAIN).policy, game),
        lambda: small(CAPTAIN).policy(Decisions(game.states(1))),
        lambda: small(CAPTAIN).returns(game.new_initial_state()),
    ):
        with pytest.raises(kiddfly.InputError, match=complaint):
            attempt()


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"format": 2}, "format 2 is newer"),
        ({"checksum": 1}, "not those that the game's rules now give"),
        ({"options": {"deck": load_deck("wheel").to_data(), "tokens": 1}}, "rules now give"),
        (
            {"options": {"deck": load_deck("wheel").to_data()}, "start": f"{CAPTAIN} reserve=7,7"},
            "rules now give",
        ),
        ({"positions": 5}, "values must be 5 finite floats"),
        ({"start": "nowhere"}, "start: not a valid"),
        ({"sets_count_aside": "yes"}, "Expected `bool`.*sets_count_aside"),
        ({"tolerance": -1}, ">= 0.*tolerance"),
        ({"tolerance": float("nan")}, ">= 0.*tolerance"),
        ({"colour": 1}, "unknown field `colour`"),
        ({"values": lambda old: old * np.nan}, "values must be .* finite floats"),
        ({"values": lambda old: old.astype(str)}, "values must be .* finite floats"),
        ({"turns": lambda old: old - 5}, "turns must be -1 or more"),
        ({"turns": lambda old: old.astype(object)}, "damaged or not a solution"),
    ],
)
def test_an_altered_file_is_refused_by_name(saved, changes, complaint):
    with np.load(saved) as file:
        arrays = dict(file)
    about = json.loads(str(arrays["about"])) | {k: v for k, v in changes.items() if k not in arrays}
    arrays |= {name: changes[name](arrays[name]) for name in arrays if name in changes}
    np.savez(saved, **{**arrays, "about": np.array(json.dumps(about))})
    with pytest.raises(kiddfly.DataFileError, match=f"{re.escape(str(saved))}: .*{complaint}"):
        Solution.load(saved)


def test_a_damaged_file_or_one_of_another_kind_is_refused(saved):
    with pytest.raises(kiddfly.DataFileError, match="this is a kiddfly weights"):
        Network.load(saved)
    with pytest.raises(kiddfly.DataFileError, match="this is a kiddfly solution"):
        Solution.load(DATA / "formats" / "weights_1.npz")
    saved.write_bytes(saved.read_bytes()[:-200])
    with pytest.raises(kiddfly.DataFileError, match="cut short"):
        load_policy(saved, small(CAPTAIN).game)


@pytest.mark.parametrize(
    ("start", "settings", "complaint"),
    [
        (MADAGASCAR, {"players": 3}, "3 players, and only a game of one or two"),
        (CAPTAIN, {"max_positions": 1000}, "over 1,000 positions .* raise max_positions"),
        (CAPTAIN, {"max_positions": 0}, "max_positions must be"),
        (CAPTAIN, {"tolerance": 0}, "tolerance must be"),
    ],
    ids=["players", "too many", "max_positions", "tolerance"],
)
def test_what_cannot_be_solved_is_refused(start, settings, complaint):
    with pytest.raises(kiddfly.InputError, match=complaint):
        solve(start, **settings)


def test_max_positions_is_exact():
    count = len(small(CAPTAIN))
    assert len(solve(CAPTAIN, tokens=1, max_positions=count)) == count
    with pytest.raises(kiddfly.InputError, match="positions can be reached"):
        solve(CAPTAIN, tokens=1, max_positions=count - 1)


def test_a_vast_game_is_refused_long_before_its_limit_but_one_that_fits_is_not(monkeypatch):
    monkeypatch.setattr("kiddfly.exact.graph._BYTES_BEFORE_SAMPLING", 1000)
    found = []
    with pytest.raises(kiddfly.InputError, match="over 5,000,000 positions"):
        solve(
            CAPTAIN,
            max_positions=5_000_000,
            progress=lambda stage, done, total: found.append(total),
        )
    assert max(found) < 1000
    assert len(solve(endgame().start, max_positions=len(endgame()))) == len(endgame())


def test_it_stops_within_the_memory_at_hand(monkeypatch):
    monkeypatch.setattr("kiddfly.exact.graph.memory_at_hand", lambda: 10**7)
    with pytest.raises(kiddfly.InputError, match="more than the 9 MB of memory at hand"):
        solve(CAPTAIN, tokens=2)


@pytest.mark.parametrize(
    ("group", "limit"),
    [("0::/a/b", "a/memory.max"), ("4:memory:/a", "memory/memory.limit_in_bytes")],
)
def test_a_containers_limit_counts(monkeypatch, group, limit):
    files = {
        "/proc/meminfo": "MemFree: 1 kB\nMemAvailable:  9000 kB\n",
        "/proc/self/status": "VmRSS:\t 1000 kB\n",
        "/proc/self/cgroup": f"5:cpu:/c\n{group}\n",
        "/sys/fs/cgroup/a/b/memory.max": "max\n",
    }
    monkeypatch.setattr(machine, "_text_of", lambda path: files.get(str(path), ""))
    assert machine.memory_at_hand() == 9000 * 1024
    files[f"/sys/fs/cgroup/{limit}"] = f"{5000 * 1024}\n"
    assert machine.memory_at_hand() == 4000 * 1024


def test_threads_that_first_use_a_solution_at_once_make_its_layers_once(monkeypatch):
    solution, made = small(MERCHANT), []
    texts = [f"{MERCHANT} p0=1>4 p1=5>6 reserve=0,0 turns={n}" for n in (399, 9, 380, 350) * 2]
    expected, fresh = list(map(solution.returns, texts)), pickle.loads(pickle.dumps(solution))
    together = threading.Barrier(len(texts))

    def slow_layers(*arguments):
        made.append(time.sleep(0.05))
        return Layers(*arguments)

    def ask(text):
        together.wait()
        return fresh.returns(text)

    monkeypatch.setattr("kiddfly.exact.tablebase.Layers", slow_layers)
    with ThreadPoolExecutor(len(texts)) as threads:
        assert list(threads.map(ask, texts)) == expected
    assert len(made) == 1


def test_grades_and_an_arena_on_threads_are_those_of_one_thread():
    stored = pickle.dumps(small(MERCHANT).policy)  # each copy has yet to make its layers
    game = variant(small(MERCHANT).game, max_turns=40)

    def results(threads):
        policies = [pickle.loads(stored), "random"]
        played = arena(game, policies, 80, random_opening=0, workers=threads).games
        report = grade(
            game, pickle.loads(stored), solution=small(MERCHANT), positions=300, threads=threads
        )
        return [(each.seating, tuple(each.returns)) for each in played], report

    alone = results(1)
    assert results(4) == alone
    assert alone[1]["perfect"].kept.value == 1


def test_the_policy_plays_and_analyses_a_pool_of_turn_limits():
    solution = endgame()
    games = [variant(solution.game, max_turns=limit) for limit in (400, 21)]
    states = [games[n].state_from_text(solution.start.to_text()) for n in (1, 0, 0, 1)]
    decisions = Decisions(gather_states(Pool(games), states), np.arange(4))
    found = solution.policy.analyse(decisions)
    assert found.values.tolist() == list(map(solution.returns, states))
    assert found.values[:2].tolist() == [[0, 0], [1, -1]]
    alone = [solution.policy(Decisions(state, [n]))[0] for n, state in enumerate(states)]
    assert found.action.tolist() == solution.policy(decisions).tolist() == alone


@pytest.mark.parametrize("game_id", ["freshwater_fly_v1", "freshwater_fly_solo_v0"])
@pytest.mark.slow
def test_a_fly_endgame_is_solved_under_its_limit_on_rounds(game_id):
    for options in ({}, {"max_rounds": 2}):
        rng, states = random.Random(2), [kiddfly.load_game(game_id, **options).new_initial_state()]
        while not states[-1].is_terminal():
            states.append(states[-1].child(rng.choice(states[-1].legal_actions())))
        solution = pickle.loads(pickle.dumps(solve(states[-3], max_positions=100_000)))
        assert solution.returns(states[-3])[0] == pytest.approx(expectimax(states[-3]), abs=1e-7)
        with pytest.raises(kiddfly.InputError, match="the solution is for"):
            load_policy(solution.policy, variant(solution.game, max_rounds=3))


def test_a_solution_says_what_it_is():
    solution = small(CAPTAIN)
    assert (
        repr(solution) == f"<Solution of 2,029 positions of {solution.game}, from {solution.start}>"
    )
