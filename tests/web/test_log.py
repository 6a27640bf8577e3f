"""The log's groups, and the whole moves that a person is offered."""

import kiddfly
from kiddfly.play.log import log_at_any_time, log_of
from kiddfly.play.moves import Ply, legal_moves, turns_of
from kiddfly.play.view import move_data
from tests.fly.scenarios import ON_BLACK, position
from tests.helpers import random_steps
from tests.kidd.scenarios import STERN_JAM, captain, madagascar, merchant
from tests.web.hosting import plies_from


def read(plies):
    log = log_of(plies[0].before.game, plies)
    return [(turn.name, " ".join(line.text for line in turn.lines)) for turn in log]


def test_a_quedah_players_run_of_passes_is_one_line_among_the_others_turns():
    state, texts = merchant(f"p0={STERN_JAM} p1=+D,5>6 reserve=3,5"), []
    for way in ("6>7", "7>11", "11>10", "10>6"):
        texts += ["roll 2", "roll 1", f"@{way.partition('>')[0]}", way]
    plies = plies_from(state, *texts)
    assert read(plies[:5]) == [
        ("Player 0", "Rolls 2. Can neither move 2 steps nor place: a pass."),
        ("Player 1", "Rolls 1. Moves from 6 to 7."),
        ("Player 0", "Rolls 2. Can neither move 2 steps nor place: a pass."),
    ]
    assert [name[-1] for name, _ in read(plies)] == list("11101")
    (line,) = log_of(state.game, plies)[3].lines
    assert (line.text, len(line.folded)) == ("Had to pass the last 4 turns.", 4)
    passes = [turn for turn in log_at_any_time(state.game, plies) if turn.seat == 0]
    assert [turn.folded_at for turn in passes] == [12, 12, 12, None]


def test_a_madagascar_player_who_is_out_is_told_once():
    state = madagascar("p0=4>5,A>1*3 p1=5>6*13 p2=A>9 reserve=0,0,0", players=3)
    log = read(plies_from(state, "@5", "5>6", "@9", "9>F"))
    assert [name for name, _ in log] == ["Player 0", "Player 2"]
    assert log[0][1].endswith("Player 1 is knocked out, with no tower and no token in reserve.")


def test_a_game_of_fly_has_a_group_for_each_turn_and_tells_all_that_matters():
    plies = [Ply(*step) for step in random_steps(kiddfly.load_game("freshwater_fly_v1"), 0)]
    log, rounds = read(plies), plies[-1].after.internal.records[0].rounds
    turns = [text for name, text in log if name]
    assert len(turns) == len(list(turns_of(plies))) == 7 * rounds
    assert all(text.count("Takes a die") == 1 for text in turns)
    assert sum(text.startswith("Round ") for _, text in log) == rounds
    assert {"Hooks", "Lands", "Scores"} <= {word for text in turns for word in text.split()}


def buttons(state):
    return {move.text: move_data(move) for move in legal_moves(state)}


def test_a_madagascar_pick_and_its_arrival_are_one_move():
    offered = buttons(madagascar("p0=4>5 p1=5>6 reserve=6,6"))
    assert {text for text in offered if "@" in text} == {"@5 5>2", "@5 5>6"}
    assert offered["@5 5>6"]["words"] == "move from 5 to 6"
    assert offered["@5 5>6"]["effects"] == [
        "Captures player 1's tower of 1 on 6, and now stands 2 high."
    ]


def test_a_placement_that_loses_the_token_does_not_look_like_a_good_move():
    offered = buttons(captain("p0=+D p1=B>1,4>9 reserve=6,5"))
    assert [text for text, button in offered.items() if button["warns"]] == ["+A"]


def test_nor_does_a_rest_or_a_reel_that_does_nothing_in_fly():
    offered = buttons(position(f"{ON_BLACK} die=2 p0.finesse=4"))
    assert [text for text, button in offered.items() if button["warns"]] == ["reel", "rest"]
