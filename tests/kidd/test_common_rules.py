"""The rules that the three games share. The deck is drawn in scenarios.py."""

import pytest

import kiddfly
from tests.helpers import legal, play, variant
from tests.kidd.scenarios import (
    GALLEY,
    TRIANGLES,
    captain,
    field,
    madagascar,
    merchant,
    moves,
    outcome,
    starts,
    tokens,
)


@pytest.fixture(
    params=["loyal_captain_v0-2", "quedah_merchant_v0-2", "madagascar_v0-2", "madagascar_v0-3"]
)
def game(request):
    """Only the Kidd games, at each player count."""
    game_id, players = request.param.split("-")
    return kiddfly.load_game(game_id, players=int(players))


def rolled(roll, p0, p1, **options):
    reserve = ",".join(str(7 - len(side.split(","))) for side in (p0, p1))
    return merchant(f"p0={p0} p1={p1} reserve={reserve} phase=pick roll={roll}", **options)


def tower(height, p0, p1, **options):
    """Player 0's first token is that high."""
    first, *others = p0.split(",")
    reserve = f"{6 - len(others)},{8 - height - len(p1.split(','))}"
    p0 = ",".join([f"{first}*{height}", *others])
    return madagascar(f"p0={p0} p1={p1} reserve={reserve}", **options)


@pytest.fixture(params=[rolled, tower])
def arrivals(request):
    """Where player 0's first token can go in so many steps, in both games with long moves."""

    def arrivals(steps, p0, p1="+D", **options):
        space = p0.split(",")[0].lstrip("+").rpartition(">")[2]
        return moves(request.param(steps, p0, p1, **options)).get(space, set())

    return arrivals


def test_player_0_begins_on_an_empty_deck_with_any_start(game):
    state = game.new_initial_state()
    assert state.current_player() == 0
    assert legal(state) == starts("ABCDEF")
    assert all(tokens(state, seat) == set() for seat in range(game.num_players))


def test_each_reserve_is_7_or_6_with_three_players(game):
    assert field(game.new_initial_state(), "reserve") == {2: "7,7", 3: "6,6,6"}[game.num_players]


@pytest.mark.parametrize("game_id", ["loyal_captain_v0", "quedah_merchant_v0", "madagascar_v0"])
def test_the_defaults_are_2_players_and_400_turns_on_galley(game_id):
    game = kiddfly.load_game(game_id)
    assert (game.num_players, game.options["max_turns"]) == (2, 400)
    assert game.options["deck"].name == "galley"


def test_a_placed_token_is_fresh_and_takes_its_start(game):
    state = play(game.new_initial_state(), "+C")
    assert tokens(state, 0) == {"+C"}
    assert field(state, "reserve") == {2: "6,7", 3: "5,6,6"}[game.num_players]
    assert legal(state) == starts("ABDEF")


@pytest.mark.parametrize("start", "ABCDEF")
def test_a_fresh_token_may_leave_by_either_path(start):
    state = captain(f"p0=+{start} reserve=0,7")
    assert legal(state) == {f"{start}>{other}" for other in GALLEY[start].split()}


@pytest.mark.parametrize("space", GALLEY)
def test_a_step_takes_any_path_but_the_one_at_the_back(space):
    neighbours = GALLEY[space].split()
    for back in neighbours:
        state = captain(f"p0={back}>{space} reserve=0,7")
        assert legal(state) == {f"{space}>{other}" for other in neighbours if other != back}


def test_the_back_is_the_path_that_the_token_came_by():
    state = play(captain("p0=4>5 p1=+D reserve=0,0"), "5>6", "D>3")
    assert tokens(state, 0) == {"5>6"}
    assert legal(state) == {"6>7", "6>10"}


def test_a_token_that_walks_onto_a_start_has_one_way_on():
    assert legal(play(captain("p0=4>1 p1=+D reserve=0,0"), "1>B", "D>3")) == {"B>2"}


def test_a_blocked_token_cannot_turn_in_place():
    assert legal(captain("p0=1>A,+D p1=A>9 reserve=0,0")) == {"D>3", "D>12"}


@pytest.mark.parametrize(
    ("enemy", "expected"), [("5>6", {"5>2", "5>6"}), ("7>6", {"5>2"}), ("10>6", {"5>2"})]
)
def test_an_enemy_is_reached_only_by_the_path_at_its_back(arrivals, enemy, expected):
    assert arrivals(1, "4>5", enemy) == expected


