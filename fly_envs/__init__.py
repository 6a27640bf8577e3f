"""Freshwater Fly, by Brian Suhre: dice drafting for two to four anglers.

This package is unofficial. The card and tile values that ship are stand-ins for the printed ones.
"""

from fly_envs import freshwater_fly_v0
from fly_envs.components import Components
from fly_envs.game import FreshwaterFly as _FreshwaterFly
from fly_envs.loader import load_components
from kiddfly import register_game
from kiddfly.authoring import register_environments

__all__ = ["Components", "freshwater_fly_v0", "load_components"]

register_game(_FreshwaterFly)
register_environments(__name__, _FreshwaterFly.rules.name)
