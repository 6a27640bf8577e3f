"""Casting, strikes, drifts and hooking."""

from collections import Counter

import pytest

from tests.fly.scenarios import (
    BLACK,
    ON_GREEN,
    THREE_MATCHES,
    box,
    expect,
    field,
    odds,
    offered,
    plain,
    position,
    shares,
    with_rocks,
)
from tests.helpers import legal, play

MISS, HIT = "strike miss", "strike hit"


def struck(space, text="", face="brook/green", **options):
    """A hit on the fish in this space."""
    column, row = space.split(".")
    state = position(f"die={column} tile{column}=blue river={space}:{face} {text}", **options)
    return play(state, f"cast {row}", HIT)


def hooked(space, text="", **options):
    return play(struck(space, text, **options), "fish 1/2")


@pytest.mark.parametrize(
    ("line", "actions"),
    [("", {"cast 1", "cast 2", "cast 3", "rest"}), (ON_GREEN, {"reel", "rest"})],
)
def test_a_die_casts_with_an_empty_line_reels_with_a_fish_and_may_always_rest(line, actions):
    assert legal(position(f"die=3 p0.finesse=0 {line}")) == actions


@pytest.mark.parametrize(("die", "row"), [(2, 3), (5, 1), (6, 2)])
def test_the_fly_lands_in_the_dies_column_and_the_chosen_row(die, row):
    expect(play(position(f"die={die}"), f"cast {row}"), f"cast={die}.{row} p0.total={die}")


@pytest.mark.parametrize(
    ("text", "phase"),
    [
        ("river=4.1:brook/green tile4=blue", "strike"),
        ("river=4.1:brook/green tile4=grey*2,blue", "strike"),
        ("river=4.1:brook/green tile4=grey,green", "drift"),
        ("river=4.1:brook/green tile3=blue tile5=blue tile7=blue", "drift"),
        ("river=4.1:brook/green tile4=grey p1.fly=grey", "drift"),
        ("river=4.3:brook/green tile4=blue", "drift"),
    ],
)
def test_a_space_matches_with_a_fish_and_the_flys_colour_on_its_columns_tile(text, phase):
    expect(play(position(f"die=4 {text}"), "cast 1"), f"phase={phase}")


@pytest.mark.parametrize("actions", [["take 4", "cast 2"], ["take 5", "cast 1", "drift 2"]])
def test_the_fly_may_land_or_drift_on_rocks_which_never_match(actions):
    state = play(position("dice=4,5 tile4=blue"), *actions)
    expect(state, "cast=4.2 phase=drift")
    assert "finesse strike" not in legal(state)


@pytest.mark.parametrize(("row", "rows"), [(1, "12"), (2, "123"), (3, "23")])
def test_the_fly_must_drift_one_column_down_to_the_same_or_a_neighbouring_row(row, rows):
    state = play(position("die=5 p0.finesse=4"), f"cast {row}")
    assert legal(state) == {f"drift {row}" for row in rows}
    expect(play(state, "drift 2"), "cast=4.2")


@pytest.mark.parametrize(("die", "drifts"), [(1, 0), (2, 1), (3, 2), (6, 2)])
def test_a_cast_stops_by_itself_after_two_drifts_or_at_column_one(die, drifts):
    state = play(position(f"die={die}"), "cast 2", *["drift 2"] * drifts)
    expect(state, "player=1 phase=turn p0.line=-")


def test_one_strike_card_is_drawn_on_landing_and_two_after_a_drift_from_one_deck():
    state = play(position(THREE_MATCHES), "cast 3")
    assert odds(state) == {HIT: 1 / 4, MISS: 3 / 4}
    state = play(state, MISS, "drift 3")
    assert odds(state) == {HIT: 1 / 3, MISS: 2 / 3}
    state = play(state, MISS)
    assert odds(state) == {HIT: 1 / 2, MISS: 1 / 2}
    assert odds(play(state, MISS, "drift 3")) == {HIT: 1}


def test_three_matching_spaces_hook_with_odds_of_a_quarter_a_half_and_a_quarter():
    def hooks(state, chance):
        if field(state, "phase") == "fish":
            return Counter({field(state, "cast"): chance})
        branches = odds(state) or {"drift 3": 1}
        return sum((hooks(play(state, t), chance * p) for t, p in branches.items()), Counter())

    found = hooks(play(position(f"{THREE_MATCHES} p0.finesse=0"), "cast 3"), 1)
    assert found == pytest.approx({"3.3": 1 / 4, "2.3": 1 / 2, "1.3": 1 / 4}, abs=1e-15)


