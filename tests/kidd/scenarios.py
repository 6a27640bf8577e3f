"""Set up Kidd positions from text, and read them back.

Scenarios are on `galley` unless they say otherwise:

         1 ----- B ----- 2 ------- C ------- 3
       /   \\             |                 /   \\
      A     4 ---------- 5 - 6 --- 7 --- 8      D
       \\   /                 |     |       \\   /
         9 ----- F -------- 10 --- 11 - E - 12
"""

from functools import partial

import kiddfly
from tests.helpers import legal, play

GALLEY = {
    "A": "1 9", "B": "1 2", "C": "2 3", "D": "3 12", "E": "11 12", "F": "9 10",
    "1": "A B 4", "2": "B C 5", "3": "C D 8", "4": "1 5 9", "5": "2 4 6", "6": "5 7 10",
    "7": "6 8 11", "8": "3 7 12", "9": "A F 4", "10": "F 6 11", "11": "E 7 10", "12": "D E 8",
}  # fmt: skip

# The triangles are 1-2-3 and E-F-12, and the second has two adjacent starts.
TRIANGLES = {
    "name": "triangles",
    "paths": [
        "1-2", "2-3", "3-1", "1-A", "2-B", "3-C", "A-4", "B-5", "C-6", "4-7", "4-8", "5-8",
        "5-9", "6-9", "6-7", "7-10", "8-11", "9-D", "D-10", "10-11", "11-12", "12-E", "E-F", "F-12",
    ],
}  # fmt: skip

# Four tokens that fill a ring and face into it, so that none can move.
STERN_JAM = "+A,B>1,5>4,F>9"
BOW_JAM = "+D,C>3,7>8,E>12"


def position(game_id, text, **options):
    return kiddfly.load_game(game_id, **options).state_from_text(f"{game_id} {text}")


captain = partial(position, "loyal_captain_v0")
merchant = partial(position, "quedah_merchant_v0")
madagascar = partial(position, "madagascar_v0")


def field(state, name):
    return dict(word.split("=") for word in state.to_text().split()[1:])[name]


def tokens(state, seat):
    return set(field(state, f"p{seat}").split(",")) - {"-"}


def starts(names):
    return {f"+{name}" for name in names}


def moves(state):
    """Where each token that may be picked can arrive, by its space."""
    return {pick[1:]: legal(play(state, pick)) for pick in legal(state) if pick.startswith("@")}


def outcome(state):
    return state.ending(), state.returns()
