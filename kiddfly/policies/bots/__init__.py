"""The built-in policies, which run inside compiled code.

A bot is a module with these four names. It is never given the environment's chance stream.

- `Workspace` is a NamedTuple of its parameters and of the arrays that it works in.
- `new_workspace(rules, players, effort)` makes one.
- `choose(state, table, stream, workspace)` returns a legal action, and leaves `state` alone.
  Compiled code cannot be interrupted, so a long search returns `UNFINISHED` now and then instead,
  and goes on when it is called again with the same arguments.
- `explain(state, table, workspace, action, weights)` follows `choose`. It writes how much the bot
  favours each action into zeros, and returns the mover's value and whether that is proved.
"""
