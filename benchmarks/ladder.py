"""The built-in bots against each other in every game: `python -m benchmarks.ladder`."""

import json
import subprocess
import sys

from benchmarks.measure import RIVALRIES, SETUPS, markdown

RUNGS = ["random", "greedy", "mcts:100", "mcts:1000"]
STEPS = [("greedy", "random"), ("mcts:1000", "mcts:100"), ("mcts:1000", "greedy")]
# Games for each pair. Where the dice decide much, it takes more to tell two bots apart.
GAMES = {"quedah_merchant_v0": 300, "freshwater_fly_v0": 400}


def command(setup: str) -> str:
    game_id, players = SETUPS[setup]
    extra = " alphabeta:6" * (players == 2 and game_id in ("loyal_captain_v0", "madagascar_v0"))
    seats = f" -o players={players}" * (players > 2)
    return (
        f"kiddfly arena {game_id} {' '.join(RUNGS)}{extra} --games {GAMES.get(game_id, 200)}{seats}"
    )


def interval(estimate: dict[str, float], scale: float = 1) -> str:
    return "{:.0f} [{:.0f}, {:.0f}]".format(*[scale * number for number in estimate.values()])


def main() -> None:
    rated, shares, ratings = [*RUNGS[1:], "alphabeta:6"], [], []
    for setup in RIVALRIES:
        arguments = [sys.executable, "-m", *command(setup).split(), "--json"]
        report = json.loads(subprocess.run(arguments, stdout=subprocess.PIPE, check=True).stdout)
        pairings = {(p["policy"], p["against"]): p["share"] for p in report["pairings"]}
        shares.append([setup, *[interval(pairings[step], 100) for step in STEPS]])
        entries = [report["policies"].get(name) for name in rated]
        ratings.append([setup, *[interval(entry["rating"]) if entry else "" for entry in entries]])
        print(*shares[-1], file=sys.stderr)
    print("```sh", *map(command, RIVALRIES), "```\n", sep="\n")
    print(markdown(["Share, %", *[f"`{a}` against `{b}`" for a, b in STEPS]], shares), end="\n\n")
    print(markdown(["Elo above `random`", *[f"`{name}`" for name in rated]], ratings))


if __name__ == "__main__":
    main()
