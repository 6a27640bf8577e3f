"""A picture in the making: a list of shapes, which becomes a bitmap or an SVG."""

import base64
import cmath
import io
import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from kiddfly.drawing.fonts import SCALE, SMALLEST_SIZE, Fit, fitted, font_for
from kiddfly.drawing.shapes import Box, Label, Point, Polyline, Rectangle, attributes
from kiddfly.support.text import printable

if TYPE_CHECKING:
    from PIL.Image import Image

_FONTS = "Aileron, Helvetica, Arial, Liberation Sans, sans-serif"
_READABLE = 12
_MOST_LETTERS = 2000  # no page has room for more, and measuring them takes long

Clicks = list[tuple[int, tuple[Box, ...]]]


def has_pillow() -> bool:
    return find_spec("PIL") is not None


class Canvas:
    """A canvas is a picture in the making, of this `width`, `height` and `background` colour.

    A point is a complex number, x + y * 1j, with y downward. Colours are written as in "#0072b2".
    A `background` of None is clear in an SVG. No text is written smaller than `least_text`.

    Attributes:
        box: The whole canvas.
        least_text: The size at which text is cut short and no longer shrunk.
        aliases: What a bitmap shows in place of each name that no installed font can write.
        clicks: What `add_clicks` was given: each action, with the boxes that play it.
    """

    def __init__(
        self, width: int, height: int, background: str | None, least_text: int = SMALLEST_SIZE
    ) -> None:
        self.least_text = least_text
        self.box = Box(0, 0, width, height)
        self.aliases: dict[str, str] = {}
        self.clicks: Clicks = []
        self._background = background
        self._shapes: list[Rectangle | Polyline | Label] = []

    def finish(self) -> "Image":
        """Return the picture as a Pillow image."""
        from PIL import Image, ImageDraw

        size = int(self.box.width) * SCALE, int(self.box.height) * SCALE
        draw = ImageDraw.Draw(image := Image.new("RGB", size, self._background or "white"))
        for shape in self._shapes:
            shape.paint(draw)
        return image.reduce(SCALE)

    def svg(self) -> str:
        """Return the picture as the text of an SVG file."""
        shapes = [Rectangle(self.box, self._background), *self._shapes]
        return _document(self.box.width, self.box.height, map(_svg_of, shapes))

    def add_clicks(self, action: int, *boxes: Box) -> None:
        """Let a person in the browser play an `action` by clicking these `boxes`, in this order.

        Nothing is drawn. An action may be given several times, and is offered only if it is legal.
        """
        self.clicks.append((int(action), boxes))

    def rectangle(
        self, box: Box, fill: str | None, edge: str | None = None, pen: float = 1, radius: float = 6
    ) -> None:
        """Draw a `box` in `fill`, with an `edge` that is `pen` wide and corners of `radius`."""
        self._shapes.append(Rectangle(box, fill, edge, pen, radius))

    def circle(
        self, at: Point, radius: float, fill: str | None, edge: str | None = None, pen: float = 1
    ) -> None:
        """Draw a circle of `radius` around `at` in `fill`, with an `edge` that is `pen` wide."""
        self.rectangle(Box.around(at, 2 * radius, 2 * radius), fill, edge, pen, radius)

    def polygon(
        self, points: Sequence[Point], fill: str | None, edge: str | None = None, pen: float = 1
    ) -> None:
        """Draw the polygon through `points` in `fill`, with an `edge` that is `pen` wide."""
        closing = points[:2] if edge else ()  # the second rounds the first corner too
        self._shapes.append(Polyline((*points, *closing), fill, edge, pen))

    def line(self, points: Sequence[Point], colour: str, pen: float = 1) -> None:
        """Draw a line through `points` in this `colour`, `pen` wide."""
        self._shapes.append(Polyline(tuple(points), None, colour, pen))

    def arrow(self, start: Point, tip: Point, colour: str, pen: float) -> None:
        """Draw an arrow from `start` to `tip` in this `colour`, `pen` wide."""
        back = cmath.rect(6 + 1.2 * pen, cmath.phase(start - tip))
        self.line([start, tip + 0.9 * back], colour, pen)
        self.polygon([tip, tip + back * (1 + 0.7j), tip + back * (1 - 0.7j)], colour)

    def number_unwritable(self, names: Iterable[str], prefix: str) -> None:
        """In a bitmap, write any of the `names` that no font can show as `prefix` and a number.

        It applies to the text that is written after it. An SVG keeps the names as they are.
        """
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
        in_bitmap: str | None = None,
    ) -> float:
        """Write one line of `text`, shrunk and then cut to fit its `room`, and return its width.

        `at` is level with its middle, and `align` puts its left end (0), centre (0.5) or right end
        (1) there. It has this `size` and `colour`, may be `bold`, and may have a `backing` colour.
        If `in_bitmap` is given, a bitmap shows that text instead.
        """
        alias = text if in_bitmap is None else in_bitmap
        for name in sorted(self.aliases, key=len, reverse=True):
            alias = alias.replace(name, self.aliases[name])
        text, alias = (printable(" ".join(each[:_MOST_LETTERS].split())) for each in (text, alias))
        fit = Fit(max(size, self.least_text), room, bold, self.least_text)
        self._shapes.append(Label(at, text, alias, fit, colour, align, backing))
        return max(fitted(each, fit).width for each in (text, alias))

    def least_width(self) -> float:
        """Return the width at which its text is 12 pixels high and the boxes to click are 24."""
        labels = [shape for shape in self._shapes if isinstance(shape, Label) and shape.text]
        sizes: list[float] = [fitted(label.text, label.fit).size for label in labels]
        sizes += [min(box.width, box.height) / 2 for _, boxes in self.clicks for box in boxes]
        return self.box.width * _READABLE / max(min(sizes, default=math.inf), _READABLE / 2)


@lru_cache(4096, typed=True)
def _svg_of(shape: Rectangle | Polyline | Label) -> str:
    """Most of a position's shapes are those of the one before."""
    return shape.svg()


def as_svg(drawing: "Canvas | Image") -> str:
    """A game that draws with Pillow alone has its bitmap embedded."""
    if isinstance(drawing, Canvas):
        return drawing.svg()
    drawing.save(file := io.BytesIO(), "PNG")
    address = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    image = f"<image {attributes(width=drawing.width, height=drawing.height, href=address)}/>"
    return _document(*drawing.size, [image])


def _document(width: float, height: float, elements: Iterable[str]) -> str:
    """Each element is a line of its own, which a replay page stores only once."""
    size = attributes(viewBox=f"0 0 {width} {height}", width=width, height=height)
    style = attributes(font_family=_FONTS, stroke_linejoin="round")
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    return "\n".join([opening, *filter(None, elements), "</svg>"])
