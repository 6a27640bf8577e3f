"""Learning curves, from runs' folders. Runs that differ only in their seed are one method."""

import csv
import itertools
import json
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.errors import DataFileError, InputError, blaming, shortened
from kiddfly.storage.figures import Lettering, new_figure, save_figure
from kiddfly.storage.files import checked_path, read_text, user_path
from kiddfly.storage.stored import read_json
from kiddfly.support.checks import one_of
from kiddfly.support.sharing import file_label
from kiddfly.support.text import listed
from kiddfly.support.user_code import UNKNOWN

AXES = {
    "decisions": ("decisions", 1, "Decisions"),
    "cpu": ("cpu_seconds", 60, "CPU minutes"),
    "clock": ("seconds", 60, "Minutes"),
}
"""Each with its column of the log, how many of those make a unit, and its label."""

_MAX_BYTES, _MAX_PANELS, _PANELS_ACROSS = 200_000_000, 12, 3
_SEEDS_MAY_DIFFER_IN = {"seed", "commands", "snapshots", "games", "threads"}
_HEADLINES = [
    ("share/", "win_rate", "score", "held_out/"),
    ("policy_loss", "value_loss", "entropy"),
]
"""The usual metrics begin with one of the first, or if the runs have none, of the second."""
_NEAR = 0.25  # seeds with one point each are taken together, if those lie within this part
_STYLES = ("-", "--", ":", "-.")

Floats = NDArray[np.float64]


class _Run(NamedTuple):
    folder: Path
    settings: dict[str, Any]
    log: dict[str, Floats]
    """An empty cell is NaN."""

    @property
    def method(self) -> dict[str, Any]:
        """An input is known by its contents, as it may have been moved."""
        named = {
            name.removesuffix("_contents")
            for name, value in self.settings.items()
            if name.endswith("_contents") and value not in (None, UNKNOWN)
        }
        left_out = _SEEDS_MAY_DIFFER_IN | named
        return {
            name: value
            for name, value in self.settings.items()
            if name not in left_out and value is not None
        }


class Curve(NamedTuple):
    """One metric of one method, over the range that all its seeds cover."""

    method: str
    metric: str
    x: Floats
    by_seed: Floats


def _read_log(file: Path) -> dict[str, Floats]:
    lines = read_text(file, _MAX_BYTES).strip().splitlines() or [""]
    delimiter = max(",;\t", key=lines[0].count)  # a spreadsheet may have saved it again
    with blaming(file):
        try:
            names, *rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        except csv.Error as error:
            raise InputError(str(error)) from None
        names, table = [name.strip() for name in names], []
        for number, row in enumerate(rows, 2):
            if not any(cells := [cell.strip() for cell in row]):
                continue
            if any(cells[len(names) :]):
                raise InputError(f"line {number} has more cells than there are columns")
            cells = [cell if delimiter == "," else cell.replace(",", ".") for cell in cells]
            try:
                table.append(
                    [float(cell or "nan") for cell in (cells + [""] * len(names))[: len(names)]]
                )
            except ValueError as error:
                raise InputError(f"line {number}: {error}") from None
        if not table:
            raise InputError("it has no update yet")
        return dict(zip(names, np.array(table).T, strict=True))


def read_runs(paths: Iterable[str | os.PathLike[str]]) -> list[_Run]:
    """Each path is a run's folder, or a folder of those."""
    folders: dict[Path, Path] = {}
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        given = user_path(checked_path(path))
        logs = [*given.glob("log.csv")] or sorted(given.glob("*/log.csv"))
        if not logs:
            raise DataFileError(f"{path}: it is not the folder of a run, which has a log.csv")
        folders |= {log.parent.resolve(): log.parent for log in logs}
    if not folders:
        raise InputError("give the folder of at least one run")
    runs = []
    for folder in folders.values():
        if not isinstance(settings := read_json(folder / "settings.json", _MAX_BYTES), dict):
            raise DataFileError(f"{folder / 'settings.json'}: it must hold a table of settings")
        runs.append(_Run(folder, settings, _read_log(folder / "log.csv")))
    return runs


