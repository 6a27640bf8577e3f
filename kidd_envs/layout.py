"""Where each space goes: as the deck's file says, or else wherever is tidy."""

import cmath
import math
import random
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kidd_envs.deck import SPACES, Deck
from kiddfly.drawing import Point, polar

Points = NDArray[np.complex128]

# In pixels: the rectangle that the spaces fill, and the least distances that tokens and names need.
WIDTH, HEIGHT = 700, 300
_BETWEEN_SPACES, _BESIDE_PATH = 74, 42
_CROSSING_COST = 20
_NUDGES = 2500


class Layout(NamedTuple):
    deck: Deck
    points: list[Point]

    def moved(self, offset: Point, turn: Point = 1) -> "Layout":
        return Layout(self.deck, [point * turn + offset for point in self.points])

    def heading(self, start: int, end: int) -> Point:
        return cmath.rect(1, cmath.phase(self.points[end] - self.points[start]))

    def gaps(self, space: int) -> list[Point]:
        """The directions halfway between a space's paths, the widest gap first."""
        angles = sorted(cmath.phase(self.heading(space, n)) for n in self.deck.neighbours[space])
        gaps = sorted(pairwise([*angles, angles[0] + math.tau]), key=lambda gap: gap[0] - gap[1])
        return [cmath.rect(1, sum(gap) / 2) for gap in gaps]


@lru_cache(32)
def lay_out(deck: Deck) -> Layout:
    paths = np.array(paths_of(deck))
    if deck.positions is None or len(set(deck.positions)) < SPACES / 2:
        drawings = (_stretched(_pinned_to_oval(deck, rim)) for rim in _cycles(deck))
        points = min(drawings, key=lambda p: (count_crossings(p, paths), _untidiness(p, paths)))
    else:
        points = _stretched(np.array([complex(*position) for position in deck.positions]))
    if (
        _distances(points).min() < _BETWEEN_SPACES
        or clearances_of(points, paths).min() < _BESIDE_PATH
    ):
        points = _spread(points, paths)
    return Layout(deck, points.tolist())


def paths_of(deck: Deck) -> list[tuple[int, int]]:
    """Each path once, as the numbers of its two spaces."""
    return [(a, b) for a in range(SPACES) for b in deck.neighbours[a] if a < b]


def _cycles(deck: Deck) -> Iterator[list[int]]:
    """Each cycle once: from its lowest space, toward the lower of that one's neighbours on it."""
    walks = [[space] for space in range(SPACES)]
    while walks:
        walk = walks.pop()
        for space in deck.neighbours[walk[-1]]:
            if space == walk[0] and walk[1] < walk[-1]:
                yield walk
            elif space > walk[0] and space not in walk:
                walks.append([*walk, space])


def _pinned_to_oval(deck: Deck, rim: list[int]) -> Points:
    """Tutte's drawing, which has no crossings if the rim is a face of a planar deck."""
    equations, pins = np.eye(SPACES), np.zeros(SPACES, np.complex128)
    for space, others in enumerate(deck.neighbours):
        if space in rim:
            pins[space] = polar(1, rim.index(space) / len(rim) - 0.25)
        else:
            equations[space, list(others)] = -1 / len(others)
    return np.linalg.solve(equations, pins).astype(np.complex128)


def _stretched(points: Points) -> Points:
    x, y = ((axis - axis.min()) / (np.ptp(axis) or 1) for axis in (points.real, points.imag))
    stretched: Points = x * WIDTH + 1j * y * HEIGHT
    return stretched


def _spread(points: Points, paths: NDArray[np.int64]) -> Points:
    """Nudge one space at a time, ever more gently, and keep each nudge that helps."""
    uniform, cost = random.Random(0).random, _untidiness(points, paths)
    for nudge in range(_NUDGES):
        trial, space = points.copy(), nudge % SPACES
        point = trial[space] + polar(120 * uniform() * (1 - nudge / _NUDGES), uniform())
        trial[space] = complex(min(max(point.real, 0), WIDTH), min(max(point.imag, 0), HEIGHT))
        if (trial_cost := _untidiness(trial, paths)) < cost:
            points, cost = trial, trial_cost
    return points


def _untidiness(points: Points, paths: NDArray[np.int64]) -> float:
    crowding = ((1.3 * _BETWEEN_SPACES / (_distances(points) + 1)) ** 4).sum() / 2
    grazing = ((1.3 * _BESIDE_PATH / (clearances_of(points, paths) + 1)) ** 4).sum()
    sprawl = (abs(np.diff(points[paths]) / (3 * _BETWEEN_SPACES)) ** 2).sum()
    return float(crowding + grazing + sprawl + _CROSSING_COST * count_crossings(points, paths))


def _distances(points: Points) -> NDArray[np.float64]:
    distances: NDArray[np.float64] = np.abs(points[:, None] - points)
    np.fill_diagonal(distances, np.inf)
    return distances


def clearances_of(points: Points, paths: NDArray[np.int64]) -> NDArray[np.float64]:
    """How far each space is from each path that is not its own."""
    starts, ends = points[paths.T]
    offsets, spans = points[:, None] - starts, ends - starts + 1e-9
    clearances: NDArray[np.float64] = np.abs(offsets - (offsets / spans).real.clip(0, 1) * spans)
    clearances[paths.T, np.arange(len(paths))] = np.inf
    return clearances


def count_crossings(points: Points, paths: NDArray[np.int64]) -> int:
    starts, ends = points[paths.T]
    sides = ((points[:, None] - starts) * (ends - starts).conj()).imag.round(3)
    straddles = sides[paths[:, 0]] * sides[paths[:, 1]] < 0
    return int((straddles & straddles.T).sum()) // 2
