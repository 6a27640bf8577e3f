"""Play Quedah Merchant as a PettingZoo environment."""

from kiddfly.authoring import GameEnv


class raw_env(GameEnv, game_id="quedah_merchant_v0"):
    """This `kiddfly.AECEnv` plays Quedah Merchant.

    `render_mode`, `on_illegal`, `record` and `features` are as for that class. The game's `options`
    are `players`, `deck`, `max_turns`, `opening`, `all_laden` and `tokens`, and
    docs/games/quedah_merchant.md explains them.
    """


env = raw_env
"""`env` is the same class as `raw_env`, because the environment needs no wrappers."""
