"""The searches, which run inside compiled code. All but `guided` are bots.

A bot is a module with these four names. It is never given the environment's chance stream.

- `Workspace` is a NamedTuple of its parameters and of the arrays that it works in.
- `new_workspace(rules, players, effort, explains)` makes one, which `explain` can use if asked for.
- `choose(state, table, place, stream, workspace)` returns a legal action, and leaves `state` alone.
  `place` is the game's in its pool. Compiled code cannot be interrupted, so a long search returns
  `UNFINISHED` now and then instead, and goes on when it is called again with the same arguments.
- `explain(state, table, workspace, action, weights, returns)` follows `choose`. It writes how much
  the bot favours each action into zeros, and any final returns that it expects, by seat. It returns
  whether those are proved.
"""
