"""What the games tell a model about a position. The deck is drawn in scenarios.py."""

import random
import re

import pytest

import kiddfly
from kidd_envs.fuzzing import scrambled_deck
from kiddfly.core.game import gather_states
from tests.entities import column, features, whole_games
from tests.helpers import play
from tests.kidd.scenarios import captain, field, madagascar, merchant, moves, tokens

slow = pytest.mark.slow  # each game compiles its own `describe`


def only(state, kind, group, *names):
    [entity] = features(state, kind, group)
    return [entity[name] for name in names]


def test_the_observers_own_tokens_come_first():
    state = captain("p0=+A,4>5 p1=+D reserve=5,6")
    assert [len(features(state, "tokens", 0, seat)) for seat in (0, 1)] == [2, 1]
    assert features(state, "tokens", 0, 0) == features(state, "tokens", 1, 1)
    [game] = features(state, "game", seat=1)
    assert [game[n] for n in ("reserve[0]", "reserve[1]", "to_move[0]")] == [6, 5, 0]


@pytest.mark.parametrize(
    ("others", "expected"),
    [("B>1,5>4", [1, 0, 1]), ("A>1,5>4", [1, 1, 0]), ("B>1,5>6", [1, 0, 0]), ("2>5", [2, 0, 0])],
)
def test_a_lone_captains_token_is_in_danger_if_its_last_liberty_can_be_closed(others, expected):
    state = captain(f"p0={others} p1=+A reserve=0,6")
    assert only(state, "tokens", 1, "liberties", "open_backs", "in_danger") == expected


def test_the_tokens_in_danger_are_those_that_loyal_captains_rules_would_capture():
    captures = 0
    for seed in range(4):
        game = kiddfly.load_game("loyal_captain_v0", deck=scrambled_deck(random.Random(seed)))
        states = whole_games(game, 8)
        states = states.take(~states.is_terminal())
        marks = [column(states, "tokens", name)[:, 1] for name in ("present", "in_danger")]
        for state, present, marked in zip(states, *marks, strict=True):
            results = gather_states(game, list(map(state.child, state.legal_actions())))
            kept = column(results, "tokens", "present", 1 - state.current_player())[:, 0]
            assert marked.tolist() == (present - kept.min(axis=0)).tolist(), state.to_text()
            captures += marked.sum()
    assert captures > 20


@slow
def test_a_tower_is_attacked_if_madagascars_rules_let_the_mover_capture_it():
    game, attacked = kiddfly.load_game("madagascar_v0", max_turns=60), 0
    states = whole_games(game, 3)
    for state in states.take(~states.is_terminal()):
        if field(state, "phase") == "turn":
            mover = state.current_player()
            arrivals = set().union(*moves(state).values())
            prey = {end.partition(">")[2] for end in arrivals} & spaces(state, 1 - mover)
            towers = features(state, "towers", 1, mover)
            assert sum(tower["attacked"] for tower in towers) == len(prey), state.to_text()
            assert features(state, "game", seat=mover)[0]["prey[0]"] == len(prey)
            attacked += len(prey)
    assert attacked > 10


def spaces(state, seat):
    return {re.search(r"[+>](\w+)", token)[1] for token in tokens(state, seat)}


@slow
def test_a_tower_of_two_in_madagascar_reaches_two_steps():
    state = madagascar("p0=4>5*2 p1=6>7 reserve=5,6")
    assert only(state, "towers", 0, "height", "moves", "captures", "attacked") == [2, 4, 1, 0]
    assert only(state, "towers", 1, "height", "moves", "captures", "attacked") == [1, 2, 0, 1]


@slow
@pytest.mark.parametrize(
    ("text", "rolls"),
    [
        ("p0=4>5 p1=5>6 reserve=6,6", [1]),
        ("p0=4>5 p1=6>7 reserve=6,6", [2]),
        ("p0=4>5 p1=7>6 reserve=6,6", []),
        ("p0=4>5*2 p1=6>7 reserve=6,5", []),
    ],
)
def test_the_rolls_that_capture_in_quedah_merchant(text, rolls):
    state = merchant(text)
    assert only(state, "tokens", 0, "capturing_rolls") == [len(rolls)]
    attacked = only(state, "tokens", 1, *[f"attacked[{face}]" for face in range(3)])
    assert attacked == [roll in rolls for roll in (1, 2, 3)]
    counts = only(state, "tokens", 0, *[f"moves[{face}]" for face in range(3)])
    assert counts == [len(moves(play(state, f"roll {roll}"))["5"]) for roll in (1, 2, 3)]
