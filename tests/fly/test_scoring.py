"""Goals, scores, tie-breaks and returns."""

import pytest

from tests.fly.scenarios import (
    ON_YELLOW,
    SKILLS_ONLY,
    expect,
    plain,
    position,
    several,
)
from tests.helpers import play

# A small letter is a dace of that colour, worth nothing, and a capital is a pike, worth 1.
CARDS = {
    **{colour[0]: f"dace/{colour}/0/0" for colour in ["green", "black", "yellow"]},
    **{colour[0].upper(): f"pike/{colour}/0/1" for colour in ["green", "black", "yellow"]},
}


def catches(*letters):
    """Each seat's landed fish, as a letter for each."""
    return " ".join(
        f"p{seat}.landed={','.join(CARDS[letter] for letter in catch)}"
        for seat, catch in enumerate(letters)
    )


def times_met(goal, text, players=2):
    components = plain(common_goals=[{**goal, "points": 10}])
    return [s // 10 for s in position(text, players=players, components=components).scores()]


def test_fish_and_common_board_and_rock_goals_add_up_and_an_item_serves_several():
    landed = "brown/yellow/2/8,dolly_varden/black/2/5,rainbow/green/1/2,brook/green/1/2"
    state = position(f"p0.landed={landed} p0.tokens=orange,grey,blue,green p0.rocks=A,K,M")
    fish, common, board, rocks = 8 + 5 + 2 + 2, 5, 3 + 2 + 6, 2 + 4
    assert state.scores() == [fish + common + board + rocks, 0]


def test_a_fish_on_the_line_counts_for_nothing():
    assert position(f"{ON_YELLOW} p0.rocks=L").scores() == [0, 0]


def test_board_and_rock_goals_pay_only_their_holder():
    both = "p0.landed=brown/green/2/3 p1.landed=brown/green/2/3"
    assert position(f"{both} p0.board=3 p1.board=1").scores() == [3, 3 + 2]
    assert position(f"{both} p0.board=3 p0.rocks=K").scores() == [3 + 1, 3]


def test_a_goal_card_scores_as_soon_as_it_is_drawn():
    text = "die=3 tile3=green p0.fly=green river=3.1:brook/green p0.landed=salmon/yellow/2/8"
    state = play(position(text), "cast 1", "strike hit", "fish 1/2")
    assert (state.scores()[0], play(state, "rock L").scores()[0]) == (8 + 4, 8 + 4 + 2)


@pytest.mark.parametrize(
    ("kind", "of", "text", "times"),
    [
        ("each", "species:pike", catches("GBg"), 2),
        ("each", "fish:green", f"{catches('GBgg')} p0.tokens=green", 3),
        ("each", "hatch:green", f"{catches('gg')} p0.tokens=green,blue", 1),
        ("each", "species:pike fish:green hatch:blue", f"{catches('Gg')} p0.tokens=blue*2", 5),
        ("each", "fish:black fish:black", catches("bB"), 4),
        ("set", "fish:green fish:black", catches("ggg"), 0),
        ("set", "fish:green fish:black", catches("gggbb"), 2),
        ("set", "fish:green fish:green fish:black", catches("gggbb"), 1),
        ("set", "fish:green fish:green", catches("g"), 0),
        ("set", "species:dace hatch:grey", f"{catches('gby')} p0.tokens=grey*2,blue", 2),
    ],
)
def test_each_counts_items_and_set_counts_complete_sets(kind, of, text, times):
    assert times_met({"goal": kind, "of": of.split()}, text) == [times, 0]


@pytest.mark.parametrize(
    ("caught", "times"),
    [
        (["", "g", ""], [0, 0, 0]),
        (["b", "ggg", ""], [1, 0, 0]),
        (["bb", "by", "y"], [1, 1, 0]),
        (["bb", "yy", "bby"], [0, 0, 1]),
        (["b", "y", "b", "y"], [1, 1, 1, 1]),
    ],
)
def test_most_pays_once_to_all_with_the_highest_sum_above_zero(caught, times):
    goal = {"goal": "most", "of": ["fish:black", "fish:yellow"]}
    assert times_met(goal, catches(*caught), players=len(caught)) == times


def test_most_on_a_card_is_lost_to_a_player_who_does_not_hold_it():
    components = plain(
        rocks={**SKILLS_ONLY, "O": {"goal": "most", "of": ["fish:black"], "points": 4}}
    )
    text = f"{catches('b', 'b')} p1.rocks=O p0.line={CARDS['b']} p0.laps=1 die=5"
    state = position(text, components=components)
    assert (state.scores(), play(state, "reel").scores()) == ([0, 4], [0, 0])


@pytest.mark.parametrize(
    ("size", "tokens", "times"),
    [
        (4, "orange,grey,blue", 0),
        (4, "orange*5,grey*5,blue*5", 0),
        (4, "orange,grey,blue,green,brown", 1),
        (4, "orange*2,grey*2,yellow,blue,green,brown", 2),
        (4, "orange*3,grey*2,yellow,blue,green", 1),
        (2, "orange,grey,blue*2", 2),
        (2, "orange,grey,blue*9", 2),
        (1, "blue*3,grey", 4),
        (6, "orange*2,grey*2,yellow*2,blue*2,green*2,brown", 1),
    ],
)
def test_different_hatch_counts_the_most_disjoint_sets(size, tokens, times):
    assert times_met({"goal": "different_hatch", "size": size}, f"p0.tokens={tokens}") == [times, 0]


def test_first_to_finish_goes_to_the_first_seventh_fish_only():
    lines = " ".join(f"p{seat}.line={CARDS['g']} p{seat}.laps=1" for seat in (0, 1))
    components = plain(common_goals=[{"goal": "first_to_finish", "points": 2}])
    text = f"{catches('g' * 6, 'b' * 6)} {lines} player=1 die=5 dice=5"
    state = position(text, components=components)
    assert state.scores() == [0, 0]
    state = play(state, "reel", "take 5", "reel")
    expect(state, f"finisher=1 p0.landed={several(CARDS['g'], 7)}")
    assert (state.scores(), state.returns()) == ([0, 2], [-1, 1])


def final_returns(*caught):
    finisher = [len(catch) >= 7 for catch in caught].index(True)
    text = f"phase=finished rounds=9 dice=- finisher={finisher} {catches(*caught)}"
    return position(text, players=len(caught), components=plain()).returns()


@pytest.mark.parametrize(
    ("winner", "loser"),
    [("G", "yyyyyyy"), ("y", "bbbbbbbg"), ("yb", "ygggggg"), ("ybggggg", "ybgggg")],
    ids=["score", "then yellow", "then black", "then green"],
)
def test_the_winner_is_decided_by(winner, loser):
    assert final_returns(winner, loser) == [1, -1]
    assert final_returns(loser, winner) == [-1, 1]


@pytest.mark.parametrize(
    ("caught", "returns"),
    [
        (["ggggggg", "ggggggg"], [0, 0]),
        (["ggggggg", "G", ""], [-1 / 2, 1, -1 / 2]),
        (["G", "ggggggg", "G"], [1 / 4, -1 / 2, 1 / 4]),
        (["gggbbby"] * 3, [0, 0, 0]),
        (["ggggggg", "", "", "G"], [-1 / 3, -1 / 3, -1 / 3, 1]),
        (["ggggggg", "B", "G", "B"], [-1 / 3, 1 / 3, -1 / 3, 1 / 3]),
        (["ggggggg", "Y", "Y", "Y"], [-1 / 3, 1 / 9, 1 / 9, 1 / 9]),
        (["gggbbyy"] * 4, [0, 0, 0, 0]),
    ],
)
def test_a_full_tie_shares_the_win(caught, returns):
    assert final_returns(*caught) == pytest.approx(returns)
