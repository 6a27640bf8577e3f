"""Small solutions that the tests share, and a plain search to check solutions by."""

from functools import cache

import kiddfly
from kiddfly.exact import solve

CAPTAIN, MERCHANT, MADAGASCAR = "loyal_captain_v0", "quedah_merchant_v0", "madagascar_v0"


@cache
def small(game_id):
    """The game with one token each."""
    return solve(game_id, tokens=1)


@cache
def endgame():
    """Loyal Captain with two tokens against one, in which there are wins, draws and long lines."""
    game = kiddfly.load_game(CAPTAIN, tokens=2)
    return solve(game.state_from_text(f"{CAPTAIN} p0=+A,+B p1=+C reserve=0,0 turns=20"))


@cache
def two_towers():
    game = kiddfly.load_game(MADAGASCAR)
    return solve(game.state_from_text(f"{MADAGASCAR} p0=4>5*2 p1=11>7*12 reserve=0,0"))


def expectimax(state):
    """Seat 0's return under best play, by trying every line."""
    if state.is_terminal():
        return state.returns()[0]
    if state.is_chance_node():
        return sum(odds * expectimax(state.child(o)) for o, odds in state.chance_outcomes())
    best = min if state.current_player() else max
    return best(expectimax(state.child(action)) for action in state.legal_actions())


def text_of(game_id, reference, turns=None):
    """The position of a plain game that is not over."""
    tokens = {0: [], 1: []}
    for space, token in reference.board.items():
        arrival = f"+{space}" if token.back is None else f"{token.back}>{space}"
        tokens[token.owner].append(f"{arrival}*{token.height + token.laden}")
    in_opening = reference.turns < 2 * getattr(reference, "opening", 0)
    fields = {
        **{f"p{seat}": ",".join(own) for seat, own in tokens.items()},
        "reserve": ",".join(map(str, reference.reserve)),
        "turns": reference.turns if turns is None else turns,
        "player": reference.seat,
        "phase": "place" if in_opening else reference.phase.replace("choose", "turn"),
        "roll": reference.roll if game_id == MERCHANT and reference.phase in "pick move" else None,
        "picked": getattr(reference, "picked", None),
    }
    return " ".join([game_id, *[f"{k}={v}" for k, v in fields.items() if v is not None]])
