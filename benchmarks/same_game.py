"""Connect Four here and in each peer: `python -m benchmarks.same_game`."""

from typing import Annotated

import typer

import kiddfly
from benchmarks import workloads as play
from benchmarks.measure import load, machine, markdown, median_rates, short


def main(
    seconds: Annotated[float, typer.Option(help="The length of one sample.")] = 0.3,
    rounds: Annotated[int, typer.Option(help="Samples of each figure.")] = 15,
) -> None:
    game, rows = load("Connect Four"), []
    paths = {
        ("AEC loop", "PettingZoo"): (play.aec_loop(kiddfly.AECEnv(game)), play.connect_four_loop()),
        ("AEC loop with `sample(mask)`", "PettingZoo"): (
            play.aec_loop(kiddfly.AECEnv(game), sample=True),
            play.connect_four_loop(sample=True),
        ),
        ("`BatchEnv` of 4096", "Pgx"): (play.batch_steps(game), play.pgx_steps()),
        ("Playouts", "OpenSpiel"): (play.playouts(game), play.open_spiel_playouts("connect_four")),
        ("`mcts:1000`", "OpenSpiel"): (play.search(game), play.open_spiel_search("connect_four")),
    }
    for names, (ours, peers) in paths.items():
        own, other = median_rates({"ours": ours, "peers": peers}, seconds, rounds).values()
        rows.append([*names, short(other), short(own), f"{own / other:.1f}x"])
    print(machine("pettingzoo", "pgx", "jax", "open_spiel"), end="\n\n")
    print(markdown(["Path", "Peer", "Peer's rate", "kiddfly's", "Ratio"], rows))


if __name__ == "__main__":
    typer.run(main)
