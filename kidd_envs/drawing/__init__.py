"""A position as a picture of a ship's deck."""

from kidd_envs.deck import DECK_OPTION, load_deck
from kidd_envs.drawing import marks, pieces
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
    draw_die,
    draw_headings,
    draw_seat_panel,
    new_page,
)

_WIDTH, _HEIGHT = 1040, 564
_SEA = Box(MARGIN, HEADER, _WIDTH - 2 * MARGIN, 490)
_CORNER_OF_SPACES = _SEA.at(106, 95)
_PANELS = Box(MARGIN - 4, HEADER + 494, _SEA.width + 8, 72)

_SHIPPED = [load_deck(name) for name in DECK_OPTION.shipped()]
_STAND_IN = "This deck is a stand-in, not the printed board."


def draw(scene: Scene, overlay: Overlay) -> Canvas:
    deck, state = scene.deck, scene.state
    canvas, layout = new_page(_WIDTH, _HEIGHT), lay_out(deck).moved(_CORNER_OF_SPACES)
    canvas.number_unwritable(deck.spaces, "#")
    pieces.draw_hull(canvas, _SEA)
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
    for seat, cell in enumerate(_PANELS.cells(scene.table.players, 1)):
        _draw_reserve(canvas, cell.inset(4), state, seat)
    marks.draw_key(canvas, canvas.box.at(MARGIN, canvas.box.height - FOOTER / 2))
    draw_headings(canvas, scene.title, scene.progress, _STAND_IN * (deck in _SHIPPED), overlay)
    marks.add_clicks(canvas, layout, state)
    return canvas


def _draw_reserve(canvas: Canvas, box: Box, state: Record, seat: int) -> None:
    draw_seat_panel(canvas, box, seat, state.player == seat and not is_over(state))
    pieces.draw_emblem(canvas, box.at(22, 45), 7, seat, SEAT_COLOURS[seat])
    canvas.text(box.at(36, 45), f"{state.reserve[seat]} in reserve", 13, MUTED)
    for index in range(state.reserve[seat]):
        pieces.draw_disc(canvas, box.at(140 + 31 * index, 32), 14, seat)
    if state.player == seat and (roll := int(getattr(state, "roll", 0))):
        draw_die(canvas, box.at(box.width - 36, 32), 40, roll)
