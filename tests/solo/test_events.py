"""What the Silent Angler is said to do."""

import pytest

from fly_envs import random_components
from tests.fly.scenarios import plain, several
from tests.fly.test_events import require_true_accounts
from tests.helpers import play, told
from tests.solo.scenarios import THREE_FISH, anglers_turn, load, position

pytestmark = pytest.mark.slow


def texts(state, text):
    return [event.text.removeprefix("The Silent Angler ") for event in told(state, text)]


def test_each_cast_is_told_even_if_it_takes_no_step():
    state = play(position(f"dice=2,3 die=6 p0.finesse=0 {THREE_FISH}"), "rest")
    assert texts(state, "end") == [
        "Player 0 ends the turn.",
        "It is the Silent Angler's turn.",
        "casts to column 2.",
        "No bite: the column has no fish.",
        "scores 2 points for a cast with no hit, and has 2.",
        "casts to column 3.",
    ]


def test_its_catch_is_its_own():
    state = anglers_turn("3,5", f"{THREE_FISH} tile3=blue")
    assert texts(state, "strike miss") == ["draws a miss at the yellow salmon in row 3."]
    events = told(play(state, "strike miss", "strike hit"), "fish 2/5")
    assert [event[:2] for event in events] == [("hook", 1), ("land", 1), ("points", 1)]


def test_the_end_says_what_its_score_is_made_of():
    text = f"finisher=0 p0.landed={several('dace/green/0/0', 7)} dice=2,2 die=6 p0.finesse=0"
    end = told(play(position(text, components=plain()), "rest"), "end")[-1]
    assert (end.player, end.text.partition(".")[0]) == (
        1,
        "The Silent Angler wins with the highest score, 4 points",
    )
    assert end.text.endswith("has 4: 0 for 0 fish, 0 for goals, 4 for 2 casts with no hit.")


@pytest.mark.parametrize("seed", range(8))
def test_the_accounts_of_a_whole_day_add_up(seed):
    game = load(components=random_components(seed), miss_points=seed)
    counts, last = require_true_accounts(game, seed)
    assert counts["no_bite", 1] == last.missed_casts
    assert counts["cast", 1] == last.missed_casts + counts["land", 1]
