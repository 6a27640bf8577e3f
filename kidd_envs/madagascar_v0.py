"""Madagascar as a PettingZoo environment.

`env` takes `render_mode`, `on_illegal`, `record`, and the game's options:
`players`, `deck`, `max_turns` and `opening`.

It needs no wrappers, so `raw_env` is the same.
"""

from functools import partial

from kiddfly.authoring import make_aec

env = raw_env = partial(make_aec, "madagascar_v0")
