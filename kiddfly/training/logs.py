"""The logs of runs, by method. Runs that differ only in their seed are one method."""

import csv
import itertools
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.errors import DataFileError, InputError, blaming
from kiddfly.storage.files import checked_path, read_text, user_path
from kiddfly.storage.stored import read_json
from kiddfly.support.sharing import file_label
from kiddfly.support.text import listed
from kiddfly.support.user_code import UNKNOWN
from kiddfly.training.request import BUDGETS

_MAX_BYTES = 200_000_000
_SEEDS_MAY_DIFFER_IN = {"seed", "commands", "snapshots", "games", "threads", "model_weights"}

Floats = NDArray[np.float64]


class LoggedRun(NamedTuple):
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


def _read_log(file: Path) -> dict[str, Floats]:
    lines = read_text(file, _MAX_BYTES).strip().splitlines() or [""]
    delimiter = max(",;\t", key=lines[0].count)  # a spreadsheet may have saved it again
    with blaming(file):
        try:
            names, *rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        except csv.Error as error:
            raise InputError(str(error)) from None
        names, table = [name.strip().lower() for name in names], []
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
    return dict(zip(names, np.array(table).T, strict=True)) if table else {}


def read_runs(paths: Iterable[str | os.PathLike[str]]) -> list[LoggedRun]:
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
        runs.append(LoggedRun(folder, settings, _read_log(folder / "log.csv")))
    return runs


def _label(own: dict[str, Any], methods: list[dict[str, Any]]) -> str:
    """A method's algorithm, and whichever of its settings tell it from the other `methods`."""
    peers = [other for other in methods if other.get("algorithm") == own.get("algorithm")]
    words = [str(own.get("algorithm"))]
    for name, value in own.items():
        others = methods if name in ("game", "model", "from", "against") else peers
        is_shown = not name.endswith("_contents") and name not in _SEEDS_MAY_DIFFER_IN
        if is_shown and value is not None and any(each.get(name) != value for each in others):
            words.append(f"{name}={file_label(str(value))}")
    return listed(words)


def _matching(runs: list[LoggedRun], patterns: Iterable[str]) -> list[LoggedRun]:
    forms = [
        os.path.abspath(user_path(each))
        for each in ([patterns] if isinstance(patterns, str) else patterns)
    ]
    return [
        run for run in runs if any(fnmatch(os.path.abspath(run.folder), each) for each in forms)
    ]


def by_method(
    runs: list[LoggedRun], groups: Mapping[str, Iterable[str]]
) -> dict[str, list[LoggedRun]]:
    """The `groups` name methods by their runs' folders. The other runs go by their settings."""
    named = {str(name): _matching(runs, patterns) for name, patterns in groups.items()}
    if empty := [name for name in named if not named[name]]:
        raise InputError(f"the group {empty[0]} matches none of the runs' folders")
    taken = {run.folder for group in named.values() for run in group}
    alike = defaultdict[str, list[LoggedRun]](list)
    for run in runs:
        if run.folder not in taken:
            alike[json.dumps(run.method, sort_keys=True)].append(run)
    firsts = [first.settings for first, *_ in alike.values()]
    labels = [_label(own, firsts) for own in firsts]
    for label, group in zip(labels, alike.values(), strict=True):
        _require_own_seeds(group)
        is_shared = labels.count(label) > 1 or label in groups
        unique = f"{label}, as in {group[0].folder.resolve().name}" if is_shared else label
        named[f"{unique} #{len(named) + 1}" if unique in named else unique] = group
    return named


def _require_own_seeds(group: list[LoggedRun]) -> None:
    for one, other in itertools.combinations(group, 2):
        if one.settings.get("seed") == other.settings.get("seed"):
            raise InputError(
                f"{one.folder} and {other.folder} have the same settings and seed, so they would "
                "understate the spread; leave one out, or name their methods with --group"
            )


def subjects_of(runs: list[LoggedRun]) -> list[object]:
    """A plot may replace one of some of the same runs, also when they have been extended."""
    budgets = {*BUDGETS, "workers"}
    methods = [{n: v for n, v in run.method.items() if n not in budgets} for run in runs]
    return [
        ("run", json.dumps(method, sort_keys=True), run.settings.get("seed"))
        for method, run in zip(methods, runs, strict=True)
    ]
