"""Loyal Captain, rule by rule. The deck is drawn in scenarios.py."""

import pytest

from tests.helpers import legal, play
from tests.kidd.scenarios import TRIANGLES, captain, field, outcome, starts, tokens

# Rule 1: a turn


def test_a_turn_is_a_placement_on_an_empty_start_or_a_step():
    assert legal(captain("p0=+A p1=1>B reserve=6,6")) == {"A>1", "A>9"} | starts("CDEF")


@pytest.mark.parametrize("action", ["+C", "A>1"])
def test_one_action_is_the_whole_turn(action):
    state = play(captain("p0=+A p1=+D reserve=6,6 turns=2"), action)
    assert (state.current_player(), field(state, "turns")) == (1, "3")


def test_an_empty_reserve_cannot_place():
    assert legal(captain("p0=+A p1=+D reserve=0,6")) == {"A>1", "A>9"}


@pytest.mark.parametrize("others", ["p0=4>5 p1=5>6", "p0=4>5 p1=7>6"])
def test_a_step_never_lands_on_an_enemy_even_from_behind(others):
    assert legal(captain(f"{others} reserve=0,1")) == {"5>2"}


# Rules 2 and 3: surrounding


@pytest.mark.parametrize("victim", ["+A", "1>A", "9>A"])
def test_a_lone_token_is_surrounded_whichever_way_it_faces(victim):
    state = play(captain(f"p0=B>1,5>4 p1={victim},+D reserve=5,5"), "4>9")
    assert tokens(state, 1) == {"+D"}


def test_a_captured_token_leaves_the_game_and_does_not_return_to_the_reserve():
    state = play(captain("p0=B>1,5>4 p1=+A reserve=5,6"), "4>9")
    assert field(state, "reserve") == "5,6"
    assert state.scores() == [1, 0]


def test_an_enemy_with_its_back_to_the_token_does_not_surround_it():
    assert tokens(play(captain("p0=A>1,5>4 p1=+A reserve=5,6"), "4>9"), 1) == {"+A"}


@pytest.mark.parametrize(("others", "left"), [("B>2,1>4", set()), ("B>2", {"4>5"})])
def test_a_token_with_three_paths_needs_three_enemies(others, left):
    assert tokens(play(captain(f"p0={others},8>7 p1=4>5 reserve=4,6"), "7>6"), 1) == left


def test_a_placement_surrounds_with_its_back_to_the_hatch():
    assert tokens(play(captain("p0=+A,5>4 p1=4>1 reserve=5,6"), "+B"), 1) == set()


def test_connected_tokens_leave_together():
    assert tokens(play(captain("p0=B>1,5>4 p1=+A,4>9 reserve=5,5"), "+F"), 1) == set()


def test_one_empty_space_at_the_far_end_saves_the_whole_group():
    state = play(captain("p0=+B,5>4 p1=+A,4>9,9>F,F>10 reserve=5,3"), "B>1")
    assert tokens(state, 1) == {"+A", "4>9", "9>F", "F>10"}


@pytest.mark.parametrize(("on_4", "left"), [("5>4", 0), ("1>4", 3), ("9>4", 3)])
def test_an_enemy_beside_two_members_must_have_its_back_to_neither(on_4, left):
    state = play(captain(f"p0=+B,{on_4} p1=+A,A>1,A>9 reserve=5,4"), "+F")
    assert len(tokens(state, 1)) == left


def test_a_group_in_a_ring_is_surrounded():
    state = play(captain("p0=+B,6>5 p1=9>A,A>1,1>4,4>9 reserve=5,3"), "+F")
    assert (tokens(state, 1), state.scores()) == (set(), [4, 0])


def test_a_group_on_a_triangle_with_adjacent_starts_is_shut_in_by_one_enemy():
    state = play(captain("p0=4>8 p1=+E,+F,E>12 reserve=6,4", deck=TRIANGLES), "8>11")
    assert tokens(state, 1) == set()


def test_all_surrounded_groups_leave_at_once_and_no_others():
    state = play(captain("p0=F>9,5>2,5>4 p1=+A,+B,+C reserve=4,4"), "4>1")
    assert tokens(state, 1) == {"+C"}


def test_player_1_captures_as_player_0_does():
    state = play(captain("p0=+A p1=B>1,5>4 reserve=6,5 player=1"), "4>9")
    assert (tokens(state, 0), state.scores()) == (set(), [0, 1])


# Rule 4: the mover's own groups


def test_placing_into_a_surrounded_start_is_legal_and_loses_the_token():
    state = play(captain("p1=B>1,F>9 reserve=7,5"), "+A")
    assert (tokens(state, 0), field(state, "reserve")) == (set(), "6,5")
    assert state.scores() == [0, 1]


def test_a_placement_that_fills_the_last_gap_loses_the_whole_group():
    state = play(captain("p0=4>9,+D p1=B>1,5>4,10>F reserve=5,4"), "+A")
    assert tokens(state, 0) == {"+D"}


def test_when_both_sides_are_surrounded_the_opponent_leaves_first_and_so_the_mover_stays():
    state = play(captain("p0=+B,5>4 p1=4>1,F>9 reserve=5,5"), "+A")
    assert (tokens(state, 0), tokens(state, 1)) == ({"+A", "+B", "5>4"}, {"F>9"})


def test_a_step_into_a_dead_end_keeps_the_space_behind_it_open():
    assert tokens(play(captain("p0=4>1 p1=F>9 reserve=6,6"), "1>A"), 0) == {"1>A"}


# Rule 5: the end


@pytest.mark.parametrize(
    ("text", "action", "returns"),
    [
        pytest.param("p0=B>1,5>4 p1=+A reserve=0,0", "4>9", [1, -1], id="no tokens"),
        pytest.param("p0=5>4 p1=1>A reserve=0,0", "4>9", [1, -1], id="blocked"),
        pytest.param("p0=1>A p1=5>4 reserve=0,0 player=1", "4>9", [-1, 1], id="player 0 blocked"),
        pytest.param("p0=+A,+B,+C,+D,+E reserve=2,7", "+F", [1, -1], id="no empty start"),
    ],
)
def test_a_player_who_can_neither_step_nor_place_loses(text, action, returns):
    assert outcome(play(captain(text), action)) == ("no move left", returns)


def test_a_blocked_player_who_can_place_plays_on():
    assert legal(play(captain("p0=5>4 p1=1>A reserve=0,1"), "4>9")) == starts("BCDEF")


def test_a_player_with_nothing_left_loses_only_when_their_turn_comes():
    state = play(captain("p1=B>1,F>9 reserve=1,0"), "+A")
    assert state.current_player() == 1
    assert outcome(play(state, "1>4")) == ("no move left", [-1, 1])


def test_when_neither_can_move_the_player_whose_turn_it_is_loses():
    state = play(captain("p0=11>12 p1=12>F reserve=0,0", deck=TRIANGLES), "12>E")
    assert outcome(state) == ("no move left", [1, -1])


@pytest.mark.parametrize(
    ("action", "expected"), [("4>9", ("no move left", [1, -1])), ("4>1", ("turn limit", [0, 0]))]
)
def test_a_win_on_the_limit_turn_comes_before_the_limit(action, expected):
    state = play(captain("p0=5>4 p1=1>A reserve=0,0 turns=399"), action)
    assert outcome(state) == expected
    assert state.is_truncated() == (expected[0] == "turn limit")
