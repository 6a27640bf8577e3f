"""Setup, the order of turns, and what happens between rounds."""

from collections import Counter

import pytest

from tests.fly.scenarios import (
    HATCH_COLOURS,
    STANDIN,
    box,
    expect,
    field,
    load,
    odds,
    offered,
    plain,
    position,
    seen,
    several,
    shares,
)
from tests.helpers import legal, play

# `rest` uses the round's last die, and `end` closes the turn.
LAST_DIE = "dice=- die=1"
ALL_BUT_BLUE = "orange*10,grey*10,yellow*10,green*10,brown*10"


def next_round(text, **options):
    return play(position(f"{LAST_DIE} {text}", **options), "rest", "end")


def draw(state, count):
    """The position after this many chance events, and the texts of their first outcomes."""
    texts = []
    for _ in range(count):
        texts.append(next(iter(odds(state))))
        state = play(state, texts[-1])
    return state, texts


@pytest.mark.parametrize(("players", "tokens", "dice"), [(2, 28, 7), (3, 28, 7), (4, 30, 9)])
def test_setup_is_fish_then_boards_then_hatch_then_dice(players, tokens, dice):
    order = ["deal"] * 15 + ["board"] * players + ["hatch"] * tokens + ["roll"] * dice
    state, texts = draw(load(players=players).new_initial_state(), len(order))
    assert [text.split()[0] for text in texts] == order
    assert state.current_player() == 0
    expect(state, f"piles={several(str(players + 1), 3)} flipped=- dice=1*{dice}")
    assert seen(state)["finesse"][:players] == [1] * players


def test_fish_are_dealt_column_by_column_from_the_top_and_round_the_rocks():
    faces = ["brook/green", "brown/black", "salmon/yellow", "rainbow/green"]
    state = play(load().new_initial_state(), *[f"deal {face}" for face in faces])
    expect(state, "river=1.1:brook/green,1.2:brown/black,1.3:salmon/yellow,2.2:rainbow/green")


def test_a_deal_has_the_odds_of_the_cards_left():
    deck = Counter()
    for fish in STANDIN["fish"]:
        deck["{species}/{colour}".format(**fish)] += fish["count"]
    state = load().new_initial_state()
    assert odds(state) == shares("deal", deck)
    dealt = ["brook/green", "salmon/black"]
    state = play(state, *[f"deal {face}" for face in dealt])
    assert odds(state) == shares("deal", deck - Counter(dealt))


def test_each_seat_in_order_gets_a_different_board_even_when_one_is_left():
    state, _ = draw(load(players=4).new_initial_state(), 15)
    assert odds(state) == shares("board", "1234")
    assert odds(play(state, "board 3")) == shares("board", "124")
    state = play(state, "board 3", "board 1", "board 4")
    assert odds(state) == {"board 2": 1}
    expect(play(state, "board 2"), "p0.board=3 p1.board=1 p2.board=4 p3.board=2")


def test_hatch_tiles_fill_in_order_from_ten_tokens_of_each_colour():
    sizes = {**STANDIN["hatch_tiles"], "2": [1, 2, 3, 4, 5, 6, 7]}
    state, _ = draw(load(components=box(hatch_tiles=sizes)).new_initial_state(), 17)
    bag = dict.fromkeys(HATCH_COLOURS, 10)
    assert odds(state) == shares("hatch", bag)
    state = play(state, "hatch blue", "hatch blue", "hatch grey", "hatch blue")
    expect(state, "tile1=blue tile2=grey,blue tile3=blue tile4=-")
    assert odds(state) == shares("hatch", {**bag, "blue": 7, "grey": 9})


def test_dice_are_fair_whatever_was_rolled_before():
    assert odds(position("phase=roll dice=6*6")) == shares("roll", "123456")


def test_a_first_turn_begins_with_a_free_and_compulsory_choice_of_any_fly():
    state = play(position("p1.fly=- die=1"), "rest", "end")
    assert legal(state) == {f"fly {colour}" for colour in HATCH_COLOURS}
    expect(play(state, "fly blue"), "player=1 phase=turn p1.fly=blue p1.finesse=1")


def test_a_later_turn_begins_with_any_die_that_is_left():
    state = position("dice=2,5*2")
    assert legal(state) == {"take 2", "take 5"}
    state = play(state, "take 5")
    expect(state, "dice=2,5 die=5")
    assert offered(state, "take") == set()
    assert "end" not in legal(state)


@pytest.mark.parametrize(
    ("players", "order"), [(2, "1010101"), (3, "1201201"), (4, "123012301")], ids=str
)
def test_turns_go_in_seat_order_from_the_start_player_until_no_die_is_left(players, order):
    state = position("phase=roll player=1 dice=-", players=players)
    state, movers = play(state, *["roll 2"] * len(order)), ""
    while not state.is_chance_node():
        movers += str(state.current_player())
        state = play(state, "take 2", "rest", "end")
    assert movers == order


@pytest.mark.parametrize(("finesse", "mover"), [(1, 1), (2, 0)])
def test_end_happens_by_itself_only_when_no_bonus_action_is_left(finesse, mover):
    state = play(position(f"die=1 p0.finesse={finesse}"), "cast 1")
    assert state.current_player() == mover
    assert ("end" in legal(state)) == (mover == 0)


