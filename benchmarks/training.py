"""What `kiddfly train` reaches on one thread: `python -m benchmarks.training COMMAND`."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

import kiddfly
from benchmarks.grades import POSITIONS, percent
from benchmarks.ladder import interval
from benchmarks.measure import RIVALRIES, load, markdown
from benchmarks.strength import SEED
from kiddfly.arena import arena
from kiddfly.exact import grade, solve
from kiddfly.policies import load_policy

app = typer.Typer()


def train(out: Path, game_id: str, *flags: object) -> str:
    command = [sys.executable, "-m", "kiddfly", "train", game_id, *flags, "--out", out]
    command += ["--threads", 1, "--games", 0, "--seed", SEED]
    return subprocess.run(
        list(map(str, command)), check=True, text=True, stdout=subprocess.PIPE
    ).stdout


@app.command()
def algorithms(minutes: float = 3.0, snapshots: int = 3) -> None:
    """Both from scratch on two-token Loyal Captain, graded against perfect play."""
    game = kiddfly.load_game("loyal_captain_v0", tokens=2)
    solution, rows, finals = solve(game), [], {}
    with tempfile.TemporaryDirectory() as folder:
        for algorithm in ("ppo", "alphazero"):
            out, budget = Path(folder, algorithm), ["--minutes", minutes, "--snapshots", snapshots]
            train(out, game.id, "-o", "tokens=2", "--algorithm", algorithm, *budget)
            files = sorted(out.glob("snapshots/*.npz"))
            for label, prefix in (("alone", ""), ("`guided:200`", "guided:200:")):
                names = [f"{prefix}{file}" for file in files]
                report = grade(solution, names, positions=POSITIONS // 5, seed=SEED)
                rows.append([f"{algorithm}, {label}", *[percent(report[name]) for name in names]])
                finals.setdefault(label, []).append(names[-1])
        times = [f"{minutes * (1 + number) / snapshots:g} min" for number in range(snapshots)]
        print(markdown(["Best value kept, %", *times], rows), end="\n\n")
        for label, (ppo, alphazero) in finals.items():
            share = arena(game, [ppo, alphazero], 100, SEED).pairing(alphazero, ppo).share
            print(f"AlphaZero's share against PPO, {label}: {interval(share, 100)}")


@app.command()
def responses(minutes: float = 1.0) -> None:
    """What a best response gains against each baseline, from which it starts."""
    rows = []
    for setup in RIVALRIES:
        game = load_policy("baseline", load(setup)).game  # with the rewards that it learnt from
        options = [f"players={game.num_players}"]
        options += [f"reward={game.options['reward']}"] if "reward" in game.options else []
        flags = [word for option in options for word in ("-o", option)]
        flags += ["--from", "baseline", "--against", "baseline", "--minutes", minutes]
        flags += ["--set", "learning_rate=5e-4", "--set", "entropy=0.02", "--set", "gamma=1"]
        with tempfile.TemporaryDirectory() as folder:
            said = train(Path(folder), game.id, *flags, "--snapshots", 1)
        rows.append([setup, *re.findall(r"gains (.*\])", said)])
        print(*rows[-1], file=sys.stderr)
    print(markdown(["Against `baseline`", "The response's gain"], rows))


if __name__ == "__main__":
    app()
