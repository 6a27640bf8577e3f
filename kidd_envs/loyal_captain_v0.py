"""Play Loyal Captain as a PettingZoo environment."""

from kiddfly.authoring import GameEnv


class raw_env(GameEnv, game_id="loyal_captain_v0"):
    """This `kiddfly.AECEnv` plays Loyal Captain.

    `render_mode`, `on_illegal`, `record` and `features` are as for that class. The game's `options`
    are `players`, `deck`, `max_turns` and `tokens`, and docs/games/loyal_captain.md explains them.
    """


env = raw_env
"""`env` is the same class as `raw_env`, because the environment needs no wrappers."""
