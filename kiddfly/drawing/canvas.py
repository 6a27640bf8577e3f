"""Smooth shapes and text that fits, over Pillow.

A point is a complex number, x + y * 1j with y downward, so that a product turns and scales it.
"""

import cmath
import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from PIL import Image, ImageDraw

from kiddfly.drawing.fonts import BUILT_IN, font_for, load_font
from kiddfly.support.text import printable

Point = complex

# Pillow does not smooth edges, so all is drawn this many times too large and then shrunk.
_SCALE = 3
_SMALLEST_TEXT = 9


def polar(radius: float, turns: float) -> Point:
    """Return the offset of length `radius` that points so many `turns` clockwise from up."""
    return cmath.rect(radius, math.tau * (turns - 0.25))


def regular_polygon(centre: Point, radius: float, sides: int, turns: float = 0) -> list[Point]:
    """Return the corners of a polygon with so many `sides`, each `radius` from its `centre`.

    The first lies so many `turns` clockwise from straight up.
    """
    return [centre + polar(radius, turns + corner / sides) for corner in range(sides)]


class Box(NamedTuple):
    """A box is a rectangle of this `width` and `height`, with its corner at `left` and `top`."""

    left: float
    top: float
    width: float
    height: float

    @classmethod
    def around(cls, centre: Point, width: float, height: float) -> "Box":
        """Return the box of this `width` and `height` around a `centre`."""
        return cls(centre.real - width / 2, centre.imag - height / 2, width, height)

    @property
    def centre(self) -> Point:
        """This is the point in the middle."""
        return self.at(self.width / 2, self.height / 2)

    def at(self, x: float, y: float) -> Point:
        """Return the point that is `x` to the right of the top left corner and `y` below it."""
        return complex(self.left + x, self.top + y)

    def part(self, x: float, y: float, width: float, height: float) -> "Box":
        """Return a box of this `width` and `height` whose corner is at `x` and `y` in this one."""
        return Box(self.left + x, self.top + y, width, height)

    def inset(self, margin: float) -> "Box":
        """Return the box that is smaller by `margin` on every side."""
        return self.part(margin, margin, self.width - 2 * margin, self.height - 2 * margin)

    def cells(self, columns: int, rows: int) -> list["Box"]:
        """Return the equal parts of a grid of `columns` and `rows`, in reading order."""
        width, height = self.width / columns, self.height / rows
        corners = [(x * width, y * height) for y in range(rows) for x in range(columns)]
        return [self.part(*corner, width, height) for corner in corners]


