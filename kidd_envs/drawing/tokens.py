"""Tokens: whose they are, which way they face, and what they carry."""

from kidd_envs.deck import SPACES
from kidd_envs.layout import Layout
from kidd_envs.rules.bitboards import space_behind
from kidd_envs.text.notation import Token
from kiddfly.drawing import INK, SEAT_COLOURS, WHITE, Canvas, Point, polar, regular_polygon

RADIUS = 21

_EMBLEM_SIDES = (24, 4, 3)
_FLAG_WORTH = 5
# A boat that heads along the real axis: a round waist, a pointed bow and a flat stern.
_SIDE = [1.5 + 0j, 1.1 - 0.42j, *(polar(1, turn / 48) for turn in range(5, -6, -1)), -0.9 - 0.66j]
_BOAT = [*_SIDE, *(point.conjugate() for point in reversed(_SIDE[1:]))]


def draw_token(canvas: Canvas, layout: Layout, token: Token, has_prisoners: bool) -> None:
    space, behind = token.slot % SPACES, space_behind(layout.deck, token.slot)
    centre = layout.points[space]
    if behind is None:
        draw_disc(canvas, centre, RADIUS, token.seat)
    else:
        draw_boat(canvas, centre, RADIUS * layout.heading(behind, space), token.seat)
    outward = layout.gaps(space)[1]
    beside = centre + outward * (RADIUS + 7)
    if token.height > 1 and has_prisoners:
        _draw_prisoner(canvas, beside, 1 - token.seat)
    elif token.height > 1:
        _draw_height(canvas, beside, outward, token.height)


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


def _draw_prisoner(canvas: Canvas, centre: Point, seat: int) -> None:
    canvas.circle(centre, 14, WHITE, INK, 1.5)
    canvas.circle(centre, 10, SEAT_COLOURS[seat])
    for x, reach in [(-6, 12j), (0, 13j), (6, 12j)]:
        canvas.line([centre + x - reach, centre + x + reach], INK, 2)


def _draw_height(canvas: Canvas, centre: Point, outward: Point, height: int) -> None:
    flags = (height - 1) // _FLAG_WORTH
    for flag in range(flags):
        _draw_flag(canvas, centre + 29 * outward - 12 + (16 * flag - 8 * flags) * 1j)
    canvas.circle(centre, 14, INK, WHITE, 1)
    canvas.text(centre, f"x{height}", 14, WHITE, align=0.5, room=22, bold=True)


def _draw_flag(canvas: Canvas, top: Point) -> None:
    canvas.line([top - 2j, top + 21j], INK, 2)
    canvas.polygon([top + corner for corner in (0, 24, 20 + 7j, 24 + 14j, 14j)], INK)
    canvas.line([top + 5 + 8j, top + 15 + 12j], WHITE, 1.3)
    canvas.line([top + 5 + 12j, top + 15 + 8j], WHITE, 1.3)
    canvas.circle(top + 10 + 5j, 3, WHITE)
