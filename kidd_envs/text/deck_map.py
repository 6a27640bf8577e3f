"""A deck drawn in ASCII, with its tokens and the way that each one faces.

The spaces are put on a grid of characters, and each path is then routed between them.
"""

import heapq
import itertools
import math
import random
import string
import textwrap
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kidd_envs.deck import SPACES, STARTS, Deck
from kidd_envs.layout import (
    HEIGHT,
    WIDTH,
    Points,
    clearances_of,
    count_crossings,
    lay_out,
    paths_of,
)
from kidd_envs.rules.bitboards import space_behind
from kidd_envs.text.notation import Token

Cell = complex
"""A character's column, plus 1j times its line."""
Routes = dict[tuple[int, int], list[Cell]]
"""For each path, its cells from the middle of one space to the middle of the other."""

_REACH = 4
"""A space's text may take so many cells on each side of its middle."""

_COLUMNS, _ROWS = 7, 5
_FIRST, _PITCH, _LAST = 6 + 2j, 11 + 3j, 78 + 16j
_STEP_COSTS = {1: 1, -1: 1, 1j: 2, -1j: 2}  # a character is twice as tall as it is wide
_BEND_COST, _CROSSING_COST = 4, 100
_LEVEL: set[Cell] = {1, -1}
_UPRIGHT = {1j, -1j}
_PLACEMENTS_TRIED, _ORDERS_TRIED = 6, 3
_MOST_CROSSINGS = 3
_ARROWS: dict[Cell, str] = {1: ">", -1: "<", 1j: "v", -1j: "^"}
_LONGEST_NAME, _TERMINAL_WIDTH = 2, 79


