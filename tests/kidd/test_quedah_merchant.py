"""Quedah Merchant, rule by rule. The deck is drawn in scenarios.py."""

import pytest

import kiddfly
from tests.helpers import legal, play
from tests.kidd.scenarios import (
    BOW_JAM,
    STERN_JAM,
    TRIANGLES,
    field,
    merchant,
    moves,
    outcome,
    starts,
    tokens,
)

ROLLS = {"roll 1", "roll 2", "roll 3"}


def is_to_roll(state):
    """The seat that is about to roll, or None."""
    return int(field(state, "player")) if state.is_chance_node() else None


# Rule 1: the opening


@pytest.mark.parametrize(
    ("options", "each"), [({}, 1), ({"opening": 2}, 2), ({"opening": 3}, 3)], ids=str
)
def test_the_players_take_turns_placing_and_each_placement_is_a_turn(options, each):
    state = kiddfly.load_game("quedah_merchant_v0", **options).new_initial_state()
    for turn, start in enumerate("ABCDEF"[: 2 * each]):
        assert (state.current_player(), legal(state)) == (turn % 2, starts("ABCDEF"[turn:]))
        state = play(state, f"+{start}")
    assert (is_to_roll(state), field(state, "turns")) == (0, str(2 * each))


@pytest.mark.parametrize("opening", [0, 4])
def test_the_opening_is_1_to_3(opening):
    with pytest.raises(ValueError, match="opening must be a whole number from 1 to 3"):
        kiddfly.load_game("quedah_merchant_v0", opening=opening)


# Rules 2 and 3: roll and move


def test_the_die_shows_1_2_or_3_equally_often():
    state = merchant("p0=+A p1=+D reserve=6,6")
    odds = {state.action_to_string(face): chance for face, chance in state.chance_outcomes()}
    assert odds == pytest.approx(dict.fromkeys(ROLLS, 1 / 3))


def test_a_turn_is_roll_then_move_then_place():
    state = merchant("p0=+A p1=+D reserve=6,6 turns=2")
    for action, choices in [
        ("roll 2", ROLLS),
        ("@A", {"@A"}),
        ("1>B", {"1>B", "1>4", "9>F", "9>4"}),
        ("+A", starts("ACEF")),
    ]:
        assert (legal(state), field(state, "turns")) == (choices, "2")
        state = play(state, action)
    assert (is_to_roll(state), field(state, "turns")) == (1, "3")


def test_moving_is_compulsory_even_if_placing_is_possible():
    assert legal(play(merchant("p0=4>5 p1=+D reserve=6,6"), "roll 1")) == {"@5"}


@pytest.mark.parametrize(("roll", "picks"), [(1, {"@1", "@7"}), (2, {"@7"}), (3, {"@7"})])
def test_only_a_token_that_can_go_the_whole_roll_may_be_picked(roll, picks):
    state = merchant("p0=4>1,6>7 p1=+B,F>9 reserve=5,5")
    assert legal(play(state, f"roll {roll}")) == picks


# Rule 4: capture


def test_a_captured_enemy_becomes_the_movers_prisoner():
    state = play(merchant("p0=4>5 p1=6>7,+D reserve=6,5"), "roll 2", "@5", "6>7")
    assert (tokens(state, 0), tokens(state, 1)) == ({"6>7*2"}, {"+D"})
    assert (state.scores(), field(state, "reserve")) == ([1, 0], "6,5")


def test_a_prisoner_travels_with_its_captor_and_does_not_change_the_distance():
    state = play(merchant("p0=4>5*2 p1=+D reserve=6,5"), "roll 1", "@5", "5>6")
    assert tokens(state, 0) == {"5>6*2"}


def test_a_prisoner_stays_with_a_captor_that_circles_a_triangle():
    state = merchant("p0=3>1*2 p1=+D reserve=6,5", deck=TRIANGLES)
    assert tokens(play(state, "roll 3", "@1", "3>1"), 0) == {"3>1*2"}


@pytest.mark.parametrize("rest", ["p1=5>6 reserve=6,5", "p1=5>6*2 reserve=5,5"])
def test_a_token_with_a_prisoner_can_neither_capture_nor_rescue(rest):
    assert moves(play(merchant(f"p0=4>5*2 {rest}"), "roll 1")) == {"5": {"5>2"}}


