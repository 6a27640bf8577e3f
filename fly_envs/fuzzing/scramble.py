"""Valid components of every sort, for fuzzing, with decks and bags that run out."""

import random
from typing import Any

from fly_envs import components as box
from fly_envs.components import AddedKind, Components, Effect, Goal
from fly_envs.loader import MIN_FISH, MIN_ROCKS, goal_keys, kinds_of, parse_components, takes_amount

_HATCH_COLOURS = ["orange", "grey", "yellow", "blue", "green", "brown"]


def scrambled_components(rng: random.Random, added: tuple[AddedKind, ...] = ()) -> Components:
    effect_kinds, goal_kinds = (list(kinds_of(noun, added).values()) for noun in ("effect", "goal"))

    def some(low: int, high: int) -> range:
        """Often at a limit, as that is where rules break."""
        return range(rng.choice([low, high, rng.randint(low, high), rng.randint(low, high)]))

    most_points = rng.choice([9, box.MAX_POINTS, 1, 0])  # with few or none, tie-breaks decide
    species = "abcdefgh"[: len(some(1, box.MAX_SPECIES))]
    fish = [
        {
            "species": rng.choice(species),
            "colour": rng.choice(box.FISH_COLOURS),
            "strength": rng.choice([0, 1, 1, 2, 2, 3, 4, 6]),
            "points": rng.randint(0, most_points),
        }
        for _ in some(MIN_FISH, box.MAX_FISH)
    ]
    items = sorted({f"species:{card['species']}" for card in fish})
    items += [f"fish:{name}" for name in box.FISH_COLOURS]
    items += [f"hatch:{name}" for name in _HATCH_COLOURS]

    def effect(cost: int = 0) -> dict[str, Any]:
        kind = rng.choice(effect_kinds)
        amount = rng.choice([1, 1, 2, 3, 5, box.MAX_AMOUNT])
        return Effect(kind, amount * takes_amount(kind), cost).to_data()

    def skill(index: int) -> dict[str, Any]:
        return {**effect(rng.choice([0, 0, 1, 2, 4])), "once": index % 4 == 0}

    def goal() -> dict[str, Any]:
        kind = rng.choice(goal_kinds)
        of = tuple(rng.choice(items) for _ in some(1, 4)) if "of" in goal_keys(kind) else ()
        size = rng.randint(1, box.HATCH_COLOURS) if "size" in goal_keys(kind) else 0
        return Goal(kind, rng.randint(0, most_points), of, size).to_data()

    def goals() -> list[dict[str, Any]]:
        return [goal() for _ in some(0, box.MAX_GOALS)]

    smallest_tile = len(some(1, box.MAX_TILE_SIZE))
    sizes = [rng.randint(smallest_tile, box.MAX_TILE_SIZE) for _ in range(box.HATCH_TILES)]
    places = [divmod(space, box.ROWS) for space in rng.sample(range(box.SPACES), box.ROCK_PILES)]
    return parse_components(
        {
            "name": "scrambled",
            "hatch_colours": _HATCH_COLOURS,
            "rock_spaces": [{"column": column + 1, "row": row + 1} for column, row in places],
            "hatch_tiles": dict.fromkeys("234", sizes),
            "fish": fish,
            "momentum": [{"a": effect(), "b": effect()} for _ in some(box.SEATS, box.MAX_MOMENTUM)],
            "common_goals": goals(),
            "reel_boards": [{"goals": goals()} for _ in range(box.BOARDS)],
            "rocks": {
                box.ROCK_NAMES[-1 - index]: (skill(index) if rng.random() < 0.7 else goal())
                for index in some(MIN_ROCKS, box.MAX_ROCKS)
            },
        },
        added,
    )