class DeckMap(NamedTuple):
    deck: Deck
    middles: list[Cell]
    routes: Routes
    labels: list[str]

    @property
    def long_names(self) -> list[str]:
        """The key to the letters that stand for names which do not fit on the map."""
        pairs = zip(self.labels, self.deck.spaces, strict=True)
        key = "  ".join(f"{label}={name}" for label, name in pairs if label != name)
        return textwrap.wrap(key, _TERMINAL_WIDTH)

    def with_tokens(self, tokens: dict[int, Token]) -> list[str]:
        cells = _strokes(self.routes)
        written: dict[Cell, str] = {}
        for space, middle in enumerate(self.middles):
            inside = _token_text(tokens[space]) if space in tokens else "  "
            text = self.labels[space] + (f"[{inside}]" if space < STARTS else f"({inside})")
            written |= {middle + x: mark for x, mark in enumerate(text, -(len(text) // 2))}
        for space, token in tokens.items():
            if (behind := space_behind(self.deck, token.slot)) is not None:
                outward = self.routes.get((space, behind)) or self.routes[behind, space][::-1]
                edge, beside = next(pair for pair in pairwise(outward) if pair[1] not in written)
                cells[beside] = _ARROWS[edge - beside]
        return _lines(cells | written)


@lru_cache(32)
def map_of(deck: Deck) -> DeckMap | None:
    """None if the deck is so tangled that a map would not help."""
    if (arranged := arrange(deck)) is None:
        return None
    # A name is in capitals, so it is never taken for one of these letters.
    labels = [
        name if name.isascii() and name.isalnum() and len(name) <= _LONGEST_NAME else letter
        for name, letter in zip(deck.spaces, string.ascii_lowercase, strict=False)
    ]
    return DeckMap(deck, arranged.middles, arranged.routes, labels)


def _token_text(token: Token) -> str:
    load = "" if token.height == 1 else "+" if token.holds_prisoner else f"x{token.height}"
    return f"P{token.seat}{load}"


def _strokes(routes: Routes) -> dict[Cell, str]:
    """Where two paths cross, the upright one is drawn over the other."""
    cells: dict[Cell, str] = {}
    for route in routes.values():
        for before, cell, after in zip(route, route[1:], route[2:], strict=False):
            if before.real == after.real:
                cells[cell] = "|"
            elif before.imag == after.imag:
                cells.setdefault(cell, "-")
            else:
                cells[cell] = "." if before.imag + after.imag > 2 * cell.imag else "'"
    return cells


def _lines(cells: dict[Cell, str]) -> list[str]:
    xs, ys = [int(cell.real) for cell in cells], [int(cell.imag) for cell in cells]
    return [
        "".join(cells.get(complex(x, y), " ") for x in range(max(xs) + 1)).rstrip()
        for y in range(min(ys), max(ys) + 1)
    ]


# Placing the spaces


class Arrangement(NamedTuple):
    middles: list[Cell]
    routes: Routes

    @property
    def crossings(self) -> int:
        cells = [cell for route in self.routes.values() for cell in route[1:-1]]
        return len(cells) - len(set(cells))

    @property
    def clutter(self) -> int:
        steps = [[b - a for a, b in pairwise(route)] for route in self.routes.values()]
        bends = sum(one != other for route in steps for one, other in pairwise(route))
        return _BEND_COST * bends + _CROSSING_COST * self.crossings


def arrange(deck: Deck) -> Arrangement | None:
    """The least cluttered of several tries, or None if each has too many crossings to read."""
    found: list[Arrangement] = []
    for likeness in (1, 0.1):  # the picture's shape is given up only to get rid of crossings
        if all(each.crossings for each in found):
            found += _tries(deck, likeness)
    readable = [each for each in found if each.crossings <= _MOST_CROSSINGS]
    return min(readable, key=lambda each: each.clutter, default=None)


def _tries(deck: Deck, likeness: float) -> Iterator[Arrangement]:
    paths, rng = paths_of(deck), random.Random(0)
    for middles in _placements(deck, np.array(paths), likeness, rng):
        paths.sort(key=lambda path: abs(middles[path[0]] - middles[path[1]]))
        for _ in range(_ORDERS_TRIED):  # paths are laid one by one, so their order matters
            if routes := _routed(middles, paths):
                yield (tried := Arrangement(middles, routes))
                if not tried.crossings:
                    break
            rng.shuffle(paths)


def _placements(
    deck: Deck, paths: NDArray[np.int64], likeness: float, rng: random.Random
) -> Iterator[list[Cell]]:
    """Each puts the spaces near where the picture has them, and then tidies the paths."""
    pictured = np.array(lay_out(deck).points)
    wanted = pictured.real / WIDTH * (_COLUMNS - 1) + 1j * pictured.imag / HEIGHT * (_ROWS - 1)

    def strain(points: Points) -> float:
        return float((abs(points - wanted) ** 2).sum())

    def untidiness(points: Points) -> float:
        spans = np.diff(points[paths])
        across, down = abs(spans.real), abs(spans.imag)
        lengths_and_bends = (across + down + (across * down > 0)).sum()
        tangles = count_crossings(points, paths) + (clearances_of(points, paths) < 0.1).sum()
        return float(likeness * strain(points) + lengths_and_bends + 8 * tangles)

    grid = [complex(x, y) for x in range(_COLUMNS) for y in range(_ROWS)]
    for _ in range(_PLACEMENTS_TRIED):
        shuffled = np.array(rng.sample(grid, len(grid)))
        places = _improved(_improved(shuffled, strain), untidiness)[:SPACES]
        yield [_FIRST + complex(p.real * _PITCH.real, p.imag * _PITCH.imag) for p in places]


def _improved(places: Points, cost_of: Callable[[Points], float]) -> Points:
    """Swap two places for as long as that helps. The spaces have the first of them."""
    cost, earlier = cost_of(places[:SPACES]), math.inf
    while cost < earlier:
        earlier = cost
        for a, b in itertools.product(range(SPACES), range(len(places))):
            trial = places.copy()
            trial[[a, b]] = places[[b, a]]
            if a < b and (trial_cost := cost_of(trial[:SPACES])) < cost:
                places, cost = trial, trial_cost
    return places


# Routing the paths


class _Sheet:
    """Where paths may still go, so that no two can be taken for one."""

    def __init__(self, middles: list[Cell]) -> None:
        self.used: set[Cell] = set()
        self.only_straight: dict[Cell, set[Cell]] = {}
        """The cells that have a limit, with the steps by which a path may pass through them."""
        for middle in middles:
            for x in range(-_REACH, _REACH + 1):
                self._limit(middle + x, set())
            self._limit(middle - 1j, _UPRIGHT)
            self._limit(middle + 1j, _UPRIGHT)

    def _limit(self, cell: Cell, steps: set[Cell]) -> None:
        self.only_straight[cell] = self.only_straight.get(cell, steps) & steps

    def add(self, route: list[Cell]) -> None:
        for before, cell, after in zip(route, route[1:], route[2:], strict=False):
            self.used.add(cell)
            if before.imag == after.imag:
                self._limit(cell, _UPRIGHT)
            else:
                for x in (-1, 0, 1):
                    self._limit(cell + x, _LEVEL if before.real == after.real else set())

    def steps_from(self, cell: Cell, step: Cell) -> list[Cell]:
        """How a path that enters the cell by this step may go on."""
        if not (0 <= cell.real <= _LAST.real and 0 <= cell.imag <= _LAST.imag):
            return []
        if cell in self.only_straight:
            return [step] if step in self.only_straight[cell] else []
        return [step, step * 1j, step * -1j]


def _routed(middles: list[Cell], paths: list[tuple[int, int]]) -> Routes | None:
    sheet, routes = _Sheet(middles), {}
    for a, b in paths:
        if (route := _shortest(middles[a], middles[b], sheet)) is None:
            return None
        sheet.add(route)
        routes[a, b] = route
    return routes


def _exits(middle: Cell) -> Iterator[tuple[Cell, list[Cell]]]:
    """Each way out of a space: its step, and its cells from the middle to the edge."""
    for step in _STEP_COSTS:
        yield step, [middle + n * step for n in range(1 + _REACH * (step.imag == 0))]


def _shortest(start: Cell, end: Cell, sheet: _Sheet) -> list[Cell] | None:
    """A* over a cell and the step that is about to be taken from it."""

    def least_cost(cell: Cell) -> float:
        return abs((end - cell).real) + 2 * abs((end - cell).imag)

    entrances = {(cells[-1], -step): cells[::-1] for step, cells in _exits(end)}
    order, seen = itertools.count(), set()
    queue = [(0.0, next(order), len(cells) - 1, step, cells) for step, cells in _exits(start)]
    while queue:
        _, _, cost, step, route = heapq.heappop(queue)
        cell = route[-1] + step
        if (cell, step) in entrances:
            return route + entrances[cell, step]
        if (cell, step) in seen:
            continue
        seen.add((cell, step))
        cost += _STEP_COSTS[step] + _CROSSING_COST * (cell in sheet.used)
        for onward in sheet.steps_from(cell, step):
            total = cost + _BEND_COST * (onward != step)
            heapq.heappush(
                queue, (total + least_cost(cell), next(order), total, onward, [*route, cell])
            )
    return None
