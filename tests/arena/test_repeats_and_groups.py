import json
import pickle
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy import stats

import kiddfly
from benchmarks.intervals import coverage, group_coverage
from kiddfly.arena import ArenaResult, arena
from kiddfly.cli.arena import print_result
from tests.arena.made_up import CAPTAIN, made_up
from tests.core.test_arena import first, last

TWELVE = [1, 1, 0.5, 1, 0, 1, 0.5, 1, 1, 0.5, 1, 1]


def test_playing_the_same_games_again_changes_no_interval():
    once = made_up("ab", {(0, 1): TWELVE})
    often = made_up("ab", {(0, 1): TWELVE * 9}, lines=list(range(12)) * 9)
    assert often.pairing("a", "b").share == pytest.approx(once.pairing("a", "b").share)
    assert often.mean_return("a") == pytest.approx(once.mean_return("a"))
    assert often.ratings()["b"] == pytest.approx(once.ratings()["b"], abs=0.1)
    pairing = often.pairing("a", "b")
    assert (pairing.games, pairing.distinct_games, pairing.reason) == (216, 24, None)


def test_one_line_that_nearly_always_comes_gives_no_verdict_however_many_others_differ(capsys):
    result = made_up("ab", {(0, 1): [1] * 970 + [0] * 30}, lines=[0] * 970 + list(range(1, 31)))
    pairing = result.pairing("a", "b")
    assert (pairing.distinct_games, pairing.verdict, pairing.share.value) == (62, "withheld", 0.97)
    print_result(result)
    assert "No verdict on b against a: too few games differ" in capsys.readouterr().out


def test_an_older_file_of_one_game_replayed_gives_no_verdict_either(tmp_path):
    arena(CAPTAIN, [first, last], 40, random_opening=0, out=(out := tmp_path / "old.jsonl"))
    header, *games = map(json.loads, out.read_text().splitlines())
    keys = ["kind", "game", "options", "policies", "digests", "seed", "random_opening", "versions"]
    lines = [{"format": 2, **{key: header[key] for key in keys}}]
    lines += [{key: game[key] for key in game if key != "fingerprint"} for game in games]
    out.write_text("\n".join(map(json.dumps, lines)))
    older = ArenaResult.load(out)
    assert older.pairing("first", "last").verdict == "withheld"
    assert older.pairing("first", "last").distinct_games == 2


def test_random_openings_that_meet_in_one_position_make_one_game(tmp_path):
    result = arena(CAPTAIN, [first, last], 300, random_opening=3, records=tmp_path, batch_size=300)
    records = [kiddfly.GameRecord.load(file) for file in tmp_path.glob("*.json")]
    courses = {tuple(record.states())[3:] for record in records}
    assert result.pairing("first", "last").distinct_games == len(courses)
    assert len(courses) < len({record.steps for record in records})


def test_every_attribute_of_a_pairing_is_a_field():
    pairing = made_up("ab", {(0, 1): TWELVE}).pairing("a", "b")
    assert pickle.loads(pickle.dumps(pairing)) == pairing != replace(pairing, distinct_games=0)
    assert asdict(pairing)["distinct_games"] == 24


def test_intervals_hold_the_truth_under_deterministic_play():
    assert min(coverage([0, 100], 100, 0.6, 60, odds=[0.1] * 10)) > 0.9
    assert coverage([0, 100], 100, 0.6, 60, [0.1] * 10, counts_repeats_once=False)[0] < 0.7


def test_intervals_of_groups_hold_the_truth_where_those_of_one_seed_do_not():
    of_groups, of_one_seed = group_coverage(seeds=3, spread=100, deals=100, trials=150)
    assert of_one_seed < 0.6 < 0.92 < of_groups


def test_seeds_that_differ_more_than_their_methods_leave_the_verdict_open(capsys):
    def deals(share):
        return np.random.default_rng(0).permutation(np.arange(1000) < 1000 * share) * 1.0

    shares = {(0, 1): deals(0.2), (0, 2): deals(0.3), (0, 3): deals(0.9)}
    shares |= {(1, 2): deals(0.5), (1, 3): deals(0.5), (2, 3): deals(0.5)}
    result = made_up(["bot", "s1", "s2", "s3"], shares, groups={"ppo": ("s1", "s2", "s3")})
    assert [result.pairing(s, "bot").verdict for s in ("s1", "s3")] == ["stronger", "weaker"]
    pairing = result.pairing("ppo", "bot")
    assert pairing.verdict == "not clear"
    assert pairing.share.value == pytest.approx(np.mean([0.8, 0.7, 0.1]))
    assert (pairing.share.low, pairing.share.high) == (0, 1)
    print_result(result)
    listed = capsys.readouterr().out.partition("Against")[2].partition("\n\n")[0]
    assert "ppo" in listed
    assert "s1" not in listed
    with pytest.raises(kiddfly.InputError, match="s1 did not play itself"):
        result.pairing("ppo", "s1")


def test_with_many_deals_a_groups_interval_is_students_over_its_seeds():
    means = [0.6, 0.62, 0.7, 0.66, 0.57]
    rng = np.random.default_rng(0)
    shares = {
        (n, 5): rng.permutation(np.arange(3000) < 3000 * m) * 1.0 for n, m in enumerate(means)
    }
    result = made_up("abcdez", shares, groups={"g": tuple("abcde")})
    expected = stats.ttest_1samp(means, 0.5).confidence_interval()
    assert result.pairing("g", "z").share[1:] == pytest.approx(expected, abs=0.003)


def test_groups_take_patterns_and_are_kept_in_the_file(tmp_path):
    entrants = {"a1": first, "a2": last, "b1": "random", "b2": "greedy"}
    arena(CAPTAIN, entrants, 4, groups={"a": "a*", "b": ["b1", "b2"]}, out=tmp_path / "r.jsonl")
    summary = json.loads(
        json.dumps(arena(CAPTAIN, entrants, 4, out=tmp_path / "r.jsonl").summary())
    )
    assert summary["groups"] == {"a": ["a1", "a2"], "b": ["b1", "b2"]}
    assert [(p["policy"], p["against"], p["games"]) for p in summary["group_pairings"]] == [
        ("b", "a", 16)
    ]


@pytest.mark.parametrize(
    ("groups", "complaint"),
    [
        ({"g": ["first"]}, "needs two policies or more"),
        ({"g": ["first", "nobody"]}, "has nobody, which is none of the policies"),
        ({"first": ["last", "random"]}, "has the name of a policy"),
        ({"g": ["first", "last"], "h": ["last", "random"]}, "last is in two groups"),
        (["first", "last"], "must be a dict"),
    ],
)
def test_wrong_groups_are_explained(groups, complaint):
    with pytest.raises(kiddfly.InputError, match=complaint):
        arena(CAPTAIN, [first, last, "random"], groups=groups)
