"""The networks that ship."""

import pytest

import fly_envs
import kiddfly
from kiddfly.arena import arena
from kiddfly.policies import load_policy
from tests.helpers import midgame, run_python, short, variant

CAPTAIN = kiddfly.load_game("loyal_captain_v0")


def test_the_baseline_says_how_it_was_made(game):
    assert "benchmarks.baselines" in load_policy("baseline", game).command


def test_the_baseline_is_small_and_beats_random(game):
    files = game.definition.baselines.glob(f"{game.id}_{game.num_players}p*")
    assert max(file.stat().st_size for file in files) < 1_000_000
    games = 30 * max(2**game.num_players - 2, 1)  # thirty deals, each in every seating
    result = arena(game, ["random", "baseline"], games, batch_size=games)
    assert result.pairing("baseline", "random").share.low > 0.6
    assert len(arena(short(game), ["random", "baseline"], 2).games) >= 2


def test_the_solo_baseline_is_tuned_only_where_every_game_has_the_default_box():
    usual = kiddfly.load_game("freshwater_fly_solo_v0", miss_points=4)
    other = variant(usual, components=fly_envs.random_components(0))
    commands = [load_policy("baseline", each).command for each in (usual, other, [usual, other])]
    assert ["--default-box" in command for command in commands] == [True, False, False]


def test_search_with_the_baseline_needs_no_torch():
    code = """
import sys, kiddfly
kiddfly.rollouts("loyal_captain_v0", 2, policy="guided:8")
print("torch" in sys.modules)
"""
    assert run_python("-c", code).stdout == "False\n"


@pytest.mark.slow
def test_search_makes_the_baseline_stronger():
    result = arena(CAPTAIN, ["guided:50", "baseline"], 100)
    assert result.pairing("guided:50", "baseline").share.low > 0.6


@pytest.mark.parametrize("factor", [0.5, 25])
def test_the_baseline_opens_alike_under_any_limit(game, factor):
    option = game.definition.turn_counter().limit
    other = variant(game, **{option: int(game.options[option] * factor)})
    usual, changed = (
        load_policy("baseline", each).probabilities(midgame(each)) for each in (game, other)
    )
    assert (usual == changed).all()


@pytest.mark.slow
def test_the_baseline_is_as_strong_under_a_long_limit():
    result = arena(variant(CAPTAIN, max_turns=10_000), ["greedy", "baseline"], 800, batch_size=200)
    assert result.pairing("baseline", "greedy").share.low > 0.9


def test_the_baseline_is_an_opponent_and_needs_no_torch():
    code = """
import sys, gymnasium
envs = gymnasium.make_vec("kidd_envs:kidd_envs/LoyalCaptain-v0", 4, opponent="baseline")
envs.reset(seed=0)
for _ in range(9):
    envs.step(envs.action_masks().argmax(axis=1))
import kiddfly.training
print("torch" in sys.modules)
"""
    assert run_python("-c", code).stdout == "False\n"
