"""Play Freshwater Fly as a PettingZoo environment. It needs no wrappers, so `env` is `raw_env`."""

from kiddfly.authoring import GameEnv


class raw_env(GameEnv, game_id="freshwater_fly_v1"):
    """This is Freshwater Fly as a PettingZoo environment.

    `render_mode`, `on_illegal`, `record` and `features` are as for `kiddfly.AECEnv`. The game's
    `options` are `players`, `components`, `max_rounds` and `reward`.
    """


env = raw_env
