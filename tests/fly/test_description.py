"""What the game tells a model about a position."""

import itertools
import random

import pytest

from fly_envs import random_components
from tests.entities import features
from tests.fly.scenarios import ON_BLACK, ON_GREEN, THREE_MATCHES, field, load, odds, position
from tests.helpers import legal, play, random_game

pytestmark = pytest.mark.slow  # `describe` is compiled anew, with bounds checks


@pytest.mark.parametrize("line", [ON_GREEN, ON_BLACK, f"{ON_BLACK} p0.drag=1"])
def test_a_die_lands_a_fish_if_reeling_does(line):
    for die, handle in itertools.product(range(1, 7), range(1, 6)):
        state = position(f"{line} die={die} p0.handle={handle}")
        [game] = features(state, "game")
        assert game["lands"] == (field(play(state, "reel"), "p0.landed") != "-"), (die, handle)


def odds_of_a_hit(state):
    """For an angler who stays in row 3."""
    if "strike hit" in legal(state):
        miss = odds(state).get("strike miss", 0)
        return 1 - miss + (miss and miss * odds_of_a_hit(play(state, "strike miss")))
    step = legal(state) & {"cast 3", "drift 3"} if state.current_player() == 0 else ()
    return odds_of_a_hit(play(state, *step)) if step else 0


@pytest.mark.parametrize("change", ["", "tile2=grey", "tile3=grey tile1=grey", "extra_strikes=1"])
@pytest.mark.parametrize("played", [[], ["cast 3"]])
def test_the_odds_of_a_hit_are_those_of_the_strike_cards(change, played):
    state = play(position(f"{THREE_MATCHES} p0.finesse=0 {change}"), *played)
    assert features(state, "game")[0]["hit"] == pytest.approx(12 * odds_of_a_hit(state), abs=0.5)


def test_what_a_fish_is_sure_to_bring_is_what_landing_it_scores():
    bonuses = []
    for seed in range(12):
        game = load(components=random_components(seed), players=random.Random(seed).randint(2, 4))
        for state in random_game(game, seed):
            if "reel" not in legal(state):
                continue
            seat, after = state.current_player(), play(state, "reel")
            if field(after, f"p{seat}.landed") != field(state, f"p{seat}.landed"):
                [angler] = features(state, "anglers", seat=seat)
                bonus = after.scores()[seat] - state.scores()[seat] - angler["line_points"]
                assert angler["line_sure"] == min(4 * bonus, 127), state.to_text()
                bonuses.append(bonus)
    assert len(set(bonuses)) > 3