# Rule 5: rescue


def test_a_freed_token_faces_as_the_capturer_does_and_must_step_at_once():
    state = play(merchant("p0=4>5 p1=5>6*2 reserve=5,6"), "roll 1", "@5", "5>6")
    assert (state.current_player(), legal(state)) == (0, {"6>7", "6>10"})
    state = play(state, "6>10")
    assert (tokens(state, 0), tokens(state, 1)) == ({"5>6*2", "6>10"}, set())
    assert (state.scores(), legal(state)) == ([1, 0], starts("ABCDEF"))


def test_a_freed_token_makes_one_step_whatever_was_rolled():
    state = play(merchant("p0=A>1 p1=5>6*2 reserve=5,6"), "roll 3", "@1", "5>6")
    assert legal(state) == {"6>7", "6>10"}


@pytest.mark.parametrize(
    ("step", "own", "enemies"),
    [("6>7", {"5>6*2", "6>7*2"}, set()), ("6>10", {"5>6*2", "6>10"}, {"6>7"})],
)
def test_a_freed_token_may_capture_or_choose_an_empty_space(step, own, enemies):
    state = play(merchant("p0=4>5 p1=5>6*2,6>7 reserve=5,5"), "roll 1", "@5", "5>6", step)
    assert (tokens(state, 0), tokens(state, 1)) == (own, enemies)


@pytest.mark.parametrize(
    ("text", "steps", "own"),
    [
        ("p1=5>6*2,6>7*2 reserve=4,5", ["5>6", "6>7", "7>8"], {"5>6*2", "6>7*2", "7>8"}),
        (
            "p1=5>6*2,6>7*2,7>8*2 reserve=3,4",
            ["5>6", "6>7", "7>8", "8>3"],
            {"5>6*2", "6>7*2", "7>8*2", "8>3"},
        ),
    ],
    ids=["two", "three"],
)
def test_a_chain_of_rescues_is_one_move(text, steps, own):
    state = play(merchant(f"p0=4>5 {text} turns=20"), "roll 1", "@5", *steps)
    assert (tokens(state, 0), tokens(state, 1)) == (own, set())
    assert (legal(state), field(state, "turns")) == (starts("ABCDEF"), "20")


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        pytest.param("p0=4>5 p1=5>6*2,8>7,F>10 reserve=5,4", False, id="enemies face it"),
        pytest.param("p0=4>5,6>7,6>10 p1=5>6*2 reserve=3,6", False, id="comrades in the way"),
        pytest.param("p0=4>5 p1=5>6*2,6>7,F>10 reserve=5,4", True, id="a capture is a step"),
        pytest.param("p0=4>5 p1=5>6,8>7,F>10 reserve=6,4", True, id="nobody to free"),
        pytest.param("p0=4>5 p1=5>6*2,6>7*2,F>10,3>8,E>11 reserve=4,2", False, id="second stuck"),
        pytest.param("p0=4>5 p1=5>6*2,6>7*2,F>10,3>8 reserve=4,3", True, id="second gets out"),
        pytest.param(
            "p0=4>5,C>3,D>12 p1=5>6*2,6>7*2,7>8*2,F>10,E>11 reserve=1,2", False, id="third stuck"
        ),
        pytest.param(
            "p0=4>5,C>3 p1=5>6*2,6>7*2,7>8*2,F>10,E>11 reserve=2,2", True, id="third gets out"
        ),
        pytest.param(
            "p0=4>5 p1=5>6*2,6>7*2,7>11*2,11>10*2,3>8,+E,+F reserve=2,0",
            False,
            id="a ring back to the first capturer",
        ),
        pytest.param(
            "p0=4>5 p1=5>6*2,6>7*2,7>11*2,11>10*2,3>8,+E reserve=2,1", True, id="a ring with a gap"
        ),
    ],
)
def test_a_rescue_is_legal_only_if_its_chain_can_be_finished(text, allowed):
    expected = {"5>2", "5>6"} if allowed else {"5>2"}
    assert moves(play(merchant(text), "roll 1"))["5"] == expected


