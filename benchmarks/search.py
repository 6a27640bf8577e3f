"""Tree search beside OpenSpiel's: python -m benchmarks.search"""

import argparse

from benchmarks import workloads
from benchmarks.measure import load, machine, markdown, median_rates
from benchmarks.workloads import SIMULATIONS

OURS, PEER = "kiddfly, Loyal Captain", "OpenSpiel C++ MCTSBot, nine men's morris"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.0, help="for each search in a round")
    parser.add_argument("--rounds", type=int, default=5)
    settings = parser.parse_args()

    works = {
        OURS: workloads.search(load("Loyal Captain")),
        PEER: workloads.open_spiel_search("nine_mens_morris"),
    }
    rates = median_rates(works, settings.seconds, settings.rounds)
    rows = [[name, f"{rate:,.0f}", f"{rate / rates[PEER]:.1f}x"] for name, rate in rates.items()]
    print(machine("open_spiel"), end="\n\n")
    print(f"{SIMULATIONS} simulations from the opening, each with one whole random rollout.\n")
    print(markdown(["Search", "Simulations per CPU-second", "To OpenSpiel"], rows))


if __name__ == "__main__":
    main()
