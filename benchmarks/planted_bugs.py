"""Plant bugs in the real rules, each in a process of its own, and see if the fuzzer finds them.

`python -m benchmarks.planted_bugs` exits with 1 if one survives.
"""

import json
import os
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
from benchmarks.bug_list import BUGS
from kiddfly.fuzz import fuzz
from tests.reference import new_reference

name, record = sys.argv[1:]
[bug] = [bug for bug in BUGS if bug.name == name]
bug.plant()
report = fuzz(bug.game, 3000, vary=True, checked=True)
if not report.failure:
    report = fuzz(bug.game, 3000, vary=True, checked=True, reference=new_reference)
if failure := report.failure:
    failure.record.save(record)
    found = [failure.found_by, report.games, failure.original_steps, len(failure.record.steps)]
    print(json.dumps([*found, failure.message]))
"""


def hunt(bug: Bug, folder: Path) -> list[Any] | None:
    """What caught it, after how many games, the length before and after shrinking, and why.

    `folder` gets the failing game's record, and the faulty kernels, which stay out of the usual
    cache.
    """
    folder.mkdir(exist_ok=True)
    finished = subprocess.run(
        [sys.executable, "-c", _HUNT, bug.name, folder / "failure.json"],
        cwd=ROOT,
        env={**os.environ, "NUMBA_CACHE_DIR": str(folder / "cache")},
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
