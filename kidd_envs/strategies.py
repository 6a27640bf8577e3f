"""A Hypothesis strategy for decks. It needs `hypothesis`, which the `test` extra installs."""

from hypothesis import strategies as st

from kidd_envs.deck import Deck
from kidd_envs.fuzzing.scramble import scrambled_deck


def decks() -> st.SearchStrategy[Deck]:
    """Valid decks, with triangles, crossings and adjacent starts. They shrink to a shipped one."""
    return st.randoms(use_true_random=False).map(scrambled_deck)
