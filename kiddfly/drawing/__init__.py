"""All that a game's drawing needs. Pillow is loaded only when something is drawn."""

from kiddfly.drawing.canvas import Canvas
from kiddfly.drawing.page import (
    FOOTER,
    HEADER,
    HIGHLIGHT,
    INK,
    MARGIN,
    MUTED,
    PANEL,
    POLICY,
    RULE,
    SEAT_COLOURS,
    WHITE,
    draw_die,
    draw_headings,
    draw_probability,
    draw_seat_panel,
    new_page,
    percent,
)
from kiddfly.drawing.shapes import Box, Point, polar, regular_polygon

__all__ = [
    "FOOTER",
    "HEADER",
    "HIGHLIGHT",
    "INK",
    "MARGIN",
    "MUTED",
    "PANEL",
    "POLICY",
    "RULE",
    "SEAT_COLOURS",
    "WHITE",
    "Box",
    "Canvas",
    "Point",
    "draw_die",
    "draw_headings",
    "draw_probability",
    "draw_seat_panel",
    "new_page",
    "percent",
    "polar",
    "regular_polygon",
]
