"""A variant is a game of its own, and leaves the game that it came from alone."""

import pickle
import runpy

import gymnasium
import pytest
from pettingzoo.test import api_test

import kiddfly
from kiddfly.arena import arena
from kiddfly.fuzz import fuzz
from tests.helpers import ROOT, legal, play, random_game

slow = pytest.mark.slow


def example(name):
    runpy.run_path(str(ROOT / f"examples/variants/{name}.py"))
    return kiddfly.load_game(f"{name}_v0")


def positions(game, games=30):
    return (state for seed in range(games) for state in random_game(game, seed))


def require_sound(game, games):
    report = fuzz(game, games, vary=True, checked=True)
    assert report.failure is None
    return report.coverage


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"move_lenght": abs}, "no rule 'move_lenght' to replace; .* move_length, may_capture"),
        ({"move_length": 2}, "move_length must be a function"),
        ({"move_length": lambda: 2}, r"must take the arguments \(height\)"),
        ({"defaults": {"players": 9}}, "players must be"),
        ({"defaults": {"colour": 1}}, "an option in defaults"),
        ({"defaults": {"players": 3, "opening": 3}}, "opening must be at most"),
        ({"endings": {"mutiny": "x"}}, "an ending to rename"),
        ({"add": [1]}, "nothing can be added"),
    ],
)
def test_a_bad_variant_is_refused_and_not_registered(arguments, cause):
    with pytest.raises(kiddfly.InputError, match=cause):
        kiddfly.variant("madagascar_v0", "mine_v0", **arguments)
    assert "mine_v0" not in kiddfly.list_games()


@pytest.mark.parametrize(
    ("game_id", "cause"), [("madagascar_v0", "already"), ("Mine", "looks like")]
)
def test_a_variant_needs_an_id_of_its_own(game_id, cause):
    with pytest.raises(kiddfly.InputError, match=cause):
        kiddfly.variant("madagascar_v0", game_id)


def test_a_variant_that_is_defined_again_is_another_game():
    games = []
    for rule in (lambda height: 1, lambda height: 2):
        kiddfly.variant("madagascar_v0", "mine_v0", move_length=rule, defaults={"tokens": 3})
        games.append(kiddfly.load_game("mine_v0"))
    assert games[0] != games[1] == kiddfly.load_game("mine_v0", tokens=3)


@slow
def test_a_variant_has_every_interface_and_the_stock_game_is_untouched(tmp_path):
    stock = kiddfly.load_game("madagascar_v0")
    before = kiddfly.rollouts(stock, 50).returns.tolist()
    kiddfly.variant("madagascar_v0", "leaps_v0", move_length=lambda height: height + 1)
    game = kiddfly.load_game("leaps_v0")
    assert kiddfly.rollouts(stock, 50).returns.tolist() == before
    assert kiddfly.rollouts(game, 50).returns.tolist() != before
    moving = next(s for s in random_game(stock, 0) if "by 1." in s.render())
    same = game.state_from_text(moving.to_text())
    assert "by 2." in same.render()
    assert not legal(same) & legal(moving)

    api_test(kiddfly.AECEnv(game))
    assert gymnasium.make("kiddfly/Leaps-v0").reset(seed=0)[0].shape == game.observation_shape
    assert pickle.loads(pickle.dumps(same)) == same
    assert same.picture().size == moving.picture().size
    with pytest.warns(UserWarning, match="trained on madagascar_v0"):
        arena(game, ["mcts:10", "baseline"], 2, records=tmp_path)
    assert kiddfly.GameRecord.load(next(tmp_path.glob("*.json"))).game.id == "leaps_v0"
    require_sound(game, 500)


@slow
def test_a_replacement_that_returns_nothing_is_blamed():
    def forgetful(height):
        height + 1

    kiddfly.variant("madagascar_v0", "mine_v0", move_length=forgetful)
    with pytest.raises(kiddfly.InputError, match=r"(?s)in forgetful.*must return a whole number"):
        kiddfly.rollouts("mine_v0", 1)


@slow
def test_the_last_capturer_wins_in_quedah_merchant():
    game, outnumbered = example("last_capturer"), 0
    for seed in range(60):
        *_, before, last = random_game(game, seed)
        if last.ending() == "last capture":
            mover = before.current_player()
            assert last.returns()[mover] == 1
            assert sum(last.scores()) == 7 > sum(before.scores()) - ("rescue" in before.to_text())
            assert last.render().endswith(f"Every token is paired. Player {mover} wins.")
            outnumbered += last.scores()[mover] < last.scores()[1 - mover]
    assert outnumbered
    assert all(require_sound(game, 1000)["ending: last capture"])


@slow
def test_the_other_points_of_quedah_merchant():
    rules = {
        "may_place": lambda own, enemy: own + enemy == 0,
        "last_mover_wins_deadlock": lambda own, enemy: own > enemy,
    }
    kiddfly.variant("quedah_merchant_v0", "mine_v0", **rules)
    game, deadlocks = kiddfly.load_game("mine_v0"), 0
    for state in positions(game):
        if (
            "to place" in state.render()
            and " 2 of" not in state.render()
            and ", 1 of" not in state.render()
        ):
            assert "fresh" not in state.render()
        if state.ending() == "deadlock":
            deadlocks += 1
            assert state.scores()[state.returns().index(1)] == max(state.scores())
    assert deadlocks
    require_sound(game, 500)


@slow
def test_the_points_of_loyal_captain():
    rules = {"may_place": lambda own, enemy: own == 0, "wins_when_stuck": lambda own, enemy: True}
    kiddfly.variant("loyal_captain_v0", "mine_v0", **rules)
    game = kiddfly.load_game("mine_v0")
    assert max(state.render().count("player 0, fresh") for state in positions(game)) == 1
    *_, before, last = random_game(game, 0)
    assert last.returns()[before.current_player()] == -1
    require_sound(game, 500)


@slow
def test_madagascar_without_captures():
    kiddfly.variant("madagascar_v0", "mine_v0", may_capture=lambda height, enemy: height > enemy)
    game = kiddfly.load_game("mine_v0", max_turns=60)
    assert not any(any(state.scores()) for state in positions(game, 10))
    require_sound(game, 200)


@slow
def test_a_used_die_can_still_be_changed_in_fly():
    game = example("used_die")
    holding = next(
        state for state in positions(game) if "rest" in legal(state) and "die=4" in state.to_text()
    )
    rested = play(holding, "rest")
    lowered = play(rested, "finesse down")
    assert "The used die shows 3" in lowered.render()
    seat = holding.current_player()
    before, after = (game.split_observation(s.observation(seat)) for s in (rested, lowered))
    assert after["dice_total"][0] == before["dice_total"][0] - 1
    assert after["die"].tolist() == [0, 0, 1, 0, 0, 0]
    assert game.state_from_text(lowered.to_text()) == lowered
    with pytest.raises(kiddfly.InputError, match="do not fit this phase"):
        kiddfly.load_game("freshwater_fly_v1").state_from_text(
            lowered.to_text().replace("used_die_v0", "freshwater_fly_v1")
        )
    require_sound(game, 300)
