"""A game with its options drawn at random."""

import random
from collections.abc import Mapping
from typing import Any

from kiddfly.core.definition import Definition
from kiddfly.core.game import Game
from kiddfly.errors import InputError

_TRIES = 100


def varied_game(definition: type[Definition], fixed: Mapping[str, Any], rng: random.Random) -> Game:
    """Values that do not go together, such as a long opening and many players, are drawn again."""
    options = definition.valid_options
    for _ in range(_TRIES):
        drawn = {name: option.draw(rng) for name, option in options.items() if name not in fixed}
        try:
            return Game(definition, {**drawn, **fixed})
        except InputError:
            continue
    return Game(definition, fixed)
