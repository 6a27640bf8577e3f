"""A game with its options drawn at random."""

import random
from collections.abc import Mapping
from typing import Any

from kiddfly.errors import InputError
from kiddfly.game import Game, load_game
from kiddfly.registry import find_definition

_TRIES = 100


def varied_game(game_id: str, fixed: Mapping[str, Any], rng: random.Random) -> Game:
    """Values that do not go together, such as a long opening and many players, are drawn again."""
    options = find_definition(game_id).valid_options
    for _ in range(_TRIES):
        drawn = {name: option.draw(rng) for name, option in options.items() if name not in fixed}
        try:
            return load_game(game_id, **drawn, **fixed)
        except InputError:
            continue
    return load_game(game_id, **fixed)
