"""Play Freshwater Fly alone as a PettingZoo environment. With no wrappers, `env` is `raw_env`."""

from kiddfly.authoring import GameEnv


class raw_env(GameEnv, game_id="freshwater_fly_solo_v0"):
    """This is one day against the Silent Angler, as a PettingZoo environment with one agent.

    `render_mode`, `on_illegal`, `record` and `features` are as for `kiddfly.AECEnv`. The game's
    `options` are `miss_points`, `components`, `max_rounds` and `reward`.
    """


env = raw_env