def test_a_freed_token_may_not_take_the_branch_that_dead_ends():
    state = merchant("p0=4>5 p1=5>6*2,6>7*2,6>10*2,3>8,E>11 reserve=3,2")
    assert legal(play(state, "roll 1", "@5", "5>6")) == {"6>10"}


def test_a_token_whose_only_move_is_an_impossible_rescue_cannot_be_picked():
    state = merchant("p0=4>5,+D p1=5>6*2,8>7,F>10,B>2 reserve=4,3")
    assert legal(play(state, "roll 1")) == {"@D"}


def test_a_freed_token_may_step_onto_the_space_that_the_mover_left():
    state = play(merchant("p0=5>6 p1=11>10*2,+F reserve=5,5"), "roll 3", "@6", "11>10")
    assert legal(state) == {"10>6"}
    assert tokens(play(state, "10>6"), 0) == {"11>10*2", "10>6"}


def test_a_chain_may_run_round_a_ring_to_the_space_that_the_mover_left():
    state = merchant("p0=5>6 p1=6>7*2,7>11*2,11>10*2,3>8,+E,+F reserve=3,1")
    state = play(state, "roll 1", "@6")
    for step in ["6>7", "7>11", "11>10", "10>6"]:
        assert legal(state) == {step}
        state = play(state, step)
    assert tokens(state, 0) == {"6>7*2", "7>11*2", "11>10*2", "10>6"}


def test_a_chain_round_a_triangle_ends_where_the_mover_stood():
    state = merchant("p0=A>1 p1=1>2*2,2>3*2,+B,+C reserve=4,3", deck=TRIANGLES)
    state = play(state, "roll 1", "@1", "1>2", "2>3")
    assert legal(state) == {"3>1"}


# Rule 6: placing


def test_placing_is_compulsory_and_an_enemys_fresh_token_does_not_prevent_it():
    state = play(merchant("p0=4>1 p1=+D reserve=6,6"), "roll 1", "@1", "1>B")
    assert (state.current_player(), legal(state)) == (0, starts("ACEF"))


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("p0=4>5,+A p1=+D reserve=5,6", id="own fresh token"),
        pytest.param("p0=4>5 p1=A>1*2,B>2*2,C>3*2,D>12*2,A>9*2,E>11*2 reserve=0,1", id="reserve"),
        pytest.param("p0=4>5 p1=+A,+B,+C,+D,+E,+F reserve=6,1", id="no empty start"),
    ],
)
def test_a_player_who_cannot_place_ends_the_turn_with_the_move(text):
    assert is_to_roll(play(merchant(text), "roll 1", "@5", "5>6")) == 1


def test_a_player_places_when_no_move_was_legal():
    state = play(merchant("p0=1>A p1=F>9 reserve=6,6"), "roll 1")
    assert (state.current_player(), legal(state)) == (0, starts("BCDEF"))


def test_a_player_with_no_token_on_the_deck_rolls_and_then_places():
    assert legal(play(merchant("p1=4>5*2 reserve=6,6"), "roll 3")) == starts("ABCDEF")


@pytest.mark.parametrize("roll", sorted(ROLLS))
def test_a_turn_with_neither_move_nor_placement_is_a_pass_and_counts(roll):
    state = play(merchant(f"p0={STERN_JAM} p1=+D reserve=3,6 turns=20"), roll)
    assert state == merchant(f"p0={STERN_JAM} p1=+D reserve=3,6 turns=21 player=1")


def test_a_pass_can_reach_the_turn_limit():
    state = play(merchant(f"p0={STERN_JAM} p1=+D reserve=3,6 turns=399"), "roll 1")
    assert outcome(state) == ("turn limit", [0, 0])


def test_the_limit_waits_for_the_placement():
    state = play(merchant("p0=4>5 p1=+D reserve=6,6 turns=399"), "roll 1", "@5", "5>6")
    assert outcome(play(state, "+A")) == ("turn limit", [0, 0])


# Rule 7: winning

FIVE_CAPTORS = "A>1*2,B>2*2,C>3*2,D>12*2,F>9*2"


@pytest.mark.parametrize("all_laden", ["play_on", "majority"])
@pytest.mark.parametrize("turns", [100, 399])
def test_holding_all_seven_enemies_wins_even_on_the_limit_turn(turns, all_laden):
    text = f"p0=4>5,E>11*2,{FIVE_CAPTORS} p1=5>6 reserve=0,0 turns={turns}"
    state = play(merchant(text, all_laden=all_laden), "roll 1", "@5", "5>6")
    assert outcome(state) == ("all enemies captured", [1, -1])
    assert not state.is_truncated()


