"""What is drawn over the board: the last move, the picked token, a policy's odds and the clicks."""

from collections.abc import Mapping

from kidd_envs.deck import SPACES, STARTS
from kidd_envs.drawing.pieces import RADIUS, draw_emblem
from kidd_envs.layout import Layout
from kidd_envs.rules.bitboards import space_behind
from kidd_envs.rules.common import FIRST_PICK, Phase, is_pick, is_placement
from kidd_envs.text.notation import tokens_of
from kiddfly.authoring import Record, members
from kiddfly.drawing import (
    HIGHLIGHT,
    INK,
    POLICY,
    SEAT_COLOURS,
    WHITE,
    Box,
    Canvas,
    Point,
    draw_probability,
    polar,
)

_HALO = RADIUS + 13
_SPACE_SIZE, _PATH_SIZE = 62, 38  # of the squares that take a click


def draw_arrivals(canvas: Canvas, layout: Layout, previous: Record, state: Record) -> None:
    """Light up each token that has come, and the path that it came by."""
    for token in sorted(set(tokens_of(state).values()) - set(tokens_of(previous).values())):
        centre, behind = layout.points[token.space], space_behind(layout.deck, token.slot)
        if behind is not None:
            canvas.line([layout.points[behind], centre], HIGHLIGHT, 11)
            canvas.line([layout.points[behind], centre], INK, 2)
        draw_halo(canvas, centre, _HALO)


def draw_departures(canvas: Canvas, layout: Layout, previous: Record, state: Record) -> None:
    """Leave a trace of each token that has moved away or was taken off."""
    taken = tokens_of(state)
    for space, token in tokens_of(previous).items():
        if space not in taken:
            draw_trace(canvas, layout.points[space], RADIUS, token.seat)


def draw_halo(canvas: Canvas, centre: Point, radius: float) -> None:
    canvas.circle(centre, radius, HIGHLIGHT, INK, 0.7)


def draw_trace(canvas: Canvas, centre: Point, radius: float, seat: int) -> None:
    canvas.circle(centre, radius, WHITE)
    for dash in range(10):
        ends = [centre + polar(radius, (dash + share) / 10) for share in (0, 0.3, 0.6)]
        canvas.line(ends, SEAT_COLOURS[seat], 1 + radius / 12)
    draw_emblem(canvas, centre, 0.3 * radius, seat, SEAT_COLOURS[seat])


def draw_brackets(canvas: Canvas, centre: Point, reach: float = RADIUS + 11) -> None:
    for turn in (1, 1j, -1, -1j):
        corner = [centre + reach * turn * point for point in (1 + 0.5j, 1 + 1j, 0.5 + 1j)]
        canvas.line(corner, INK, 1 + reach / 16)


def draw_rings(canvas: Canvas, layout: Layout, probabilities: Mapping[int, float]) -> None:
    """A ring for each placement or pick, heavier the likelier. A token's badge goes over it."""
    for action, probability in probabilities.items():
        if is_pick(action) or is_placement(action):
            pen = 0.7 * _pen_for(probability)
            canvas.circle(layout.points[action % SPACES], RADIUS + 8 + pen, None, POLICY, pen)


def draw_probabilities(canvas: Canvas, layout: Layout, probabilities: Mapping[int, float]) -> None:
    """An arrow for each arrival, heavier the likelier, and a tag for every action."""
    actions = sorted(probabilities, key=probabilities.__getitem__)
    places = [_draw_arrow(canvas, layout, a, _pen_for(probabilities[a])) for a in actions]
    for action, place in zip(actions, places, strict=True):
        draw_probability(canvas, place, probabilities[action])


def _pen_for(probability: float) -> float:
    return 2 + 10 * probability


def _draw_arrow(canvas: Canvas, layout: Layout, action: int, pen: float) -> Point:
    """Returns the place for the action's tag, also if it has no arrow."""
    space = action % SPACES
    centre = layout.points[space]
    behind = None if is_pick(action) else space_behind(layout.deck, action)
    if behind is None:
        return centre + is_pick(action) * layout.gaps(space)[-1] * (RADIUS + 30)
    ahead = layout.heading(behind, space)
    canvas.arrow(
        layout.points[behind] + ahead * (RADIUS + 6),
        centre - ahead * (28 if space < STARTS else 17),
        POLICY,
        pen,
    )
    return centre - ahead * 54 + ahead * 1j * (19 + 10 * abs(ahead.imag))


def add_clicks(canvas: Canvas, layout: Layout, state: Record) -> None:
    """Mark where a person clicks to play each action."""
    spaces = [Box.around(point, _SPACE_SIZE, _SPACE_SIZE) for point in layout.points]
    for space, box in enumerate(spaces):
        canvas.add_clicks(FIRST_PICK + space, box)
    arrivals = list(members(state.arrivals))
    for slot in arrivals:
        space, behind = slot % SPACES, space_behind(layout.deck, slot)
        if behind is not None and state.phase == Phase.TURN:
            canvas.add_clicks(slot, spaces[behind], spaces[space])
        elif behind is None or sum(other % SPACES == space for other in arrivals) == 1:
            canvas.add_clicks(slot, spaces[space])
        else:  # the path that it comes by decides which way the token will face
            on_path = layout.points[space] + 50 * layout.heading(space, behind)
            canvas.add_clicks(slot, spaces[space], Box.around(on_path, _PATH_SIZE, _PATH_SIZE))
