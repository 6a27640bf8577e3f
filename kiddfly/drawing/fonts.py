"""Find a font that has every letter of a text."""

from functools import cache, lru_cache

from PIL import ImageFont

BUILT_IN = ""
"""Pillow's own font. It is the same on every machine, but has little more than ASCII."""

_SYSTEM_FONTS = (
    *("DejaVuSans.ttf", "NotoSansCJK-Regular.ttc", "ipaexg.ttf", "ipag.ttf"),  # Linux
    *("Hiragino Sans GB.ttc", "Arial Unicode.ttf"),  # macOS
    *("arial.ttf", "YuGothM.ttc", "msgothic.ttc", "malgun.ttf"),  # Windows
)
_PROBE_SIZE = 16
_NEVER_A_LETTER = "\uffff"


@lru_cache(256)
def load_font(name: str, size: int) -> ImageFont.FreeTypeFont:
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
