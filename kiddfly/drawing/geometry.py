"""Points and boxes.

A point is a complex number, x + y * 1j with y downward, so that a product turns and scales it.
"""

import cmath
import math
from typing import NamedTuple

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