class Canvas:
    """A canvas is a picture in the making, of this `width`, `height` and `background` colour.

    A point is a complex number, x + y * 1j, with y downward. Colours are written as in "#0072b2".
    """

    def __init__(self, width: int, height: int, background: str) -> None:
        self.box = Box(0, 0, width, height)
        self.aliases: dict[str, str] = {}
        self._image = Image.new("RGB", (width * _SCALE, height * _SCALE), background)
        self._draw = ImageDraw.Draw(self._image)

    def finish(self) -> Image.Image:
        """Return the picture as a Pillow image."""
        return self._image.reduce(_SCALE)

    def rectangle(
        self, box: Box, fill: str | None, edge: str | None = None, pen: float = 1, radius: float = 6
    ) -> None:
        """Draw a `box` in `fill`, with an `edge` that is `pen` wide and corners of `radius`."""
        corners = _pixels([box.at(0, 0), box.at(box.width, box.height)])
        self._draw.rounded_rectangle(corners, radius * _SCALE, fill, edge, round(pen * _SCALE))

    def circle(
        self, at: Point, radius: float, fill: str | None, edge: str | None = None, pen: float = 1
    ) -> None:
        """Draw a circle of `radius` around `at` in `fill`, with an `edge` that is `pen` wide."""
        corners = _pixels([at - radius * (1 + 1j), at + radius * (1 + 1j)])
        self._draw.ellipse(corners, fill, edge, round(pen * _SCALE))

    def polygon(
        self, points: Sequence[Point], fill: str | None, edge: str | None = None, pen: float = 1
    ) -> None:
        """Draw the polygon through `points` in `fill`, with an `edge` that is `pen` wide."""
        if fill is not None:
            self._draw.polygon(_pixels(points), fill)
        if edge is not None:
            self.line([*points, *points[:2]], edge, pen)

    def line(self, points: Sequence[Point], colour: str, pen: float = 1) -> None:
        """Draw a line through `points` in this `colour`, `pen` wide."""
        self._draw.line(_pixels(points), colour, round(pen * _SCALE), "curve")

    def arrow(self, start: Point, tip: Point, colour: str, pen: float) -> None:
        """Draw an arrow from `start` to `tip` in this `colour`, `pen` wide."""
        back = cmath.rect(6 + 1.2 * pen, cmath.phase(start - tip))
        self.line([start, tip + 0.9 * back], colour, pen)
        self.polygon([tip, tip + back * (1 + 0.7j), tip + back * (1 - 0.7j)], colour)

    def number_unwritable(self, names: Iterable[str], prefix: str) -> None:
        """From now on, write any of the `names` that no font can show as `prefix` and a number."""
        for number, name in enumerate(names, 1):
            if font_for(printable(name)) is None:
                self.aliases[name] = f"{prefix}{number}"

    def text(
        self,
        at: Point,
        text: str,
        size: int,
        colour: str,
        *,
        align: float = 0,
        room: float = math.inf,
        bold: bool = False,
        backing: str | None = None,
    ) -> float:
        """Write one line of `text`, shrunk and then cut to fit its `room`, and return its width.

        `at` is level with its middle, and `align` puts its left end (0), centre (0.5) or right end
        (1) there. It has this `size` and `colour`, may be `bold`, and may have a `backing` colour.
        """
        for name in sorted(self.aliases, key=len, reverse=True):
            text = text.replace(name, self.aliases[name])
        mask = _lettering(text, size, room, bold)
        corner = at - complex(align * mask.width, mask.height / 2) / _SCALE
        if backing is not None:
            patch = Box(corner.real, corner.imag, mask.width / _SCALE, mask.height / _SCALE)
            self.rectangle(patch.part(-2, size / 2, patch.width + 4, size), backing, radius=3)
        self._image.paste(colour, _pixels([corner])[0], mask)
        return mask.width / _SCALE


def _pixels(points: Iterable[Point]) -> list[tuple[int, int]]:
    return [(round(point.real * _SCALE), round(point.imag * _SCALE)) for point in points]


@lru_cache(512)
def _lettering(text: str, size: int, room: float, bold: bool) -> Image.Image:
    """Lettering is the slowest part of a picture, and most of it is the same in the next."""
    name = font_for(text := printable(" ".join(text.split())))
    if name is None:
        name, text = BUILT_IN, text.encode("ascii", "replace").decode()
    text, size = _fitted(text, name, size, room)
    font, stroke = load_font(name, size * _SCALE), int(bold and name == BUILT_IN)
    mask = Image.new("L", (math.ceil(font.getlength(text)) + 2 * stroke, 2 * size * _SCALE))
    baseline = (stroke, round(1.35 * size * _SCALE))
    ImageDraw.Draw(mask).text(baseline, text, 255, font, "ls", stroke_width=stroke)
    return mask


def _fitted(text: str, name: str, size: int, room: float) -> tuple[str, int]:
    def excess(text: str, size: int) -> float:
        return load_font(name, size * _SCALE).getlength(text) / _SCALE / room

    while size > _SMALLEST_TEXT and excess(text, size) > 1:
        size -= 1
    while len(text) > 4 and (ratio := excess(text, size)) > 1:
        text = text[: max(1, int(len(text) / ratio) - 3)] + "..."
    return text, size
