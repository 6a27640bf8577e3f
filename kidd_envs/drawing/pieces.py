"""The ship seen from above, with its paths, spaces and hatches, and the tokens on it."""

import math
from functools import cache

import numpy as np

from kidd_envs.deck import STARTS
from kidd_envs.layout import Layout, paths_of
from kidd_envs.rules.bitboards import space_behind
from kidd_envs.text.notation import Token
from kiddfly.drawing import INK, SEAT_COLOURS, WHITE, Box, Canvas, Point, polar, regular_polygon

_SEA, _WAVE = "#dcecf3", "#bcd9e6"
_RAIL, _TRIM, _PLANK, _SEAM = "#6b4a2f", "#a97c50", "#f0dfbd", "#e4cfa6"
_TIMBER, _SPACE, _GRATING = "#5d4229", "#fffaf0", "#c9a36f"

_PLANK_WIDTH = 22
RADIUS = 21  # of a token
_EMBLEM_SIDES = (24, 4, 3)
# A boat that heads along the real axis: a round waist, a pointed bow and a flat stern.
_SIDE = [1.5 + 0j, 1.1 - 0.42j, *(polar(1, turn / 48) for turn in range(5, -6, -1)), -0.9 - 0.66j]
_BOAT = [*_SIDE, *(point.conjugate() for point in reversed(_SIDE[1:]))]


