"""Learning curves, with the spread between the seeds of each method."""

import itertools
import math
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from kiddfly.errors import DataFileError, InputError, shortened
from kiddfly.storage.figures import Lettering, new_figure, save_figure
from kiddfly.storage.files import checked_path
from kiddfly.support.checks import one_of
from kiddfly.support.text import listed
from kiddfly.training.logs import Floats, LoggedRun, by_method, read_runs, subjects_of
from kiddfly.training.request import BUDGETS

AXES = {
    "decisions": (*BUDGETS["decisions"], "Decisions"),
    "cpu": (*BUDGETS["cpu_minutes"], "CPU minutes"),
    "clock": (*BUDGETS["minutes"], "Minutes"),
}
"""Each with its column of the log, how many of those make a unit, and its label."""

_MAX_PANELS, _PANELS_ACROSS = 12, 3
_HEADLINES = [
    ("share/", "win_rate", "score", "held_out/"),
    ("policy_loss", "value_loss", "entropy"),
]
"""The usual metrics begin with one of the first, or if the runs have none, of the second."""
_NEAR = 0.25  # seeds with no range in common are one point, if their ends lie within this part
_STYLES = ("-", "--", ":", "-.")


Groups = Mapping[str, Iterable[str]]


class Curve(NamedTuple):
    """One metric of one method, over the range that all its seeds cover."""

    method: str
    metric: str
    x: Floats
    by_seed: Floats


def _points(run: LoggedRun, axis: str, metric: str) -> tuple[Floats, Floats]:
    column, unit, _ = AXES[axis]
    if not np.isfinite(x := run.log.get(column, np.array([np.nan]))).all():
        raise DataFileError(f"{run.folder}: its log lacks {column}, so choose another --x")
    rows = [row for row in np.argsort(x) if np.isfinite(run.log[metric][row])]
    return x[rows] / unit, run.log[metric][rows]


def _has(run: LoggedRun, metric: str) -> bool:
    return metric in run.log and bool(np.isfinite(run.log[metric]).any())


def _end_together(seeds: list[LoggedRun], axis: str, metric: str) -> bool:
    if any(AXES[axis][0] not in run.log for run in seeds):
        return False
    ends = [_points(run, axis, metric)[0][-1] for run in seeds]
    return bool(max(ends) <= (1 + _NEAR) * min(ends))


def _curve(method: str, seeds: list[LoggedRun], axis: str, metric: str) -> Curve:
    points = [_points(run, axis, metric) for run in seeds]
    start, ends = max(x[0] for x, _ in points), np.array([x[-1] for x, _ in points])
    if start <= ends.min():
        # Seeds' points seldom coincide, so each is interpolated, and none is extended.
        grid = np.unique(np.concatenate([x for x, _ in points]).clip(start, ends.min()))
        return Curve(method, metric, grid, np.array([np.interp(grid, *own) for own in points]))
    # Seeds that spent the same budget may be far apart in the other measures.
    if not any(_end_together(seeds, each, metric) for each in AXES):
        raise InputError(
            f"the seeds of {method} have {metric} at no stage in common; let "
            f"{seeds[ends.argmin()].folder} finish, or leave it out"
        )
    return Curve(method, metric, ends.mean(keepdims=True), np.array([y[-1:] for _, y in points]))


def curves_of(
    runs: list[LoggedRun], axis: str, metrics: Sequence[str] | None, groups: Groups | None = None
) -> list[Curve]:
    one_of("--x", axis, AXES)
    if not any(run.log for run in runs):
        raise DataFileError(f"{runs[0].folder}: its log has no update yet")
    logged = list(dict.fromkeys(name for run in runs for name in run.log if _has(run, name)))
    usual = ([name for name in logged if name.startswith(starts)] for starts in _HEADLINES)
    metrics = [metrics] if isinstance(metrics, str) else metrics or next(filter(None, usual), [""])
    if len(metrics := list(dict.fromkeys(metrics))) > _MAX_PANELS:
        raise InputError(f"a plot has at most {_MAX_PANELS} metrics")
    for metric in metrics:
        one_of("--metric", metric, logged)
    for run in runs:
        if not any(_has(run, metric) for metric in metrics):
            message = f"{run.folder} is not drawn, as its log has no {' or '.join(metrics)}"
            warnings.warn(message, stacklevel=2)
    curves = []
    for metric, (method, group) in itertools.product(
        metrics, by_method(runs, groups or {}).items()
    ):
        if group := [run for run in group if _has(run, metric)]:
            curves.append(_curve(method, group, axis, metric))
    return curves


def figure_of(curves: list[Curve], axis: str) -> Any:
    methods = list(dict.fromkeys(curve.method for curve in curves))
    metrics = list(dict.fromkeys(curve.metric for curve in curves))
    across, down = min(len(metrics), _PANELS_ACROSS), math.ceil(len(metrics) / _PANELS_ACROSS)
    figure = new_figure(max(3.6 * across, 6.5), 3.1 * down + 0.4 + 0.22 * len(methods))
    label, lines = Lettering(listed([*methods, *metrics])), {}
    panels = {metric: figure.add_subplot(down, across, at) for at, metric in enumerate(metrics, 1)}
    for method, metric, x, by_seed in curves:
        number, axes = methods.index(method), panels[metric]
        style = {"color": f"C{number}", "linestyle": _STYLES[number // 10 % len(_STYLES)]}
        marker = "o" if len(x) <= 12 else None
        (line,) = axes.plot(x, by_seed.mean(axis=0), marker=marker, markersize=3, **style)
        spread = axes.fill_between if len(x) > 1 else axes.vlines
        spread(x, by_seed.min(axis=0), by_seed.max(axis=0), color=f"C{number}", alpha=0.2)
        lines[f"{method} ({len(by_seed)} seed{'s' * (len(by_seed) > 1)})"] = line
    for metric, axes in panels.items():
        axes.set_title(label(metric), fontsize="medium", **label.style)
        axes.set(xlabel=AXES[axis][2], xlim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
    title = "The mean of the seeds, and their range"
    legend = figure.legend(
        lines.values(), [""] * len(lines), loc="outside lower center", title=title, frameon=False
    )
    for text, name in zip(legend.get_texts(), lines, strict=True):
        text.set(text=label(shortened(name, 110)), **label.style)
    return figure


def plot_runs(
    runs: Iterable[str | os.PathLike[str]],
    path: str | os.PathLike[str] | None = None,
    *,
    x: str = "decisions",
    metrics: Sequence[str] | None = None,
    groups: Mapping[str, Iterable[str]] | None = None,
) -> Any:
    """Draw learning curves as `kiddfly plot` does, and return the Matplotlib figure.

    Args:
        runs: The folders of runs, or folders of those. Runs that differ only in their seed are
            drawn as their mean and their range.
        path: A file to save the figure in, whose extension selects the format.
        x: What the curves are drawn against: "decisions", "cpu" or "clock".
        metrics: The log's columns to draw, each in a panel. By default they are the evaluations.
        groups: Methods by name, each with a pattern for its runs' folders, or a list of those.
    """
    figure = figure_of(curves_of(found := read_runs(runs), x, metrics, groups), x)
    if path is not None:
        save_figure(figure, checked_path(path), subjects_of(found))
    return figure
