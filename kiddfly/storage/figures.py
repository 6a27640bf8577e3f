"""What all plots share: a Matplotlib figure, its file, and users' text on it."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kiddfly.errors import DataFileError
from kiddfly.storage.files import write_atomically
from kiddfly.storage.provenance import stamp_of
from kiddfly.support.checks import missing_extra, one_of
from kiddfly.support.text import escaped, printable

_PILLOW_FIELDS = {
    **dict.fromkeys([".jpg", ".jpeg", ".gif"], "comment"),
    **dict.fromkeys([".tif", ".tiff"], "description"),
    ".webp": "xmp",
}


def new_figure(width: float, height: float) -> Any:
    """Its size is in inches."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise missing_extra("arena", "a plot") from None
    return Figure(figsize=(width, height), layout="constrained")


def new_axes(width: float, height: float) -> Any:
    """The only axes of a new figure."""
    axes = new_figure(width, height).subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def require_drawable(path: str | os.PathLike[str]) -> None:
    """Raises if such a file cannot be drawn, so that a command can find out before it plays."""
    _rendered(new_axes(2, 2).figure, path, "kiddfly")


def save_figure(figure: Any, path: str | os.PathLike[str], subjects: Iterable[object]) -> None:
    """The `subjects` go into its stamp, in the kinds of file that have room for one."""
    write_atomically(path, [_rendered(figure, path, stamp_of(subjects))])


def _rendered(figure: Any, path: str | os.PathLike[str], stamp: str) -> bytes:
    endings = [f".{ending}" for ending in figure.canvas.get_supported_filetypes()]
    ending = one_of("a plot's file ending", Path(path).suffix.lower(), endings)
    settings = {}
    if ending in (".png", ".svg", ".pdf", ".ps", ".eps"):
        settings["metadata"] = {"Creator": stamp}
    elif ending in _PILLOW_FIELDS:
        settings["pil_kwargs"] = {_PILLOW_FIELDS[ending]: stamp}
    try:
        figure.savefig(drawn := io.BytesIO(), format=ending[1:], dpi=130, **settings)
    except Exception as error:  # each kind of file has its own needs, such as LaTeX for .pgf
        raise DataFileError(f"{path}: cannot be drawn: {error}") from None
    return drawn.getvalue()


class Lettering:
    """A part of `all_text` stays text if it goes through this, and is drawn with `style`."""

    def __init__(self, all_text: str) -> None:
        families, unwritable = _fonts_for(printable(all_text))
        self.style: dict[str, Any] = {"parse_math": False, "usetex": False, "fontfamily": families}
        self._escapes = {ord(letter): escaped(letter) for letter in unwritable}

    def __call__(self, text: str) -> str:
        return printable(text).translate(self._escapes)


def _fonts_for(text: str) -> tuple[list[str], set[str]]:
    """The font families that between them have the text's letters, and any that none has."""
    from matplotlib import font_manager, rcParams

    def lacking(letters: set[str], file: str) -> set[str]:
        font = font_manager.get_font(file)
        return {letter for letter in letters if not font.get_char_index(ord(letter))}

    families = list(rcParams["font.family"])
    missing = lacking(set(text), font_manager.findfont(font_manager.FontProperties()))
    for entry in font_manager.fontManager.ttflist:
        is_stand_in = entry.name.startswith("Last Resort")  # it has a box for every letter
        if missing and not is_stand_in and os.path.exists(entry.fname):
            families += [entry.name] * ((left := lacking(missing, entry.fname)) != missing)
            missing = left
    return families, missing
