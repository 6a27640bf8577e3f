"""Random decks that can be drawn with no path crossing another, and fixed sets of them."""

import bisect
import itertools
import math
import random
from functools import cache

import numpy as np
from numpy.typing import NDArray

from kidd_envs.deck import DECK_OPTION, SPACES, STARTS, Deck
from kiddfly.authoring import one_of, whole_number

_JUNCTIONS = SPACES - STARTS
_NAMES = (*"ABCDEF", *map(str, range(1, _JUNCTIONS + 1)))

# Published figures rest on these, so they never change. A new set needs a new name.
# The test seeds lie far off, so that a longer range for training does not run into them.
SEEDS = {"train": range(1001), "test": range(1_000_000, 1_000_200)}
_SKIPPED = {402}  # its graph is that of an earlier seed

_IDENTITY = np.eye(SPACES)
_PATH_COUNTS = np.diag([3.0] * _JUNCTIONS + [2.0] * STARTS)

Face = list[int]
Path = tuple[int, int]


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
    paths = list(itertools.combinations(range(4), 2))  # they are kept sorted
    for junction in range(4, _JUNCTIONS, 2):
        face = faces[pick(len(faces))]
        sides = list(itertools.pairwise([*face, face[0]]))
        for space in (junction, junction + 1):
            _put_on_path(faces, paths, sides.pop(pick(len(sides))), space)
        first, second = sorted([face.index(junction), face.index(junction + 1)])
        faces.append(face[second:] + face[: first + 1])
        face[:] = face[first : second + 1]
        paths.append((junction, junction + 1))
        paths.sort()
    for start in range(_JUNCTIONS, SPACES):
        _put_on_path(faces, paths, paths[pick(len(paths))], start)
    return _as_deck(f"random {seed}", paths, _positions(max(faces, key=len), paths))


def _put_on_path(faces: list[Face], paths: list[Path], path: Path, space: int) -> None:
    """The `space` is the highest so far."""
    one, other = sorted(path)
    paths.remove((one, other))
    bisect.insort(paths, (one, space))
    bisect.insort(paths, (other, space))
    for face in faces:
        if one in face and other in face:
            gap = (at := face.index(one)) - (other_at := face.index(other))
            if abs(gap) == 1:
                face.insert(max(at, other_at), space)
            elif abs(gap) == len(face) - 1:
                face.append(space)


def _positions(rim: Face, paths: list[Path]) -> NDArray[np.float64]:
    """Tutte's drawing: pin one face to an oval, and put all else at its neighbours' mean."""
    equations, points = _PATH_COUNTS.copy(), np.zeros((SPACES, 2))
    for first, second in paths:
        equations[first, second] = equations[second, first] = -1
    pinned = np.array(rim)
    equations[pinned], points[pinned] = _IDENTITY[pinned], _oval(len(rim))
    return np.asarray(np.linalg.solve(equations, points).round(4) + 0.0)


@cache
def _oval(count: int) -> NDArray[np.float64]:
    angles = [2 * math.pi * index / count for index in range(count)]
    return np.array([(6 + 6 * math.cos(angle), 4 + 4 * math.sin(angle)) for angle in angles])


def _as_deck(name: str, paths: list[Path], points: NDArray[np.float64]) -> Deck:
    """Here the starts are numbered last, but in a Deck first."""
    joined: list[list[int]] = [[] for _ in range(SPACES)]
    for one, other in paths:
        one, other = (one + STARTS) % SPACES, (other + STARTS) % SPACES
        joined[one].append(other)
        joined[other].append(one)
    neighbours = tuple(map(tuple, map(sorted, joined)))
    positions = tuple(map(tuple, points.tolist()))
    positions = positions[_JUNCTIONS:] + positions[:_JUNCTIONS]
    return DECK_OPTION.vouched(Deck(name, _NAMES, neighbours, positions))
