"""Play Madagascar as a PettingZoo environment.

`env` makes one. `render_mode` says how it is shown, `on_illegal` what an illegal action does, and
`record` whether it keeps game records. Its other arguments are the game's `options`:
`players`, `deck`, `max_turns` and `opening`.

It needs no wrappers, so `raw_env` is the same.
"""

from functools import partial

from kiddfly.authoring import make_aec

env = raw_env = partial(make_aec, "madagascar_v0")
env.__doc__ = __doc__
