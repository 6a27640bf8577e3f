"""Version 0 of Freshwater Fly is no longer supported. Use `freshwater_fly_v1`."""

from kiddfly.authoring import GameEnv


class raw_env(GameEnv, game_id="freshwater_fly_v0"):
    """Making one raises an error that names version 1."""


env = raw_env
