"""Fish, flies, hatch tokens and lines of card text, wherever they appear."""

import math
from collections.abc import Sequence

from fly_envs.components import Components
from fly_envs.rules.state import COLOURS
from kiddfly.authoring import Record
from kiddfly.drawing import INK, MUTED, WHITE, Box, Canvas, Entry, Point, polar, regular_polygon

_LINE, _LEAST_LINE = 15, 10
TOKEN_PITCH = 25

# For each fish colour: its back, its belly and its markings.
_FISH_PAINTS = (
    ("#3f9360", "#bfe3c4", "#174a2c"),
    ("#343a44", "#a9b0ba", "#e8ebef"),
    ("#e9b824", "#fbefb9", "#7d5a07"),
)
_TOKEN_PAINTS = {
    "orange": "#f08a24",
    "grey": "#9aa0a8",
    "yellow": "#f7dc3f",
    "blue": "#3f86d9",
    "green": "#4aa85b",
    "brown": "#8a5a36",
    "red": "#d8433b",
    "purple": "#8e5bb5",
    "pink": "#f0a0c0",
    "black": "#343a44",
    "white": WHITE,
}
_TOKEN_SHAPES = (
    regular_polygon(0, 0.9, 24),
    regular_polygon(0, 1.1, 4, 1 / 8),
    regular_polygon(0.2j, 1.15, 3),
    regular_polygon(0, 1.1, 4),
    [polar(0.58 if corner % 2 else 1.15, corner / 10) for corner in range(10)],
    regular_polygon(-0.2j, 1.15, 3, 1 / 2),
)

# A fish faces upstream, to the right, and reaches from -1 to 1.
_BACK = [
    complex(-0.72 + 1.72 * t, -0.06 * (1 - t) - 0.29 * math.sin(math.pi * t**1.35) ** 0.8)
    for t in (step / 24 for step in range(24))
]
_BELLY = [1 + 0j, *(point.conjugate() for point in reversed(_BACK))]
_FINS = (
    [-0.62 + 0j, -1 - 0.3j, -0.9 + 0j, -1 + 0.3j],
    [0.3 - 0.25j, 0.02 - 0.5j, -0.16 - 0.2j],
    [0.1 + 0.25j, -0.14 + 0.44j, -0.12 + 0.2j],
)


def draw_fish(canvas: Canvas, centre: Point, size: float, face: int) -> None:
    """It has a dot for each lap that its colour stands for."""
    laps = face % COLOURS + 1
    back, belly, markings = _FISH_PAINTS[face % COLOURS]

    def placed(shape: Sequence[Point]) -> list[Point]:
        return [centre + size * point for point in shape]

    for fin in _FINS:
        canvas.polygon(placed(fin), back, INK, 0.7)
    canvas.polygon(placed([*_BACK, *_BELLY]), back)
    flank = [complex(point.real, 0.4 * point.imag) for point in reversed(_BELLY)]
    canvas.polygon(placed([*_BELLY, *flank]), belly)
    canvas.polygon(placed([*_BACK, *_BELLY]), None, INK, 1)
    canvas.circle(centre + size * (0.77 - 0.05j), 0.06 * size, WHITE)
    canvas.circle(centre + size * (0.78 - 0.05j), 0.035 * size, INK)
    for lap in range(laps):
        dot = complex(0.18 + 0.26 * (lap - (laps - 1) / 2), -0.06)
        canvas.circle(centre + size * dot, 0.09 * size, markings)


def _token_paint(components: Components, colour: int) -> str:
    names = components.hatch_colours
    spare = [paint for name, paint in _TOKEN_PAINTS.items() if name not in names]
    unknown_before = sum(name not in _TOKEN_PAINTS for name in names[:colour])
    return _TOKEN_PAINTS.get(names[colour]) or spare[unknown_before]


def draw_token(
    canvas: Canvas, centre: Point, radius: float, components: Components, colour: int
) -> None:
    """Each colour has a shape of its own."""
    shape = [centre + radius * point for point in _TOKEN_SHAPES[colour]]
    canvas.polygon(shape, _token_paint(components, colour), INK, 0.8)


def draw_tokens(
    canvas: Canvas, box: Box, components: Components, counts: Record
) -> list[tuple[int, Box]]:
    """A heap, whose tokens are as large as their number allows. Returns their colours and boxes."""
    colours = [colour for colour, count in enumerate(counts) for _ in range(count)]
    pitch = TOKEN_PITCH
    while (box.width // pitch) * (box.height // pitch) < len(colours):
        pitch -= 1
    columns = int(box.width // pitch)
    tokens = [
        (colour, box.part(index % columns * pitch, index // columns * pitch, pitch, pitch))
        for index, colour in enumerate(colours)
    ]
    for colour, cell in tokens:
        draw_token(canvas, cell.centre, 0.4 * pitch, components, colour)
    return tokens


def draw_fly(canvas: Canvas, centre: Point, components: Components, colour: int) -> None:
    hook = [centre + 8j + polar(5, turn / 16) - 5 for turn in range(4, 13)]
    canvas.line([centre, *(point + 6j for point in hook)], INK, 1.5)
    for side in (-1, 1):
        wing = [0j, 9 - 11j, 16 - 11j, 17 - 6j, 11 - 1j]
        canvas.polygon([centre + complex(side * p.real, p.imag) for p in wing], WHITE, INK, 0.8)
    draw_token(canvas, centre, 8, components, colour)


def draw_label(canvas: Canvas, at: Point, text: str) -> None:
    canvas.text(at, text.upper(), 11, MUTED)


def draw_entries(canvas: Canvas, box: Box, entries: Sequence[Entry]) -> None:
    """A line for each, in as many columns as it takes to fit them."""
    columns = max(1, math.ceil(len(entries) / (box.height // _LEAST_LINE)))
    rows = max(math.ceil(len(entries) / columns), int(box.height // _LINE))
    size = min(12, int(box.height / rows) - 1)
    least_indent = 0.6 * size * min(7, max((len(entry.tag) for entry in entries), default=0))
    for index, (tag, text, value, action, _) in enumerate(entries):
        cell = box.cells(columns, rows)[index % rows * columns + index // rows]
        middle = cell.height / 2
        indent = max(
            canvas.text(cell.at(0, middle), tag, size, MUTED) + 6 * bool(tag), least_indent
        )
        worth = canvas.text(cell.at(cell.width - 6, middle), value, size, INK, align=1, bold=True)
        canvas.text(cell.at(indent, middle), text, size, INK, room=cell.width - indent - worth - 10)
        if action is not None:
            canvas.add_clicks(action, cell.part(-4, 0, cell.width + 4, cell.height))
