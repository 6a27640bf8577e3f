import pytest

from tests.fly.scenarios import plain, several
from tests.helpers import play, random_game
from tests.solo.scenarios import anglers_turn, load, position

MOST_PIKE = {"goal": "most", "of": ["species:pike"], "points": 10}
FIRST = {"goal": "first_to_finish", "points": 10}
EACH_BLUE = {"goal": "each", "of": ["hatch:blue"], "points": 10}
PIKE = "pike/green/0/1"


def dace(**counts):
    return ",".join(several(f"dace/{colour}/0/0", count) for colour, count in counts.items())


def finished(own, anglers, **options):
    text = f"phase=finished rounds=1 dice=- finisher=0 p0.landed={own} angler.landed={anglers}"
    return position(text, components=plain(), **options)


def test_the_angler_scores_its_fish_the_common_goals_and_its_misses():
    text = f"rounds=2 dice=6*4 angler.landed={PIKE} angler.tokens=blue angler.misses=3"
    assert position(text, components=plain(common_goals=[EACH_BLUE])).scores() == [0, 1 + 10 + 6]


def test_only_the_player_has_a_reel_board():
    components = plain(reel_boards=[{"goals": [EACH_BLUE]}] * 4)
    text = f"p0.tokens=blue angler.landed={PIKE} angler.tokens=blue"
    assert position(text, components=components).scores() == [10, 1]


def test_it_shares_a_most_goal_and_then_takes_it_away():
    text = f"p0.landed={PIKE} river=1.1:pike/green,5.1:pike/green"
    state = anglers_turn("1,5", text, components=plain(common_goals=[MOST_PIKE]))
    assert state.scores() == [11, 0]
    state = play(state, "strike hit", "fish 0/1", "deal dace/black")
    assert state.scores() == [11, 11]
    assert play(state, "strike hit", "fish 0/1").scores() == [1, 12]


def test_it_is_a_rival_for_a_most_goal_on_the_players_board_and_does_not_score_it():
    components = plain(reel_boards=[{"goals": [MOST_PIKE]}] * 4)
    text = f"p0.landed={PIKE} angler.landed={PIKE},{PIKE}"
    assert position(text, components=components).scores() == [1, 2]


@pytest.mark.parametrize(("own", "scores"), [(6, [0, 10]), (7, [10, 0])])
def test_it_is_first_to_finish_unless_the_player_already_was(own, scores):
    text = f"p0.landed={dace(green=own)} angler.landed={dace(black=6)} river=1.1:dace/yellow"
    text += " finisher=0" * (own == 7)
    state = anglers_turn("1,5", text, components=plain(common_goals=[FIRST]), miss_points=0)
    assert play(state, "strike hit", "fish 0/0").scores() == scores


@pytest.mark.parametrize(
    ("own", "anglers", "result"),
    [
        (f"{dace(green=6)},{PIKE}", dace(yellow=6), 1),
        (dace(yellow=7), PIKE, -1),
        (dace(green=6, yellow=1), dace(black=6), 1),
        (dace(black=7), dace(yellow=1), -1),
        (dace(green=6, black=1), dace(black=2), -1),
        (dace(green=6, black=1), dace(green=5, black=1), 1),
        (dace(green=6, black=1), dace(green=6, black=1), 0),
    ],
)
def test_the_higher_score_wins_and_ties_go_by_yellow_black_and_green(own, anglers, result):
    assert finished(own, anglers).returns() == [result]


def test_its_misses_can_win_it_the_game():
    text = f"p0.landed={dace(green=6)},{PIKE} finisher=0"
    assert anglers_turn("6*2", text, components=plain(), miss_points=0).returns() == [1]
    assert anglers_turn("6*2", text, components=plain(), miss_points=1).returns() == [-1]


@pytest.mark.parametrize("max_rounds", [2, 100])
def test_rewards_for_score_add_up_to_the_lead_truncated_or_not(max_rounds):
    _, *states = random_game(load(reward="score", max_rounds=max_rounds), seed=1)
    own, anglers = states[-1].scores()
    assert sum(state.rewards()[0] for state in states) == own - anglers != 0
    assert states[-1].is_truncated() == (max_rounds == 2)


def test_it_declares_one_return_that_is_not_zero_sum():
    assert load().return_spec == (False, -1, 1)
    few, many = (load(reward="score", miss_points=points).return_spec for points in (0, 9))
    assert few.low == -few.high == many.low + 9 * 5 * 100
