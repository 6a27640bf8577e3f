"""A position as one picture of the river and the anglers."""

from collections.abc import Sequence

from fly_envs.components import COLUMNS, HATCH_TILES, STRIKE_CARDS
from fly_envs.drawing import river, supplies
from fly_envs.drawing.anglers import draw_angler
from fly_envs.drawing.pieces import draw_entries, draw_label
from fly_envs.rules.state import is_casting
from fly_envs.text.scene import Scene, spoken
from kiddfly.authoring import Overlay, Record, listed
from kiddfly.drawing import (
    FOOTER,
    HEADER,
    INK,
    MARGIN,
    MUTED,
    PANEL,
    POLICY,
    RULE,
    Box,
    Canvas,
    draw_headings,
    new_page,
    percent,
)

_WIDTH, _ANGLER_HEIGHT, _GAP, _BANK = 1200, 132, 8, 24
_RIVER = Box(MARGIN, HEADER, 840, 412)
_PITCH = (_RIVER.width - _BANK) / HATCH_TILES
_WATER = _RIVER.part(_BANK, _BANK, COLUMNS * _PITCH, 304)
_TILES = _RIVER.part(_BANK, 338, HATCH_TILES * _PITCH, 76)
_CAST = _RIVER.part(_WATER.width + 38, 0, _PITCH - 14, 334)
_SUPPLIES = _RIVER.part(
    _RIVER.width + 12, 0, _WIDTH - 2 * MARGIN - _RIVER.width - 12, _RIVER.height
)
_KEY = "The dots on a fish are its laps of the reel: green 1, black 2, yellow 3."


def draw(scene: Scene, overlay: Overlay, action_texts: Sequence[str]) -> Canvas:
    components, anglers = scene.components, len(scene.breakdowns)
    canvas = new_page(_WIDTH, int(_RIVER.height) + anglers * (_ANGLER_HEIGHT + _GAP))
    canvas.number_unwritable(map(spoken, components.species), "species ")
    canvas.number_unwritable(map(spoken, components.hatch_colours), "colour ")
    river.draw_river(canvas, _WATER, _BANK, scene, overlay.previous)
    river.draw_tiles(canvas, _TILES.cells(HATCH_TILES, 1), scene, overlay.previous)
    _draw_cast(canvas, _CAST, scene.state)
    _draw_supplies(canvas, _SUPPLIES, scene)
    for seat in range(anglers):
        top = _RIVER.height + _GAP + seat * (_ANGLER_HEIGHT + _GAP)
        draw_angler(canvas, _RIVER.part(0, top, _WIDTH - 2 * MARGIN, _ANGLER_HEIGHT), scene, seat)
    _draw_key_or_policy(canvas, action_texts, overlay)
    draw_headings(canvas, scene.title, scene.progress, supplies.note_on(scene), overlay)
    return canvas


def _draw_cast(canvas: Canvas, box: Box, state: Record) -> None:
    canvas.rectangle(box, PANEL, RULE, radius=8)
    draw_label(canvas, box.at(10, 16), "strike cards")
    cells = box.part(8, 28, box.width - 16, 216).cells(1, STRIKE_CARDS)
    river.draw_strike_cards(canvas, cells, 17, state)
    for index, note in enumerate(river.cast_notes(state)):
        colour = INK if is_casting(state) else MUTED
        canvas.text(box.at(box.width / 2, 264 + 20 * index), note, 13, colour, align=0.5)


def _draw_supplies(canvas: Canvas, box: Box, scene: Scene) -> None:
    canvas.rectangle(box, PANEL, RULE, radius=8)
    inner, deck = box.inset(12), f"{scene.state.deck.sum()} fish in the deck"
    draw_label(canvas, inner.at(0, 4), "dice")
    canvas.text(inner.at(inner.width, 4), deck, 12, MUTED, align=1)
    supplies.draw_dice(canvas, inner.at(14, 34), scene)
    draw_label(canvas, inner.at(0, 72), supplies.bag_label(scene))
    supplies.draw_bag(canvas, inner.part(0, 82, inner.width, 69), scene)
    draw_label(canvas, inner.at(0, 172), "momentum tiles")
    draw_entries(canvas, inner.part(0, 182, inner.width, 100), supplies.momentum_tiles(scene))
    draw_label(canvas, inner.at(0, 296), "common goals")
    draw_entries(canvas, inner.part(0, 306, inner.width, 84), supplies.common_goals(scene))


def _draw_key_or_policy(canvas: Canvas, texts: Sequence[str], overlay: Overlay) -> None:
    left = canvas.box.at(MARGIN, canvas.box.height - FOOTER / 2)
    if not (odds := supplies.likeliest(overlay.probabilities)):
        canvas.text(left, _KEY, 11, MUTED)
        return
    line = listed(f"{texts[action]} ({percent(odds[action])})" for action in odds)
    canvas.text(left, line, 14, POLICY, room=0.6 * _WIDTH, bold=True)
    supplies.tag_likeliest(canvas, odds)
