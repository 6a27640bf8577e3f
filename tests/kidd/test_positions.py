"""Position text: what it may leave out, and each way that it can be wrong."""

import json
import re

import pytest

import kiddfly
from tests.helpers import DATA, legal
from tests.kidd.scenarios import BOW_JAM, STERN_JAM, captain, madagascar, merchant

SAMPLES = [
    line.split(" | ")
    for line in (DATA / "formats" / "kidd_positions_1.txt").read_text("utf-8").splitlines()
    if not line.startswith("#")
]


def sample_id(sample):
    return f"{sample[1].split()[0]}-{sample[1].partition('phase=')[2]}"


@pytest.mark.parametrize("sample", SAMPLES, ids=sample_id)
def test_positions_from_the_first_release_keep_their_meaning(sample):
    options, text, meaning = sample
    state = kiddfly.load_game(text.split()[0], **json.loads(options)).state_from_text(text)
    if state.is_terminal():
        assert f"{state.ending()}: {' '.join(f'{r:g}' for r in state.returns())}" == meaning
    else:
        assert legal(state) == set(meaning.split(", "))
    assert state.to_text() == text


@pytest.mark.parametrize(
    ("setup", "options", "rest"),
    [
        (captain, {}, "turns=0 player=0 phase=turn"),
        (merchant, {}, "turns=2 player=0 phase=roll"),
        (merchant, {"opening": 3}, "turns=6 player=0 phase=roll"),
        (madagascar, {}, "turns=2 player=0 phase=turn"),
    ],
)
def test_fields_that_are_left_out_take_their_defaults(setup, options, rest):
    state = setup("p0=+A reserve=6,7", **options)
    assert state.to_text() == f"{state.game.id} p0=+A p1=- reserve=6,7 {rest}"


@pytest.mark.parametrize(
    "text",
    [
        "reserve=5,5 phase=move picked=A roll=2 p1=5>6 p0=4>5*2,+A",
        "P0=+a,4>5*2 P1=5>6 Reserve=5,5 Phase=MOVE Roll=2 Picked=a",
        "  p0=+A*1,4>5*2\tp1=5>6 \u3000reserve=5,5\r\nphase=move roll=2 picked=A\n",
        "ｐ０＝＋Ａ，４＞５＊２ p1=5>6 reserve=５,５ phase=move roll=2 picked=Ａ",
    ],
    ids=["order", "case", "spacing", "full width"],
)
def test_how_it_is_typed_does_not_matter(text):
    assert merchant(text) == merchant("p0=+A,4>5*2 p1=5>6 reserve=5,5 phase=move roll=2 picked=A")


