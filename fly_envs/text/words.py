"""Actions, cards and spaces in plain words, which need no notation."""

import re

from fly_envs import components as box
from fly_envs.components import Components, Effect, EffectKind, Goal
from fly_envs.rules.actions import face_texts
from fly_envs.rules.state import NONE, side_up
from fly_envs.rules.table import space_at
from fly_envs.text.scene import spoken
from kiddfly.authoring import Record, counted

_ACTIONS = {
    "rest": "spend the die on a rest",
    "end": "end the turn",
    "stop": "give up the cast",
    "momentum flip": "flip the momentum tile",
    "momentum keep": "keep the momentum tile as it is",
    "finesse up": "pay 1 finesse to raise the die by 1",
    "finesse down": "pay 1 finesse to lower the die by 1",
    "finesse strike": "pay 1 finesse to draw another strike card",
    "finesse drag": "pay 1 finesse to turn drag on",
}


def describe_action(components: Components, state: Record, text: str) -> str:
    """It begins with a verb that takes a plain "s" once the action is done."""
    match text.split():
        case ["take", pips]:
            return f"take a die that shows {pips}"
        case ["reel"]:
            return f"reel in with the die of {state.turn.die}"
        case ["cast" | "drift" as verb, row]:
            space = landing_space(state, verb, int(row))
            return f"{verb} to {place_of(space)} ({contents_of(components, state, space)})"
        case ["fly", colour]:
            return f"tie on the {colour} fly"
        case ["finesse", "fly", colour]:
            return f"pay 1 finesse to change to the {colour} fly"
        case ["finesse", "hatch", colour, move]:
            tiles = move.replace(">", " to ")
            return f"pay 1 finesse to move one {colour} token from hatch tile {tiles}"
        case ["momentum", "take", tile]:
            effect = effect_text(side_of(components, state, int(tile) - 1))
            return f"take momentum tile {tile} ({effect})"
        case ["momentum", "use"]:
            held = int(state.anglers[state.player].momentum)
            return f"use the momentum tile ({effect_text(side_of(components, state, held))})"
        case ["skill", name]:
            return f"use skill {name} ({rock_text(components, name)})"
    return _ACTIONS[text]


def describe_outcome(text: str) -> str:
    match text.replace("/", " ").split():
        case ["roll", pips]:
            return f"a die shows {pips}"
        case ["hatch", colour]:
            return f"one {colour} token is drawn"
        case ["strike", result]:
            return f"the strike card is a {result}"
        case ["board", number]:
            return f"reel board {number} is dealt"
        case ["rock", name]:
            return f"rock card {name} is drawn"
        case ["deal", species, colour]:
            return f"a {colour} {species} enters the river"
        case ["fish", strength, points]:
            return f"the fish has strength {strength} and is worth {points} points"
    return text


def landing_space(state: Record, verb: str, row: int) -> int:
    """Where a cast or a drift to this row, counted from 1, puts the fly."""
    column = state.turn.die if verb == "cast" else state.cast.space // box.ROWS
    return space_at(int(column), row)


def place_of(space: int) -> str:
    column, row = divmod(space, box.ROWS)
    return f"column {column + 1}, row {row + 1}"


def contents_of(components: Components, state: Record, space: int) -> str:
    if (face := state.river[space]) == NONE:
        return "no fish"
    species, colour = face_texts(components)[face].split("/")
    return f"{colour} {species}"


def side_of(components: Components, state: Record, tile: int) -> Effect:
    return components.momentum[tile][side_up(state, tile)]


def sides_text(components: Components, state: Record, tile: int) -> str:
    sides, up = components.momentum[tile], side_up(state, tile)
    return f"{effect_text(sides[up])} (back: {effect_text(sides[1 - up])})"


def effect_text(effect: Effect) -> str:
    amount = effect.amount
    wording: dict[int, str] = {
        EffectKind.FINESSE: f"gain {amount} finesse",
        EffectKind.DIE_UP: f"raise the die by {amount}",
        EffectKind.DIE_DOWN: f"lower the die by {amount}",
        EffectKind.DIE_FLIP: "turn the die over",
        EffectKind.CHANGE_FLY: "change the fly",
        EffectKind.DRAG: "turn drag on",
        EffectKind.REEL: f"turn the reel {counted(amount, 'space')}",
        EffectKind.EXTRA_STRIKE: f"draw {counted(amount, 'more strike card')}",
        EffectKind.EXTRA_DRIFT: f"drift {counted(amount, 'more time')}",
    }
    if effect.kind not in wording:  # a variant's, which has its own words
        return spoken(effect)
    return wording[effect.kind] + f", for {effect.cost} finesse" * bool(effect.cost)


def goal_text(goal: object) -> str:
    """With `species:brook, hatch:blue` as `brook, blue token`."""
    text = re.sub("hatch:([^,]+)", r"\1 token", str(goal))
    return spoken(re.sub("fish:([^,]+)", r"\1 fish", text).replace("species:", ""))


def rock_text(components: Components, name: str) -> str:
    card = components.rocks[name]
    if isinstance(card, Goal):
        return goal_text(card)
    return effect_text(card) + ", once a game" * (name in components.one_use)
