"""A picture of an arena's ratings or mean returns."""

import os
from collections.abc import Iterable, Mapping

from kiddfly.arena.statistics import Estimate
from kiddfly.core.game import Pool
from kiddfly.core.pool_data import in_brief
from kiddfly.storage.figures import Lettering, new_axes, save_figure


def subjects_of(pool: Pool, seed: int, policies: Iterable[str]) -> list[object]:
    return [("arena", in_brief(pool), seed), *policies]


def save_plot(
    path: str | os.PathLike[str],
    title: str,
    quantity: str,
    estimates: Mapping[str, Estimate],
    subjects: list[object],
    decimals: int = 0,
) -> None:
    axes = new_axes(7, 1.3 + 0.45 * len(estimates))
    names = sorted(estimates, key=lambda name: estimates[name].value)
    for row, (value, low, high) in enumerate(estimates[name] for name in names):
        axes.errorbar(value, row, xerr=[[value - low], [high - value]], fmt="o", capsize=4, c="C0")
        text = f"{value:.{decimals}f}"
        axes.annotate(text, (value, row), (0, 6), textcoords="offset points", ha="center")
    label = Lettering(title + "".join(names))
    axes.set_yticks(range(len(names)), list(map(label, names)), **label.style)
    axes.set_ylim(-0.5, len(names) - 0.3)
    axes.set_xlabel(f"{label(quantity)}, with 95% intervals", **label.style)
    axes.figure.suptitle(label(title), fontsize="medium", **label.style)
    axes.grid(axis="x", alpha=0.3)
    save_figure(axes.figure, path, subjects)
