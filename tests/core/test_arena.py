import itertools
import json
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import kiddfly
from benchmarks.intervals import coverage
from kiddfly import policies
from kiddfly.arena import ArenaResult, PolicyError, arena
from kiddfly.arena.ratings import elo_ratings
from kiddfly.support.statistics import of_mean, t_quantile
from tests.helpers import DATA, run_command, short

CAPTAIN = "loyal_captain_v0"


def first(batch):
    return batch.action_mask.argmax(axis=1)


def last(batch):
    return batch.action_mask.shape[1] - 1 - batch.action_mask[:, ::-1].argmax(axis=1)


def untimed(result):
    return [(g.deal, g.seating, g.truncated, g.returns, g.decisions) for g in result.games]


def test_a_file_is_read_and_written_in_parts_as_if_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("kiddfly.arena.results_file._LINES_AT_ONCE", 3)
    monkeypatch.setattr("kiddfly.arena.results_file._LETTERS_AT_ONCE", 300)
    result, out = arena(CAPTAIN, ["random", "greedy"], 10), tmp_path / "out.jsonl"
    result.save(out)
    header, *lines = out.read_text().splitlines()
    again, alone = (
        json.loads(lines[0]) | new for new in ({"returns": [7, 7]}, {"seating": [1, 1]})
    )
    out.write_text("\r\n".join([header, *lines[::-1], "", json.dumps(again), lines[3][:20]]))
    assert ArenaResult.load(out).games == result.games
    for damage, message in [
        (json.dumps(alone), r": \(1, 1\) is not a seating"),
        ("{", " is not a"),
    ]:
        out.write_text("\n".join([header, *lines[:7], "", damage, *lines[7:]]))
        with pytest.raises(kiddfly.DataFileError, match=f"line 10{message}"):
            ArenaResult.load(out)


def test_every_seating_plays_every_deal_with_the_same_dice(game, tmp_path):
    result = arena(short(game), [first, last], games=1, records=tmp_path, random_opening=2)
    seatings = max(2**game.num_players - 2, 2)  # alone, each policy has one
    assert len({g.seating for g in result.games}) == seatings == len(result.games) / 2
    records = [kiddfly.GameRecord.load(file) for file in sorted(tmp_path.iterdir())]
    shared = 2 if "fly" not in game.id else 50
    assert len({record.steps[:shared] for record in records[:seatings]}) == 1
    assert records[0].steps != records[1].steps
    assert all(record.final_state().is_truncated() for record in records)
    assert result.by_seat("first") == [(0, 0, 0, seatings)] * game.num_players
    assert result.pairing("first", "last").share.value == 0.5


def test_results_are_those_of_the_records(tmp_path):
    game = kiddfly.load_game("madagascar_v0", players=3)
    result = arena(game, ["random", first], games=12, records=tmp_path)
    finals = [kiddfly.GameRecord.load(file).final_state() for file in sorted(tmp_path.iterdir())]
    assert [list(g.returns) for g in result.games] == [final.returns() for final in finals]
    wins = sum(g.returns[seat] == 1 for g in result.games for seat in range(3) if g.seating[seat])
    assert sum(tally.wins for tally in result.by_seat("first")) == wins > 0
    shares = [
        result.pairing(*pair).share.value for pair in (("first", "random"), ("random", "first"))
    ]
    assert sum(shares) == pytest.approx(1)


def test_a_random_opening_keeps_fixed_policies_from_replaying_one_game():
    def lengths(opening):
        return {
            g.decisions for g in arena(CAPTAIN, [first, last], 20, random_opening=opening).games
        }

    assert len(lengths(0)) <= 2 < 8 < len(lengths(4))


def test_results_do_not_depend_on_workers_or_batches():
    entrants = ["random", first, "mcts:5"]
    expected = untimed(arena("quedah_merchant_v0", entrants, 6, seed=3))
    assert untimed(arena("quedah_merchant_v0", entrants, 6, 3, workers=3, batch_size=2)) == expected
    assert untimed(arena("quedah_merchant_v0", entrants, 6, seed=4)) != expected


def test_a_policy_gets_batches_with_all_that_the_design_lists():
    seen = []

    def watcher(batch):
        assert np.array_equal(batch.observation, batch.states.observe(player=batch.player))
        seen.append((batch.game_index.tolist(), batch.seed.tolist()))
        return first(batch)

    arena(CAPTAIN, [watcher, "random"], 8)
    seeds = [seed for _, row in seen for seed in row]
    assert len(seeds) == len(set(seeds))
    assert seen[0][0] == [0, 2, 4, 6]


