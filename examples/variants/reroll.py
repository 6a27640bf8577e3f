"""Freshwater Fly with a card of our own invention: once in a game, reroll your die.

kiddfly fuzz examples.variants.reroll:reroll_v0 --vary
"""

import fly_envs
import kiddfly
from kiddfly.authoring import Record


def has_a_die(hand: Record) -> bool:
    return bool(hand.die > 0)


def take_the_new_roll(hand: Record) -> None:
    hand.die = hand.draw + 1


reroll = fly_envs.NewEffect(
    "reroll", "reroll your die", is_legal=has_a_die, perform=take_the_new_roll, draws=range(1, 7)
)

# In a components file, this is the line:  A = { effect = "reroll", once = true }
box = fly_envs.load_components("standin").to_data()
box["name"] = "standin with a reroll"
box["rocks"]["A"] = {"effect": "reroll", "once": True}

kiddfly.variant("freshwater_fly_v1", "reroll_v0", add=[reroll], defaults={"components": box})