@pytest.mark.parametrize(("enemy", "expected"), [("+A", {"1>B"}), ("1>A", {"1>A", "1>B"})])
def test_a_fresh_token_cannot_be_reached_from_behind(arrivals, enemy, expected):
    assert arrivals(1, "4>1", enemy) == expected


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (1, {"5>2", "5>6"}),
        (2, {"2>B", "2>C", "6>7", "6>10"}),
        (3, {"B>1", "C>3", "7>8", "7>11", "10>F", "10>11"}),
    ],
)
def test_a_move_is_exactly_so_many_steps(arrivals, steps, expected):
    assert arrivals(steps, "4>5") == expected


@pytest.mark.parametrize(("p0", "p1"), [("4>5", "5>6"), ("4>5", "7>6"), ("4>5,5>6", "+D")])
def test_every_space_but_the_last_must_be_empty(arrivals, p0, p1):
    assert arrivals(2, p0, p1) == {"2>B", "2>C"}


def test_nobody_lands_on_their_own_token_even_from_behind(arrivals):
    assert arrivals(1, "4>5,5>6") == {"5>2"}


@pytest.mark.parametrize(
    ("token", "expected"),
    [
        ("A>1", {"2>1", "3>1", "2>B", "3>C", "B>5", "C>6"}),
        ("3>1", {"3>1", "3>C", "B>5", "4>7", "4>8"}),
    ],
)
def test_three_steps_round_a_triangle_end_on_the_space_that_was_left(arrivals, token, expected):
    assert arrivals(3, token, deck=TRIANGLES) == expected


@pytest.mark.parametrize("start", [rolled, tower])
def test_a_token_that_comes_home_is_still_there_and_has_captured_nothing(start):
    state = start(3, "3>1", "+D", deck=TRIANGLES)
    after = play(state, "@1", "3>1")
    assert (tokens(after, 0), after.scores()) == (tokens(state, 0), state.scores())


def test_a_token_steps_from_a_start_to_an_adjacent_one():
    state = captain("p0=+E p1=+D reserve=0,0", deck=TRIANGLES)
    assert legal(state) == {"E>F", "E>12"}
    assert legal(play(state, "E>F", "D>9")) == {"F>12"}


def test_repeating_a_position_ends_nothing_until_400_turns_of_both_players():
    lap = ["A>1", "D>3", "1>4", "3>8", "4>9", "8>12", "9>A", "12>D"]
    state = play(captain("p0=9>A p1=12>D reserve=6,6"), *lap * 49, *lap[:-1])
    assert not state.is_terminal()
    assert outcome(play(state, lap[-1])) == ("turn limit", [0, 0])


def test_the_limit_truncates_with_no_winner_even_in_the_opening(game):
    state = play(variant(game, max_turns=1).new_initial_state(), "+A")
    assert state.is_terminal()
    assert state.is_truncated()
    assert state.returns() == [0] * game.num_players
    assert state.legal_actions() == []


@pytest.mark.parametrize(
    ("game_id", "actions"),
    [("loyal_captain_v0", 54), ("quedah_merchant_v0", 72), ("madagascar_v0", 72)],
)
def test_actions_are_numbered_by_slot_and_then_by_picked_space(game_id, actions):
    game = kiddfly.load_game(game_id)
    behind = {space: [f"{other}>" for other in GALLEY[space].split()] + ["+"] for space in GALLEY}
    texts = [behind[space][back] + space for back in range(3) for space in GALLEY]
    texts += [f"@{space}" for space in GALLEY]
    state = game.new_initial_state()
    assert game.num_distinct_actions() == actions
    assert [state.action_to_string(action) for action in range(actions)] == texts[:actions]


@pytest.mark.parametrize(
    ("setup", "text"),
    [
        (merchant, "p0=1>B p1=+D reserve=6,6 phase=pick roll=1"),
        (madagascar, "p0=1>B p1=5>4*13 reserve=0,0"),
    ],
    ids=["quedah_merchant", "madagascar"],
)
def test_a_token_is_picked_first_even_when_it_is_the_only_choice(setup, text):
    state = setup(text)
    assert legal(state) == {"@B"}
    assert legal(play(state, "@B")) == {"B>2"}
