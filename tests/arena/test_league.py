"""Gauntlets, newcomers, a policy against itself, the standard protocol, and worker processes."""

import json
import os
import signal
import threading
import time

import numpy as np
import pytest

import kiddfly
from kiddfly.arena import ArenaResult, PolicyError, arena, standard
from kiddfly.cli.arena import print_result
from tests.arena.made_up import CAPTAIN, made_up
from tests.core.test_arena import first, last, untimed
from tests.helpers import DATA, run_command, variant


def parties(result):
    return {tuple(result.policies[n] for n in game.fixture.party) for game in result.games}


def test_a_gauntlet_plays_only_its_own_pairs_and_rates_everyone():
    result = arena(CAPTAIN, ["greedy", "random", first], 20, gauntlet="greedy")
    assert parties(result) == {("greedy", "random"), ("greedy", "first")}
    whole = arena(CAPTAIN, ["greedy", "random", first], 20)
    assert set(untimed(result)) < set(untimed(whole))
    assert result.ratings()["greedy"].low > 0
    assert len(result.summary()["pairings"]) == 2
    with pytest.raises(kiddfly.InputError, match="whole deals of random against first"):
        result.pairing("random", "first")
    with pytest.raises(kiddfly.InputError, match="gauntlet must be one of greedy, random, not 'x'"):
        arena(CAPTAIN, ["greedy", "random"], gauntlet="x")


def test_pairs_with_different_numbers_of_deals_each_use_their_own():
    result = made_up("abc", {(0, 1): [1, 0, 0.5, 0.5] * 50, (1, 2): [1, 1, 1, 0] * 3})
    assert (result.pairing("a", "b").games, result.pairing("b", "c").games) == (400, 24)
    ratings = result.ratings()
    assert ratings["b"].value == pytest.approx(0, abs=0.1)
    assert ratings["c"].value == pytest.approx(-191, abs=6)
    assert ratings["c"].high - ratings["c"].low > 4 * (ratings["b"].high - ratings["b"].low)


@pytest.mark.parametrize("game_id", ["loyal_captain_v0", "quedah_merchant_v0"])
def test_a_newcomer_joins_a_file_and_only_its_games_are_played(game_id, tmp_path):
    outputs, totals = {"out": tmp_path / "league.jsonl", "records": tmp_path / "records"}, []
    before = arena(game_id, ["random", "greedy", first], 6, **outputs)
    entrants = [last, "greedy", first, "random"]
    after = arena(game_id, entrants, 6, **outputs, progress=lambda *told: totals.append(told))
    assert after.policies == ("random", "greedy", "first", "last")
    assert set(before.games) < set(after.games)  # with their timings, so they were not replayed
    assert totals == [(24, 36), (30, 36), (36, 36)]
    assert len(list(outputs["records"].glob("*.json"))) == 36
    assert ArenaResult.load(outputs["out"]).games == after.games
    extended = arena(game_id, entrants, 8, **outputs)
    fresh = arena(game_id, ["random", "greedy", first], 8)
    assert set(untimed(fresh)) < set(untimed(extended))


@pytest.mark.parametrize("game_id", ["loyal_captain_v0", "quedah_merchant_v0"])
def test_a_league_is_the_same_however_it_grew(game_id, tmp_path):
    entrants = ["random", "greedy", "mcts:5"]
    arena(game_id, entrants[:2], 6, out=tmp_path / "league.jsonl")
    grown = arena(game_id, entrants, 6, out=tmp_path / "league.jsonl")
    assert untimed(grown) == untimed(arena(game_id, entrants, 6))


def test_only_a_gauntlet_may_leave_out_policies_that_are_in_the_file(tmp_path):
    arena(CAPTAIN, ["random", first], 4, out=(out := tmp_path / "league.jsonl"))
    before = out.read_bytes()
    for entrants, gauntlet in [(["random", last], None), (["greedy", last], last)]:
        with pytest.raises(kiddfly.DataFileError, match=r"other policies \(.*first\)"):
            arena(CAPTAIN, entrants, 4, out=out, gauntlet=gauntlet)
    assert out.read_bytes() == before
    result = arena(CAPTAIN, ["random", last], 4, out=out, gauntlet=last)
    assert parties(result) == {("random", "first"), ("random", "last")}