def _by_method(runs: list[_Run]) -> dict[str, list[_Run]]:
    """Each is named by its algorithm and whatever else tells it from the others."""
    groups = defaultdict[str, list[_Run]](list)
    for run in runs:
        groups[json.dumps(run.method, sort_keys=True)].append(run)
    firsts = [first.settings for first, *_ in groups.values()]
    named: dict[str, list[_Run]] = {}
    for own, group in zip(firsts, groups.values(), strict=True):
        peers = [other for other in firsts if other.get("algorithm") == own.get("algorithm")]
        words = [str(own.get("algorithm"))]
        for name, value in own.items():
            others = firsts if name in ("game", "model", "from", "against") else peers
            is_shown = not name.endswith("_contents") and name not in _SEEDS_MAY_DIFFER_IN
            if is_shown and value is not None and any(each.get(name) != value for each in others):
                words.append(f"{name}={file_label(str(value))}")
        label = listed(words)
        named[f"{label} #{len(named) + 1}" if label in named else label] = group
        for place, run in enumerate(group):
            for twin in group[:place]:
                if twin.settings.get("seed") == run.settings.get("seed"):
                    raise InputError(
                        f"{twin.folder} and {run.folder} have the same settings and seed, so they "
                        "would understate the spread; leave one out"
                    )
    return named


def _points(run: _Run, axis: str, metric: str) -> tuple[Floats, Floats]:
    column, unit, _ = AXES[axis]
    if not np.isfinite(x := run.log.get(column, np.array([np.nan]))).all():
        raise DataFileError(f"{run.folder}: its log lacks {column}, so choose another --x")
    rows = [row for row in np.argsort(x) if np.isfinite(run.log[metric][row])]
    return x[rows] / unit, run.log[metric][rows]


def _has(run: _Run, metric: str) -> bool:
    return metric in run.log and bool(np.isfinite(run.log[metric]).any())


def curves_of(runs: list[_Run], axis: str, metrics: Sequence[str] | None) -> list[Curve]:
    one_of("--x", axis, AXES)
    logged = list(dict.fromkeys(name for run in runs for name in run.log if _has(run, name)))
    usual = ([name for name in logged if name.startswith(starts)] for starts in _HEADLINES)
    metrics = [metrics] if isinstance(metrics, str) else metrics or next(filter(None, usual), [""])
    if len(metrics := list(dict.fromkeys(metrics))) > _MAX_PANELS:
        raise InputError(f"a plot has at most {_MAX_PANELS} metrics")
    curves = []
    for metric, (method, group) in itertools.product(metrics, _by_method(runs).items()):
        one_of("--metric", metric, logged)
        if not (seeds := [_points(run, axis, metric) for run in group if _has(run, metric)]):
            continue
        # Seeds' points seldom coincide, so each is interpolated, and none is extended.
        start, end = max(x[0] for x, _ in seeds), min(x[-1] for x, _ in seeds)
        grid = np.unique(np.concatenate([x for x, _ in seeds]).clip(min(start, end), end))
        if start > end:
            ends = np.array([x[-1] for x, _ in seeds])
            if ends.max() > (1 + _NEAR) * end:
                raise InputError(
                    f"the seeds of {method} have {metric} at no stage in common; let "
                    f"{group[ends.argmin()].folder} finish, or leave it out"
                )
        curves.append(
            Curve(method, metric, grid, np.array([np.interp(grid, *own) for own in seeds]))
        )
    return curves


def subjects_of(runs: list[_Run]) -> list[object]:
    """A plot may replace one of some of the same runs, also when they have been extended."""
    budgets = {"minutes", "cpu_minutes", "decisions", "workers"}
    methods = [{n: v for n, v in run.method.items() if n not in budgets} for run in runs]
    return [
        ("run", json.dumps(method, sort_keys=True), run.settings.get("seed"))
        for method, run in zip(methods, runs, strict=True)
    ]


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
) -> Any:
    """Draw learning curves as `kiddfly plot` does, and return the Matplotlib figure.

    Args:
        runs: The folders of runs, or folders of those. Runs that differ only in their seed are
            drawn as their mean and their range.
        path: A file to save the figure in, whose extension selects the format.
        x: What the curves are drawn against: "decisions", "cpu" or "clock".
        metrics: The log's columns to draw, each in a panel. By default they are the evaluations.
    """
    figure = figure_of(curves_of(found := read_runs(runs), x, metrics), x)
    if path is not None:
        save_figure(figure, checked_path(path), subjects_of(found))
    return figure
