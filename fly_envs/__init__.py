"""Freshwater Fly, by Brian Suhre: dice drafting for two to four anglers, or for one.

This package is unofficial. The card and tile values that ship are stand-ins for the printed ones.
"""

from fly_envs import freshwater_fly_solo_v0, freshwater_fly_v1
from fly_envs import freshwater_fly_v0 as freshwater_fly_v0  # whose error names version 1
from fly_envs.additions.kinds import NewEffect, NewGoal
from fly_envs.components import Components
from fly_envs.game import FreshwaterFly as _FreshwaterFly
from fly_envs.generator import component_set, random_components
from fly_envs.loader import load_components
from fly_envs.solo.game import FreshwaterFlySolo as _FreshwaterFlySolo
from kiddfly import register_game
from kiddfly.authoring import register_environments

__all__ = [
    "Components",
    "NewEffect",
    "NewGoal",
    "component_set",
    "freshwater_fly_solo_v0",
    "freshwater_fly_v1",
    "load_components",
    "random_components",
]

for _definition in (_FreshwaterFly, _FreshwaterFlySolo):
    register_game(_definition)
    register_environments(__name__, _definition.rules.name)