@pytest.mark.parametrize(
    ("last", "totals", "starter"),
    [
        (0, [9, 4], 1),
        (0, [3, 9], 0),
        (0, [5, 5], 1),
        (1, [5, 5], 0),
        (0, [5, 9, 5], 2),
        (1, [5, 5, 9], 0),
        (2, [5, 5, 5], 0),
        (1, [4, 4, 9, 4], 3),
        (3, [9, 4, 4, 9], 1),
        (2, [9, 9, 3, 4], 2),
    ],
    ids=str,
)
def test_the_lowest_total_starts_and_of_equals_the_one_who_was_to_play_first(last, totals, starter):
    before = " ".join(f"p{seat}.total={n - (seat == last)}" for seat, n in enumerate(totals))
    state = next_round(f"player={last} {before}", players=len(totals))
    expect(state, f"player={starter} rounds=1 p0.total=0 p1.total=0")


@pytest.mark.parametrize(("change", "starter"), [("finesse down", 0), ("finesse up", 1)])
def test_a_die_counts_toward_the_total_at_its_changed_value(change, starter):
    state = play(position("dice=- die=3 p1.total=3"), change, "rest", "end")
    expect(state, f"player={starter} rounds=1")


def test_the_first_tile_is_discarded_and_goes_to_wait_while_the_others_move_down():
    state = next_round("tile1=blue*2,grey tile2=orange tile4=green tile7=brown discards=blue")
    expect(state, "tile1=orange tile2=- tile3=green tile6=brown tile7=- discards=grey,blue*3")


def test_only_the_waiting_tile_is_filled_and_to_the_size_that_it_keeps():
    sizes = {**STANDIN["hatch_tiles"], "2": [2, 3, 4, 5, 6, 7, 8]}
    state = next_round("", components=box(hatch_tiles=sizes))
    assert seen(state)["tile_sizes"] == [3, 4, 5, 6, 7, 8, 2]
    expect(play(state, "hatch blue", "hatch grey"), "phase=roll tile7=grey,blue tile1=- tile6=-")


def test_discards_go_back_only_when_a_token_is_needed_and_the_bag_is_empty():
    state = next_round("tile1=grey*10 discards=orange*10,yellow*10,green*10,brown*10,blue*9")
    assert odds(state) == {"hatch blue": 1}
    state = play(state, "hatch blue")
    expect(state, "discards=-")
    assert odds(state) == shares("hatch", {**dict.fromkeys(HATCH_COLOURS, 10), "blue": 9})


def test_a_bag_emptied_by_the_last_token_needed_is_not_refilled_yet():
    state = play(next_round(f"discards={ALL_BUT_BLUE} tile2=blue*6"), *["hatch blue"] * 4)
    expect(state, f"phase=roll discards={ALL_BUT_BLUE}")


def test_a_tile_stays_short_with_no_tokens_in_bag_or_discards():
    state = next_round(f"tile2={ALL_BUT_BLUE} tile3=blue*8 tile1=blue")
    expect(play(state, "hatch blue", "hatch blue"), "phase=roll tile7=blue*2 discards=-")


def test_with_no_token_to_be_had_the_dice_are_rolled_at_once():
    expect(next_round(f"tile2={ALL_BUT_BLUE} tile3=blue*10"), "phase=roll tile7=-")


def about_to_land_a_seventh(text="", **options):
    six = f"p0.landed={several('pike/green/0/1', 4)},{several('dace/green/0/0', 2)}"
    return position(
        f"die=5 {six} p0.line=dace/green/0/0 p0.laps=1 {text}",
        components=plain(),
        **options,
    )


def test_a_seventh_fish_ends_the_game_only_once_the_round_is_played_out():
    state = play(about_to_land_a_seventh("dice=2"), "reel")
    expect(state, "finisher=0 player=1 phase=turn")
    state = play(state, "take 2", "rest", "end")
    assert (state.ending(), state.is_truncated()) == ("seventh fish", False)
    assert state.returns() == [1, -1]


def test_six_fish_and_one_on_the_line_do_not_end_the_game():
    expect(play(about_to_land_a_seventh("dice=-"), "rest"), "phase=hatch finisher=-")


def test_an_ending_in_the_last_round_comes_before_the_limit():
    state = play(about_to_land_a_seventh("dice=-", max_rounds=1), "reel")
    assert (state.is_truncated(), state.returns()) == (False, [1, -1])


@pytest.mark.parametrize(("options", "limit"), [({}, 100), ({"max_rounds": 3}, 3)])
def test_the_round_limit_truncates_before_the_tiles_move_with_scores_but_no_winner(options, limit):
    text = "tile1=blue p1.landed=brook/green/1/2"
    assert field(next_round(f"{text} rounds={limit - 2}", **options), "phase") == "hatch"
    state = next_round(f"{text} rounds={limit - 1}", **options)
    assert (state.is_terminal(), state.is_truncated(), legal(state)) == (True, True, set())
    expect(state, "tile1=blue discards=-")
    assert (state.scores(), state.returns()) == ([0, 2], [0, 0])
