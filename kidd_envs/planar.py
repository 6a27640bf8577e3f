"""Random decks that can be drawn with no path crossing another, and fixed sets of them."""

import math
import random
from functools import cache
from itertools import pairwise

import numpy as np

from kidd_envs.deck import SPACES, STARTS, Deck, load_deck
from kiddfly.authoring import one_of, whole_number

_JUNCTIONS = SPACES - STARTS
_NAMES = [*map(str, range(1, _JUNCTIONS + 1)), *"ABCDEF"]

# Published figures rest on these, so they never change. A new set needs a new name.
# The test seeds lie far off, so that a longer range for training does not run into them.
SEEDS = {"train": range(1001), "test": range(1_000_000, 1_000_200)}
_SKIPPED = {402}  # its graph is that of an earlier seed

Face = list[int]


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


def random_deck(seed: int) -> Deck:
    """Generate a valid deck whose graph is planar, with positions that draw it without crossings.

    `seed` is a non-negative integer. The same seed always gives the same deck.
    """
    # Of all the generator's methods, only `random` is promised to stay the same.
    uniform = random.Random(whole_number("seed", seed, 0)).random

    def pick(count: int) -> int:
        return int(uniform() * count)

    # From a tetrahedron, each path drawn across a face adds two junctions and stays planar.
    faces = [[0, 1, 2], [0, 2, 3], [0, 3, 1], [1, 3, 2]]
    for junction in range(4, _JUNCTIONS, 2):
        face = faces[pick(len(faces))]
        sides = _sides(face)
        _put_on_path(faces, sides.pop(pick(len(sides))), junction)
        _put_on_path(faces, sides.pop(pick(len(sides))), junction + 1)
        first, second = sorted([face.index(junction), face.index(junction + 1)])
        faces.append(face[second:] + face[: first + 1])
        face[:] = face[first : second + 1]
    for start in range(_JUNCTIONS, SPACES):
        paths = _paths(faces)
        _put_on_path(faces, paths[pick(len(paths))], start)
    return load_deck(
        {
            "name": f"random {seed}",
            "paths": [f"{_NAMES[a]}-{_NAMES[b]}" for a, b in _paths(faces)],
            "positions": dict(zip(_NAMES, _positions(faces), strict=True)),
        }
    )


def _sides(face: Face) -> list[tuple[int, int]]:
    return list(pairwise([*face, face[0]]))


def _paths(faces: list[Face]) -> list[tuple[int, int]]:
    return sorted({(min(side), max(side)) for face in faces for side in _sides(face)})


def _put_on_path(faces: list[Face], path: tuple[int, int], space: int) -> None:
    for face in [face for face in faces if path[0] in face]:
        for index, side in enumerate(_sides(face)):
            if path in (side, side[::-1]):
                face.insert(index + 1, space)


def _positions(faces: list[Face]) -> list[list[float]]:
    """Tutte's drawing: pin one face to an oval, and put all else at its neighbours' mean."""
    equations, points = np.zeros((SPACES, SPACES)), np.zeros((SPACES, 2))
    for first, second in _paths(faces):
        equations[first, second] = equations[second, first] = -1
    np.fill_diagonal(equations, -equations.sum(axis=1))
    rim = max(faces, key=len)
    for index, space in enumerate(rim):
        angle = 2 * math.pi * index / len(rim)
        equations[space] = np.arange(SPACES) == space
        points[space] = 6 + 6 * math.cos(angle), 4 + 4 * math.sin(angle)
    return list((np.linalg.solve(equations, points).round(4) + 0.0).tolist())
