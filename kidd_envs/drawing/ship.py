"""The board: a hull seen from above, with its paths, spaces and hatches."""

import math

import numpy as np

from kidd_envs.deck import STARTS
from kidd_envs.layout import Layout
from kiddfly.drawing import Box, Canvas, Point

_SEA, _WAVE = "#dcecf3", "#bcd9e6"
_RAIL, _TRIM, _PLANK, _SEAM = "#6b4a2f", "#a97c50", "#f0dfbd", "#e4cfa6"
_TIMBER, _SPACE, _GRATING = "#5d4229", "#fffaf0", "#c9a36f"

_PLANK_WIDTH = 22


def draw_hull(canvas: Canvas, sea: Box) -> None:
    canvas.rectangle(sea, _SEA, radius=8)
    for index, cell in enumerate(sea.inset(10).cells(12, 13)):
        if (index + index // 12) % 2:
            ripple = [cell.centre + complex(x, 2 * math.sin(x / 3)) for x in range(-18, 19, 2)]
            canvas.line(ripple, _WAVE, 1.5)
    hull = sea.part(24, 18, sea.width - 62, sea.height - 36)
    canvas.line([hull.centre, hull.at(hull.width + 30, hull.height / 2)], _RAIL, 8)
    canvas.polygon(_outline(hull), _RAIL)
    canvas.polygon(_outline(hull.inset(5)), _TRIM)
    canvas.polygon(_outline(hull.inset(12)), _PLANK)
    _draw_seams(canvas, hull.inset(12))


def _ends(hull: Box, across: float) -> list[Point]:
    """The stern and the bow of a plank, which lies from -1 to 1 across the beam."""
    y = hull.height * (1 + across) / 2
    stern = 0.025 * across**2 + 0.12 * (1 - (1 - across**10) ** 0.4)
    bow = 0.09 * abs(across) + 0.02 * across**2 + 0.22 * (1 - (1 - across**8) ** 0.4)
    return [hull.at(hull.width * stern, y), hull.at(hull.width * (1 - bow), y)]


def _outline(hull: Box) -> list[Point]:
    planks = [_ends(hull, math.sin(angle)) for angle in np.linspace(-0.5, 0.5, 81) * math.pi]
    return [stern for stern, _ in planks] + [bow for _, bow in reversed(planks)]


def _draw_seams(canvas: Canvas, hull: Box) -> None:
    for across in np.linspace(-1, 1, int(hull.height / _PLANK_WIDTH))[1:-1]:
        canvas.line(_ends(hull, across), _SEAM)


def draw_paths(canvas: Canvas, layout: Layout) -> None:
    for space, others in enumerate(layout.deck.neighbours):
        for other in others:
            if space < other:
                canvas.line([layout.points[space], layout.points[other]], _TRIM, 5)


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
