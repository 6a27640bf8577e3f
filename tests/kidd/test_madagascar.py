"""Madagascar, rule by rule. The deck is drawn in scenarios.py."""

import pytest

import kiddfly
from kidd_envs import madagascar_v0
from tests.helpers import legal, play
from tests.kidd.scenarios import (
    BOW_JAM,
    GALLEY,
    STERN_JAM,
    TRIANGLES,
    field,
    madagascar,
    moves,
    outcome,
    starts,
    tokens,
)

# Rule 1: the opening


@pytest.mark.parametrize(("players", "opening"), [(2, 1), (2, 2), (2, 3), (3, 1), (3, 2)])
def test_nobody_moves_until_each_has_placed_the_opening(players, opening):
    state = kiddfly.load_game("madagascar_v0", players=players, opening=opening).new_initial_state()
    placed = "ABCDEF"[: players * opening]
    for turn, start in enumerate(placed):
        assert (state.current_player(), legal(state)) == (turn % players, starts("ABCDEF"[turn:]))
        state = play(state, f"+{start}")
    assert (state.current_player(), field(state, "turns")) == (0, str(len(placed)))
    assert set(moves(state)) == set(placed[::players])


def test_the_opening_is_at_most_2_with_three_players():
    with pytest.raises(ValueError, match="opening must be at most 2 with 3 players"):
        kiddfly.load_game("madagascar_v0", players=3, opening=3)


# Rule 2: a turn


def test_a_turn_is_a_placement_or_a_move_and_a_fresh_token_prevents_neither():
    assert legal(madagascar("p0=+A p1=+D reserve=6,6")) == {"@A"} | starts("BCEF")


@pytest.mark.parametrize("actions", [["+B"], ["@A", "A>1"]])
def test_one_placement_or_one_move_is_the_whole_turn(actions):
    state = play(madagascar("p0=+A p1=+D reserve=6,6 turns=2"), *actions)
    assert (state.current_player(), field(state, "turns")) == (1, "3")


def test_a_player_who_has_picked_must_move_that_tower():
    assert legal(play(madagascar("p0=+A,+B p1=+D reserve=5,6"), "@A")) == {"A>1", "A>9"}


def test_a_tower_with_no_move_cannot_be_picked():
    assert legal(madagascar("p0=1>A p1=F>9 reserve=6,6")) == starts("BCDEF")


@pytest.mark.parametrize(
    ("text", "players", "following"),
    [
        pytest.param(f"p0=6>7*10 p1={STERN_JAM} reserve=0,0", 2, 0, id="blocked"),
        pytest.param(f"p0=6>7*9 p1={STERN_JAM} reserve=0,1", 2, 1, id="blocked but can place"),
        pytest.param(f"p0=6>7*13 p1={STERN_JAM} p2=+C reserve=0,0,0", 3, 2, id="to the third"),
        pytest.param(f"p0=6>7*10 p1={STERN_JAM} p2={BOW_JAM} reserve=0,0,0", 3, 0, id="both"),
        pytest.param("p0=6>7*12 reserve=0,0,6", 3, 2, id="nothing left"),
    ],
)
def test_a_player_who_cannot_act_is_passed_over_which_is_not_a_turn(text, players, following):
    state = play(madagascar(f"{text} turns=50", players=players), "@7")
    state = play(state, min(legal(state) & {"6>7", "7>11", "11>10", "10>6"}))
    assert (state.current_player(), field(state, "turns")) == (following, "51")


def test_a_player_with_a_reserve_but_no_empty_start_is_passed_over():
    state = play(madagascar("p0=+A,+B,+C,+D,+E reserve=2,7"), "+F")
    assert state.current_player() == 0
    assert legal(play(state, "@A", "A>1")) == {"+A"}


# Rule 3: moving


def walks(back, space, steps, blocked):
    """The arrivals on galley, found by following every route."""
    if steps == 0:
        return {f"{back}>{space}"}
    onward = set(GALLEY[space].split()) - {back} - blocked
    return set().union(*[walks(space, other, steps - 1, blocked) for other in onward])


@pytest.mark.parametrize("height", range(1, 18))
def test_a_tower_of_any_height_moves_exactly_that_far(height):
    text = f"p0=4>5*{height} p1=7>6*{18 - height} reserve=0,0,0"
    # Only 7 leads to the back of the tower on 6, and a route may end there but not pass.
    before_last = [walk.split(">") for walk in walks("4", "5", height - 1, {"6"})]
    capture = {"7>6"} if any(space == "7" for _, space in before_last) else set()
    assert moves(madagascar(text, players=3)) == {"5": walks("4", "5", height, {"6"}) | capture}


@pytest.mark.parametrize(
    ("height", "arrival"), [(4, "9>A"), (5, "A>1"), (6, "1>4"), (7, "4>9"), (8, "9>A"), (11, "4>9")]
)
def test_a_tower_shut_in_a_ring_loops_over_the_space_that_it_left(height, arrival):
    state = madagascar(f"p0=9>A*{height} p1=+B,+F,6>5*{12 - height} reserve=0,0")
    assert moves(state) == {"A": {arrival}}
    assert tokens(play(state, "@A", arrival), 0) == {f"{arrival}*{height}"}


@pytest.mark.parametrize(("height", "arrival"), [(3, "3>1"), (4, "1>2"), (5, "2>3"), (9, "3>1")])
def test_a_tower_shut_in_a_triangle_circles_it(height, arrival):
    text = f"p0=3>1*{height} p1=+A,+B,6>C*{12 - height} reserve=0,0"
    assert moves(madagascar(text, deck=TRIANGLES)) == {"1": {arrival}}