def test_a_newcomer_that_fails_leaves_the_league_as_usable_as_it_was(tmp_path):
    before = arena(CAPTAIN, ["random", "greedy"], 4, out=(out := tmp_path / "league.jsonl"))
    with pytest.raises(PolicyError):
        arena(
            CAPTAIN,
            {"random": "random", "greedy": "greedy", "bad": lambda batch: 1 / 0},
            4,
            out=out,
        )
    after = arena(CAPTAIN, ["random", "greedy"], 4, out=out)
    assert (after.games, after.ratings()) == (before.games, before.ratings())
    assert after.summary()["unrated"] == ["bad"]


def test_a_policy_with_no_games_is_never_the_anchor():
    assert made_up(["random", "a", "b"], {(1, 2): [1, 0, 1]}).summary()["anchor"] == "a"


def test_a_group_may_have_members_that_are_only_in_the_file(tmp_path):
    arena(CAPTAIN, ["greedy", "mcts:2"], 4, out=(out := tmp_path / "league.jsonl"))
    result = arena(
        CAPTAIN, ["greedy", "mcts:3"], 4, gauntlet="mcts:3", groups={"m": "mcts*"}, out=out
    )
    assert result.pairing("m", "greedy").games == 8


def test_games_that_no_policy_played_get_a_warning():
    with pytest.warns(UserWarning, match="before a policy was asked to move"):
        arena(CAPTAIN, [first, last], 4, random_opening=500)


def test_the_sample_of_format_3_loads_whole():
    result = ArenaResult.load(DATA / "formats" / "arena_3.jsonl")
    summary = result.summary()
    assert (summary["openings"], summary["groups"]) == ("book-1", {"bots": ["greedy", "mcts:5"]})
    assert (summary["games"], summary["distinct_games"], result._setup.joiners) == (12, 12, 1)


def test_a_policy_meets_itself():
    result = arena(CAPTAIN, [first, first], 40)
    assert result.policies == ("first", "first#2")
    pairing = result.pairing(*result.policies)
    assert (pairing.share.value, pairing.distinct_games) == (0.5, 20)
    assert arena(CAPTAIN, ["random"] * 2, 40).summary()["distinct_games"] == 40


@pytest.fixture
def few_deals(monkeypatch):
    monkeypatch.setattr(standard, "deals", lambda game: 2)


def test_the_protocols_terms_are_fixed(game):
    bots = ("random", "greedy", "mcts:100", "mcts:1000")
    has_alphabeta = (game.id[:3], game.num_players) in [("loy", 2), ("mad", 2)]
    assert standard.yardsticks(game) == bots + ("alphabeta:6",) * has_alphabeta
    assert standard.deals(game) == {1: 1000, 2: 200, 3: 80, 4: 40}[game.num_players]
    assert standard.protocol_for([game]) == f"standard-1/{game.id}/{game.num_players}p"


def test_a_standard_rating_does_not_depend_on_who_else_is_rated(few_deals, tmp_path, capsys):
    out = tmp_path / "standard.jsonl"
    alone = arena(CAPTAIN, {"a|`b": first}, standard=True)
    arena(CAPTAIN, [last], standard=True, out=out)
    together = arena(CAPTAIN, {"a|`b": first}, standard=True, out=out)
    assert (alone.protocol, alone.anchor) == ("standard-1/loyal_captain_v0/2p", "mcts:100")
    assert together.ratings().items() > alone.ratings().items()
    assert ("last", "a|`b") not in parties(together)
    assert ArenaResult.load(out).ratings() == together.ratings()
    with pytest.raises(kiddfly.DataFileError, match="other protocol"):
        arena(CAPTAIN, together.policies[:2], seed=standard.SEED, out=out)

    print_result(alone, markdown=True, headlined=["a|`b"])
    shown = capsys.readouterr().out
    assert f"`` a|`b `` rates {alone.ratings()['a|`b'].value:+.0f} [" in shown
    assert shown.count("| `` a\\|`b `` | `") == 5


