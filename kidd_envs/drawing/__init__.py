"""A position as a picture of a ship's deck."""

from kidd_envs.deck import DECK_OPTION, load_deck
from kidd_envs.drawing import marks, pieces
from kidd_envs.drawing.key import draw_short_key
from kidd_envs.layout import lay_out
from kidd_envs.rules.common import Phase, is_over
from kidd_envs.text.notation import tokens_of
from kidd_envs.text.view import Scene
from kiddfly.authoring import Overlay, Record
from kiddfly.drawing import (
    FOOTER,
    HEADER,
    MARGIN,
    MUTED,
    SEAT_COLOURS,
    Box,
    Canvas,
    Entry,
    Panel,
    Point,
    draw_die,
    draw_headings,
    draw_seat_panel,
    new_page,
)

_WIDTH, _HEIGHT = 1040, 564
_SEA = Box(MARGIN, HEADER, _WIDTH - 2 * MARGIN, 490)
_CORNER_OF_SPACES = 106 + 95j
_LEAST_TEXT = 19  # so that the page may show the ship at under two thirds of its size
_PANELS = Box(MARGIN - 4, HEADER + 494, _SEA.width + 8, 72)

_SHIPPED = [load_deck(name) for name in DECK_OPTION.shipped()]
_STAND_IN = "This deck is a stand-in, not the printed board."


def draw(scene: Scene, overlay: Overlay) -> Canvas:
    canvas = new_page(_WIDTH, _HEIGHT)
    canvas.number_unwritable(scene.deck.spaces, "#")
    _draw_deck(canvas, _SEA, scene, overlay)
    for seat, cell in enumerate(_PANELS.cells(scene.table.players, 1)):
        _draw_reserve(canvas, cell.inset(4), scene.state, seat)
    draw_short_key(canvas, canvas.box.at(MARGIN, canvas.box.height - FOOTER / 2))
    draw_headings(canvas, scene.title, scene.progress, _note(scene), overlay)
    return canvas


def panels(scene: Scene, overlay: Overlay) -> list[Panel]:
    """On a phone the ship stands upright."""
    size, state = (int(_SEA.width), int(_SEA.height)), scene.state
    wide, narrow = (Canvas(*each, None, _LEAST_TEXT) for each in (size, size[::-1]))
    for canvas in (wide, narrow):
        _draw_deck(canvas, canvas.box, scene, overlay)
    board = Panel(scene.title, [wide, Entry("", _note(scene))], scene.progress, narrow=narrow)
    seats = []
    for seat in range(scene.table.players):
        canvas = Canvas(262, 32, None)
        _draw_discs_and_die(canvas, canvas.box.at(15, 16), canvas.box.at(246, 16), 30, state, seat)
        seats.append(Panel(f"Player {seat}", [canvas], f"{state.reserve[seat]} in reserve", seat))
    return [board, *seats]


def _note(scene: Scene) -> str:
    return _STAND_IN * (scene.deck in _SHIPPED)


def _draw_deck(canvas: Canvas, sea: Box, scene: Scene, overlay: Overlay) -> None:
    state, (corner, turn) = scene.state, pieces.placement(sea)
    layout = lay_out(scene.deck).moved(corner + turn * _CORNER_OF_SPACES, turn)
    pieces.draw_hull(canvas, sea)
    pieces.draw_paths(canvas, layout)
    if overlay.previous is not None:
        marks.draw_arrivals(canvas, layout, overlay.previous, state)
    pieces.draw_spaces(canvas, layout)
    if overlay.previous is not None:
        marks.draw_departures(canvas, layout, overlay.previous, state)
    if state.phase in (Phase.MOVE, Phase.RESCUE):
        marks.draw_brackets(canvas, layout.points[state.picked])
    marks.draw_rings(canvas, layout, overlay.probabilities)
    for token in tokens_of(state).values():
        pieces.draw_token(canvas, layout, token)
    marks.draw_probabilities(canvas, layout, overlay.probabilities)
    marks.add_clicks(canvas, layout, state)


def _draw_reserve(canvas: Canvas, box: Box, state: Record, seat: int) -> None:
    draw_seat_panel(canvas, box, seat, state.player == seat and not is_over(state))
    pieces.draw_emblem(canvas, box.at(22, 45), 7, seat, SEAT_COLOURS[seat])
    canvas.text(box.at(36, 45), f"{state.reserve[seat]} in reserve", 13, MUTED)
    _draw_discs_and_die(canvas, box.at(140, 32), box.at(box.width - 36, 32), 40, state, seat)


def _draw_discs_and_die(
    canvas: Canvas, first_disc: Point, die: Point, die_size: int, state: Record, seat: int
) -> None:
    for index in range(state.reserve[seat]):
        pieces.draw_disc(canvas, first_disc + 31 * index, 14, seat)
    if state.player == seat and (roll := int(getattr(state, "roll", 0))):
        draw_die(canvas, die, die_size, roll)
