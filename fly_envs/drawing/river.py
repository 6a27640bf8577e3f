"""The river, its hatch tiles, and the cast in progress."""

import math

from fly_envs.components import COLUMNS, HATCH_COLOURS, HATCH_TILES, ROWS, STRIKE_CARDS, Components
from fly_envs.drawing.pieces import draw_fish, draw_fly, draw_label, draw_tokens
from fly_envs.rules.actions import Action
from fly_envs.rules.state import COLOURS, NONE, Phase, is_casting
from fly_envs.rules.table import space_at
from fly_envs.text.scene import Scene, spoken
from kiddfly.authoring import Record
from kiddfly.drawing import HIGHLIGHT, INK, MUTED, PANEL, RULE, SEAT_COLOURS, WHITE, Box, Canvas

_WATER, _CARD, _RIPPLE, _BANK = "#8fc3d9", "#dff0f6", "#c5e2ed", "#d7e3bd"
_STONES = ((-20 + 4j, 21, "#8b9097"), (20 + 7j, 17, "#767c84"), (-1 + 13j, 14, "#aab0b6"))
_STONE = (
    -1 + 0.4j,
    -0.85 - 0.35j,
    -0.3 - 0.85j,
    0.45 - 0.75j,
    1 - 0.05j,
    0.85 + 0.55j,
    -0.4 + 0.65j,
)


def draw_river(canvas: Canvas, box: Box, scene: Scene, previous: Record | None) -> None:
    components, state = scene.components, scene.state
    pitch = (box.width - 24) / HATCH_TILES
    water = box.part(24, 24, COLUMNS * pitch, 304)
    canvas.rectangle(box.part(0, 0, water.width + 30, 334), _BANK, radius=8)
    canvas.rectangle(water, _WATER)
    for index, cell in enumerate(water.cells(COLUMNS, ROWS)):
        row, column = divmod(index, COLUMNS)
        space = space_at(column + 1, row + 1)
        if (cards := scene.rock_cards_at(column + 1, row + 1)) is not None:
            _draw_rocks(canvas, cell, cards)
        else:
            _draw_card(canvas, cell.inset(5), components, int(state.river[space]))
        if previous is not None and previous.river[space] != state.river[space]:
            _draw_change(canvas, cell.inset(3))
        if is_casting(state) and state.cast.space == space:
            canvas.rectangle(cell.inset(2), None, SEAT_COLOURS[state.player], 4, 8)
            if (fly := state.anglers[state.player].fly) != NONE:  # the Silent Angler has none
                draw_fly(canvas, cell.at(cell.width - 27, 21), components, fly)
        if column + 1 == state.turn.die:
            canvas.add_clicks(Action.CAST + row, cell.inset(3))
        if column + 1 == state.cast.space // ROWS:
            canvas.add_clicks(Action.DRIFT + row, cell.inset(3))
    _draw_numbers(canvas, water)
    _draw_tiles(canvas, box.part(24, 338, HATCH_TILES * pitch, 76), scene, previous)
    _draw_cast(canvas, box.part(water.width + 38, 0, pitch - 14, 334), state)


def _draw_numbers(canvas: Canvas, water: Box) -> None:
    for number, cell in enumerate(water.cells(COLUMNS, 1), 1):
        canvas.text(cell.at(cell.width / 2, -12), str(number), 14, INK, align=0.5, bold=True)
        if number > 1:
            canvas.arrow(cell.at(14, -12), cell.at(-14, -12), "#5f8a9c", 1.5)
    for number, cell in enumerate(water.cells(1, ROWS), 1):
        canvas.text(cell.at(-12, cell.height / 2), str(number), 14, INK, align=0.5, bold=True)


def _draw_card(canvas: Canvas, box: Box, components: Components, face: int) -> None:
    if face == NONE:
        for y in (-14, 0, 14):
            ripple = [box.centre + complex(x, y + 2 * math.sin(x / 4)) for x in range(-26, 27, 2)]
            canvas.line(ripple, _RIPPLE, 1.5)
        return
    canvas.rectangle(box, _CARD)
    draw_fish(canvas, box.centre - 7j, 44, face)
    name = spoken(components.species[face // COLOURS])
    canvas.text(box.centre + 30j, name, 14, INK, align=0.5, room=box.width - 8)


def _draw_rocks(canvas: Canvas, box: Box, cards: int) -> None:
    for offset, size, paint in _STONES:
        canvas.polygon([box.centre - 14j + offset + size * p for p in _STONE], paint, INK, 1)
    canvas.text(box.centre + 30j, f"{cards} rock card{'s' * int(cards != 1)}", 13, INK, align=0.5)


def _draw_change(canvas: Canvas, box: Box) -> None:
    canvas.rectangle(box, None, HIGHLIGHT, 4, 8)
    canvas.rectangle(box, None, INK, 0.7, 8)


def _draw_tiles(canvas: Canvas, box: Box, scene: Scene, previous: Record | None) -> None:
    cells, state = box.cells(HATCH_TILES, 1), scene.state
    for tile, cell in enumerate(cells):
        canvas.rectangle(cell.inset(3), PANEL, RULE)
        draw_label(canvas, cell.at(11, 14), f"hatch {tile + 1}" if tile < COLUMNS else "7, waiting")
        heap = cell.part(8, 21, cell.width - 16, 50)
        for colour, token in draw_tokens(canvas, heap, scene.components, state.tiles[tile]):
            for kind, other in ((Action.HATCH_UP, tile + 1), (Action.HATCH_DOWN, tile - 1)):
                if 0 <= other < HATCH_TILES:
                    choice = min(tile, other) * HATCH_COLOURS + colour
                    canvas.add_clicks(kind + choice, token, cells[other].inset(3))
        if previous is not None and (previous.tiles[tile] != state.tiles[tile]).any():
            _draw_change(canvas, cell.inset(1))


def _draw_cast(canvas: Canvas, box: Box, state: Record) -> None:
    """The strike cards, with those drawn face up."""
    canvas.rectangle(box, PANEL, RULE, radius=8)
    draw_label(canvas, box.at(10, 16), "strike cards")
    drawn = ["miss"] * int(state.cast.misses)
    if state.phase in (Phase.FISH, Phase.ROCK, Phase.RESTOCK):
        drawn = ["hit"]
    for index, cell in enumerate(box.part(8, 28, box.width - 16, 216).cells(1, STRIKE_CARDS)):
        if index < len(drawn):
            canvas.rectangle(cell.inset(3), WHITE, INK, 1.5)
            canvas.text(cell.centre, drawn[index], 17, INK, align=0.5, bold=True)
        else:
            canvas.rectangle(cell.inset(3), "#4d7f96" if is_casting(state) else RULE)
            canvas.rectangle(cell.inset(8), None, WHITE, 1, 3)
        if index == len(drawn):
            canvas.add_clicks(Action.FINESSE_STRIKE, cell.inset(1))
    notes = [f"drifts left {state.cast.drifts_left}" if is_casting(state) else "no cast"]
    notes += [f"extra strikes {state.turn.extra_strikes}"] * bool(state.turn.extra_strikes)
    notes += [f"extra drifts {state.turn.extra_drifts}"] * bool(state.turn.extra_drifts)
    for index, note in enumerate(notes):
        colour = INK if is_casting(state) else MUTED
        canvas.text(box.at(box.width / 2, 264 + 20 * index), note, 13, colour, align=0.5)
