"""The arena in a one-player game. The estimates are checked on games that are made up."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import kiddfly
from kiddfly.arena import ArenaResult, Played, arena, compare
from kiddfly.arena.results import result_of
from kiddfly.arena.schedule import Setup
from kiddfly.cli.arena import print_result
from kiddfly.core.game import Pool
from tests.helpers import DATA
from tests.solo.scenarios import load

SAMPLE = DATA / "formats" / "arena_solo_2.jsonl"
FOR_A_WIN, FOR_SCORE = load(), load(reward="score")


def made_up(game, truncated=(), **returns):
    """Each policy's returns, deal by deal. Its score is 100 more."""
    games = [
        Played(deal, (n,), deal in truncated, (value,), (1,), (0.0,), (100 + value, 0), str(deal))
        for n, values in enumerate(returns.values())
        for deal, value in enumerate(values)
    ]
    return result_of(Setup(Pool([game]), tuple(returns), 0), games)


def test_a_win_is_a_return_above_0_in_a_game_that_was_not_truncated():
    result = made_up(FOR_SCORE, truncated=[4], a=[5, 3, 0, -2, 9])
    assert result.by_seat("a") == [(2, 1, 1, 1)]
    assert result.win_rate("a").value == 0.4
    assert (result.mean_return("a").value, result.mean_score("a").value) == (3, 103)


def test_luck_that_two_policies_share_cancels_in_their_difference():
    rng = np.random.default_rng(0)
    luck = rng.normal(0, 30, 50)
    old, new = luck + rng.normal(0, 1, 50), luck + rng.normal(1, 1, 50)
    old, new = np.round(100 * old), np.round(100 * new)  # scores are whole numbers
    result = made_up(FOR_SCORE, old=old, new=new)
    assert result.mean_return("new").low < result.mean_return("old").value
    paired = stats.ttest_rel(new, old).confidence_interval()
    difference = result.difference("new", "old")
    assert difference.mean_return[1:] == pytest.approx(paired)
    assert difference.score[1:] == pytest.approx(paired)
    assert paired.low > 0
    assert result.difference("old", "new").score.high == pytest.approx(-paired.low)
    assert result.pairing("new", "old").share.value == np.mean(new > old)


@pytest.mark.parametrize("game", [FOR_A_WIN, FOR_SCORE])
def test_deals_that_all_end_alike_do_not_claim_certainty(game):
    result = made_up(game, a=[1] * 20, b=[1] * 20)
    assert result.win_rate("a").low < 0.9
    assert result.mean_return("a").low < 0.8
    for estimate in result.difference("a", "b")[:2]:
        assert estimate.low < -0.05 < 0.05 < estimate.high


@pytest.mark.parametrize(("odds", "deals"), [((0.5, 0.6), 30), ((0.02, 0.1), 100)])
def test_the_intervals_hold_the_truth_about_19_times_in_20(odds, deals):
    rng, held = np.random.default_rng(0), []
    for _ in range(200):
        luck = rng.random(deals)
        draws = [np.where(rng.random(deals) < 0.5, luck, rng.random(deals)) for _ in odds]
        a, b = (np.where(draw < p, 1, -1) for draw, p in zip(draws, odds, strict=True))
        result = made_up(FOR_A_WIN, a=a, b=b)
        truths = [
            (result.win_rate("a"), odds[0]),
            (result.difference("b", "a").win_rate, odds[1] - odds[0]),
        ]
        held.append([estimate.low <= truth <= estimate.high for estimate, truth in truths])
    assert (np.mean(held, axis=0) > 0.92).all()


def test_a_deal_that_one_policy_has_not_played_is_left_out_of_their_difference():
    assert made_up(FOR_A_WIN, a=[1, 1, -1], b=[1, -1]).difference("a", "b").win_rate.value == 0.5


