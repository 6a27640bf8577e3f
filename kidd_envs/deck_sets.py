"""Fixed sets of generated decks, to train on and to test on."""

from functools import cache

from kidd_envs.deck import Deck
from kidd_envs.planar import random_deck
from kiddfly.authoring import one_of

# Published figures rest on these, so they never change. A new set needs a new name.
# The test seeds lie far off, so that a longer range for training does not run into them.
SEEDS = {"train": range(1001), "test": range(1_000_000, 1_000_200)}
_SKIPPED = {402}  # its graph is that of an earlier seed


def deck_set(name: str) -> list[Deck]:
    """Return a fixed set of generated decks, for measuring how well a policy generalises.

    `name` is "train" for 1,000 decks, or "test" for 200 others. They are stand-ins from
    `random_deck`, not the publisher's, and they never change. No two have the same graph, within a
    set or across the two sets, and none has the graph of a deck that ships.
    """
    return list(_decks(one_of("the deck set", name, SEEDS)))


@cache
def _decks(name: str) -> tuple[Deck, ...]:
    return tuple(random_deck(seed) for seed in SEEDS[name] if seed not in _SKIPPED)