@pytest.mark.parametrize(
    ("game", "settings", "complaint"),
    [
        (CAPTAIN, {"games": 10}, "decides games"),
        (CAPTAIN, {"seed": 1}, "decides seed"),
        (CAPTAIN, {"random_opening": 0}, "decides random_opening"),
        (variant(CAPTAIN, deck="wheel"), {}, "has the default deck"),
    ],
)
def test_the_protocol_refuses_other_settings(game, settings, complaint):
    with pytest.raises(kiddfly.InputError, match=complaint):
        arena(game, [first], standard=True, **settings)


def test_no_policy_passes_for_a_yardstick():
    with pytest.raises(kiddfly.InputError, match="greedy is a yardstick's name"):
        arena(CAPTAIN, {"greedy": first}, standard=True)


def test_worker_processes_play_the_same_games_as_this_one(tmp_path):
    def marking(batch):
        (tmp_path / str(os.getpid())).touch()
        return np.where(batch.seed % 2, first(batch), last(batch))

    there = arena(CAPTAIN, ["random", marking], 24, workers=2, batch_size=4, processes=True)
    assert str(os.getpid()) not in os.listdir(tmp_path) != []
    here = arena(CAPTAIN, ["random", marking], 24)
    assert untimed(there) == untimed(here)
    assert [game.fingerprint for game in there.games] == [game.fingerprint for game in here.games]


def test_a_policy_that_cannot_be_sent_to_a_process_is_explained():
    lock = threading.Lock()
    with pytest.raises(kiddfly.InputError, match="cannot be sent to a worker process"):
        arena(CAPTAIN, ["random", lambda batch: lock and first(batch)], processes=True)


@pytest.mark.slow
def test_a_worker_process_that_dies_names_the_policy_and_keeps_the_finished_games():
    def fatal(batch):
        if 8 in batch.game_index:
            os.kill(os.getpid(), signal.SIGKILL)
        return first(batch)

    with pytest.raises(
        PolicyError, match="fatal was playing games 8 to 11 when a worker"
    ) as caught:
        arena(CAPTAIN, ["random", fatal], 40, batch_size=4, processes=True)
    assert len(caught.value.result.games) == 8


@pytest.mark.slow
def test_a_policy_that_was_only_waiting_is_not_blamed_and_no_pgrep_is_needed(monkeypatch, tmp_path):
    def slow(batch):
        time.sleep(0.02)
        return first(batch)

    def fatal(batch):
        os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setenv("PATH", str(tmp_path))
    settings = {"workers": 2, "processes": True, "gauntlet": "random"}
    with pytest.raises(PolicyError, match="the policy fatal was playing") as caught:
        arena(CAPTAIN, ["random", slow, fatal], 4, **settings)
    assert len(caught.value.result.games) == 4


@pytest.mark.slow
def test_the_command_starts_processes_for_a_python_policy_when_workers_are_asked_for(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os\ndef policy(batch):\n    print('parent', os.getppid())\n"
        "    return batch.action_mask.argmax(axis=1)\n"
    )
    command = ("arena", CAPTAIN.id, "random", "mine:policy", "--games", 8, "--json")
    here, there = (run_command(*command, *more, cwd=tmp_path) for more in ([], ["--workers", 2]))
    assert json.loads(there.stdout)["pairings"] == json.loads(here.stdout)["pairings"]
    assert f"parent {os.getpid()}\n" in here.stderr
    assert "parent" in there.stderr
    assert f"parent {os.getpid()}\n" not in there.stderr
