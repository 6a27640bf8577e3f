"""Valid decks of every shape, for fuzzing: with triangles, crossings and adjacent starts."""

import random
from contextlib import suppress

from kidd_envs.deck import PATHS, Deck, load_deck
from kiddfly.authoring import InputError


def scrambled_deck(rng: random.Random) -> Deck:
    """Swapping the ends of two paths keeps each space's count, and can lead to any valid deck."""
    deck = load_deck(rng.choice(["galley", "wheel"]))
    for _ in range(rng.randrange(40)):
        paths, first, second = list(deck.paths), rng.randrange(PATHS), rng.randrange(PATHS)
        (a, b), (c, d) = paths[first], paths[second][:: rng.choice([1, -1])]
        paths[first], paths[second] = (a, d), (c, b)
        with suppress(InputError):
            deck = load_deck({"name": "scrambled", "paths": list(map("-".join, paths))})
    return deck
