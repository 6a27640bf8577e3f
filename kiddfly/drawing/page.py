"""What all games' pictures share: the overlay, colours, headings, dice and the players' panels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kiddfly.drawing.canvas import Canvas
from kiddfly.drawing.shapes import Box, Point
from kiddfly.errors import InputError
from kiddfly.support.arrays import off_device

if TYPE_CHECKING:
    from PIL.Image import Image

WHITE = "#ffffff"
"""The page."""
PANEL = "#f6f4ef"
"""A panel, such as a player's."""
RULE = "#d5d1c7"
"""Thin borders."""
MUTED = "#666b73"
"""Labels and other secondary text."""
INK = "#1f252d"
"""Text and outlines."""
HIGHLIGHT = "#ffc933"
"""What the last move changed."""
POLICY = "#7a2a96"
"""A policy's probabilities."""
SEAT_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#b8609a")
"""Each seat has a colour from Okabe and Ito's palette, which suits colour-blind readers."""

MARGIN = 20
"""Blank pixels at each side of a page."""
HEADER = 66
"""Pixels at the top of a page, for its headings."""
FOOTER = 30
"""Pixels at the foot of a page, for its key and note."""


class Overlay(NamedTuple):
    """An overlay is what a picture shows besides the position.

    Attributes:
        status: The last line of the position's text.
        caption: The caller's own line of text.
        previous: The record of an earlier position, whose changes are to be marked, or None.
        probabilities: A policy's probabilities, for those legal actions that have any.
    """

    status: str
    caption: str
    previous: Any
    probabilities: Mapping[int, float]


class Entry(NamedTuple):
    """A line of text in a `Panel` or in a game's key.

    Attributes:
        tag: A word or two before the text.
        text: The text.
        value: A figure or a remark at its end.
        action: What a click on it plays, if that is legal.
        icon: A small drawing before it.
    """

    tag: str
    text: str
    value: str = ""
    action: int | None = None
    icon: Canvas | None = None


class Panel(NamedTuple):
    """A part of a position on the web page, which lays the panels out to suit the window.

    Attributes:
        title: Its heading.
        parts: Its drawings and lines of text, from the top.
        value: A figure or a remark beside the heading.
        seat: The seat that it belongs to, if any.
        narrow: What takes the place of the first part in a window that is too narrow for that.
    """

    title: str
    parts: Sequence["Canvas | Image | Entry"]
    value: str = ""
    seat: int | None = None
    narrow: Canvas | None = None


def shown_probabilities(
    probabilities: ArrayLike, num_actions: int, legal: Iterable[int]
) -> dict[int, float]:
    """A user's array of probabilities, checked, as an overlay holds them."""
    try:
        values = np.asarray(off_device(probabilities), np.float64)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != (num_actions,) or not ((values >= 0) & (values <= 1)).all():
        raise InputError(f"probabilities must be {num_actions} numbers from 0 to 1, one an action")
    return {action: float(values[action]) for action in legal if values[action]}


def new_page(width: int, height: int) -> Canvas:
    """Return a white page of this `width`, whose body starts at `HEADER` and has this `height`."""
    return Canvas(width, HEADER + height + FOOTER, WHITE)


def percent(probability: float) -> str:
    """Return a `probability` as a whole percentage, or as "<1%"."""
    return "<1%" if probability < 0.005 else f"{probability:.0%}"


def draw_headings(canvas: Canvas, title: str, progress: str, note: str, overlay: Overlay) -> None:
    """Write the `title`, `progress` and `overlay` at the top of `canvas`, and a `note` below."""
    page = canvas.box
    right, room = page.width - MARGIN, page.width - 2 * MARGIN
    canvas.text(page.at(MARGIN, 22), title, 21, INK, room=0.6 * room, bold=True)
    canvas.text(page.at(right, 23), progress, 14, MUTED, align=1, room=0.38 * room)
    used = canvas.text(page.at(MARGIN, 48), overlay.status, 16, INK, room=0.6 * room)
    canvas.text(page.at(right, 48), overlay.caption, 14, INK, align=1, room=room - used - 30)
    longer = note + " Names that no font here can show are numbered." * bool(canvas.aliases)
    foot = page.at(right, page.height - FOOTER / 2)
    canvas.text(foot, note, 11, MUTED, align=1, room=room / 2, in_bitmap=longer)


def draw_probability(canvas: Canvas, centre: Point, probability: float, width: float = 40) -> None:
    """Draw a tag of this `width` at `centre` on the `canvas`, which shows a `probability`."""
    width = max(width, 2.7 * canvas.least_text)
    canvas.rectangle(
        Box.around(centre, width, max(20, canvas.least_text + 5)), WHITE, POLICY, 1.5, 9
    )
    canvas.text(centre, percent(probability), 13, POLICY, align=0.5, room=width - 6, bold=True)


def draw_seat_panel(canvas: Canvas, box: Box, seat: int, is_to_move: bool, name: str = "") -> None:
    """Draw a `seat`'s panel in a `box` of the `canvas`, with a heavy border if it `is_to_move`.

    Its heading is the player's number, unless a `name` is given.
    """
    colour = SEAT_COLOURS[seat]
    canvas.rectangle(box, PANEL, colour if is_to_move else RULE, 3 if is_to_move else 1, 8)
    width = canvas.text(box.at(14, 21), name or f"Player {seat}", 17, colour, bold=True)
    if is_to_move:
        tip = box.at(width + 21, 21)
        canvas.polygon([tip, tip + 10 - 6j, tip + 10 + 6j], colour)


def draw_die(canvas: Canvas, centre: Point, size: float, pips: int) -> None:
    """Draw a die of this `size` that shows so many `pips`, around a `centre` on the `canvas`."""
    canvas.rectangle(Box.around(centre, size, size), WHITE, INK, 1.5, size / 6)
    pairs = (1 - 1j, 1 + 1j, 1 + 0j)[: pips // 2]
    for offset in [*pairs, *(-pip for pip in pairs), *[0j] * (pips % 2)]:
        canvas.circle(centre + offset * size / 4, size / 11, INK)
