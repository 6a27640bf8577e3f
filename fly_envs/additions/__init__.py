"""Kinds of effect and goal that a variant adds, as a layer around the usual rules.

`kinds` has what a user writes, `effects` and `goals` the compiled layers, and `game` the rest.
"""
