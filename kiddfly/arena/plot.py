"""A picture of an arena's ratings or mean returns."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kiddfly.arena.statistics import Estimate
from kiddfly.errors import DataFileError
from kiddfly.files.writing import write_atomically
from kiddfly.support.checks import missing_extra, one_of
from kiddfly.support.text import escaped, printable


def require_drawable(path: str | os.PathLike[str]) -> None:
    """Raises if such a file cannot be drawn, so that a command can find out before it plays."""
    _draw(path, "", "", {"": Estimate(0, 0, 0)}, 0)


def save_plot(
    path: str | os.PathLike[str],
    title: str,
    quantity: str,
    estimates: Mapping[str, Estimate],
    decimals: int = 0,
) -> None:
    write_atomically(path, [_draw(path, title, quantity, estimates, decimals)])


def _draw(
    path: str | os.PathLike[str],
    title: str,
    quantity: str,
    estimates: Mapping[str, Estimate],
    decimals: int,
) -> bytes:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise missing_extra("arena", "a plot") from None
    figure = Figure(figsize=(7, 1.3 + 0.45 * len(estimates)), layout="constrained")
    endings = [f".{ending}" for ending in figure.canvas.get_supported_filetypes()]
    ending = one_of("a plot's file ending", Path(path).suffix.lower(), endings)
    axes = figure.subplots()
    names = sorted(estimates, key=lambda name: estimates[name].value)
    for row, (value, low, high) in enumerate(estimates[name] for name in names):
        axes.errorbar(value, row, xerr=[[value - low], [high - value]], fmt="o", capsize=4, c="C0")
        text = f"{value:.{decimals}f}"
        axes.annotate(text, (value, row), (0, 6), textcoords="offset points", ha="center")
    families, unwritable = _fonts_for(printable(title + "".join(names)))

    def label(text: str) -> str:
        return printable(text).translate({ord(letter): escaped(letter) for letter in unwritable})

    style: dict[str, Any] = {"parse_math": False, "usetex": False, "fontfamily": families}
    axes.set_yticks(range(len(names)), list(map(label, names)), **style)
    axes.set_ylim(-0.5, len(names) - 0.3)
    axes.set_xlabel(f"{label(quantity)}, with 95% intervals", **style)
    figure.suptitle(label(title), fontsize="medium", **style)
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    try:
        figure.savefig(drawn := io.BytesIO(), format=ending[1:], dpi=130)
    except Exception as error:  # each kind of file has its own needs, such as LaTeX for .pgf
        raise DataFileError(f"{path}: cannot be drawn: {error}") from None
    return drawn.getvalue()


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
