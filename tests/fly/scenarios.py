"""Set up Freshwater Fly positions from text, and read them back.

Scenarios use the `standin` components unless they say otherwise. Its rocks are at:

    column  1  2  3  4  5  6
    row 1   .  R  .  .  .  .
    row 2   .  .  .  R  .  .
    row 3   .  .  .  .  .  R
"""

import re
from collections import Counter

import kiddfly
from fly_envs import load_components
from tests.helpers import legal

GAME = "freshwater_fly_v1"
STANDIN = load_components().to_data()
HATCH_COLOURS = ["orange", "grey", "yellow", "blue", "green", "brown"]

# A fish of each colour, all of strength 2, and each just hooked.
GREEN, BLACK, YELLOW = "brook/green/2/3", "brown/black/2/5", "salmon/yellow/2/8"
ON_GREEN = f"p0.line={GREEN} p0.laps=1"
ON_BLACK = f"p0.line={BLACK} p0.laps=2"
ON_YELLOW = f"p0.line={YELLOW} p0.laps=3"

# With a die of 3, `cast 3`, `drift 3` and `drift 3` all match, and none is beside a rock.
THREE_MATCHES = (
    "die=3 tile1=blue tile2=blue tile3=blue river=1.3:brook/green,2.3:brown/black,3.3:salmon/yellow"
)

SKILLS_ONLY = {name: {"effect": "drag"} for name in "ABCDEFGHIJKLMNO"}
PLAIN_FISH = [
    {"species": species, "colour": colour, "strength": 0, "points": points, "count": count}
    for species, points, count in [("dace", 0, 14), ("pike", 1, 4)]
    for colour in ["green", "black", "yellow"]
]

# What a field that is left out stands for, as the game's page lists it.
DEFAULTS = {
    **dict.fromkeys(["rounds", "die", "extra_strikes", "extra_drifts", "drifts", "draws"], "0"),
    **dict.fromkeys(["misses", "p.total", "p.laps", "p.drag"], "0"),
    **dict.fromkeys(["p.finesse", "p.handle"], "1"),
    "momentum": "unused",
    "cast": "1.1",
}


def box(**changes):
    """The stand-in components, with these sections replaced."""
    return {**STANDIN, **changes}


def plain(**changes):
    """Components with no goals, in which a dace scores nothing and a pike scores 1."""
    no_goals = {"common_goals": [], "reel_boards": [{"goals": []}] * 4, "rocks": SKILLS_ONLY}
    return box(**{"fish": PLAIN_FISH, **no_goals, **changes})


def with_rocks(**cards):
    return box(rocks={**STANDIN["rocks"], **cards})


def load(**options):
    return kiddfly.load_game(GAME, **options)


def split(text):
    return dict(word.split("=") for word in text.split() if not word.startswith("freshwater_fly"))


def position(text="", **options):
    """Unless the text says otherwise, two sixes are left to take and every fly is blue."""
    game = load(**options)
    flies = {f"p{seat}.fly": "blue" for seat in range(game.num_players)}
    fields = {"dice": "6*2", **flies, **split(text)}
    return game.state_from_text(" ".join([GAME, *map("=".join, fields.items())]))


def field(state, key):
    return split(state.to_text()).get(key, DEFAULTS.get(re.sub(r"^p\d", "p", key), "-"))


def expect(state, text):
    """Assert that the position has each of these fields."""
    found = {key: field(state, key) for key in split(text)}
    assert found == split(text), f"expected {text}\nin {state}"


def offered(state, verb):
    """What can follow the verb in a legal action."""
    return {text.removeprefix(f"{verb} ") for text in legal(state) if text.startswith(f"{verb} ")}


def odds(state):
    return {state.action_to_string(outcome): p for outcome, p in state.chance_outcomes()}


def shares(verb, counts):
    """The odds of drawing each kind from a heap with these counts."""
    counts = +Counter(counts)
    return {f"{verb} {kind}": count / counts.total() for kind, count in counts.items()}


def several(card, count):
    return ",".join([card] * count)


def seen(state, seat=0):
    """The seat's observation and the game's constants, as lists by name."""
    parts = state.game.split_observation(state.observation(seat))
    return {name: values.tolist() for name, values in {**parts, **state.game.constants}.items()}
