"""Points, boxes, and the three shapes that a picture is made of, as bitmaps and as SVG.

A point is a complex number, x + y * 1j with y downward, so that a product turns and scales it.
"""

import cmath
import math
from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING, NamedTuple

from kiddfly.drawing.fonts import BUILT_IN, SCALE, Fit, fitted, lettering

Point = complex
"""A point is a complex number, x + y * 1j, with y downward."""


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
        """The centre is the point in the middle of the box."""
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


if TYPE_CHECKING:
    from PIL.ImageDraw import ImageDraw

_ANCHORS = {0: "start", 0.5: "middle", 1: "end"}


class Rectangle(NamedTuple):
    """Its edge lies inside its box. A circle is a square whose `radius` is half its side."""

    box: Box
    fill: str | None
    edge: str | None = None
    pen: float = 1
    radius: float = 0

    def paint(self, draw: "ImageDraw") -> None:
        box, fill, edge, pen, radius = self
        corners = _pixels([box.at(0, 0), box.at(box.width, box.height)])
        draw.rounded_rectangle(corners, radius * SCALE, fill, edge, round(pen * SCALE))

    def svg(self) -> str:
        inset = self.pen / 2 if self.edge else 0
        x, y, width, height = self.box.inset(inset)
        place = attributes(x=x, y=y, width=width, height=height, rx=max(self.radius - inset, 0))
        return f"<rect {place} {_colours(self)}/>"


class Polyline(NamedTuple):
    points: Sequence[Point]
    fill: str | None
    edge: str | None
    pen: float

    def paint(self, draw: "ImageDraw") -> None:
        if self.fill is not None:
            draw.polygon(_pixels(self.points), self.fill)
        if self.edge is not None:
            draw.line(_pixels(self.points), self.edge, round(self.pen * SCALE), "curve")

    def svg(self) -> str:
        points = " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in self.points)
        return f'<polyline points="{points}" {_colours(self)}/>'


class Label(NamedTuple):
    at: Point
    text: str
    alias: str
    """What a bitmap shows, in which a name that no font here can write is replaced."""
    fit: Fit
    colour: str
    align: float
    backing: str | None

    def _patch(self, width: float) -> Rectangle:
        """The backing of a text that has come out so wide."""
        corner = self.at - complex(self.align * width + 2, self.fit.size / 2)
        return Rectangle(
            Box(corner.real, corner.imag, width + 4, self.fit.size), self.backing, radius=3
        )

    def paint(self, draw: "ImageDraw") -> None:
        mask = lettering(self.alias, self.fit)
        if self.backing is not None:
            self._patch(mask.width / SCALE).paint(draw)
        corner = self.at - complex(self.align * mask.width, mask.height / 2) / SCALE
        draw.bitmap(_pixels([corner])[0], mask, self.colour)

    def svg(self) -> str:
        if not self.text:
            return ""
        line = fitted(self.text, self.fit)
        is_anchored = self.align in _ANCHORS
        # The reader's font may differ from ours, so it is held to the width that we measured.
        is_measured = line.font == BUILT_IN and len(line.text) > 3
        settings = attributes(
            x=self.at.real - (0 if is_anchored else self.align * line.width),
            y=self.at.imag + 0.35 * line.size,
            text_anchor=_ANCHORS[self.align] if is_anchored and self.align else None,
            font_size=line.size,
            font_weight="bold" if self.fit.bold else None,
            fill=self.colour,
            textLength=line.width if is_measured else None,
            lengthAdjust="spacingAndGlyphs" if is_measured else None,
        )
        backing = "" if self.backing is None else self._patch(line.width).svg()
        return f"{backing}<text {settings}>{escape(line.text, quote=False)}</text>"


def _pixels(points: Iterable[Point]) -> list[tuple[int, int]]:
    return [(round(point.real * SCALE), round(point.imag * SCALE)) for point in points]


def _colours(shape: Rectangle | Polyline) -> str:
    width = shape.pen if shape.edge else None
    return attributes(fill=shape.fill or "none", stroke=shape.edge, stroke_width=width)


def attributes(**values: str | float | None) -> str:
    """The attributes of an SVG element, less those that are None."""

    def text(value: str | float) -> str:
        return escape(value) if isinstance(value, str) else f"{round(value, 2):g}"

    given = ((name, value) for name, value in values.items() if value is not None)
    return " ".join(f'{name.replace("_", "-")}="{text(value)}"' for name, value in given)
