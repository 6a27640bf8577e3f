"""The river, its hatch tiles, and the cast in progress."""

import math

from fly_envs.components import COLUMNS, HATCH_COLOURS, HATCH_TILES, ROWS, Components
from fly_envs.drawing.pieces import draw_fish, draw_fly, draw_tokens
from fly_envs.rules.actions import Action
from fly_envs.rules.state import COLOURS, NONE, Phase, is_casting
from fly_envs.rules.table import space_at
from fly_envs.text.scene import Scene, spoken
from kiddfly.authoring import Record, counted
from kiddfly.drawing import (
    HIGHLIGHT,
    INK,
    MUTED,
    PANEL,
    RULE,
    SEAT_COLOURS,
    WHITE,
    Box,
    Canvas,
    Point,
)

_FULL_WIDTH, _FULL_HEIGHT = 116, 101  # of a space that is drawn at full size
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


def draw_river(
    canvas: Canvas, water: Box, bank: int, scene: Scene, previous: Record | None
) -> None:
    """The `bank`, which has the numbers, is so wide above the water and to its left."""
    components, state = scene.components, scene.state
    shore = water.part(-bank, -bank, water.width + 1.25 * bank, water.height + 1.25 * bank)
    canvas.rectangle(shore, _BANK, radius=8)
    canvas.rectangle(water, _WATER)
    gap = 5 * water.width / COLUMNS / _FULL_WIDTH
    for index, cell in enumerate(water.cells(COLUMNS, ROWS)):
        row, column = divmod(index, COLUMNS)
        space = space_at(column + 1, row + 1)
        if (cards := scene.rock_cards_at(column + 1, row + 1)) is not None:
            draw_rocks(canvas, cell, cards)
        else:
            _draw_card(canvas, cell, gap, components, int(state.river[space]))
        if previous is not None and previous.river[space] != state.river[space]:
            draw_change(canvas, cell.inset(0.6 * gap))
        if is_casting(state) and state.cast.space == space:
            canvas.rectangle(cell.inset(0.4 * gap), None, SEAT_COLOURS[state.player], 4, 8)
            if (fly := state.anglers[state.player].fly) != NONE:  # the Silent Angler has none
                draw_fly(canvas, cell.at(cell.width - 12 - 3 * gap, 21), components, fly)
        if column + 1 == state.turn.die:
            canvas.add_clicks(Action.CAST + row, cell.inset(0.6 * gap))
        if column + 1 == state.cast.space // ROWS:
            canvas.add_clicks(Action.DRIFT + row, cell.inset(0.6 * gap))
    _draw_numbers(canvas, water, -bank / 2)


def _draw_numbers(canvas: Canvas, water: Box, offset: float) -> None:
    for number, cell in enumerate(water.cells(COLUMNS, 1), 1):
        canvas.text(cell.at(cell.width / 2, offset), str(number), 14, INK, align=0.5, bold=True)
        if number > 1:
            canvas.arrow(cell.at(14, offset), cell.at(-14, offset), "#5f8a9c", 1.5)
    for number, cell in enumerate(water.cells(1, ROWS), 1):
        canvas.text(cell.at(offset, cell.height / 2), str(number), 14, INK, align=0.5, bold=True)


def _scale_of(cell: Box) -> float:
    return min(cell.width / _FULL_WIDTH, cell.height / _FULL_HEIGHT, 1)