def refused(complaint):
    return pytest.raises(kiddfly.InputError, match=re.escape(complaint))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "must begin with loyal_captain_v0, not ''"),
        ("reserve=7,7", "must begin with loyal_captain_v0, not 'reserve=7,7'"),
        ("madagascar_v0 reserve=7,7", "must begin with loyal_captain_v0, not 'madagascar_v0'"),
        (None, "a position is a State or its text, not None"),
    ],
)
def test_the_text_must_begin_with_its_game(text, complaint):
    with refused(complaint):
        kiddfly.load_game("loyal_captain_v0").state_from_text(text)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("p0=+A +B reserve=5,7", "'+B' is not of the form key=value, with no spaces"),
        ("reserve=7,7 RESERVE=7,7", "RESERVE is given twice"),
        ("reserve=7,7 p2=+A", "unknown field 'p2'; the fields are p0, p1, reserve, turns, player"),
        ("reserve=7,7 roll=1", "unknown field 'roll'"),
        ("p0=+A", "reserve must be given, as 2 numbers"),
        ("reserve=7,7,7", "reserve must be given, as 2 numbers"),
        ("reserve=8,7", "reserve must be a whole number from 0 to 7, not 8"),
        ("reserve=7,-1", "reserve must be a whole number from 0 to 7, not '-1'"),
        ("reserve=7,7 turns=401", "turns must be a whole number from 0 to 400, not 401"),
        ("reserve=7,7 turns=1.5", "turns must be a whole number from 0 to 400, not '1.5'"),
        (f"reserve=7,7 turns={10**30}", "turns must be a whole number from 0 to 400"),
        ("reserve=7,7 player=2", "player must be a whole number from 0 to 1, not 2"),
        ("reserve=7,7 phase=roll", "phase must be one of turn, won, truncated, not 'roll'"),
        ("p0=+Z reserve=6,7", "'+Z' is not a token on the deck galley; write +A or 5>6"),
        ("p0=+A, reserve=6,7", "'' is not a token on the deck galley"),
        ("p0=+5 reserve=6,7", "a token on 5 is one of 2>5, 4>5, 6>5"),
        ("p0=1>5 reserve=6,7", "a token on 5 is one of 2>5, 4>5, 6>5"),
        ("p0=A reserve=6,7", "a token on A is one of 1>A, 9>A, +A"),
        ("p0=4>5 p1=6>5 reserve=6,6", "two tokens are on 5"),
        ("p0=+A,+A reserve=5,7", "two tokens are on A"),
        ("p0=4>5*2 reserve=6,6", "the height of 4>5 must be 1, not 2"),
        ("p0=+A reserve=7,7", "more tokens on the deck and in reserve than the game has"),
        ("p0=+A p1=B>1,F>9 reserve=6,5", "a surrounded group is still on the deck"),
        ("p0=1>A p1=A>9 reserve=0,6", "the player to move has no legal action"),
        ("reserve=7,7 phase=won", "the tokens do not show that ending"),
        ("reserve=7,7 turns=400", "the turn count does not fit max_turns"),
        ("reserve=7,7 turns=399 phase=truncated", "the turn count does not fit max_turns"),
        ("reserve=7,7 turns=400 phase=truncated player=1", "that player cannot be the one"),
        ("reserve=7,7 forfeit=1", "only the player to move can forfeit"),
        ("reserve=7,7 forfeit=2", "forfeit must be a whole number from 0 to 1, not 2"),
        ("reserve=7,0 phase=won forfeit=0", "only the player to move can forfeit"),
    ],
)
def test_a_wrong_loyal_captain_position_says_why(text, complaint):
    with refused(complaint) as raised:
        captain(text)
    assert str(raised.value).startswith("not a valid loyal_captain_v0 position: ")


