import json
import math
import pickle
import sys

import numpy as np
import pytest
from scipy import optimize

import kiddfly
from benchmarks.sequential import fixed_games, outcome
from kiddfly.arena import ArenaResult, PolicyError, compare
from kiddfly.arena.comparison import LIMIT, SequentialTest, elo_at, share_at
from kiddfly.cli import main
from tests.arena.made_up import CAPTAIN
from tests.arena.test_openings import openings
from tests.core.test_arena import first, last, untimed


def after(shares, bounds=(0, 20)):
    test = SequentialTest(*bounds)
    for share in shares:
        test.add(share)
    return test


def test_with_only_wins_and_losses_it_is_walds_test():
    high = share_at(20)
    expected = 30 * math.log(high / 0.5) + 20 * math.log((1 - high) / 0.5)
    assert after([1] * 30 + [0] * 20).llr == pytest.approx(expected, abs=1e-3)


def test_with_drawn_deals_it_is_the_ratio_of_the_best_likelihoods():
    counts = np.array([10, 45, 25])

    def best(mean):
        def loss(drawn):
            return -counts @ np.log([1 - mean - drawn / 2, drawn, mean - drawn / 2])

        return -optimize.minimize_scalar(loss, bounds=(0.01, 0.9), method="bounded").fun

    test = after(np.repeat([0, 0.5, 1], counts).tolist())
    assert test.llr == pytest.approx(best(share_at(20)) - best(0.5), abs=1e-3)


@pytest.mark.parametrize(
    ("share", "verdict"), [(1, "stronger"), (0.5, "not stronger"), (0, "not stronger")]
)
def test_deals_that_all_end_alike_decide_it_but_not_at_once(share, verdict):
    assert (after([share] * 40).verdict, after([share] * 60).verdict) == ("undecided", verdict)


@pytest.mark.parametrize("lead", [0, 100])
def test_it_errs_about_one_time_in_twenty_with_fewer_games_than_a_fixed_test(lead):
    outcomes = [outcome((0, 100), lead, 0, seed) for seed in range(200)]
    stronger, games, covered, _, widening = np.mean(outcomes, axis=0)
    assert (covered >= 0.95, widening < 1.7) == (True, True)
    assert 0 < abs(stronger - lead / 100) < 0.08
    assert games < 0.75 * fixed_games((0, 100), 0)


def test_it_stops_at_the_first_deal_that_decides_whatever_the_workers_and_batches():
    told = []
    test = compare(
        CAPTAIN, "greedy", "random", batch_size=2, progress=lambda *now: told.append(now)
    )
    assert (test.verdict, test.reason, test.games) == ("stronger", None, len(test.result.games))
    assert told[-2][1] < LIMIT <= told[-1][1] == test.llr
    assert test.elo.low > 200
    other = compare(CAPTAIN, "greedy", "random", workers=3, batch_size=50)
    assert (other.llr, untimed(other.result)) == (test.llr, untimed(test.result))
    assert compare(CAPTAIN, "random", "greedy").verdict == "not stronger"
    assert pickle.loads(pickle.dumps(test)).llr == test.llr


def test_it_is_undecided_at_its_cap_and_resumes_without_replaying(tmp_path):
    out, whole = tmp_path / "test.jsonl", compare(CAPTAIN, "greedy", "random")
    capped = compare(CAPTAIN, "greedy", "random", max_games=41, out=out)
    assert (capped.verdict, capped.games) == ("undecided", 40)
    assert capped.reason == "the limit of 40 games came first"
    resumed = compare(CAPTAIN, "greedy", "random", out=out)
    assert (resumed.llr, resumed.games) == (whole.llr, whole.games)
    assert resumed.result.games[:40] == capped.result.games
    stored = ArenaResult.load(out).games
    assert compare(CAPTAIN, "greedy", "random", out=out).result.games == resumed.result.games
    assert ArenaResult.load(out).games == stored


def test_repeats_of_one_deal_decide_nothing():
    for new, old in [(first, last), (last, first)]:
        test = compare(CAPTAIN, new, old, random_opening=0, batch_size=200)
        assert (test.verdict, test.games, test.distinct_games) == ("undecided", 200, 2)
        assert "too few games differ" in test.reason


@pytest.mark.slow
def test_it_gives_up_once_the_openings_bring_no_new_game():
    test = compare(CAPTAIN, first, last, openings=openings(CAPTAIN, 12), batch_size=300)
    assert (test.verdict, test.games, test.distinct_games) == ("undecided", 224, 24)
    assert "only repeat the same 24" in test.reason


def test_the_interval_holds_for_one_who_stops_as_soon_as_it_is_wrong():
    def is_ever_wrong(rng):
        test = SequentialTest(0, 20)
        for share in rng.integers(3, size=(12, 10)) / 2:
            test._deals.update(share.tolist())
            if not test.share().low <= 0.5 <= test.share().high:
                return True
        return False

    assert sum(is_ever_wrong(np.random.default_rng(seed)) for seed in range(100)) <= 5
    test = compare(CAPTAIN, "greedy", "random")
    assert 0 < test.elo.low < elo_at(test.result.pairing("greedy", "random").share.low)


def test_a_policy_is_not_stronger_than_itself():
    test = compare(CAPTAIN, first, first, batch_size=200)
    assert (test.verdict, test.new, test.old) == ("not stronger", "new", "old")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"elo": (20, 0)}, "must be below the second"),
        ({"elo": 20}, "two numbers"),
        ({"elo": (0, math.nan)}, "each bound of elo"),
        ({"max_games": 3}, "max_games must be a whole number from 4"),
    ],
)
def test_wrong_settings_are_explained(settings, complaint):
    with pytest.raises(kiddfly.InputError, match=complaint):
        compare(CAPTAIN, "greedy", "random", **settings)


def test_a_policy_that_fails_is_named():
    with pytest.raises(PolicyError, match="raised ZeroDivisionError"):
        compare(CAPTAIN, lambda batch: 1 / 0, "random")


@pytest.mark.parametrize(
    ("arguments", "status", "shown"),
    [
        ("greedy random", 0, "Stronger: the lead of greedy over random is above 0 Elo."),
        ("random greedy --elo -10 50", 1, "the lead of random over greedy is below 50 Elo."),
        ("random nobody", 2, "unknown policy"),
        ("greedy random --max-games 10", 3, "Undecided: the limit of 10 games came first."),
        ("random math:sqrt", 4, "the policy math:sqrt raised TypeError"),
        ("random quitter:policy", 4, "SystemExit: 0"),
    ],
)
def test_a_script_can_go_by_the_exit_status(
    arguments, status, shown, monkeypatch, capsys, tmp_path
):
    def run(*more):
        monkeypatch.setattr(
            sys, "argv", ["kiddfly", "compare", CAPTAIN.id, *arguments.split(), *more]
        )
        with pytest.raises(SystemExit, match=f"^{status}$"):
            main()
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "quitter.py").write_text("raise SystemExit(0)")
    assert shown in "".join(run())
    if status in (0, 1, 3):
        verdicts = {0: "stronger", 1: "not stronger", 3: "undecided"}
        assert json.loads(run("--json").out)["verdict"] == verdicts[status]
