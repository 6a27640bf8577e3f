"""Shapes as a Pillow image."""

from collections.abc import Iterable
from functools import lru_cache

from PIL import Image, ImageDraw

from kiddfly.drawing.fonts import BUILT_IN, SCALE, fitted, font_for, load_font
from kiddfly.drawing.shapes import Box, Circle, Label, Line, Point, Polygon, Rectangle, Shape


def bitmap_of(page: Box, background: str, shapes: Iterable[Shape]) -> Image.Image:
    image = Image.new("RGB", (int(page.width) * SCALE, int(page.height) * SCALE), background)
    draw = ImageDraw.Draw(image)
    for shape in shapes:
        if isinstance(shape, Label):
            _write(image, draw, shape)
        else:
            _draw(draw, shape)
    return image.reduce(SCALE)


def _draw(draw: ImageDraw.ImageDraw, shape: Shape) -> None:
    match shape:
        case Rectangle(box, fill, edge, pen, radius):
            corners = _pixels([box.at(0, 0), box.at(box.width, box.height)])
            draw.rounded_rectangle(corners, radius * SCALE, fill, edge, round(pen * SCALE))
        case Circle(centre, radius, fill, edge, pen):
            corners = _pixels([centre - radius * (1 + 1j), centre + radius * (1 + 1j)])
            draw.ellipse(corners, fill, edge, round(pen * SCALE))
        case Polygon(points, fill):
            draw.polygon(_pixels(points), fill)
        case Line(points, colour, pen):
            draw.line(_pixels(points), colour, round(pen * SCALE), "curve")


def _write(image: Image.Image, draw: ImageDraw.ImageDraw, label: Label) -> None:
    mask = _lettering(label.alias, label.size, label.room, label.bold)
    if label.backing is not None:
        _draw(draw, label.patch(mask.width / SCALE, label.size))
    corner = label.at - complex(label.align * mask.width, mask.height / 2) / SCALE
    image.paste(label.colour, _pixels([corner])[0], mask)


def _pixels(points: Iterable[Point]) -> list[tuple[int, int]]:
    return [(round(point.real * SCALE), round(point.imag * SCALE)) for point in points]


@lru_cache(512)
def _lettering(text: str, size: int, room: float, bold: bool) -> Image.Image:
    """Lettering is the slowest part of a picture, and most of it is the same in the next."""
    if font_for(text) is None:
        text = text.encode("ascii", "replace").decode()
    line = fitted(text, size, room, bold)
    font = load_font(line.font or BUILT_IN, line.size * SCALE)
    stroke = int(bold and line.font == BUILT_IN)
    mask = Image.new("L", (round(line.width * SCALE), 2 * line.size * SCALE))
    baseline = (stroke, round(1.35 * line.size * SCALE))
    ImageDraw.Draw(mask).text(baseline, line.text, 255, font, "ls", stroke_width=stroke)
    return mask