def test_drawing_stops_at_the_hit():
    state = play(position(THREE_MATCHES), "cast 3", MISS, "drift 3", HIT)
    expect(state, "phase=fish cast=2.3")


def test_the_strike_deck_is_shuffled_again_for_the_next_cast():
    state = position("die=1 dice=1 tile1=blue river=1.3:brook/green p0.finesse=0")
    assert odds(play(state, "cast 3", MISS, "take 1", "cast 3"))[HIT] == 1 / 4


def test_further_strike_cards_are_bought_one_at_a_time_after_misses():
    state = play(position(f"{THREE_MATCHES} p0.finesse=2"), "cast 3", MISS)
    assert legal(state) == {"drift 2", "drift 3", "finesse strike"}
    state = play(state, "finesse strike")
    assert odds(state)[HIT] == 1 / 3
    state = play(state, MISS, "finesse strike", MISS)
    expect(state, "p0.finesse=0 cast=3.3")
    assert legal(state) == {"drift 2", "drift 3"}


def test_a_strike_card_may_be_bought_on_the_last_space_so_stop_is_a_choice():
    state = play(position(f"{THREE_MATCHES} die=1"), "cast 3", MISS)
    assert legal(state) == {"finesse strike", "stop"}
    expect(play(state, "stop"), "player=1 p0.finesse=1")
    expect(play(state, "finesse strike", MISS), "player=1 p0.finesse=0")


def test_no_other_bonus_action_interrupts_a_cast():
    state = play(position("die=5 p0.finesse=3 p0.momentum=1 p0.rocks=E tile1=blue"), "cast 1")
    assert legal(state) == {"drift 1", "drift 2"}
    state = play(state, "drift 1", "drift 1")
    assert {"momentum use", "skill E", "finesse fly grey", "end"} <= legal(state)


def test_extra_strikes_add_up_on_the_first_matching_space():
    state = position(f"{THREE_MATCHES} p0.rocks=I p0.momentum=5")
    state = play(state, "skill I", "momentum use", "cast 3", MISS, MISS, MISS)
    expect(state, "phase=drift cast=3.3")


def test_extra_strikes_wait_for_the_first_matching_space():
    state = position(f"{THREE_MATCHES} tile3=- p0.rocks=I")
    state = play(state, "skill I", "cast 3", "drift 3", MISS, MISS, MISS)
    expect(state, "phase=drift cast=2.3")


def test_extra_strikes_are_not_drawn_again_on_a_later_space():
    state = play(position(f"{THREE_MATCHES} p0.rocks=I"), "skill I", "cast 3", MISS, MISS)
    expect(play(state, "drift 3"), "draws=2")


def test_a_great_many_extra_strikes_make_the_hit_certain():
    huge = {"effect": "extra_strike", "amount": 15}
    state = position(f"{THREE_MATCHES} p0.rocks=A,B", components=with_rocks(A=huge, B=huge))
    assert odds(play(state, "skill A", "skill B", "cast 3", MISS, MISS, MISS)) == {HIT: 1}


@pytest.mark.parametrize(("amount", "drifts"), [(1, 4), (2, 5), (15, 5)])
def test_extra_drifts_add_up_and_are_compulsory_as_far_as_column_one(amount, drifts):
    components = with_rocks(A={"effect": "extra_drift", "amount": amount})
    state = position("die=6 p0.rocks=A,J", components=components)
    state = play(state, "skill A", "skill J", "cast 2")
    for _ in range(drifts):
        assert legal(state) == {"drift 1", "drift 2", "drift 3"}
        state = play(state, "drift 2")
    expect(state, "player=1")


@pytest.mark.parametrize("actions", [["rest", "end"], ["cast 2"]])
def test_unspent_extras_do_not_outlast_the_turn(actions):
    state = play(position("die=1 p0.rocks=I,J"), "skill I", "skill J", *actions)
    expect(state, "player=1 extra_strikes=0 extra_drifts=0")


