"""Make each registered game known to other libraries' registries."""

from functools import partial
from typing import Any

import pettingzoo

from kiddfly.envs.aec import AECEnv
from kiddfly.game import load_game


def make_aec(
    game_id: str, /, *, render_mode: str | None = None, on_illegal: str = "raise", **options: Any
) -> AECEnv:
    """A PettingZoo environment from a game's id and options."""
    return AECEnv(load_game(game_id, **options), render_mode, on_illegal)


def register_environments(namespace: str, game_id: str) -> None:
    """Register `my_game_v0` with PettingZoo as `namespace/my_game-v0`, if it has a registry."""
    name, _, version = game_id.rpartition("_")
    aec_id = f"{namespace}/{name}-{version}"
    if hasattr(pettingzoo, "register") and aec_id not in pettingzoo.aec_registry:
        pettingzoo.register("aec", aec_id, partial(make_aec, game_id))
