"""A model maps positions to logits and values. It plugs into a search as a bot does into the step.

A `Model` names a module, which has these two names. There are two such, `dense` and `interface`.

- `Workspace` is a NamedTuple of the model's weights and of the arrays that it works in.
- `evaluate(state, table, place, workspace, outputs)` writes the logits, and then the values counted
  from the player to move. `place` is the game's in the pool. It returns False instead if only
  Python can do that, and the search then gathers such leaves for the model's `predict`.
"""
