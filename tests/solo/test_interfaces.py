"""What is particular to one player. The tests of all games in tests/core run on this one too."""

import io
import sys

import gymnasium
import numpy as np
import pytest

import kiddfly
from fly_envs import freshwater_fly_solo_v0
from kiddfly.cli import main
from kiddfly.fuzz import fuzz
from tests.helpers import step_randomly
from tests.reference import new_reference
from tests.solo.scenarios import GAME, load

pytestmark = pytest.mark.slow
GYM_ID = "fly_envs:fly_envs/FreshwaterFlySolo-v0"


def test_the_last_info_has_both_scores_with_the_anglers_misses():
    env = freshwater_fly_solo_v0.env(miss_points=3)
    env.reset(seed=0)
    while not env.terminations["player_0"]:
        step_randomly(env, np.random.default_rng(0), 1)
    info = env.infos["player_0"]
    assert env.possible_agents == ["player_0"]
    assert info["scores"] == [each["score"] for each in info["score_breakdown"]]
    angler = info["score_breakdown"][1]
    assert angler["misses"]["points"] == 3 * angler["misses"]["casts"] > 0
    paid = [*angler["fish"], *angler["goals"], angler["misses"]]
    assert sum(each["points"] for each in paid) == angler["score"]


def test_gymnasiums_rewards_for_score_add_up_to_the_lead():
    envs = gymnasium.make_vec(GYM_ID, 3, reward="score", autoreset_mode="Disabled")
    envs.reset(seed=0)
    total = np.zeros(3)
    while True:
        _, rewards, terminated, _, info = envs.step(envs.action_masks().argmax(axis=1))
        total += rewards
        if terminated.any():
            break
    own, anglers = info["scores"][terminated].T
    assert (total[terminated] == own - anglers).all()


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_gymnasium_takes_no_opponent(make):
    make(GYM_ID, opponent=None).reset(seed=0)
    with pytest.raises(
        kiddfly.InputError, match="has one player, so leave out the opponent greedy"
    ):
        make(GYM_ID, opponent="greedy")
    with pytest.raises(kiddfly.InputError, match="loyal_captain_v0 needs an opponent"):
        make("kidd_envs:kidd_envs/LoyalCaptain-v0", opponent=None)


def test_the_fuzzer_finds_no_fault_and_reaches_the_anglers_situations():
    report = fuzz(GAME, 20_000, checked=True, vary=True)
    assert report.failure is None
    unreached = {name for name, counts in report.coverage.items() if not any(counts)}
    # Random play lands too few fish for these, which have scenarios.
    assert unreached <= {"eighth fish", "shared win", "tie broken by green"}
    assert fuzz(GAME, 40, checked=True, vary=True, reference=new_reference).failure is None


def test_more_points_for_a_miss_make_it_harder():
    def lead(miss_points):
        return kiddfly.rollouts(load(miss_points=miss_points, reward="score"), 200).returns

    assert (lead(0) >= lead(1)).all()
    assert (lead(0) - lead(9) == 9 * (lead(0) - lead(1))).all()
    assert lead(0).mean() > lead(1).mean() + 3


def test_a_person_plays_alone_leaves_and_comes_back_to_finish(tmp_path, monkeypatch, capsys):
    def run(command, typed=""):
        monkeypatch.setattr(sys, "argv", ["kiddfly", *command.split()])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as finished:
            main()
        return finished.value.code, " ".join("".join(capsys.readouterr()).split())

    monkeypatch.chdir(tmp_path)
    code, shown = run(f"play {GAME} --against greedy")
    assert code == 2
    assert "has one player, so leave out --against" in shown
    assert not list(tmp_path.iterdir())

    _, shown = run(f"play {GAME} --seed 1", "hint\n" + "1\n" * 20)
    assert "Player 0 is you." in shown
    assert "The Silent Angler: Casts to column" in shown
    code, shown = run(f"play --resume {GAME}-1.json --seed 1", "1\n" * 500)
    assert (code, [file.name for file in tmp_path.glob("*.json")]) == (0, [f"{GAME}-1.json"])
    assert "You lose. The Silent Angler wins with the highest score" in shown
