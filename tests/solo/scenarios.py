"""Set up solo positions from text. `tests.fly.scenarios` shows where the stand-in rocks lie."""

import kiddfly
from tests.fly.scenarios import HATCH_COLOURS
from tests.helpers import play

GAME = "freshwater_fly_solo_v0"

# Column 3 has no rock, and this fills it from the top.
THREE_FISH = "river=3.1:brook/green,3.2:brown/black,3.3:salmon/yellow"


def load(**options):
    return kiddfly.load_game(GAME, **options)


def split(text):
    return dict(word.split("=") for word in text.split() if word != GAME)


def position(text="", **options):
    """Unless the text says otherwise, the fly is blue and five sixes have just been rolled."""
    fields = {"dice": "6*5", "p0.fly": "blue", **split(text)}
    return load(**options).state_from_text(" ".join([GAME, *map("=".join, fields.items())]))


def anglers_turn(dice, text="", **options):
    """The player has ended the round's third turn, and has left these dice."""
    return play(position(f"dice={dice} die=6 p0.finesse=0 {text}", **options), "rest", "end")


def rest(state, pips=6):
    """A whole turn that only rests."""
    return play(state, f"take {pips}", "rest", "end")


def expect(state, text):
    """Assert that the position has each of these fields, with `-` for one that is left out."""
    found = split(state.to_text())
    assert {key: found.get(key, "-") for key in split(text)} == split(text), state


def set_up(game):
    """Each step of a setup in which chance takes its first outcome, and the position after it."""
    state, steps = game.new_initial_state(), []
    while state.is_chance_node():
        steps.append(state.action_to_string(state.legal_actions()[0]))
        state = play(state, steps[-1])
    return steps, state


def tile_sizes(*sizes):
    """For four players. Those for two and three must not matter."""
    return {"2": [1] * 7, "3": [2] * 7, "4": list(sizes)}


def tokens(**counts):
    return [counts.get(colour, 0) for colour in HATCH_COLOURS]
