"""Position text, the observation and the views."""

import numpy as np
import pytest

import kiddfly
from tests.fly.scenarios import GREEN, plain, seen, several
from tests.helpers import DATA, random_game
from tests.solo.scenarios import THREE_FISH, anglers_turn, load, position, split

CASTING = f"player=angler phase=strike dice=5 cast=3.3 {THREE_FISH}"


def test_the_samples_of_format_1_load():
    for line in (DATA / "formats" / "solo_positions_1.txt").read_text().splitlines():
        assert load().state_from_text(line).to_text() == line
    record = kiddfly.GameRecord.load(DATA / "formats" / "solo_record_1.json")
    assert record.final_state().ending() == "seventh fish"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("p1.fly=blue", "p1.fly"),
        ("discards=blue", "discards"),
        ("angler.rocks=A", "angler.rocks"),
        ("player=1", "player takes 0, angler"),
        ("piles=4,3,2", "piles must be .* 0 to 3"),
        ("tile1=blue*3 tile2=blue*3", "more than 5"),
        ("dice=6*6", "dice left and taken"),
        ("dice=6*2", "dice left and taken"),
        ("phase=hatch rounds=1 dice=-", "no token is drawn from the bag after setup"),
        ("angler.tokens=blue", "more tokens than fish"),
        ("angler.misses=1", "more casts than fit"),
        ("finisher=angler", "finisher"),
        ("player=angler dice=5", "cast does not fit"),
        (f"{CASTING} cast=1.1", "cast does not fit"),
        (f"{CASTING} misses=1", "cast does not fit"),
        (f"{CASTING} phase=restock", "cast does not fit"),
        (f"{CASTING} phase=hatch cast=5.1 angler.landed={GREEN}", "nothing to draw"),
        (f"{CASTING} phase=hatch cast=5.1 tile5=blue", "more tokens than fish"),
        (f"{CASTING} dice=1", "dice left and taken"),
        (f"{CASTING} dice=5*2", "dice left and taken"),
        (f"{CASTING} die=2", "do not fit this phase"),
        (f"{CASTING} rounds=100", "max_rounds"),
    ],
)
def test_an_impossible_position_is_refused_with_its_cause(text, complaint):
    with pytest.raises(kiddfly.InputError, match=complaint):
        position(text)


@pytest.mark.parametrize(("fish", "text"), [(7, ""), (15, CASTING.replace(THREE_FISH, ""))])
def test_the_angler_cannot_be_given_more_fish_than_play_could_hold(fish, text):
    cards = ",".join([several("dace/green/0/0", fish - 1), "dace/black/0/0"])
    text += f" river=3.3:pike/green finisher=angler angler.landed={cards}"
    with pytest.raises(kiddfly.InputError, match="finisher"):
        position(text, components=plain())


def test_the_observation_has_rows_only_for_those_who_play():
    parts = load().split_observation(position().observation(0))
    assert [len(parts[name]) for name in ("score", "items", "fly", "rocks")] == [2, 2, 1, 1]


def test_the_observation_shows_the_anglers_catch_its_misses_and_the_options():
    text = f"rounds=40 dice=6*4 angler.landed={GREEN} angler.tokens=grey angler.misses=130"
    view = seen(position(text, miss_points=3, reward="score"))
    assert view["landed"] == [0, 1]
    assert np.flatnonzero(view["items"][1]).tolist() == [0, 8, 12]
    assert view["missed_casts"] == [127, 0, 1, 2]
    assert view["score"][1] == [127, 0, *divmod(3 + 3 * 130, 128)]
    assert (view["miss_points"], view["pays_score"]) == ([3], [1])


def test_counts_beyond_an_observations_reach_stay_inside_its_space():
    text = "rounds=999999 angler.misses=4999995"
    state = position(text, max_rounds=10**6, miss_points=9)
    assert seen(state)["score"][1] == seen(state)["missed_casts"] == [127] * 4
    assert state.scores() == [0, 44_999_955]


@pytest.mark.parametrize(
    "change", ["flipped=2", "p0.board=3", "p0.finesse=2", "piles=3,2,3 p0.rocks=A"]
)
def test_the_observation_shows_what_random_play_seldom_changes_alone(change):
    assert seen(position(change)) != seen(position())


def test_the_text_view_names_the_angler_and_has_no_bag():
    state = anglers_turn("1,3", THREE_FISH)
    assert "The Silent Angler: score 2, missed casts 1 at 2 points each" in state.render()
    assert state.render().endswith("The Silent Angler draws a strike card.")
    assert not any(word in state.render() for word in ("Player 1", "Bag", "dice total"))


@pytest.mark.parametrize(
    ("anglers", "verdict"),
    [
        ("-", "Player 0 wins."),
        ("pike/green/0/1", "The Silent Angler wins."),
        (several("dace/green/0/0", 7), "Player 0 and the Silent Angler share the win."),
    ],
)
def test_the_text_view_says_who_won(anglers, verdict):
    text = f"phase=finished rounds=1 dice=- finisher=0 p0.landed={several('dace/green/0/0', 7)}"
    assert verdict in position(f"{text} angler.landed={anglers}", components=plain()).render()


def test_each_phase_of_each_side_is_drawn_differently_at_one_size():
    states = {
        tuple(split(s.to_text())[k] for k in ("phase", "player")): s for s in random_game(load(), 3)
    }
    assert sum(player == "angler" for _, player in states) == 4
    pictures = [state.picture() for state in states.values()]
    assert len({picture.size for picture in pictures}) == 1
    assert len({picture.tobytes() for picture in pictures}) == len(pictures)
