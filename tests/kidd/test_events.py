"""What the steps of the three games are said to bring about."""

from collections import Counter

import pytest

import kiddfly
from tests.helpers import events_in_a_game, play, told
from tests.kidd.scenarios import STERN_JAM, captain, field, madagascar, merchant


def kinds(state, text):
    return [event[:2] for event in told(state, text)]


def test_a_surrounded_group_is_one_capture():
    assert told(captain("p0=B>1,5>4 p1=+A,4>9 reserve=5,5"), "+F") == [
        ("place", 0, "Player 0 places a token on F."),
        ("capture", 0, "Player 0 surrounds and captures player 1's tokens on A, 9."),
        ("turn", 1, "It is player 1's turn."),
    ]


def test_a_placement_that_loses_the_token_is_the_opponents_capture():
    capture = told(captain("p0=+D p1=B>1,4>9 reserve=6,5"), "+A")[1]
    assert capture == ("capture", 1, "Player 1 surrounds and captures player 0's token on A.")


def test_the_end_says_who_won_why_and_what_the_scores_count():
    assert told(captain("p0=B>1,5>4 p1=+A reserve=5,0"), "4>9")[-1] == (
        "end",
        0,
        "Player 0 wins as the last who can move: the opponent can neither step nor place. "
        "The scores count enemy tokens captured: player 0 has 7, player 1 has 0.",
    )


def test_a_quedah_roll_is_its_players_and_so_is_the_pass_or_the_placement_after_it():
    state = merchant(f"p0={STERN_JAM} p1=5>6 reserve=3,6")
    assert told(state, "roll 2") == [
        ("roll", 0, "Player 0 rolls 2."),
        ("pass", 0, "Player 0 can neither move 2 steps nor place: a pass."),
        ("turn", 1, "It is player 1's turn."),
    ]
    state = merchant(f"p0={STERN_JAM.replace('+A', '1>A')} p1=5>6 reserve=3,6")
    assert kinds(state, "roll 1") == [("roll", 0), ("blocked", 0)]


def test_a_quedah_rescue_is_a_capture_too():
    state = merchant("p0=4>5 p1=5>6*2 reserve=5,6 phase=move roll=1 picked=5")
    assert kinds(state, "5>6") == [("move", 0), ("capture", 0), ("rescue", 0)]
    assert told(play(state, "5>6"), "6>7")[0].text == "Player 0 steps the freed token from 6 to 7."


def test_a_madagascar_capture_may_knock_a_player_out():
    state = play(madagascar("p0=4>5,A>1*3 p1=5>6*13 p2=A>9 reserve=0,0,0", players=3), "@5")
    events = told(state, "5>6")
    assert [event[:2] for event in events] == [
        *[("move", 0), ("capture", 0), ("knockout", 1), ("pass", 1), ("turn", 2)]
    ]
    assert (
        events[1].text == "Player 0 captures player 1's tower of 13 on 6, and now stands 14 high."
    )


def test_a_madagascar_player_who_cannot_act_is_passed_over():
    state = madagascar("p0=+A,+B,+C,+D,+E reserve=2,7")
    assert kinds(state, "+F") == [("place", 0), ("pass", 1), ("turn", 0)]


@pytest.mark.parametrize("seed", range(5))
def test_the_tokens_said_to_be_captured_are_those_that_the_scores_count(seed):
    captured = Counter()
    for _, events, after in events_in_a_game(kiddfly.load_game("loyal_captain_v0"), seed):
        for event in events:
            if event.kind == "capture":
                captured[event.player] += len(event.text.partition(" on ")[2].split(","))
        assert [captured[0], captured[1]] == after.scores()


@pytest.mark.parametrize("seed", range(5))
def test_quedahs_captures_rescues_and_passes_add_up(seed):
    for before, events, after in events_in_a_game(kiddfly.load_game("quedah_merchant_v0"), seed):
        counts = Counter(event[:2] for event in events)
        gains = [counts["capture", seat] - counts["rescue", 1 - seat] for seat in (0, 1)]
        assert [
            now - then for now, then in zip(after.scores(), before.scores(), strict=True)
        ] == gains
        is_idle = all(field(before, key) == field(after, key) for key in ("p0", "p1"))
        is_pass = is_idle and field(before, "turns") != field(after, "turns")
        assert counts["pass", int(field(before, "player"))] == is_pass
