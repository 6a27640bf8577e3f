"""The built-in policies, which run inside compiled code.

Each module has `choose(state, table, stream, effort, scratch, nodes)`, which returns a legal action
and leaves `state` alone; `NODE`, the dtype of `nodes`; and `room(game, effort)`, which says how
many scratch states and nodes it needs. A bot is never given the environment's chance stream.
"""
