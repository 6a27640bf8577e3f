"""The rules, by subject.

A rule changes the state and sets `phase` to what must be decided next, leaving it at TURN if the
turn simply goes on. `turn.carry_on` then plays whatever happens by itself.

`fly_envs.solo` plays by these same functions, but replaces `turn.end_turn` with its own.
"""
