"""Speed beside the peers, in one run: `pip install ".[bench]" && python -m benchmarks.speed`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

import kiddfly
from benchmarks import workloads
from benchmarks.measure import SETUPS, Work, load, machine, markdown, median_rates, short
from benchmarks.startup import start_times

# Each path: its peer's name, the peer's workload, and ours.
PATHS: dict[str, tuple[str, Callable[[], Work], Callable[[kiddfly.Game], Work]]] = {
    "AEC loop": (
        "PettingZoo connect four",
        workloads.connect_four_loop,
        lambda game: workloads.aec_loop(kiddfly.AECEnv(game)),
    ),
    "AEC loop with `sample(mask)`": (
        "PettingZoo connect four",
        lambda: workloads.connect_four_loop(sample=True),
        lambda game: workloads.aec_loop(kiddfly.AECEnv(game), sample=True),
    ),
    "BatchEnv of 4096": ("Pgx connect four", workloads.pgx_steps, workloads.batch_steps),
    "Playouts": (
        "OpenSpiel nine men's morris",
        lambda: workloads.open_spiel_playouts("nine_mens_morris"),
        workloads.playouts,
    ),
}
BATCH_SIZES = (1000, 10_000, 100_000)


def plot(setups: list[str], rates: dict[str, dict[str, float]], file: Path) -> None:
    from matplotlib.figure import Figure

    paths = [path for path in rates if "sample" not in path]
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    for axes, path in zip(figure.subplots(1, len(paths), sharey=True), paths, strict=True):
        ratios = [rates[path][setup] / rates[path]["peer"] for setup in setups]
        axes.bar_label(axes.barh(setups, ratios, color="#3b75af"), fmt="%.1fx", padding=2)
        axes.axvline(1, color="black", linewidth=1, linestyle="--")
        axes.set(title=path, xlabel=f"times {PATHS[path][0]}", xlim=(0, 1.18 * max(ratios)))
        axes.set_ylim(len(setups) - 0.5, -0.5)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file, dpi=110)


def peers_table(setups: list[str], rates: dict[str, dict[str, float]]) -> str:
    def cell(path: str, setup: str) -> str:
        return f"{rates[path][setup] / rates[path]['peer']:.1f}x ({short(rates[path][setup])})"

    peers = ["Peer", *[f"{PATHS[path][0]} ({short(rates[path]['peer'])})" for path in rates]]
    rows = [[setup, *[cell(path, setup) for path in rates]] for setup in setups]
    return markdown(["Game", *rates], [peers, *rows])


def scaling_row(setup: str, seconds: float, rounds: int) -> list[str]:
    game = load(setup)
    same_game = {"ours": workloads.playouts(game), "plain": workloads.reference_playouts(game)}
    by_code = median_rates(same_game, seconds, rounds)
    threaded = {str(threads): workloads.playouts(game, threads) for threads in (1, 2)}
    by_threads = median_rates(threaded, seconds, rounds, time.perf_counter)
    sized = {str(size): workloads.batch_steps(game, size) for size in BATCH_SIZES}
    return [
        setup,
        f"{by_code['ours'] / by_code['plain']:,.0f}x",
        f"{by_threads['2'] / by_threads['1']:.2f}x",
        " / ".join(f"{1e9 / rate:.0f}" for rate in median_rates(sized, seconds, rounds).values()),
    ]


def memory_table(setups: list[str]) -> str:
    peer = workloads.pgx_bytes()
    held = {setup: workloads.batch_bytes(load(setup)) for setup in setups}
    rows = [[setup, f"{size / peer:.1f}x ({size:,.0f})"] for setup, size in held.items()]
    return markdown(["Game", f"Bytes a game in a batch, to Pgx connect four ({peer})"], rows)


def startup_table(setups: list[str], rounds: int) -> str:
    games = {name: SETUPS[name][0] for name in setups if SETUPS[name][1] <= 2}
    cold, warm = start_times(games, rounds)
    rows = [
        [name, f"{warm[name] / warm['peer']:.2f}x ({warm[name]:.2f} s)", f"{cold[name]:.1f} s"]
        for name in games
    ]
    return markdown(
        ["Game", f"Warm start, to the baseline ({warm['peer']:.2f} s)", "Cold start"], rows
    )


def main(
    out: Annotated[Path, typer.Option(help="Where speed.md and speed.png go.")] = Path("build"),
    seconds: Annotated[float, typer.Option(help="The length of one sample.")] = 0.4,
    rounds: Annotated[int, typer.Option(help="Samples of each figure.")] = 5,
) -> None:
    setups, rates = list(SETUPS), {}
    for path, (_, peer, ours) in PATHS.items():
        works = {"peer": peer(), **{setup: ours(load(setup)) for setup in setups}}
        rates[path] = median_rates(works, seconds, rounds)
    sizes = " / ".join(f"{size:,}" for size in BATCH_SIZES)
    scaling = markdown(
        [
            "Game",
            "Playouts, to the plain reference",
            "Two threads, to one",
            f"ns a step at {sizes}",
        ],
        [scaling_row(setup, seconds, rounds) for setup in setups],
    )
    hardware = machine("pettingzoo", "pgx", "jax", "open_spiel")
    report = "\n\n".join(
        [
            hardware,
            peers_table(setups, rates),
            scaling,
            memory_table(setups),
            startup_table(setups, rounds),
        ]
    )
    out.mkdir(parents=True, exist_ok=True)
    (out / "speed.md").write_text(report + "\n")
    plot(setups, rates, out / "speed.png")
    print(report)


if __name__ == "__main__":
    typer.run(main)