def draw_hull(canvas: Canvas, sea: Box) -> None:
    canvas.rectangle(sea, _SEA, radius=8)
    for index, cell in enumerate(sea.inset(10).cells(12, 13)):
        if (index + index // 12) % 2:
            ripple = [cell.centre + complex(x, 2 * math.sin(x / 3)) for x in range(-18, 19, 2)]
            canvas.line(ripple, _WAVE, 1.5)

    corner, turn = placement(sea)

    def placed(points: list[Point]) -> list[Point]:
        return [corner + turn * point for point in points]

    length, beam = sorted([sea.width, sea.height], reverse=True)
    hull = Box(24, 18, length - 62, beam - 36)
    canvas.line(placed([hull.centre, hull.at(hull.width + 30, hull.height / 2)]), _RAIL, 8)
    for margin, paint in [(0, _RAIL), (5, _TRIM), (12, _PLANK)]:
        canvas.polygon(placed(_outline(hull.inset(margin))), paint)
    planks = hull.inset(12)
    for across in np.linspace(-1, 1, int(planks.height / _PLANK_WIDTH))[1:-1]:
        canvas.line(placed(_ends(planks, across)), _SEAM)


def placement(sea: Box) -> tuple[Point, Point]:
    """The corner by the stern, and the direction of the bow, which is up if the sea is tall."""
    return (sea.at(0, sea.height), -1j) if sea.height > sea.width else (sea.at(0, 0), 1)


@cache
def _ends(hull: Box, across: float) -> list[Point]:
    """The stern and the bow of a plank, which lies from -1 to 1 across the beam."""
    y = hull.height * (1 + across) / 2
    stern = 0.025 * across**2 + 0.12 * (1 - (1 - across**10) ** 0.4)
    bow = 0.09 * abs(across) + 0.02 * across**2 + 0.22 * (1 - (1 - across**8) ** 0.4)
    return [hull.at(hull.width * stern, y), hull.at(hull.width * (1 - bow), y)]


@cache
def _outline(hull: Box) -> list[Point]:
    planks = [_ends(hull, math.sin(angle)) for angle in np.linspace(-0.5, 0.5, 81) * math.pi]
    return [stern for stern, _ in planks] + [bow for _, bow in reversed(planks)]


def draw_paths(canvas: Canvas, layout: Layout) -> None:
    for start, end in paths_of(layout.deck):
        canvas.line([layout.points[start], layout.points[end]], _TRIM, 5)


def draw_spaces(canvas: Canvas, layout: Layout) -> None:
    for space, (name, point) in enumerate(zip(layout.deck.spaces, layout.points, strict=True)):
        if space < STARTS:
            draw_hatch(canvas, point, 50)
        else:
            canvas.circle(point, 17, _SPACE, _TIMBER, 2)
        beside = point + layout.gaps(space)[0] * (46 if space < STARTS else 43)
        canvas.text(beside, name, 15, _TIMBER, align=0.5, room=76, bold=True, backing=_PLANK)


def draw_hatch(canvas: Canvas, centre: Point, size: float) -> None:
    frame = Box.around(centre, size, size)
    canvas.rectangle(frame, _GRATING, _TIMBER, size / 25, size / 12)
    for cell in frame.inset(size / 9).cells(4, 4):
        canvas.rectangle(cell.inset(size / 24), _TIMBER, radius=0)


def draw_token(canvas: Canvas, layout: Layout, token: Token) -> None:
    space, behind = token.space, space_behind(layout.deck, token.slot)
    centre = layout.points[space]
    if behind is None:
        draw_disc(canvas, centre, RADIUS, token.seat)
    else:
        draw_boat(canvas, centre, RADIUS * layout.heading(behind, space), token.seat)
    outward = layout.gaps(space)[1]
    beside = centre + outward * (RADIUS + 7)
    if token.holds_prisoner:
        draw_prisoner(canvas, beside, 1 - token.seat)
    elif token.height > 1:
        _draw_height(canvas, beside, outward, token)


def draw_emblem(canvas: Canvas, centre: Point, radius: float, seat: int, colour: str) -> None:
    """A circle, a diamond or a triangle, so that colour is not all that tells the players apart."""
    sides = _EMBLEM_SIDES[seat]
    canvas.polygon(regular_polygon(centre, radius * (0.8 + 1.2 / sides), sides), colour)


def draw_disc(canvas: Canvas, centre: Point, radius: float, seat: int) -> None:
    """A token that faces no way: fresh, in reserve or a prisoner."""
    canvas.circle(centre, radius, SEAT_COLOURS[seat], INK, 1.5)
    draw_emblem(canvas, centre, 0.45 * radius, seat, WHITE)


def draw_boat(canvas: Canvas, centre: Point, ahead: Point, seat: int) -> None:
    """`ahead` gives both its heading and its radius. The dark bar is its back."""
    canvas.polygon([centre + ahead * point for point in _BOAT], SEAT_COLOURS[seat], INK, 1.5)
    stern = [centre + ahead * complex(-0.9, side) for side in (-0.72, 0.72)]
    canvas.line(stern, INK, 0.3 * abs(ahead))
    draw_emblem(canvas, centre, 0.45 * abs(ahead), seat, WHITE)


def draw_prisoner(canvas: Canvas, centre: Point, seat: int) -> None:
    canvas.circle(centre, 14, WHITE, INK, 1.5)
    canvas.circle(centre, 10, SEAT_COLOURS[seat])
    for x, reach in [(-6, 12j), (0, 13j), (6, 12j)]:
        canvas.line([centre + x - reach, centre + x + reach], INK, 2)


def _draw_height(canvas: Canvas, centre: Point, outward: Point, token: Token) -> None:
    for flag in range(token.flags):
        draw_flag(canvas, centre + 29 * outward - 12 + (16 * flag - 8 * token.flags) * 1j)
    draw_badge(canvas, centre, token.height)


def draw_badge(canvas: Canvas, centre: Point, height: int) -> None:
    canvas.circle(centre, max(14, canvas.least_text), INK, WHITE, 1)
    canvas.text(centre, f"x{height}", 14, WHITE, align=0.5, room=22, bold=True)


def draw_flag(canvas: Canvas, top: Point) -> None:
    canvas.line([top - 2j, top + 21j], INK, 2)
    canvas.polygon([top + corner for corner in (0, 24, 20 + 7j, 24 + 14j, 14j)], INK)
    canvas.line([top + 5 + 8j, top + 15 + 12j], WHITE, 1.3)
    canvas.line([top + 5 + 12j, top + 15 + 8j], WHITE, 1.3)
    canvas.circle(top + 10 + 5j, 3, WHITE)
