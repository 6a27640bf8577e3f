"""Every interface and command beside its peer or its limit, in one run.

pip install -e ".[bench,train]" && python -m benchmarks.speed [SECTION ...] [--other CHECKOUT]
"""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import typer
from threadpoolctl import threadpool_limits

import kiddfly
from benchmarks import comparisons, files, fuzzing, peers, startup, workloads
from benchmarks.measure import SETUPS, Work, load, machine, markdown, median_rates, short


class Run(NamedTuple):
    out: Path
    other: Path | None
    seconds: float
    rounds: int


HEADINGS = ["Path", "Relative to", "Ours", "That", "Ratio"]
# Each path: its peer's name, the peer's workload, and ours.
PATHS: dict[str, tuple[str, Callable[[], Work], Callable[[kiddfly.Game], Work]]] = {
    "AEC loop": (
        "PettingZoo connect four",
        peers.connect_four_loop,
        lambda game: workloads.aec_loop(kiddfly.AECEnv(game)),
    ),
    "BatchEnv of 4096": ("Pgx connect four", peers.pgx_steps, workloads.batch_steps),
    "Rollouts": (
        "OpenSpiel nine men's morris",
        lambda: peers.open_spiel_playouts("nine_mens_morris"),
        workloads.playouts,
    ),
}


def plot(setups: list[str], rates: dict[str, dict[str, float]], file: Path) -> None:
    from matplotlib.figure import Figure

    paths = list(rates)
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    for axes, path in zip(figure.subplots(1, len(paths), sharey=True), paths, strict=True):
        ratios = [rates[path][setup] / rates[path]["peer"] for setup in setups]
        axes.bar_label(axes.barh(setups, ratios, color="#3b75af"), fmt="%.1fx", padding=2)
        axes.axvline(1, color="black", linewidth=1, linestyle="--")
        axes.set(title=path, xlabel=f"times {PATHS[path][0]}", xlim=(0, 1.18 * max(ratios)))
        axes.set_ylim(len(setups) - 0.5, -0.5)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file, dpi=110)


def games(run: Run) -> str:
    """The games that ship, beside other games in the other libraries."""
    rates = {}
    for path, (_, peer, ours) in PATHS.items():
        works = {"peer": peer(), **{setup: ours(load(setup)) for setup in SETUPS}}
        rates[path] = median_rates(works, run.seconds, run.rounds)
    plot(list(SETUPS), rates, run.out / "speed.png")
    rows = [["Compared with", *[f"{PATHS[p][0]} ({short(rates[p]['peer'])})" for p in PATHS]]]
    for setup in SETUPS:
        cells = [f"{own[setup] / own['peer']:.1f}x ({short(own[setup])})" for own in rates.values()]
        rows.append([setup, *cells])
    return markdown(["Game", *PATHS], rows)


def rollouts(run: Run) -> str:
    rows = []
    for setup in SETUPS:
        game = load(setup)
        works = {"ours": workloads.playouts(game), "plain": peers.reference_playouts(game)}
        ours, plain = median_rates(works, run.seconds, run.rounds).values()
        works = {str(threads): workloads.playouts(game, threads) for threads in (1, 2)}
        one, two = median_rates(works, run.seconds, run.rounds, time.perf_counter).values()
        rows.append([setup, f"{ours / plain:,.0f}x", f"{two / one:.2f}x"])
    return markdown(["Game", "Relative to the reference", "Two threads, relative to one"], rows)


def memory(run: Run) -> str:
    peer = peers.pgx_bytes()
    held = {setup: workloads.batch_bytes(load(setup)) for setup in SETUPS}
    rows = [[setup, f"{size:,.0f}", f"{size / peer:.1f}x"] for setup, size in held.items()]
    return markdown(["Game", "Bytes for each game", f"Relative to Pgx's {peer}"], rows)


def duration(seconds: float) -> str:
    return f"{seconds * 1e9:.3g} ns" if seconds < 0.9995e-6 else f"{seconds * 1e6:.3g} µs"


def side_by_side(pairs: Callable[[], Iterator[comparisons.Comparison]], run: Run) -> str:
    rows = []
    for path, relative_to, *works in pairs():
        named = {str(number): work for number, work in enumerate([works[0], *works[1]])}
        ours, *others = [1 / rate for rate in median_rates(named, run.seconds, run.rounds).values()]
        theirs = sum(others)
        rows.append([path, relative_to, duration(ours), duration(theirs), f"{theirs / ours:.2f}x"])
    return markdown(HEADINGS, rows)


def in_processes(rows: Callable[[Path | None], Iterable[list[str]]], run: Run) -> str:
    return markdown(HEADINGS, list(rows(run.other)))


SECTIONS: dict[str, Callable[[Run], str]] = {
    "same-game": partial(side_by_side, comparisons.same_game),
    "games": games,
    "rollouts": rollouts,
    "limits": partial(side_by_side, comparisons.limits),
    "batches": partial(side_by_side, comparisons.batches),
    "gymnasium": partial(side_by_side, comparisons.gymnasium),
    "policies": partial(side_by_side, comparisons.policies),
    "memory": memory,
    "files": partial(in_processes, files.rows),
    "fuzzing": partial(in_processes, fuzzing.rows),
    "start-up": partial(in_processes, startup.first_steps),
    "commands": partial(in_processes, startup.commands),
}


def main(
    sections: Annotated[list[str] | None, typer.Argument(help=", ".join(SECTIONS))] = None,
    other: Annotated[Path | None, typer.Option(help="A checkout, such as a release's.")] = None,
    out: Annotated[Path, typer.Option(help="Where speed.md and speed.png go.")] = Path("build"),
    seconds: Annotated[float, typer.Option(help="The length of one sample.")] = 0.1,
    rounds: Annotated[int, typer.Option(help="Samples of each figure.")] = 9,
) -> None:
    if unknown := [name for name in sections or [] if name not in SECTIONS]:
        raise typer.BadParameter(f"{unknown[0]} is none of {', '.join(SECTIONS)}")
    out.mkdir(parents=True, exist_ok=True)
    report = [machine("pettingzoo", "gymnasium", "pgx", "jax", "open_spiel")]
    print(report[0])
    with threadpool_limits(1):  # BLAS would spend CPU time on threads that wait
        for name in sections or SECTIONS:
            report.append(f"## {name}\n\n{SECTIONS[name](Run(out, other, seconds, rounds))}")
            print(f"\n{report[-1]}", flush=True)
    (out / "speed.md").write_text("\n\n".join(report) + "\n")


if __name__ == "__main__":
    typer.run(main)
