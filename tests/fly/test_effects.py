"""Momentum tiles, rock skills, and the effects that both can have."""

import pytest

from tests.fly.scenarios import (
    GREEN,
    HATCH_COLOURS,
    ON_BLACK,
    ON_GREEN,
    ON_YELLOW,
    STANDIN,
    box,
    expect,
    offered,
    position,
    with_rocks,
)
from tests.helpers import legal, play

# With 2 finesse a new fly can be bought, so the turn does not end by itself.
AFTER_THE_DIE = "stage=used p0.finesse=2"


@pytest.fixture(params=["skill A", "momentum use"])
def holding(request):
    """Gives a position in which the effect is held, and the action that uses it."""

    def holding(effect, text):
        kind, *amount = effect.split()
        card = {"effect": kind, **({"amount": int(amount[0])} if amount else {})}
        if request.param == "skill A":
            return position(f"p0.rocks=A {text}", components=with_rocks(A=card)), request.param
        tiles = [{"a": card, "b": {"effect": "drag"}}, *STANDIN["momentum"][1:]]
        return position(f"p0.momentum=1 {text}", components=box(momentum=tiles)), request.param

    return holding


@pytest.mark.parametrize(
    ("effect", "text", "result"),
    [
        ("finesse 2", "p0.finesse=0", "p0.finesse=2"),
        ("finesse 2", "p0.finesse=3", "p0.finesse=4"),
        ("die_up 2", "die=1", "die=3"),
        ("die_up 2", "die=5", "die=6"),
        ("die_down 3", "die=6", "die=3"),
        ("die_down 3", "die=2", "die=1"),
        ("die_flip", "die=1", "die=6"),
        ("die_flip", "die=4", "die=3"),
        ("change_fly", "", "phase=fly"),
        ("change_fly", AFTER_THE_DIE, "phase=fly"),
        ("drag", ON_BLACK, "p0.drag=1 p0.handle=1"),
        ("reel 1", f"{ON_BLACK} die=5", "p0.handle=2 p0.drag=1 die=5 p0.total=0"),
        ("reel 2", ON_BLACK, "p0.handle=3 phase=momentum"),
        ("reel 3", ON_BLACK, "p0.handle=4 p0.finesse=2"),
        ("reel 4", ON_GREEN, f"p0.landed={GREEN} p0.line=-"),
        ("reel 4", ON_YELLOW, "p0.handle=4 p0.finesse=2"),
        ("reel 11", ON_YELLOW, "p0.laps=1 p0.handle=2"),
        ("reel 15", ON_YELLOW, "p0.line=-"),
        ("extra_strike 2", "die=3", "extra_strikes=2 extra_drifts=0"),
        ("extra_drift 2", "die=3", "extra_drifts=2 extra_strikes=0"),
    ],
)
def test_an_effect_does_what_it_says(holding, effect, text, result):
    expect(play(*holding(effect, text)), result)


@pytest.mark.parametrize(
    ("effect", "text"),
    [
        ("finesse 1", "p0.finesse=4"),
        ("die_up 1", "die=6"),
        ("die_down 1", "die=1"),
        ("change_fly", ON_BLACK),
        ("drag", ""),
        ("drag", f"{ON_BLACK} p0.drag=1"),
        ("reel 1", "die=3"),
        ("extra_strike 1", f"die=3 {ON_BLACK}"),
        ("extra_drift 1", f"die=3 {ON_BLACK}"),
        *[
            (effect, text)
            for effect in ["die_up 1", "die_down 1", "die_flip", "extra_strike 1", "extra_drift 1"]
            for text in ["", AFTER_THE_DIE, "die=3 stage=committed"]
        ],
    ],
)
def test_an_effect_is_not_legal_without_what_it_needs(holding, effect, text):
    state, action = holding(effect, text)
    assert action not in legal(state)


