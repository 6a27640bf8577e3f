"""Play Freshwater Fly's solo game as a PettingZoo environment."""

from kiddfly.authoring import GameEnv


class raw_env(GameEnv, game_id="freshwater_fly_solo_v0"):
    """This `kiddfly.AECEnv` plays Freshwater Fly's solo game, against the Silent Angler.

    `render_mode`, `on_illegal`, `record` and `features` are as for that class. The game's `options`
    are `miss_points`, `components`, `max_rounds` and `reward`, and
    docs/games/freshwater_fly_solo.md explains them.
    """


env = raw_env
"""`env` is the same class as `raw_env`, because the environment needs no wrappers."""