PAIR = "p0=4>5 p1=+D reserve=6,6"
ALL_HELD = "p0=A>1*2,B>2*2,C>3*2,5>6*2,F>9*2,E>11*2,D>12*2 reserve=0,0"
ALL_PAIRED = "p0=A>1*2,B>2*2,5>6*2 p1=C>3*2,F>9*2,E>11*2,D>12*2 reserve=0,0"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("p0=4>5 reserve=6,6", "do not add up"),
        ("p0=4>5*2 reserve=6,7", "do not add up"),
        ("p0=5>6*2 reserve=6,6 phase=rescue picked=6", "do not add up"),
        ("p0=4>5*3 reserve=6,5", "the height of 4>5 must be a whole number from 1 to 2, not 3"),
        ("p0=+A*2 reserve=6,6", "under a fresh token"),
        (f"{PAIR} phase=pick", "`roll` must be given in the pick and move phases only"),
        (f"{PAIR} roll=1", "`roll` must be given in the pick and move phases only"),
        (f"{PAIR} phase=pick roll=4", "roll must be a whole number from 1 to 3, not 4"),
        (f"{PAIR} phase=move roll=1", "picked must be given in the move"),
        (f"{PAIR} phase=pick roll=1 picked=5", "picked must be given in the move"),
        (f"{PAIR} phase=move roll=1 picked=Z", "picked must be one of A, B, C, D, E, F, 1, 2"),
        (f"{PAIR} phase=move roll=1 picked=6", "`picked` must be the mover's token"),
        (f"{PAIR} phase=move roll=1 picked=D", "`picked` must be the mover's token"),
        ("p0=4>5 p1=+D reserve=5,6 phase=rescue picked=5", "`picked` must be the mover's token"),
        ("p0=1>A p1=F>9 reserve=6,6 phase=pick roll=1", "no legal action"),
        ("p0=1>A p1=F>9 reserve=6,6 phase=move roll=1 picked=A", "no legal action"),
        ("p0=5>6*2 p1=8>7,F>10 reserve=5,4 phase=rescue picked=6", "no legal action"),
        ("p0=+A p1=+D reserve=6,6 phase=place", "no legal action"),
        (f"{PAIR} forfeit=0", "only the player to move can forfeit"),
        ("p0=+A reserve=6,7 turns=1 player=1", "opening"),
        ("p0=+A reserve=6,7 turns=1 player=0 phase=place", "opening"),
        ("p0=4>5 reserve=6,7 turns=1 player=1 phase=place", "opening"),
        (ALL_HELD, "the game would already be over"),
        (f"p0={STERN_JAM} p1={BOW_JAM} reserve=3,3", "the game would already be over"),
        (f"{ALL_HELD} phase=won player=1", "the tokens do not show that ending"),
        (f"{ALL_PAIRED} phase=majority player=1", "the tokens do not show that ending"),
        (f"{PAIR} phase=won", "the tokens do not show that ending"),
        (f"{PAIR} phase=deadlock", "the tokens do not show that ending"),
        (f"{PAIR} phase=drawn", "phase must be one of roll, pick, move, rescue, place, won"),
    ],
)
def test_a_wrong_quedah_merchant_position_says_why(text, complaint):
    with refused(complaint):
        merchant(text)


@pytest.mark.parametrize(
    ("rest", "complaint"),
    [("", "would already be over"), ("phase=majority player=0", "do not show that ending")],
)
def test_under_majority_a_paired_up_position_must_name_its_winner(rest, complaint):
    with refused(complaint):
        merchant(f"{ALL_PAIRED} {rest}", all_laden="majority")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("p0=4>5*2 p1=+D reserve=6,6", "do not add up"),
        ("p0=4>5 p1=+D reserve=5,6", "do not add up"),
        ("p0=4>5*0 reserve=7,7", "the height of 4>5 must be a whole number from 1 to 18, not 0"),
        ("p0=4>5*19 reserve=0,0", "the height of 4>5 must be a whole number from 1 to 18, not 19"),
        ("p0=4>5* reserve=6,7", "the height of 4>5 must be a whole number from 1 to 18, not ''"),
        ("p0=+A*2 reserve=6,6", "under a fresh token"),
        (f"{PAIR} roll=1", "unknown field 'roll'"),
        (f"{PAIR} phase=move", "picked must be given in the move"),
        (f"{PAIR} phase=move picked=D", "`picked` must be the mover's token"),
        (f"{PAIR} phase=place", "opening"),
        ("reserve=7,7 turns=0", "opening"),
        ("p0=1>A p1=F>9*13 reserve=0,0", "no legal action"),
        ("p0=4>5*14 reserve=0,0", "the game would already be over"),
        ("p0=4>5*14 reserve=0,0 phase=won player=1", "the game would already be over"),
        (f"{PAIR} phase=won", "the tokens do not show that ending"),
        (f"{PAIR} phase=drawn", "the tokens do not show that ending"),
    ],
)
def test_a_wrong_madagascar_position_says_why(text, complaint):
    with refused(complaint):
        madagascar(text)


def test_a_position_is_read_with_the_deck_and_options_of_the_game_that_loads_it():
    with refused("'5>6' is not a token on the deck wheel"):
        captain("p0=5>6 reserve=6,7", deck="wheel")
    with refused("turns must be a whole number from 0 to 10"):
        captain("reserve=7,7 turns=11", max_turns=10)
    with refused("reserve must be a whole number from 0 to 6"):
        madagascar("reserve=7,7,7", players=3)
