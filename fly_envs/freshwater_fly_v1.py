"""Play Freshwater Fly as a PettingZoo environment."""

from kiddfly.authoring import GameEnv


class raw_env(GameEnv, game_id="freshwater_fly_v1"):
    """This `kiddfly.AECEnv` plays Freshwater Fly.

    `render_mode`, `on_illegal`, `record` and `features` are as for that class. The game's `options`
    are `players`, `components`, `max_rounds` and `reward`, and docs/games/freshwater_fly.md
    explains them.
    """


env = raw_env
"""`env` is the same class as `raw_env`, because the environment needs no wrappers."""