def test_a_hit_turns_the_fish_over_then_takes_a_token_then_a_rock_then_restocks():
    state = struck("3.1", "tile3=grey,blue*2")
    expect(state, "phase=fish p0.line=- p0.tokens=-")
    state = play(state, "fish 2/3")
    expect(state, "phase=rock p0.line=brook/green/2/3 p0.tokens=blue tile3=grey,blue river=-")
    state = play(state, "rock K")
    expect(state, "phase=restock p0.rocks=K piles=2,3,3")
    expect(play(state, "deal salmon/black"), "river=3.1:salmon/black player=1")


@pytest.mark.parametrize(
    ("text", "backs"),
    [
        ("", {"1/2": 3, "2/3": 2}),
        ("river=3.3:brook/green,1.1:brook/green", {"1/2": 3, "2/3": 2}),
        ("p1.landed=brook/green/1/2,rainbow/green/2/3", {"1/2": 2, "2/3": 2}),
        ("p0.landed=brook/green/2/3 p1.line=brook/green/2/3 p1.laps=1", {"1/2": 3}),
    ],
)
def test_the_back_is_drawn_among_that_species_and_colour_not_yet_turned_over(text, backs):
    assert odds(struck("3.3", text)) == shares("fish", backs)


@pytest.mark.parametrize(
    ("face", "back", "laps"),
    [("brook/green", "1/2", 1), ("brown/black", "2/5", 2), ("salmon/yellow", "4/11", 3)],
)
def test_a_hooked_fish_needs_laps_by_its_colour_from_space_one_with_drag_off(face, back, laps):
    state = play(struck("3.3", face=face), f"fish {back}")
    expect(state, f"p0.line={face}/{back} p0.laps={laps} p0.handle=1 p0.drag=0")


def test_the_token_comes_from_the_column_where_the_fish_is_hooked_and_scores_at_once():
    state = play(position(THREE_MATCHES), "cast 3", MISS, "drift 3", HIT, "fish 2/5")
    expect(state, f"tile3=blue tile2=- p0.tokens=blue p0.line={BLACK}")
    assert state.scores() == [1, 0]  # board 1 pays 1 for a blue token


@pytest.mark.parametrize(
    ("spaces", "piles"),
    [("1.1 3.1 2.2", "2,3,3"), ("3.2 5.2 4.1 4.3", "3,2,3"), ("5.3 6.2", "3,3,2")],
)
def test_a_rock_card_comes_from_the_pile_beside_the_fish(spaces, piles):
    for space in spaces.split():
        expect(play(hooked(space), "rock K"), f"piles={piles}")


@pytest.mark.parametrize("space", ["1.2", "1.3", "2.3", "3.3", "5.1", "6.1"])
def test_a_diagonal_or_distant_pile_gives_no_card(space):
    expect(hooked(space), "phase=restock piles=3,3,3")


def test_an_empty_pile_gives_no_card():
    expect(hooked("3.1", "piles=0,3,3 p1.rocks=A,B,C"), "phase=restock")


def test_a_rock_card_is_drawn_among_all_that_nobody_has_drawn():
    assert odds(hooked("3.2", "p0.rocks=K p1.rocks=A,P")) == shares("rock", "BCDEFGHIJLMNO")


@pytest.mark.parametrize(
    ("columns", "text", "piles"),
    [
        ([2, 4, 6], "", "2,3,3"),
        ([4, 2, 6], "", "2,3,3"),
        ([6, 4, 2], "", "3,2,3"),
        ([2, 4, 6], "piles=0,3,3 p1.rocks=A,B,C", "0,2,3"),
    ],
)
def test_of_two_piles_the_first_in_the_file_with_cards_gives_the_only_card(columns, text, piles):
    components = box(rock_spaces=[{"column": column, "row": 1} for column in columns])
    state = play(hooked("3.1", text, components=components), "rock K")
    expect(state, f"piles={piles} phase=restock")


def test_with_the_deck_used_up_the_space_stays_empty_and_no_longer_matches():
    fish = [{"species": "brook", "colour": "green", "strength": 1, "points": 2, "count": 15}]
    spaces = {f"{c}.{r}" for c in range(1, 7) for r in range(1, 4)} - {"2.1", "4.2", "6.3"}
    river = ",".join(f"{space}:brook/green" for space in sorted(spaces))
    components = plain(fish=fish)
    text = f"river={river} tile3=blue*2 dice=3 p0.finesse=0"
    state = hooked("3.3", text, components=components)
    expect(state, f"player=1 river={river.replace('3.3:brook/green,', '')}")
    assert offered(play(state, "take 3", "cast 3"), "drift") == {"2", "3"}
