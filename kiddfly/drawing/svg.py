"""Shapes as an SVG document. Each is a line of its own, which a replay page stores only once."""

import base64
import io
from collections.abc import Iterable, Iterator
from html import escape
from typing import TYPE_CHECKING

from kiddfly.drawing.fonts import BUILT_IN, fitted
from kiddfly.drawing.shapes import Box, Circle, Label, Line, Point, Polygon, Rectangle, Shape

if TYPE_CHECKING:
    from PIL.Image import Image

_FONTS = "Aileron, Helvetica, Arial, Liberation Sans, sans-serif"
_ANCHORS = {0: "start", 0.5: "middle", 1: "end"}


def svg_of(page: Box, background: str, shapes: Iterable[Shape]) -> str:
    everything = [Rectangle(page, background, None, 0, 0), *shapes]
    return _document(page, (element for shape in everything for element in _elements(shape)))


def svg_around(picture: "Image") -> str:
    picture.save(file := io.BytesIO(), "PNG")
    address = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    page = Box(0, 0, *picture.size)
    return _document(page, [f"<image {_set(width=page.width, height=page.height, href=address)}/>"])


def _document(page: Box, elements: Iterable[str]) -> str:
    settings = _set(
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {page.width} {page.height}",
        width=page.width,
        height=page.height,
        font_family=_FONTS,
        stroke_linejoin="round",
    )
    return "\n".join([f"<svg {settings}>", *elements, "</svg>"])


def _elements(shape: Shape) -> Iterator[str]:
    """An edge lies inside its shape, as Pillow draws it."""
    match shape:
        case Rectangle(box, fill, edge, pen, radius):
            x, y, width, height = box.inset(inset := pen / 2 if edge else 0)
            place = _set(x=x, y=y, width=width, height=height, rx=max(radius - inset, 0))
            yield f"<rect {place} {_paint(fill, edge, pen)}/>"
        case Circle(centre, radius, fill, edge, pen):
            place = _set(cx=centre.real, cy=centre.imag, r=radius - pen / 2 if edge else radius)
            yield f"<circle {place} {_paint(fill, edge, pen)}/>"
        case Polygon(points, fill):
            yield f"<polygon {_set(points=_listed(points), fill=fill)}/>"
        case Line(points, colour, pen):
            yield f"<polyline {_set(points=_listed(points))} {_paint(None, colour, pen)}/>"
        case Label() if shape.text:
            yield from _text(shape)


def _text(label: Label) -> Iterator[str]:
    line = fitted(label.text, label.size, label.room, label.bold)
    if label.backing is not None:
        yield from _elements(label.patch(line.width, label.size))
    is_anchored = label.align in _ANCHORS
    # The reader's font may differ from ours, so it is held to the width that the layout expects.
    is_measured = line.font == BUILT_IN and len(line.text) > 3
    settings = _set(
        x=label.at.real - (0 if is_anchored else label.align * line.width),
        y=label.at.imag + 0.35 * line.size,
        text_anchor=_ANCHORS[label.align] if is_anchored and label.align else None,
        font_size=line.size,
        font_weight="bold" if label.bold else None,
        fill=label.colour,
        textLength=line.width if is_measured else None,
        lengthAdjust="spacingAndGlyphs" if is_measured else None,
    )
    yield f"<text {settings}>{escape(line.text, quote=False)}</text>"


def _paint(fill: str | None, edge: str | None, pen: float) -> str:
    return _set(fill=fill or "none", stroke=edge, stroke_width=pen if edge else None)


def _listed(points: Iterable[Point]) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)


def _set(**attributes: str | float | None) -> str:
    def quoted(value: str | float) -> str:
        return f'"{escape(value)}"' if isinstance(value, str) else f'"{round(value, 2):g}"'

    given = ((name, value) for name, value in attributes.items() if value is not None)
    return " ".join(f"{name.replace('_', '-')}={quoted(value)}" for name, value in given)
