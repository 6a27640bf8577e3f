"""A position's panels as plain data for the pages, with the places where moves are clicked."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kiddfly.core.game import Game, State, overlay_of
from kiddfly.drawing.canvas import Canvas, as_svg
from kiddfly.drawing.page import Entry, Panel
from kiddfly.play.moves import Move, Ply
from kiddfly.support.text import printable

Route = list[list[float]]
"""The boxes to click, in order. Each is its left, top, width and height in the SVG's units."""

_MOST_LETTERS = 300


def board_of(
    state: State, moves: Sequence[Move], odds: Mapping[int, float], previous: State | None
) -> list[dict[str, Any]]:
    """A drawing's `routes` and an entry's `move` name the `moves` by their places."""
    if not state.game.definition.has_drawing():
        return []
    panels = _panels(state, odds, previous)
    # The second step of a move is clicked in the drawing of the position after its first.
    drawn = {state: _flattened(panels)}
    for ply in itertools.chain(*moves):
        if ply.before not in drawn:
            drawn[ply.before] = _flattened(_panels(ply.before, {}, None))
    parts = (
        _entry(part, moves) if isinstance(part, Entry) else _drawing(place, part, moves, drawn)
        for place, part in enumerate(drawn[state])
    )
    return [
        {
            "title": _text(panel.title),
            "value": _text(panel.value),
            "seat": panel.seat,
            "parts": list(itertools.islice(parts, len(panel.parts))),
            "narrow": panel.narrow and next(parts),
        }
        for panel in panels
    ]


def guide_of(game: Game) -> dict[str, Any]:
    definition = game.definition
    key = definition.key() if definition.has_drawing() else []
    return {"rules": rules_in_short(game), "key": [_entry(entry, []) for entry in key]}


def rules_in_short(game: Game) -> list[tuple[str, str]]:
    """Each heading with its paragraph."""
    definition, rules = game.definition, dict(game.definition.guide().rules)
    if rules and definition.variant_of is not None:
        caveat = "What follows is the base game, whose rules or cards this variant changes."
        rules = {"A variant": caveat, **rules}
    return [(printable(heading), printable(text)) for heading, text in rules.items()]


def _panels(state: State, odds: Mapping[int, float], previous: State | None) -> list[Panel]:
    probabilities = np.zeros(state.game.num_distinct_actions())
    probabilities[list(odds)] = np.clip(list(odds.values()), 0, 1)
    overlay = overlay_of(state, probabilities, previous, "")
    return state.game.definition.panels(state.internal.records[0], overlay)


def _flattened(panels: list[Panel]) -> list[Any]:
    return [part for panel in panels for part in [*panel.parts, panel.narrow] if part is not None]


def _text(text: object) -> str:
    return printable(str(text)[:_MOST_LETTERS])


def _entry(entry: Entry, moves: Sequence[Move]) -> dict[str, Any]:
    played = (number for number, move in enumerate(moves) if move.actions == (entry.action,))
    return {
        "tag": _text(entry.tag),
        "text": _text(entry.text),
        "value": _text(entry.value),
        "move": None if entry.action is None else next(played, None),
        "icon": entry.icon and entry.icon.svg(),
    }


def _drawing(
    place: int, part: Any, moves: Sequence[Move], drawn: Mapping[State, list[Any]]
) -> dict[str, Any]:
    def ways(ply: Ply) -> list[Route]:
        clicks = getattr((drawn[ply.before][place:] or [None])[0], "clicks", [])
        own = [boxes for action, boxes in clicks if action == ply.action]
        return [[[round(float(number), 1) for number in box] for box in boxes] for boxes in own]

    routes = [
        [list(itertools.chain(*way)) for way in itertools.product(*map(ways, move))]
        for move in moves
    ]
    least = part.least_width() if isinstance(part, Canvas) else 0
    return {"svg": as_svg(part), "least_width": math.ceil(least), "routes": routes}
