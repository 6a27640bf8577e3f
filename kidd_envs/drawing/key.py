"""What each symbol in the drawings means."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from kidd_envs.drawing import marks, pieces
from kiddfly.drawing import MUTED, Canvas, Entry, Point, draw_probability


class _Symbol(NamedTuple):
    name: str
    meaning: str
    draw: Callable[[Canvas, Point, float], None]
    """It is given the centre and the radius."""
    field: str = "tokens"
    """The state's field that a game with this symbol has."""


_SYMBOLS = (
    _Symbol(
        "hatch",
        "A start, where a token can be placed.",
        lambda canvas, at, radius: pieces.draw_hatch(canvas, at, 2.3 * radius),
    ),
    _Symbol(
        "fresh",
        "A token that has not moved, and faces no way. Each player has a colour and an emblem.",
        lambda canvas, at, radius: pieces.draw_disc(canvas, at, radius, 0),
    ),
    _Symbol(
        "bar at its back",
        "A token that has moved. It cannot step back along the path at its bar.",
        lambda canvas, at, radius: pieces.draw_boat(canvas, at, radius, 0),
    ),
    _Symbol("just came", "A token arrived here.", marks.draw_halo),
    _Symbol(
        "just left",
        "A token moved away, or was captured.",
        lambda canvas, at, radius: marks.draw_trace(canvas, at, radius, 0),
    ),
    _Symbol("picked", "The token that is to move.", marks.draw_brackets, "picked"),
    _Symbol(
        "prisoner",
        "The token beside it holds a prisoner.",
        lambda canvas, at, _: pieces.draw_prisoner(canvas, at, 1),
        "laden",
    ),
    _Symbol(
        "height",
        "A tower's height, which is also how far it moves.",
        lambda canvas, at, _: pieces.draw_badge(canvas, at, 3),
        "heights",
    ),
    _Symbol(
        "flag",
        "It stands for five of a tower's tokens, which the height includes.",
        lambda canvas, at, _: pieces.draw_flag(canvas, at - 12 - 10j),
        "heights",
    ),
    _Symbol(
        "odds",
        "How much a hint favours the step with an arrow, or the space with a ring.",
        lambda canvas, at, _: draw_probability(canvas, at, 0.4),
    ),
)


def draw_short_key(canvas: Canvas, left: Point) -> None:
    for x, symbol in zip((8, 68, 126, 230, 310, 380), _SYMBOLS, strict=False):
        symbol.draw(canvas, left + x, 7)
        canvas.text(left + x + 14, symbol.name, 11, MUTED)


def key(fields: Sequence[str]) -> list[Entry]:
    entries = []
    for symbol in _SYMBOLS:
        if symbol.field in fields:
            icon = Canvas(48, 36, None, 12)
            symbol.draw(icon, icon.box.centre, 14)
            entries.append(Entry(symbol.name, symbol.meaning, icon=icon))
    return entries