def test_a_freed_token_can_make_the_winning_capture():
    text = f"p1=4>5,{FIVE_CAPTORS} p0=5>6*2,6>7 reserve=0,0 player=1"
    state = play(merchant(text), "roll 1", "@5", "5>6")
    assert outcome(play(state, "6>7")) == ("all enemies captured", [-1, 1])
    assert is_to_roll(play(state, "6>10")) == 0


def test_an_enemy_in_reserve_is_not_yet_held():
    state = merchant(f"p0=4>5,{FIVE_CAPTORS} p1=5>6 reserve=1,1")
    assert legal(play(state, "roll 1", "@5", "5>6")) == starts("ABCDEF")


# Rule 8: deadlock

ONE_STEP_FROM_A_JAM = "+A,B>1,5>4,10>F"


@pytest.mark.parametrize("turns", [100, 399])
@pytest.mark.parametrize(("mover", "returns"), [(0, [1, -1]), (1, [-1, 1])])
def test_when_neither_can_move_the_last_mover_wins_even_on_the_limit_turn(mover, returns, turns):
    sides = f"p{mover}={ONE_STEP_FROM_A_JAM} p{1 - mover}={BOW_JAM}"
    state = merchant(f"{sides} reserve=3,3 player={mover} turns={turns}")
    assert outcome(play(state, "roll 1", "@F", "F>9")) == ("deadlock", returns)


def test_placing_counts_as_moving_last():
    state = play(merchant(f"p0=B>1,5>4,F>9 p1={BOW_JAM} reserve=4,3"), "roll 3")
    assert outcome(play(state, "+A")) == ("deadlock", [1, -1])


def test_being_able_to_place_prevents_a_deadlock():
    state = merchant(f"p0={ONE_STEP_FROM_A_JAM} p1=3>D,C>3,7>8,E>12 reserve=3,3")
    assert legal(play(state, "roll 1", "@F", "F>9", "roll 1")) == starts("BCEF")


@pytest.mark.parametrize(
    ("on_e", "reserve", "ending"), [("11>E", "2,3", None), ("11>E*2", "2,2", "deadlock")]
)
def test_a_move_with_just_one_roll_prevents_a_deadlock(on_e, reserve, ending):
    state = merchant(f"p0={ONE_STEP_FROM_A_JAM},{on_e} p1={BOW_JAM} reserve={reserve}")
    assert play(state, "roll 1", "@F", "F>9").ending() == ending


# The house rule

LAST_PAIR_FOR_THE_LEADER = "p0=4>5,A>1*2,B>2*2,C>3*2 p1=5>6,D>12*2,F>9*2,E>11*2 reserve=0,0"
LAST_PAIR_FOR_THE_TRAILER = "p0=4>5,A>1*2,B>2*2 p1=5>6,C>3*2,D>12*2,F>9*2,E>11*2 reserve=0,0"


def test_by_default_play_goes_on_when_all_are_paired_up():
    state = play(merchant(LAST_PAIR_FOR_THE_LEADER), "roll 1", "@5", "5>6")
    assert (state.scores(), is_to_roll(state)) == ([4, 3], 1)


@pytest.mark.parametrize("turns", [100, 399])
@pytest.mark.parametrize(
    ("text", "returns"),
    [(LAST_PAIR_FOR_THE_LEADER, [1, -1]), (LAST_PAIR_FOR_THE_TRAILER, [-1, 1])],
    ids=["the mover", "the other player"],
)
def test_under_majority_more_prisoners_win_once_all_are_paired_up(text, returns, turns):
    state = play(merchant(f"{text} turns={turns}", all_laden="majority"), "roll 1", "@5", "5>6")
    assert outcome(state) == ("majority of prisoners", returns)


def test_under_majority_play_goes_on_while_anyone_is_unpaired():
    state = merchant(LAST_PAIR_FOR_THE_LEADER, all_laden="majority")
    assert is_to_roll(play(state, "roll 1", "@1", "1>B")) == 1