def test_a_tower_may_come_back_to_its_space_facing_the_other_way():
    state = madagascar("p0=8>11*5 p1=4>8*8,7>10 reserve=0,0", deck=TRIANGLES)
    assert moves(state) == {"11": {"12>11", "12>E", "12>F"}}


# Rules 4 and 5: capturing


@pytest.mark.parametrize(
    ("mover", "victim", "total"),
    [("6>7", "7>8", 2), ("6>7", "7>8*6", 7), ("4>5*3", "7>8", 4), ("4>5*3", "7>8*3", 6)],
)
def test_any_height_captures_any_height_and_the_heights_add_up(mover, victim, total):
    state = madagascar(f"p0={mover} p1={victim},+A reserve={8 - total},5")
    state = play(state, f"@{mover[2]}", "7>8")
    assert (tokens(state, 0), tokens(state, 1)) == ({f"7>8*{total}"}, {"+A"})
    assert state.scores() == [total - 1, 0]


def test_nobody_is_freed_when_a_captor_is_captured():
    state = madagascar("p0=5>6,+A p1=6>7,4>5 reserve=5,5")
    state = play(state, "@6", "6>7", "+D", "+B", "@5", "5>6", "+C", "@6", "6>7")
    assert (tokens(state, 0), tokens(state, 1)) == ({"+A", "+B", "+C"}, {"+D", "6>7*3"})
    assert (state.current_player(), field(state, "reserve")) == (0, "3,4")


def test_a_tower_moves_for_its_top_token_by_its_new_height():
    state = play(madagascar("p0=4>5 p1=5>6 reserve=6,6"), "@5", "5>6")
    assert legal(state) == starts("ABCDEF")
    assert moves(play(state, "+A")) == {"6": {"7>8", "7>11", "10>F", "10>11"}}


@pytest.mark.parametrize(("step", "loser"), [("5>2", 1), ("5>6", 2)])
def test_either_opponent_can_be_captured(step, loser):
    state = play(madagascar("p0=4>5 p1=5>2 p2=5>6 reserve=5,5,5", players=3), "@5", step)
    assert [len(tokens(state, seat)) for seat in (loser, 3 - loser)] == [0, 1]


@pytest.mark.parametrize(
    ("height", "shown"),
    [
        (5, "height 5"),
        (6, "height 6 (1 flag)"),
        (10, "height 10 (1 flag)"),
        (11, "height 11 (2 flags)"),
    ],
)
def test_five_prisoners_show_as_a_flag(height, shown):
    state = madagascar(f"p0=4>5*{height} p1=+D reserve=2,{11 - height}")
    assert f"player 0, back to 4, {shown}\n" in state.render()


# Rule 6: the end


@pytest.mark.parametrize("turns", [100, 399])
@pytest.mark.parametrize(
    ("text", "returns"),
    [
        ("p0=4>5 p1=5>6*13 reserve=0,0", [1, -1]),
        ("p1=4>5 p0=5>6*10 reserve=0,3 player=1", [-1, 1]),
        ("p2=4>5 p0=5>6*17 reserve=0,0,0 player=2", [-0.5, -0.5, 1]),
    ],
)
def test_the_last_player_left_wins_even_on_the_limit_turn(text, returns, turns):
    state = play(madagascar(f"{text} turns={turns}", players=len(returns)), "@5", "5>6")
    assert outcome(state) == ("last player left", returns)
    assert not state.is_truncated()


def test_a_player_with_only_a_reserve_token_has_not_lost():
    state = play(madagascar("p0=4>5 p1=5>6*12 reserve=0,1"), "@5", "5>6")
    assert (state.current_player(), legal(state)) == (1, starts("ABCDEF"))


def test_a_win_comes_before_a_draw_when_the_winner_is_left_with_no_move():
    state = madagascar("p0=+A,B>1,5>4,10>F p1=F>9*10 reserve=0,0")
    assert outcome(play(state, "@F", "F>9")) == ("last player left", [1, -1])


@pytest.mark.parametrize("turns", [100, 399])
@pytest.mark.parametrize(
    ("rest", "returns"), [("*7 reserve=0,0", [0, 0]), ("*11 reserve=0,0,0", [0, 0, 0])]
)
def test_if_nobody_can_act_all_draw_even_on_the_limit_turn(rest, returns, turns):
    text = f"p0=+A,B>1,5>4,10>F p1={BOW_JAM}{rest} turns={turns}"
    state = play(madagascar(text, players=len(returns)), "@F", "F>9")
    assert outcome(state) == ("draw", returns)
    assert not state.is_truncated()


def test_a_player_with_nothing_left_stays_in_the_episode_and_shares_its_result():
    env = madagascar_v0.env(players=3)
    env.reset(options={"state": "madagascar_v0 p0=4>5,A>1*3 p1=5>6*13 p2=A>9 reserve=0,0,0"})

    def act(*texts):
        for text in texts:
            env.step(env.unwrapped.game_state.string_to_action(text))

    act("@5", "5>6")
    assert env.agent_selection == "player_2"
    assert (env.terminations["player_1"], env.rewards["player_1"]) == (False, 0)
    act("@9", "9>F", "@1", "9>F")
    assert env.rewards == {"player_0": 1, "player_1": -0.5, "player_2": -0.5}
    assert all(env.terminations.values())
