"""Play Loyal Captain as a PettingZoo environment. It needs no wrappers, so `env` is `raw_env`."""

from kiddfly.authoring import GameEnv


class raw_env(GameEnv, game_id="loyal_captain_v0"):
    """This is Loyal Captain as a PettingZoo environment.

    `render_mode`, `on_illegal`, `record` and `features` are as for `kiddfly.AECEnv`. The game's
    `options` are `players`, `deck`, `max_turns` and `tokens`.
    """


env = raw_env
