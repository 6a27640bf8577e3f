"""Make each registered game known to other libraries' registries."""

from functools import partial
from typing import Any

import gymnasium
import pettingzoo

from kiddfly.envs.aec import AECEnv
from kiddfly.game import load_game


def make_aec(
    game_id: str,
    /,
    *,
    render_mode: str | None = None,
    on_illegal: str = "raise",
    record: bool = False,
    **options: Any,
) -> AECEnv:
    """Return a PettingZoo environment for `game_id` with these `options`.

    `render_mode`, `on_illegal` and `record` are as for `AECEnv`.
    """
    return AECEnv(load_game(game_id, **options), render_mode, on_illegal, record=record)


def register_environments(namespace: str, game_id: str) -> None:
    """Make `game_id` known to Gymnasium and PettingZoo, inside a `namespace`.

    `my_game_v0` becomes `namespace/MyGame-v0` for Gymnasium, and `namespace/my_game-v0` for
    PettingZoo if that has a registry.
    """
    name, _, version = game_id.rpartition("_")
    aec_id = f"{namespace}/{name}-{version}"
    if hasattr(pettingzoo, "register") and aec_id not in pettingzoo.aec_registry:
        pettingzoo.register("aec", aec_id, partial(make_aec, game_id))
    gym_id = f"{namespace}/{name.title().replace('_', '')}-{version}"
    if gym_id not in gymnasium.registry:
        gymnasium.register(
            gym_id,
            entry_point="kiddfly:GymEnv",
            vector_entry_point="kiddfly:GymVectorEnv",
            kwargs={"game": game_id},
            # Gymnasium's own wrappers would hide `action_masks`, so the environment checks.
            order_enforce=False,
            disable_env_checker=True,
        )
