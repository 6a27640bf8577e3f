"""A position as both pages show it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kiddfly.core.game import State, svg_and_clicks

Route = list[list[float]]
"""The boxes to click, in order. Each is its left, top, width and height in the SVG's units."""


class Board(NamedTuple):
    svg: str | None
    routes: Mapping[int, list[Route]]


def board_of(state: State, odds: Mapping[int, float], previous: State | None) -> Board:
    if not state.game.definition.has_drawing():
        return Board(None, {})
    probabilities = np.zeros(state.game.num_distinct_actions())
    probabilities[list(odds)] = np.clip(list(odds.values()), 0, 1)
    svg, clicks = svg_and_clicks(state, probabilities, previous, "")
    routes = defaultdict(list)
    for action, boxes in clicks:
        routes[action].append([[round(float(number), 1) for number in box] for box in boxes])
    return Board(svg, dict(routes))
