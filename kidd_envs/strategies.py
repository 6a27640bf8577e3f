"""Generate decks for property tests. This needs `hypothesis`, which the `test` extra installs."""

from hypothesis import strategies as st

from kidd_envs.deck import Deck
from kidd_envs.fuzzing import scrambled_deck


def decks() -> st.SearchStrategy[Deck]:
    """Return a Hypothesis strategy for valid decks.

    They may have triangles, crossings and adjacent starts, and they shrink to a shipped deck.
    """
    return st.randoms(use_true_random=False).map(scrambled_deck)
