"""Make each registered game known to other libraries' registries."""

from functools import partial
from typing import Any, ClassVar

import gymnasium
import pettingzoo

from kiddfly.core.registry import name_for_processes
from kiddfly.envs.aec import AECEnv
from kiddfly.envs.rendering import render_metadata
from kiddfly.models.features import Features


class GameEnv(AECEnv):
    """Subclass GameEnv to give a game the `raw_env` class that PettingZoo users expect.

    Name the game in the class statement, as in `class raw_env(GameEnv, game_id="pig_v0")`. The
    result is a `kiddfly.AECEnv` with all of its methods. The arguments `render_mode`, `on_illegal`,
    `record`, `features` and `options` are as for that class.
    """

    _game_id: ClassVar[str]

    def __init_subclass__(cls, game_id: str | None = None, **others: Any) -> None:
        super().__init_subclass__(**others)
        if game_id is not None:
            cls._game_id = game_id
            cls.metadata = {"name": game_id, "is_parallelizable": False, **render_metadata()}

    def __init__(
        self,
        *,
        render_mode: str | None = None,
        on_illegal: str = "raise",
        record: bool = False,
        features: Features | bool = False,
        **options: Any,
    ) -> None:
        settings = {"record": record, "features": features, **options}
        super().__init__(self._game_id, render_mode, on_illegal, **settings)


def make_aec(
    game_id: str,
    /,
    *,
    render_mode: str | None = None,
    on_illegal: str = "raise",
    record: bool = False,
    **options: Any,
) -> AECEnv:
    """Return a PettingZoo environment for the game `game_id`.

    `render_mode`, `on_illegal` and `record` are as for `kiddfly.AECEnv`. `options` holds the game's
    options, and may also hold `features`.
    """
    return AECEnv(game_id, render_mode, on_illegal, record=record, **options)


def register_environments(namespace: str, game_id: str) -> None:
    """Register the game `game_id` with Gymnasium and PettingZoo, under a `namespace`.

    The game `my_game_v0` becomes `namespace/MyGame-v0` in Gymnasium. It becomes
    `namespace/my_game-v0` in PettingZoo, if the installed version of PettingZoo has a registry.
    """
    name, _, version = game_id.rpartition("_")
    aec_id, found_as = f"{namespace}/{name}-{version}", name_for_processes(game_id)
    if hasattr(pettingzoo, "register") and aec_id not in pettingzoo.aec_registry:
        pettingzoo.register("aec", aec_id, partial(make_aec, found_as))
    gym_id = f"{namespace}/{name.title().replace('_', '')}-{version}"
    if gym_id not in gymnasium.registry:
        gymnasium.register(
            gym_id,
            entry_point="kiddfly:GymEnv",
            vector_entry_point="kiddfly:GymVectorEnv",
            kwargs={"game": found_as},
            # Gymnasium's own wrappers would hide `action_masks`, so the environment checks.
            order_enforce=False,
            disable_env_checker=True,
        )
