from fractions import Fraction

import pytest

from tests.fly.scenarios import box, odds, seen, shares
from tests.helpers import play
from tests.solo.scenarios import THREE_FISH, anglers_turn, expect, tile_sizes, tokens

ONE_DIE = {"components": box(hatch_tiles=tile_sizes(*[4] * 7))}


def odds_of_a_hook(state):
    """Over all the strike cards that the Angler may yet draw in this round."""
    if "strike hit" not in odds(state):
        return 0
    hit, miss = (Fraction(odds(state)[f"strike {card}"]) for card in ("hit", "miss"))
    return hit + miss * odds_of_a_hook(play(state, "strike miss"))


def test_it_hooks_in_a_column_of_three_fish_with_odds_of_37_in_64():
    assert odds_of_a_hook(anglers_turn("3", THREE_FISH, **ONE_DIE)) == Fraction(37, 64)


def test_it_tries_row_3_first_and_each_draw_is_from_four_fresh_cards():
    state = anglers_turn("3", THREE_FISH, **ONE_DIE)
    for row in (3, 2, 1):
        expect(state, f"player=angler phase=strike cast=3.{row}")
        assert odds(state) == {"strike hit": 0.25, "strike miss": 0.75}
        state = play(state, "strike miss")
    expect(state, "phase=roll angler.misses=1")


def test_it_casts_the_lowest_die_first():
    state = anglers_turn("5,1", "river=1.2:brook/green,5.2:brook/green")
    expect(state, "cast=1.2 dice=5")
    expect(play(state, "strike miss"), "cast=5.2 dice=- angler.misses=1")


def test_it_passes_over_rocks_and_emptied_spaces():
    beside_a_rock = anglers_turn("4", "river=4.1:brook/green,4.3:brook/green", **ONE_DIE)
    expect(play(beside_a_rock, "strike miss"), "cast=4.1")
    assert odds_of_a_hook(beside_a_rock) == Fraction(7, 16)
    expect(anglers_turn("3", "river=3.2:brook/green", **ONE_DIE), "cast=3.2")


def test_a_hit_lands_the_fish_then_takes_a_token_then_deals_and_ends_the_cast():
    state = play(anglers_turn("3", f"{THREE_FISH} tile3=blue,grey*3", **ONE_DIE), "strike hit")
    assert odds(state) == shares("fish", {"2/8": 1, "3/9": 2, "4/11": 1})
    state = play(state, "fish 4/11")
    expect(state, "angler.landed=salmon/yellow/4/11")
    assert odds(state) == shares("hatch", {"blue": 1, "grey": 3})
    assert seen(state)["cast_space"].index(1) == 8
    state = play(state, "hatch grey")
    expect(state, "phase=restock angler.tokens=grey tile3=grey*2,blue")
    assert seen(state)["items"][1][-6:] == tokens(grey=1)
    river = THREE_FISH.replace("salmon/yellow", "brook/black")
    expect(play(state, "deal brook/black"), f"phase=roll angler.misses=- {river}")


def test_it_needs_no_token_to_hook_and_then_takes_none():
    state = play(anglers_turn("3", THREE_FISH, **ONE_DIE), "strike hit", "fish 2/8")
    expect(state, "phase=restock angler.tokens=-")


def test_it_takes_no_rock_card():
    state = anglers_turn("4", "river=4.3:salmon/yellow", **ONE_DIE)
    expect(play(state, "strike hit", "fish 2/8"), "phase=restock piles=3,3,3")


def test_with_the_deck_used_up_its_space_stays_empty():
    fish = [{"species": "brook", "colour": "green", "strength": 1, "points": 1, "count": 15}]
    none = {"common_goals": [], "reel_boards": [{"goals": []}] * 4}
    rocks = {name: {"effect": "drag"} for name in "ABCDEFGHIJKLMNO"}
    spaces = [f"{c}.{r}" for c in range(1, 7) for r in (1, 2, 3)]
    river = [f"{space}:brook/green" for space in spaces if space not in ("2.1", "4.2", "6.3")]
    components = {**ONE_DIE["components"], **none, "fish": fish, "rocks": rocks}
    state = anglers_turn("1", f"river={','.join(river)}", components=components)
    river.remove("1.3:brook/green")
    expect(play(state, "strike hit", "fish 1/1"), f"phase=roll river={','.join(river)}")


@pytest.mark.parametrize("points", [0, 2, 9])
def test_a_cast_with_no_hit_scores_the_miss_points_once(points):
    state = anglers_turn("3", THREE_FISH, miss_points=points, **ONE_DIE)
    state = play(state, "strike miss", "strike miss")
    assert state.scores() == [0, 0]
    assert play(state, "strike miss").scores() == [0, points]


def test_misses_before_a_hit_score_nothing():
    state = anglers_turn("3", THREE_FISH, **ONE_DIE)
    state = play(state, "strike miss", "strike hit", "fish 2/5", "deal brook/green")
    assert state.scores() == [0, 5]


def test_a_cast_at_a_column_with_no_fish_is_a_miss_with_no_card_drawn():
    state = anglers_turn("1,3", THREE_FISH)
    expect(state, "cast=3.3 angler.misses=1")
    assert state.scores() == [0, 2]
