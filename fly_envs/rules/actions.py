"""How actions and chance outcomes are numbered, and their text."""

from enum import IntEnum

import numpy as np

from fly_envs import components as box
from fly_envs.components import Components
from kiddfly.authoring import action_bits, compiled

HATCH_MOVES = (box.HATCH_TILES - 1) * box.HATCH_COLOURS


class Action(IntEnum):
    """The kinds of action, each as the number of its first.

    An action is its kind plus a **choice**: a die, row, colour, tile or card, counted from 0.
    """

    TAKE = 0
    CAST = TAKE + box.DIE_FACES
    REEL = CAST + box.ROWS
    REST = REEL + 1
    END = REST + 1
    DRIFT = END + 1
    STOP = DRIFT + box.ROWS
    FLY = STOP + 1
    MOMENTUM_TAKE = FLY + box.HATCH_COLOURS
    MOMENTUM_FLIP = MOMENTUM_TAKE + box.MAX_MOMENTUM
    MOMENTUM_KEEP = MOMENTUM_FLIP + 1
    MOMENTUM_USE = MOMENTUM_KEEP + 1
    SKILL = MOMENTUM_USE + 1
    FINESSE_UP = SKILL + box.MAX_ROCKS
    FINESSE_DOWN = FINESSE_UP + 1
    FINESSE_STRIKE = FINESSE_DOWN + 1
    FINESSE_DRAG = FINESSE_STRIKE + 1
    FINESSE_FLY = FINESSE_DRAG + 1
    # The choice of these is 6 * (the lower of the two positions) + colour.
    HATCH_UP = FINESSE_FLY + box.HATCH_COLOURS
    HATCH_DOWN = HATCH_UP + HATCH_MOVES
    COUNT = HATCH_DOWN + HATCH_MOVES


class Outcome(IntEnum):
    """The first chance outcome of each kind."""

    ROLL = 0
    HATCH = ROLL + box.DIE_FACES
    HIT = HATCH + box.HATCH_COLOURS
    MISS = HIT + 1
    BOARD = MISS + 1
    ROCK = BOARD + box.BOARDS
    DEAL = ROCK + box.MAX_ROCKS
    FISH = DEAL + box.MAX_SPECIES * len(box.FISH_COLOURS)
    COUNT = FISH + box.MAX_FISH


_KIND_OF = np.repeat(list(Action)[:-1], np.diff(list(Action)))


@compiled
def kind_and_choice(action: int) -> tuple[int, int]:
    return _KIND_OF[action], action - _KIND_OF[action]


@compiled
def offer(kind: int, choices: int = 1, index: int = 0) -> int:
    """What these choices of a kind add to the bitmask at `index` of the legal actions."""
    return action_bits(kind, choices, index)


@compiled
def hatch_move(kind: int, choice: int) -> tuple[int, int, int]:
    """The position that the token leaves, the one that it goes to, and its colour."""
    lower, colour = divmod(choice, box.HATCH_COLOURS)
    return lower + (kind == Action.HATCH_DOWN), lower + (kind == Action.HATCH_UP), colour


def _numbered(verb: str, count: int) -> list[str]:
    return [f"{verb} {number}" for number in range(1, count + 1)]


def face_texts(components: Components) -> list[str]:
    return [f"{name}/{colour}" for name in components.species for colour in box.FISH_COLOURS]


def action_texts(components: Components) -> list[str]:
    colours, lower = components.hatch_colours, range(1, box.HATCH_TILES)
    return [
        *_numbered("take", box.DIE_FACES),
        *_numbered("cast", box.ROWS),
        *["reel", "rest", "end"],
        *_numbered("drift", box.ROWS),
        "stop",
        *[f"fly {colour}" for colour in colours],
        *_numbered("momentum take", box.MAX_MOMENTUM),
        *["momentum flip", "momentum keep", "momentum use"],
        *[f"skill {name}" for name in box.ROCK_NAMES],
        *["finesse up", "finesse down", "finesse strike", "finesse drag"],
        *[f"finesse fly {colour}" for colour in colours],
        *[f"finesse hatch {colour} {low}>{low + 1}" for low in lower for colour in colours],
        *[f"finesse hatch {colour} {low + 1}>{low}" for low in lower for colour in colours],
    ]


def outcome_texts(components: Components) -> list[str]:
    deals = [f"deal {face}" for face in face_texts(components)]
    backs = [f"fish {fish.strength}/{fish.points}" for fish in components.fish]
    return [
        *_numbered("roll", box.DIE_FACES),
        *[f"hatch {colour}" for colour in components.hatch_colours],
        *["strike hit", "strike miss"],
        *_numbered("board", box.BOARDS),
        *[f"rock {name}" for name in box.ROCK_NAMES],
        *deals,
        *["deal (unused)"] * (Outcome.FISH - Outcome.DEAL - len(deals)),
        *backs,
        *["fish (unused)"] * (box.MAX_FISH - len(backs)),
    ]
