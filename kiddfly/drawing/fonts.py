"""Find a font that has every letter of a text, fit the text into its room, and letter it."""

import math
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFont import FreeTypeFont

SCALE = 3
"""Pillow does not smooth edges, so all is drawn this many times too large and then shrunk."""

BUILT_IN = ""
"""Pillow's own font. It is the same on every machine, but has little more than ASCII."""

_SYSTEM_FONTS = (
    *("DejaVuSans.ttf", "NotoSansCJK-Regular.ttc", "ipaexg.ttf", "ipag.ttf"),  # Linux
    *("Hiragino Sans GB.ttc", "Arial Unicode.ttf"),  # macOS
    *("arial.ttf", "YuGothM.ttc", "msgothic.ttc", "malgun.ttf"),  # Windows
)
_PROBE_SIZE, SMALLEST_SIZE = 16, 9
_NEVER_A_LETTER = "\uffff"


class Fit(NamedTuple):
    size: int
    room: float
    bold: bool
    least_size: int


class Fitted(NamedTuple):
    text: str
    font: str | None
    size: int
    width: float


@lru_cache(1024)
def fitted(text: str, fit: Fit) -> Fitted:
    """Shrink the text, and then cut it. If no font here has its letters, its width is a guess."""
    font, (size, room, bold, least_size) = font_for(text), fit

    def length(text: str, size: int) -> float:
        if font is None:
            return 0.55 * size * SCALE * cell_len(text)
        return load_font(font, size * SCALE).getlength(text)

    while size > least_size and length(text, size) / SCALE / room > 1:
        size -= 1
    while len(text) > 4 and (ratio := length(text, size) / SCALE / room) > 1:
        text = text[: max(1, int(len(text) / ratio) - 3)] + "..."
    outline = 2 if bold and font == BUILT_IN else 0
    return Fitted(text, font, size, (math.ceil(length(text, size)) + outline) / SCALE)


@lru_cache(512)
def lettering(text: str, fit: Fit) -> "Image":
    """Lettering is the slowest part of a picture, and most of it is the same in the next."""
    from PIL import Image, ImageDraw

    if font_for(text) is None:
        text = text.encode("ascii", "replace").decode()
    line = fitted(text, fit)
    font = load_font(line.font or BUILT_IN, line.size * SCALE)
    stroke = int(fit.bold and line.font == BUILT_IN)
    mask = Image.new("L", (round(line.width * SCALE), 2 * line.size * SCALE))
    baseline = (stroke, round(1.35 * line.size * SCALE))
    ImageDraw.Draw(mask).text(baseline, line.text, 255, font, "ls", stroke_width=stroke)
    return mask


@lru_cache(256)
def load_font(name: str, size: int) -> "FreeTypeFont":
    from PIL import ImageFont

    font = ImageFont.load_default(size) if name == BUILT_IN else ImageFont.truetype(name, size)
    assert isinstance(font, ImageFont.FreeTypeFont), "Pillow was built without FreeType"
    return font


def font_for(text: str) -> str | None:
    """The name of the first font that can write all of the text."""
    if text.isascii():
        return BUILT_IN
    fonts = (BUILT_IN, *_installed())
    return next((name for name in fonts if all(_has(name, letter) for letter in text)), None)


@cache
def _installed() -> list[str]:
    paths = []
    for name in _SYSTEM_FONTS:
        try:
            paths.append(str(load_font(name, _PROBE_SIZE).path))
        except OSError:
            continue
    return paths


@cache
def _has(name: str, letter: str) -> bool:
    """A font draws the same box for every letter that it lacks."""
    font = load_font(name, _PROBE_SIZE)
    return bytes(font.getmask(letter)) != bytes(font.getmask(_NEVER_A_LETTER))