def _draw_card(canvas: Canvas, cell: Box, gap: float, components: Components, face: int) -> None:
    scale = _scale_of(cell)
    if face == NONE:
        for y in (-14, 0, 14):
            ripple = [complex(x, y + 2 * math.sin(x / 4)) for x in range(-26, 27, 2)]
            canvas.line([cell.centre + scale * point for point in ripple], _RIPPLE, 1.5)
        return
    canvas.rectangle(cell.inset(gap), _CARD)
    middle = _caption(canvas, cell, spoken(components.species[face // COLOURS]))
    draw_fish(canvas, middle, 44 * scale**0.9, face)


def _caption(canvas: Canvas, cell: Box, text: str) -> Point:
    """A narrow space has room for two lines. Returns the middle of what is left above them."""
    scale = _scale_of(cell)
    lines = text.split(" ", 1) if scale < 0.6 else [text]
    top = cell.height - 21 * scale - 6 * (len(lines) - 1) - 6 * (scale < 0.6)
    for index, line in enumerate(lines):
        at = cell.at(cell.width / 2, top + 11 * index)
        canvas.text(at, line, round(14 * scale), INK, align=0.5, room=cell.width - 18 * scale**3)
    return cell.at(cell.width / 2, 0.43 * cell.height - 8 * (scale < 0.6))


def draw_rocks(canvas: Canvas, cell: Box, cards: int) -> None:
    scale = _scale_of(cell)
    middle = _caption(canvas, cell, counted(int(cards), "rock card" if scale > 0.6 else "card"))
    draw_stones(canvas, middle - 7j * scale, scale)


def draw_stones(canvas: Canvas, centre: Point, scale: float) -> None:
    for offset, size, paint in _STONES:
        canvas.polygon([centre + scale * (offset + size * p) for p in _STONE], paint, INK, 1)


def draw_change(canvas: Canvas, box: Box) -> None:
    canvas.rectangle(box, None, HIGHLIGHT, 4, 8)
    canvas.rectangle(box, None, INK, 0.7, 8)


def draw_tiles(canvas: Canvas, cells: list[Box], scene: Scene, previous: Record | None) -> None:
    """The hatch tiles, each in a cell."""
    state = scene.state
    for tile, cell in enumerate(cells):
        margin, indent = (3, 7.5) if cell.width > 80 else (1, 1)
        canvas.rectangle(cell.inset(margin), PANEL, RULE)
        label = f"hatch {tile + 1}" if tile < COLUMNS else "7, waiting"
        canvas.text(cell.at(3 * margin + 2, margin + 11), label, 12, MUTED)
        heap = cell.part(indent, margin + 18, cell.width - 2 * indent, cell.height - 23)
        for colour, token in draw_tokens(canvas, heap, scene.components, state.tiles[tile]):
            for kind, other in ((Action.HATCH_UP, tile + 1), (Action.HATCH_DOWN, tile - 1)):
                if 0 <= other < HATCH_TILES:
                    choice = min(tile, other) * HATCH_COLOURS + colour
                    canvas.add_clicks(kind + choice, token, cells[other].inset(margin))
        if previous is not None and (previous.tiles[tile] != state.tiles[tile]).any():
            draw_change(canvas, cell.inset(margin - 2))


def draw_strike_cards(canvas: Canvas, cells: list[Box], size: int, state: Record) -> None:
    """Those that have been drawn lie face up, in text of this size."""
    drawn = ["miss"] * int(state.cast.misses)
    if state.phase in (Phase.FISH, Phase.ROCK, Phase.RESTOCK):
        drawn = ["hit"]
    for index, cell in enumerate(cells):
        if index < len(drawn):
            canvas.rectangle(cell.inset(3), WHITE, INK, 1.5)
            canvas.text(cell.centre, drawn[index], size, INK, align=0.5, bold=True)
        else:
            draw_card_back(canvas, cell, is_casting(state))
        if index == len(drawn):
            canvas.add_clicks(Action.FINESSE_STRIKE, cell.inset(1))


def draw_card_back(canvas: Canvas, cell: Box, is_in_use: bool) -> None:
    canvas.rectangle(cell.inset(3), "#4d7f96" if is_in_use else RULE)
    canvas.rectangle(cell.inset(8), None, WHITE, 1, 3)


def cast_notes(state: Record) -> list[str]:
    notes = [f"drifts left {state.cast.drifts_left}" if is_casting(state) else "no cast"]
    notes += [f"extra strikes {state.turn.extra_strikes}"] * bool(state.turn.extra_strikes)
    return notes + [f"extra drifts {state.turn.extra_drifts}"] * bool(state.turn.extra_drifts)
