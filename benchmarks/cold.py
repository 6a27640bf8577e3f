"""CPU time with an empty cache, beside another checkout: `python -m benchmarks.cold FOLDER`."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.measure import machine, markdown
from benchmarks.startup import FIRST_STEP

FIRST_COMMAND = "kiddfly arena loyal_captain_v0 random greedy mcts:1000"
TASKS = {
    "The README's first command": ["-m", *FIRST_COMMAND.split()],
    "Freshwater Fly's first step": [
        "-c",
        FIRST_STEP.format(package="fly_envs", game_id="freshwater_fly_v1"),
    ],
}


def cpu_seconds(arguments: list[str], checkout: Path, cache: str) -> float:
    def so_far() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    began, settings = so_far(), {**os.environ, "NUMBA_CACHE_DIR": cache}
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=checkout, env=settings, check=True, capture_output=True)
    return so_far() - began


def cold_and_warm(arguments: list[str], checkout: Path) -> list[float]:
    with tempfile.TemporaryDirectory() as cache:
        return [cpu_seconds(arguments, checkout, cache) for _ in range(2)]


def main(
    other: Annotated[Path, typer.Argument(help="A checkout, such as the last release's.")],
    rounds: Annotated[int, typer.Option(help="Samples of each figure.")] = 3,
) -> None:
    rows, checkouts = [], (other, Path(__file__).parent.parent)
    for name, arguments in TASKS.items():
        samples = [
            [seconds for checkout in checkouts for seconds in cold_and_warm(arguments, checkout)]
            for _ in range(rounds)
        ]
        medians = list(map(statistics.median, zip(*samples, strict=True)))
        rows.append([name, *[f"{each:.1f}" for each in medians], f"{medians[2] / medians[0]:.2f}x"])
    headings = ["Task", "Other, cold", "Other, warm", "This, cold", "This, warm", "Ratio, cold"]
    print(machine(), markdown(headings, rows), sep="\n\n")


if __name__ == "__main__":
    typer.run(main)
