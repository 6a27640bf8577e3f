"""Each bot's grade against perfect play: `python -m benchmarks.grades [--plot FILE]`."""

import argparse

import kiddfly
from benchmarks.measure import markdown
from kiddfly.exact import Grade, Score, grade

BOTS = ["random", "greedy", "mcts:100", "mcts:1000", "alphabeta:6", "baseline", "guided:200"]
POSITIONS = 10_000
SETUPS = {
    "Loyal Captain, suite": ("loyal_captain_v0", {}),
    "Madagascar, suite": ("madagascar_v0", {}),
    "Loyal Captain, 2 tokens": ("loyal_captain_v0", {"tokens": 2}),
    "Madagascar, 2 tokens": ("madagascar_v0", {"tokens": 2}),
    "Quedah Merchant, 1 token": ("quedah_merchant_v0", {"tokens": 1}),
}
PLOTTED = "Loyal Captain, 2 tokens"


def percent(score: Grade | Score) -> str:
    return "{:.1f} [{:.1f}, {:.1f}]".format(*[100 * share for share in score.kept])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", metavar="FILE")
    plot, kept, regrets = parser.parse_args().plot, [], []
    for title, (game_id, options) in SETUPS.items():
        game = kiddfly.load_game(game_id, **options)
        unfit = ["alphabeta:6"] * game.max_chance_outcomes()  # it plays no game with dice
        report = grade(
            game, [bot for bot in BOTS if bot not in unfit], positions=POSITIONS, threads=2
        )
        rows = {title: report.grades}
        if title == PLOTTED:
            rows["its won positions"] = {
                n: found.by_value["won"] for n, found in report.grades.items()
            }
            if plot:
                report.plot(plot)
        for name, scores in rows.items():
            cells = [percent(scores[bot]) if bot in scores else "" for bot in BOTS]
            kept.append([name, f"{scores['random'].positions:,}", *cells])
        cells = [f"{report[bot].regret.value:.3f}" if bot in report.grades else "" for bot in BOTS]
        regrets.append([title, *cells])
    headings = [f"`{bot}`" for bot in BOTS]
    print(markdown(["Best value kept, %", "Positions", *headings], kept), end="\n\n")
    print(markdown(["Value given away", *headings], regrets))


if __name__ == "__main__":
    main()
