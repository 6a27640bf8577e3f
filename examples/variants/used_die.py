"""Freshwater Fly, in which a die can still be changed after it has been used.

A player can then pay finesse to lower their dice total, and so start the next round.

    kiddfly fuzz examples.variants.used_die:used_die_v0 --vary
"""

import kiddfly

kiddfly.variant("freshwater_fly_v1", "used_die_v0", may_change_die=lambda is_used: True)