def test_the_table_ranks_by_mean_return_and_gives_a_verdict(capsys):
    print_result(made_up(FOR_A_WIN, weak=[-1] * 30, strong=[1] * 30))
    shown = " ".join(capsys.readouterr().out.split())
    assert "Score strong +1.00 [+0.81, +1.00] 100.0% [90.5%, 100.0%]" in shown
    assert "strong weak mean return +2.00 [+1.62, +2.00] stronger" in shown


def test_one_policy_is_enough(tmp_path, capsys):
    result = made_up(FOR_A_WIN, a=[1, -1, 1])
    result.save(tmp_path / "alone.jsonl")
    result.plot(tmp_path / "alone.svg")
    print_result(ArenaResult.load(tmp_path / "alone.jsonl"))
    assert "66.7%" in capsys.readouterr().out
    assert "Mean return" in (tmp_path / "alone.svg").read_text()
    with pytest.raises(kiddfly.InputError, match="one or more policies, not 0"):
        arena(FOR_A_WIN, [])


def test_the_sample_of_the_file_loads_and_pickles():
    result = ArenaResult.load(SAMPLE)
    assert [len(game.scores) for game in result.games] == [2] * 4
    assert pickle.loads(pickle.dumps(result)).summary() == json.loads(json.dumps(result.summary()))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"scores": [3]}, r"of length 2.*scores"),
        ({"seating": [0, 1]}, r"of length 1.*seating"),
        ({"seating": [2]}, r"<= 1.*seating"),
    ],
)
def test_a_damaged_line_is_named(change, complaint, tmp_path):
    header, line, *_ = SAMPLE.read_text().splitlines()
    (tmp_path / "bad.jsonl").write_text(f"{header}\n{json.dumps(json.loads(line) | change)}\n")
    with pytest.raises(kiddfly.DataFileError, match=f"line 2.*{complaint}"):
        ArenaResult.load(tmp_path / "bad.jsonl")


def test_a_game_of_two_has_no_such_figures():
    result = ArenaResult.load(DATA / "formats" / "arena_2.jsonl")
    with pytest.raises(kiddfly.InputError, match="win_rate is for one-player games"):
        result.win_rate(result.policies[0])


@pytest.mark.slow
def test_policies_play_the_same_deals_and_the_results_are_those_of_the_records(tmp_path):
    result = arena(FOR_A_WIN, ["random", "greedy"], 3, records=tmp_path)
    records = [kiddfly.GameRecord.load(file) for file in sorted(tmp_path.glob("*.json"))]
    setups = [record.steps[:51] for record in records]
    assert setups[::2] == setups[1::2]
    assert len(set(setups)) == 3
    finals = [record.final_state() for record in records]
    assert [(list(g.returns), list(g.scores)) for g in result.games] == [
        (final.returns(), final.scores()) for final in finals
    ]


@pytest.mark.slow
def test_compare_groups_and_the_standard_protocol_work_with_one_player(monkeypatch):
    assert compare(FOR_A_WIN, "greedy", "random").verdict == "stronger"
    monkeypatch.setattr("kiddfly.arena.standard.deals", lambda game: 3)
    result = arena(FOR_A_WIN, ["mcts:2", "mcts:3"], standard=True, groups={"few": "mcts:?"})
    assert len(result.games) == 3 * 6 == 3 * len(result.summary()["policies"])
    mean = np.mean([result.mean_score(name).value for name in ("mcts:2", "mcts:3")])
    lead = result.difference("few", "random").score.value
    assert lead == pytest.approx(mean - result.mean_score("random").value)


@pytest.mark.slow
def test_it_resumes_and_does_not_depend_on_workers_or_batches(tmp_path):
    def untimed(*arguments, **settings):
        result = arena(FOR_A_WIN, ["random", "mcts:5"], *arguments, **settings)
        return [replace(game, seconds=None) for game in result.games]

    outputs = {"out": tmp_path / "games.jsonl", "records": tmp_path / "records"}
    untimed(3, **outputs)
    assert untimed(7, workers=3, batch_size=2, **outputs) == untimed(7)