def test_a_clean_sweep_has_a_finite_rating_and_an_honest_interval():
    [anchor, winner] = elo_ratings({(0, 1): np.zeros(50)}, 2, anchor=0)
    assert anchor == (0, 0, 0)
    assert 0 < winner.low < winner.value < winner.high < 3000
    share = of_mean(np.ones(50), bounds=(0, 1), quantile=t_quantile)
    assert 0.9 < share.low < 0.97 < share.value == share.high == 1


def test_ratings_are_on_the_elo_scale():
    ratings = elo_ratings({(0, 1): np.full(10_000, 10 / 11)}, 2, anchor=1)
    assert ratings[0].value == pytest.approx(400, abs=0.5)


def lopsided_league(seed, count=25):
    """Two deals between each pair of policies, whose strengths lie far apart."""
    rng, strengths = np.random.default_rng(seed), np.linspace(0, 60, count)
    return {
        (a, b): (rng.random((2, 2)) < 1 / (1 + np.exp(strengths[b] - strengths[a]))).mean(axis=0)
        for a, b in itertools.combinations(range(count), 2)
    }


def test_a_rating_interval_is_the_same_measured_from_either_end():
    shares = lopsided_league(seed=2)
    above, below = elo_ratings(shares, 25, anchor=0)[19], elo_ratings(shares, 25, anchor=19)[0]
    assert above == pytest.approx((-below.value, -below.high, -below.low), rel=1e-3)
    assert above.high == pytest.approx(638_000, rel=0.01)


def test_ratings_that_did_not_converge_are_not_reported(monkeypatch):
    monkeypatch.setattr("kiddfly.arena.ratings._NEWTON_STEPS", 1)
    with pytest.raises(ArithmeticError, match="did not converge"):
        elo_ratings(lopsided_league(seed=2, count=5), 5, anchor=0)


def test_the_fewest_games_give_ratings_whatever_their_results():
    rng = np.random.default_rng(0)
    for _ in range(150):
        shares = {(a, b): rng.integers(3, size=2) / 2 for b in range(4) for a in range(b)}
        for value, low, high in elo_ratings(shares, 4, anchor=0):
            assert -np.inf < low <= value <= high < np.inf
    ratings = arena(CAPTAIN, ["random", "baseline", "guided:4", "greedy"], 2, seed=1).ratings()
    assert ratings["baseline"].low < 0 < ratings["baseline"].value


def test_intervals_cover_the_truth_about_95_times_in_100():
    for rate in coverage([0, 100, 300], deals=60, luck=0.8, trials=250):
        assert 0.92 < rate < 0.99


def test_a_policy_that_fails_is_named_with_its_game_and_finished_games_are_kept(tmp_path):
    def fragile(batch):
        if any(
            i == 5 and "turns=8 " in str(s)
            for i, s in zip(batch.game_index, batch.states, strict=True)
        ):
            raise KeyError("no idea")
        return first(batch)

    def cheat(batch):
        return np.where(batch.game_index == 5, 0, first(batch))

    for policy, complaint in [(fragile, "raised KeyError"), (cheat, "played illegally: action 0")]:
        out = tmp_path / f"{policy.__name__}.jsonl"
        with pytest.raises(PolicyError, match=f"the policy mine {complaint}") as caught:
            arena(CAPTAIN, {"random": "random", "mine": policy}, 8, batch_size=4, out=out)
        assert caught.value.policy == "mine"
        assert caught.value.record.final_state().current_player() == 0
        assert "Seats: mine, random" in caught.value.record.note
        assert len(caught.value.result.games) == len(ArenaResult.load(out).games) == 4
        mended = arena(
            CAPTAIN, {"random": "random", "mine": first}, 8, out=out, assume_unchanged=True
        )
        assert untimed(mended) == untimed(arena(CAPTAIN, ["random", first], 8))


def test_a_run_resumes_from_a_file_cut_anywhere(tmp_path):
    out, decided = tmp_path / "arena.jsonl", []

    def counting(batch):
        decided.extend(batch.game_index.tolist())
        return first(batch)

    expected = untimed(arena(CAPTAIN, ["random", counting], 10, out=out))
    header, *lines = out.read_bytes().splitlines(keepends=True)
    for tail in (b"", lines[3][:20], lines[2]):
        out.write_bytes(b"".join([header, *lines[:3], tail]))
        decided.clear()
        assert untimed(arena(CAPTAIN, ["random", counting], 10, out=out)) == expected
        assert len(set(decided)) == 7
        assert len(out.read_bytes().splitlines()) == 11
    assert untimed(arena(CAPTAIN, ["random", counting], 14, out=out))[:10] == expected


