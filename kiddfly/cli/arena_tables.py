"""An arena's result as tables for a terminal."""

from collections.abc import Mapping
from typing import Any

from kiddfly.arena import ArenaResult
from kiddfly.cli.common import print_table, say


def print_result(result: ArenaResult) -> None:
    summary, game = result.summary(), result.game
    say(game)
    say("{games:,} games in {deals:,} deals, seed {seed}. Intervals are 95%.\n".format(**summary))
    # Where returns need not sum to 0, what counts is one's own, and not a lead over the others.
    merit = "rating" if game.return_spec.zero_sum else "mean_return"
    ranked = dict(sorted(summary["policies"].items(), key=lambda item: -item[1][merit]["value"]))
    if game.num_players == 1:
        _print_solo(ranked, summary["pairings"])
    else:
        _print_round_robin(ranked, summary["pairings"], result.anchor)


def _print_round_robin(ranked: Mapping[str, Any], pairings: list[Any], anchor: str) -> None:
    rows = []
    for name, entry in ranked.items():
        elo = "0 (anchor)" if name == anchor else _interval(entry["rating"], ".0f")
        rows.append([name, elo, _interval(entry["mean_return"], "+.2f"), _duration(entry)])
    print_table(["Policy", "Elo", "Mean return", "A move"], rows)
    say()
    rows = [
        [p["policy"], p["against"], _interval(p["share"], ".1%"), _verdict(p["share"], even=0.5)]
        for p in pairings
    ]
    print_table(["Policy", "Against", "Share", "It is"], rows)
    say("\nWins/draws/losses/truncations")
    rows = [[name, *map(_tally, entry["by_seat"])] for name, entry in ranked.items()]
    print_table(["Policy", *[f"Seat {seat}" for seat in range(len(rows[0]) - 1)]], rows)


def _print_solo(ranked: Mapping[str, Any], pairings: list[Any]) -> None:
    def figures(entry: Mapping[str, Any], sign: str) -> list[str]:
        forms = {"mean_return": "+.2f", "win_rate": f"{sign}.1%", "score": f"{sign}.1f"}
        return [_interval(entry[name], form) for name, form in forms.items()]

    rows = [[name, *figures(entry, "")] for name, entry in ranked.items()]
    print_table(["Policy", "Mean return", "Win rate", "Score"], rows)
    rows = []
    for pairing in pairings:
        mean_return, win_rate, score = figures(pairing["difference"], "+")
        verdict = _verdict(pairing["difference"]["mean_return"], even=0)
        rows.append([pairing["policy"], pairing["against"], "mean return", mean_return, verdict])
        rows += [["", "", "win rate", win_rate], ["", "", "score", score]]
    if rows:
        say()
        print_table(["Policy", "Against", "In", "Difference, deal by deal", "It is"], rows)
    tallies = [
        [name, _tally(*entry["by_seat"]), _duration(entry)] for name, entry in ranked.items()
    ]
    say()
    print_table(["Policy", "Wins/draws/losses/truncations", "A move"], tallies)


def _tally(counts: Mapping[str, int]) -> str:
    return "/".join(map(str, counts.values()))


def _interval(estimate: Mapping[str, float], form: str) -> str:
    value, low, high = (format(number, form) for number in estimate.values())
    return f"{value} [{low}, {high}]"


def _duration(entry: Mapping[str, Any]) -> str:
    seconds = entry["seconds_per_move"]
    return f"{seconds * 1e3:,.2f} ms" if seconds >= 1e-4 else f"{seconds * 1e6:.1f} us"


def _verdict(estimate: Mapping[str, float], even: float) -> str:
    if estimate["low"] > even:
        return "stronger"
    return "weaker" if estimate["high"] < even else "not clear"
