from collections import Counter
from itertools import groupby

import pytest

import kiddfly
from tests.fly.scenarios import GREEN, box, odds, plain, seen, several, shares
from tests.helpers import legal, play
from tests.solo.scenarios import (
    anglers_turn,
    expect,
    load,
    position,
    rest,
    set_up,
    tile_sizes,
    tokens,
)

SIX_FISH = several("dace/green/0/0", 6)


def runs(steps):
    return [(verb, len(list(run))) for verb, run in groupby(step.split()[0] for step in steps)]


def test_setup_deals_the_river_one_board_and_thirty_tokens_and_then_rolls():
    steps, state = set_up(load())
    assert runs(steps) == [("deal", 15), ("board", 1), ("hatch", 30), ("roll", 5)]
    assert state.game.num_players == 1
    assert state.current_player() == 0
    assert all(text.startswith("fly ") for text in legal(state))


def test_each_rock_pile_has_three_cards_on_the_files_spaces():
    spaces = [{"column": 1, "row": row} for row in (1, 2, 3)]
    _, state = set_up(load(components=box(rock_spaces=spaces)))
    assert seen(state)["piles"] == [3, 3, 3] + [0] * 15


def test_the_bag_holds_five_of_each_colour():
    steps, _ = set_up(load())
    assert set(Counter(step for step in steps if "hatch" in step).values()) == {5}
    state = play(load().new_initial_state(), *steps[:16], *["hatch blue"] * 4)
    assert odds(state)["hatch blue"] == 1 / 26


def test_the_tiles_have_their_four_player_sizes():
    _, state = set_up(load(components=box(hatch_tiles=tile_sizes(1, 2, 3, 4, 5, 6, 7))))
    assert [sum(tile) for tile in seen(state)["tiles"]] == [1, 2, 3, 4, 5, 6, 7]


def test_tiles_stay_short_when_the_bag_runs_out_and_the_dice_follow_the_size():
    steps, state = set_up(load(components=box(hatch_tiles=tile_sizes(*[8] * 7))))
    assert [sum(tile) for tile in seen(state)["tiles"]] == [8, 8, 8, 6, 0, 0, 0]
    assert runs(steps)[-1] == ("roll", 8)


@pytest.mark.parametrize(("size", "dice"), [(1, 4), (3, 4), (4, 4), (5, 5), (8, 8)])
def test_the_waiting_tile_gives_the_number_of_dice_and_four_is_the_least(size, dice):
    steps, _ = set_up(load(components=box(hatch_tiles=tile_sizes(*[2] * 6, size))))
    assert runs(steps)[-1] == ("roll", dice)


def test_the_next_round_has_the_dice_of_the_tile_that_then_waits():
    state = play(anglers_turn("6*2"), *["roll 1"] * 3)
    assert state.is_chance_node()
    expect(play(state, "roll 1"), "phase=turn rounds=1 dice=1*4")


def test_the_player_takes_three_turns_and_the_angler_the_rest():
    state = position("dice=3*2,6*3 river=3.3:brook/green")
    for left in (3, 2, 1):
        assert (state.current_player(), seen(state)["dice_to_take"]) == (0, [left])
        for stage in (state, play(state, "take 6"), play(state, "take 6", "rest")):
            assert stage.render().endswith(f"This is turn {4 - left} of 3.")
        state = rest(state)
    expect(state, "player=angler phase=strike dice=3")


def test_each_turn_has_its_own_limit_on_skills():
    state = play(position("dice=1*5 p0.rocks=A"), "take 1", "skill A")
    assert "skill A" not in legal(state)
    assert "skill A" in legal(play(state, "rest", "end", "take 1"))


def test_each_turn_has_its_own_limit_on_momentum():
    text = "dice=6*4 die=3 momentum=used p0.momentum=1"
    assert "momentum use" not in legal(state := position(text))
    assert "momentum use" in legal(play(state, "rest", "end"))


def test_the_first_tile_goes_to_wait_with_its_tokens_and_none_is_drawn():
    state = anglers_turn("6*2", "tile1=blue*2,grey tile2=green tile7=brown")
    expect(state, "phase=roll rounds=1 tile1=green tile2=- tile6=brown tile7=grey,blue*2")
    assert seen(state)["tile_sizes"] == [4, 4, 4, 4, 5, 5, 4]
    assert seen(state)["tiles"][6] == tokens(blue=2, grey=1)
    assert odds(state) == shares("roll", dict.fromkeys(range(1, 7), 1))


def test_the_players_seventh_fish_ends_the_game_only_after_the_anglers_casts():
    text = f"dice=1*2,6*3 p0.landed={SIX_FISH} p0.line=dace/green/0/0 p0.laps=1"
    state = position(f"{text} river=1.1:pike/black", components=plain())
    state = rest(rest(play(state, "take 6", "reel")))
    expect(state, "finisher=0 player=angler phase=strike")
    state = play(state, "strike miss", "strike miss")
    assert (state.ending(), state.scores()) == ("seventh fish", [0, 4])


def test_the_angler_casts_on_after_its_seventh_fish_and_then_the_game_ends():
    text = f"angler.landed={SIX_FISH} river=1.1:pike/black,5.1:pike/black"
    state = anglers_turn("1,5", text, components=plain())
    state = play(state, "strike hit", "fish 0/1", "deal dace/black")
    expect(state, "finisher=angler phase=strike cast=5.1")
    state = play(state, "strike hit", "fish 0/1", "deal dace/black")
    assert (state.ending(), seen(state)["landed"]) == ("seventh fish", [0, 8])


def test_the_limit_truncates_before_the_tiles_move_and_pays_nothing():
    state = anglers_turn("6*2", f"tile1=blue p0.landed={GREEN}", max_rounds=1, miss_points=0)
    assert (state.is_truncated(), state.returns(), state.scores()) == (True, [0], [3, 0])
    expect(state, "tile1=blue")


def test_an_ending_in_the_last_round_comes_before_the_limit():
    text = f"p0.landed={several('pike/green/0/1', 4)},{several('dace/green/0/0', 3)} finisher=0"
    state = anglers_turn("6*2", text, components=plain(), max_rounds=1, miss_points=1)
    assert (state.is_truncated(), state.returns()) == (False, [1])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"miss_points": 10}, "miss_points must be .* 0 to 9"),
        ({"miss_points": -1}, "miss_points must be .* 0 to 9"),
        ({"players": 2}, "players must be 1, not 2"),
    ],
)
def test_a_bad_option_says_what_is_valid(options, complaint):
    with pytest.raises(kiddfly.InputError, match=complaint):
        load(**options)