def test_another_arenas_file_is_left_alone(tmp_path):
    arena(CAPTAIN, ["random", first], 4, out=(out := tmp_path / "arena.jsonl"))
    (notes := tmp_path / "notes.txt").write_text("precious")
    before = out.read_bytes()
    with pytest.raises(kiddfly.DataFileError, match=r"other seed \(0, not 1\)"):
        arena(CAPTAIN, ["random", first], 4, seed=1, out=out)
    with pytest.raises(kiddfly.DataFileError, match="line 1 is not"):
        arena(CAPTAIN, ["random", first], 4, out=notes)
    assert (out.read_bytes(), notes.read_text()) == (before, "precious")


def test_the_released_format_loads():
    result = ArenaResult.load(DATA / "formats" / "arena_1.jsonl")
    assert (result.policies, len(result.games)) == (("random", "greedy"), 8)
    assert result.pairing("greedy", "random").share.value == 1


@pytest.mark.parametrize(
    ("entrants", "complaint"),
    [
        (["random"], "two or more"),
        ([lambda batch: 0, lambda batch: 1], "two policies are named"),
        (["random", "x"], "'x'"),
    ],
)
def test_bad_entrants_are_explained(entrants, complaint):
    with pytest.raises(kiddfly.InputError, match=complaint):
        arena(CAPTAIN, entrants)


def test_adapters_wrap_functions_of_one_state_or_observation():
    by_state = policies.from_state_function(lambda state: state.legal_actions()[0])
    by_view = policies.from_observation_function(
        lambda view, mask, seed: mask.argmax(), seeded=True
    )
    expected = untimed(arena(CAPTAIN, ["random", first], 4))
    assert all(untimed(arena(CAPTAIN, ["random", p], 4)) == expected for p in (by_state, by_view))


def test_the_command_with_a_policy_from_the_current_folder(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def good(batch):\n    print('chatter')\n    return batch.action_mask.argmax(axis=1)\n"
        "def bad(batch):\n    return 1 / 0\n"
    )
    command = ("arena", CAPTAIN, "random", "greedy", "--games", 20)
    report = json.loads(run_command(*command, "mine:good", "--json", cwd=tmp_path).stdout)
    assert (report["games"], report["seed"], report["options"]["deck"]) == (60, 0, "galley")
    assert report["versions"]["kiddfly"] == kiddfly.__version__
    assert report["policies"]["greedy"]["rating"]["low"] > 0
    failed = run_command(*command, "mine:bad", cwd=tmp_path)
    assert failed.returncode == 1
    assert "the policy mine:bad raised ZeroDivisionError" in failed.stderr
    assert "20 finished games are kept" in failed.stderr
    table = run_command(*command, "--plot", "elo.png", cwd=tmp_path).stdout
    assert "stronger" in table
    assert (tmp_path / "elo.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(sys.platform == "win32", reason="signals")
@pytest.mark.usefixtures("heeds_ctrl_c")
def test_ctrl_c_leaves_a_file_that_resumes(tmp_path):
    out, entrants = tmp_path / "arena.jsonl", ["random", "greedy"]
    command = [sys.executable, "-m", "kiddfly", "arena", CAPTAIN, *entrants, "--out", out]
    with subprocess.Popen([*command, "--games", "10000000"], stderr=subprocess.PIPE) as process:
        while process.poll() is None and (not out.exists() or out.read_text().count("\n") < 40):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1].strip(), process.returncode) == (
            b"Interrupted.",
            130,
        )
    games = len(ArenaResult.load(out).games) + 40
    assert untimed(arena(CAPTAIN, entrants, games, out=out)) == untimed(
        arena(CAPTAIN, entrants, games)
    )


def test_another_arenas_records_are_left_alone(tmp_path):
    arena(CAPTAIN, ["random", first], 4, records=tmp_path)
    with pytest.raises(kiddfly.InputError, match="already holds"):
        arena(CAPTAIN, [last, first], 4, records=tmp_path)


def test_a_policy_that_exits_is_reported_and_the_error_pickles():
    with pytest.raises(PolicyError, match="raised SystemExit") as caught:
        arena(CAPTAIN, {"random": "random", "quitter": lambda batch: sys.exit(0)})
    assert pickle.loads(pickle.dumps(caught.value)).record == caught.value.record


def test_a_rating_far_above_a_swept_anchor_is_still_covered():
    assert coverage([0, 1200, 1500], deals=100, luck=0.6, trials=60)[1] > 0.9