def test_changing_fly_forces_another_colour_and_costs_no_finesse(holding):
    state = play(*holding("change_fly", "die=3"))
    assert legal(state) == {f"fly {colour}" for colour in HATCH_COLOURS if colour != "blue"}
    expect(play(state, "fly grey"), "p0.fly=grey p0.finesse=1 die=3 phase=turn")


def test_a_fish_landed_by_an_effect_leaves_the_die_free_to_cast(holding):
    assert offered(play(*holding("reel 5", f"{ON_GREEN} die=3")), "cast") == {"1", "2", "3"}


@pytest.mark.parametrize(("before", "finesse", "after"), [("-", 2, "1"), ("1", 3, "-")])
def test_a_tile_acts_by_its_upper_side_and_goes_back_flipped(before, finesse, after):
    state = play(position(f"p0.momentum=1 flipped={before}"), "momentum use")
    expect(state, f"p0.finesse={finesse} p0.momentum=- flipped={after}")


def test_a_tile_is_held_until_its_effect_is_complete():
    state = play(position("p0.momentum=4"), "momentum use")
    expect(state, "p0.momentum=4 flipped=-")
    expect(play(state, "fly grey"), "p0.momentum=- flipped=4")


@pytest.mark.parametrize(("choice", "flipped"), [("keep", "3"), ("flip", "-")])
def test_a_tile_that_reels_to_space_three_may_itself_be_flipped_first(choice, flipped):
    state = play(position(f"{ON_BLACK} p0.handle=2 p0.momentum=3"), "momentum use")
    assert legal(state) == {"momentum flip", "momentum keep"}
    expect(play(state, f"momentum {choice}"), f"p0.momentum=- flipped={flipped}")


def test_a_tile_can_be_used_in_the_turn_in_which_it_was_gained():
    state = play(position(f"{ON_BLACK} die=4"), "reel", "momentum take 1", "momentum use")
    expect(state, "p0.finesse=2")


def test_momentum_is_used_once_a_turn_even_with_a_new_tile():
    state = position(f"{ON_BLACK} die=4 dice=1*2 p0.momentum=1")
    state = play(state, "momentum use", "reel", "momentum take 1")
    expect(state, "player=1 p0.momentum=1")
    assert "momentum use" in legal(play(state, "take 1", "cast 1"))


def test_each_skill_is_used_once_a_turn_and_kept_for_the_next():
    state = play(position("die=3 dice=1,3 p0.rocks=A,B"), "skill A")
    assert offered(state, "skill") == {"B"}
    state = play(state, "rest", "end", "take 1", "cast 1", "take 3")
    assert offered(state, "skill") == {"A", "B"}


def test_another_players_tile_and_cards_and_a_goal_card_cannot_be_used():
    state = position("die=3 p0.finesse=0 p0.rocks=K p1.rocks=A p1.momentum=1")
    assert legal(state) == {"cast 1", "cast 2", "cast 3", "rest"}


def test_a_skill_needs_and_pays_its_cost():
    assert "skill F" not in legal(position(f"{ON_BLACK} p0.rocks=F p0.finesse=1"))
    state = play(position(f"{ON_BLACK} p0.rocks=F p0.finesse=2"), "skill F")
    expect(state, "p0.finesse=0 p0.drag=1 p0.rocks=F")


@pytest.mark.parametrize(("before", "after"), [(1, 2), (4, 4)])
def test_a_finesse_skill_is_judged_and_capped_after_its_cost(before, after):
    components = with_rocks(A={"effect": "finesse", "amount": 2, "cost": 1})
    state = play(position(f"p0.rocks=A p0.finesse={before}", components=components), "skill A")
    expect(state, f"p0.finesse={after}")


def test_a_skill_can_be_used_in_the_turn_in_which_it_was_gained():
    state = position("die=3 tile3=blue river=3.1:brook/green")
    state = play(state, "cast 1", "strike hit", "fish 1/2", "rock G", "deal brown/black")
    assert legal(state) == {"skill G", "end"}
    expect(play(state, "skill G"), "p0.handle=2 player=1")
