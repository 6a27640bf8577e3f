"""What `kiddfly train` reaches on one thread: `python -m benchmarks.training COMMAND`."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

from benchmarks.any_box import Setups, noted, share
from benchmarks.measure import RIVALRIES, SETUPS, load, markdown
from benchmarks.strength import SEED

app = typer.Typer()


def train(out: Path, *arguments: object) -> str:
    command = [sys.executable, "-m", "kiddfly", "train", *arguments, "--out", out]
    command += ["--threads", 1, "--games", 0, "--snapshots", 1, "--seed", SEED]
    return subprocess.run(
        list(map(str, command)), check=True, text=True, stdout=subprocess.PIPE
    ).stdout


def options_of(setup: str) -> list[object]:
    return [SETUPS[setup][0], "-o", f"players={SETUPS[setup][1]}"]


@app.command()
def algorithms(setups: Setups = None, cpu_minutes: float = 1.0, games: int = 300) -> None:
    """Each from scratch with its default settings, on the default box, against `mcts:100`."""
    rows, names = [], ("td", "ppo", "alphazero")
    for setup in setups or SETUPS:
        shares = []
        for algorithm in names:
            with tempfile.TemporaryDirectory() as out:
                flags = "--algorithm", algorithm, "--cpu-minutes", cpu_minutes
                train(Path(out), *options_of(setup), *flags)
                shares.append(share([load(setup)], f"{out}/network.npz", "mcts:100", games))
        rows.append(noted(setup, *shares))
    print(markdown(["Share against `mcts:100`, %", *names], rows))


@app.command()
def responses(setups: Setups = None, cpu_minutes: float = 1.0) -> None:
    """What a best response gains against each baseline, from which it starts."""
    rows = []
    for setup in setups or RIVALRIES:
        flags = ["--from", "baseline", "--against", "baseline", "--cpu-minutes", cpu_minutes]
        with tempfile.TemporaryDirectory() as out:
            said = train(Path(out), *options_of(setup), *flags)
        rows.append(noted(setup, *re.findall(r"gains (.*\])", said)))
    print(markdown(["Against `baseline`", "The response's gain"], rows))


@app.command()
def fine_tune(setups: Setups = None, cpu_minutes: float = 1.0, games: int = 4000) -> None:
    """From each baseline on the default box, which it has not seen, and then against it."""
    rows = []
    for setup in setups or RIVALRIES:
        with tempfile.TemporaryDirectory() as out:
            train(Path(out), *options_of(setup), "--from", "baseline", "--cpu-minutes", cpu_minutes)
            rows.append(noted(setup, share([load(setup)], f"{out}/network.npz", "baseline", games)))
    print(markdown(["Share against `baseline`, %", "The fine-tuned network"], rows))


if __name__ == "__main__":
    app()
