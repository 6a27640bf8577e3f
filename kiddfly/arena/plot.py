"""A picture of an arena's ratings."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kiddfly.arena.statistics import Estimate
from kiddfly.errors import DataFileError
from kiddfly.files.reading import user_path
from kiddfly.support.checks import missing_extra, one_of


def new_figure(path: str | os.PathLike[str], rows: int = 1) -> Any:
    """Raises if such a file cannot be drawn, so that a command can find out before it plays."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise missing_extra("arena", "a plot") from None
    figure = Figure(figsize=(7, 1.3 + 0.45 * rows), layout="constrained")
    endings = [f".{ending}" for ending in figure.canvas.get_supported_filetypes()]
    one_of("a plot's file ending", Path(path).suffix.lower(), endings)
    return figure


def save_plot(
    path: str | os.PathLike[str], title: str, anchor: str, ratings: Mapping[str, Estimate]
) -> None:
    figure = new_figure(path, len(ratings))
    axes = figure.subplots()
    names = sorted(ratings, key=lambda name: ratings[name].value)
    for row, (value, low, high) in enumerate(ratings[name] for name in names):
        axes.errorbar(value, row, xerr=[[value - low], [high - value]], fmt="o", capsize=4, c="C0")
        axes.annotate(f"{value:.0f}", (value, row), (0, 6), textcoords="offset points", ha="center")
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_ylim(-0.5, len(names) - 0.3)
    axes.set_xlabel(f"Elo above {anchor}, with 95% intervals", parse_math=False)
    figure.suptitle(title, fontsize="medium", parse_math=False)
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    try:
        user_path(path).parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(user_path(path), dpi=130)
    except OSError as error:
        raise DataFileError(f"{path}: cannot be written: {error.strerror}") from None
