"""Tree search beside OpenSpiel's: python -m benchmarks.search"""

import argparse
import itertools

from benchmarks.measure import Work, load, machine, markdown, median_rates
from kiddfly.policies import Decisions, load_policy

SIMULATIONS = 1000
OURS, PEER = "kiddfly, Loyal Captain", "OpenSpiel C++ MCTSBot, nine men's morris"


def our_search() -> Work:
    game = load("Loyal Captain")
    bot, seeds = load_policy(f"mcts:{SIMULATIONS}", game), itertools.count()

    def one_decision() -> int:
        bot(Decisions(game.new_initial_state(), next(seeds)))
        return SIMULATIONS

    return one_decision


def open_spiel_search() -> Work:
    import pyspiel

    game = pyspiel.load_game("nine_mens_morris")
    bot = pyspiel.MCTSBot(
        game, pyspiel.RandomRolloutEvaluator(1, 0), 2, SIMULATIONS, 100, False, 0, False
    )
    return lambda: bot.mcts_search(game.new_initial_state()).explore_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.0, help="for each search in a round")
    parser.add_argument("--rounds", type=int, default=5)
    settings = parser.parse_args()

    works = {OURS: our_search(), PEER: open_spiel_search()}
    rates = median_rates(works, settings.seconds, settings.rounds)
    rows = [[name, f"{rate:,.0f}", f"{rate / rates[PEER]:.1f}x"] for name, rate in rates.items()]
    print(machine("open_spiel"), end="\n\n")
    print(f"{SIMULATIONS} simulations from the opening, each with one whole random rollout.\n")
    print(markdown(["Search", "Simulations per CPU-second", "To OpenSpiel"], rows))


if __name__ == "__main__":
    main()
