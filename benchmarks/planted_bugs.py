"""Plant bugs in a scratch copy of the real rules, and see if the fuzzer finds each.

`python -m benchmarks.planted_bugs` exits with 1 if one survives.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.bug_list import BUGS, Bug
from benchmarks.measure import markdown

ROOT = Path(__file__).parent.parent

# The quick compiled checks get the first try, and then the slow comparison.
_HUNT = """
import json, sys
from kiddfly.fuzz import fuzz
from tests.reference import new_reference

game, record = sys.argv[1:]
report = fuzz(game, 3000, vary=True, checked=True)
if not report.failure:
    report = fuzz(game, 3000, vary=True, checked=True, reference=new_reference)
if failure := report.failure:
    failure.record.save(record)
    found = [failure.found_by, report.games, failure.original_steps, len(failure.record.steps)]
    print(json.dumps([*found, failure.message]))
"""


def hunt(bug: Bug, folder: Path) -> list[Any] | None:
    """What caught it, after how many games, the length before and after shrinking, and why."""
    for package in ("kiddfly", "kidd_envs", "fly_envs", "tests/reference"):
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / package, folder / package, ignore=skipped, dirs_exist_ok=True)
    (folder / "tests" / "__init__.py").touch()
    (folder / bug.file).write_text(bug.planted_in((ROOT / bug.file).read_text("utf-8")), "utf-8")
    finished = subprocess.run(
        [sys.executable, "-c", _HUNT, bug.game, folder / "failure.json"],
        cwd=folder,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        stdout=subprocess.PIPE,
        check=True,
    )
    found: list[Any] | None = json.loads(finished.stdout or "null")
    return found


def main(
    only: Annotated[str, typer.Option(help="Just the bugs whose row has this text.")] = "",
) -> None:
    headings = ["Game", "Planted bug", "Caught by", "Games", "Steps", "Shrunk to"]
    print(markdown(headings, []), flush=True)
    survivors = 0
    with tempfile.TemporaryDirectory() as folder:
        for bug in [bug for bug in BUGS if only in f"{bug.game} {bug.name}"]:
            found = hunt(bug, Path(folder))
            survivors += found is None
            cells = [bug.game, bug.name, *map(str, (found or ["SURVIVED", "", "", ""])[:4])]
            print("| " + " | ".join(cells) + " |", flush=True)
    raise typer.Exit(1 if survivors else 0)


if __name__ == "__main__":
    typer.run(main)
