"""An arena's result as text and tables."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from kiddfly.arena import ArenaResult
from kiddfly.cli.common import interval
from kiddfly.cli.page import Page
from kiddfly.core.pool_data import title_of

_Entry = Mapping[str, Any]


def print_result(
    result: ArenaResult, markdown: bool = False, headlined: Sequence[str] = ()
) -> None:
    """The `headlined` policies' ratings come first, and only their own pairings are listed."""
    summary, game, page = result.summary(), result.game, Page(markdown, result.policies)
    page.text(page.name(title_of(result.internal.pool)), _settings(summary))
    for name in headlined:
        rating = interval(summary["policies"][name]["rating"], "+.0f")
        protocol, anchor = page.name(result.protocol), page.name(result.anchor)
        page.text(f"{page.name(name)} rates {rating} Elo above {anchor} under {protocol}.")
    # Where returns need not sum to 0, what counts is one's own, and not a lead over the others.
    merit = "rating" if result.internal.is_zero_sum else "mean_return"
    ranked = dict(sorted(summary["policies"].items(), key=lambda item: -item[1][merit]["value"]))
    pairings = _pairings_to_list(summary, headlined)
    if game.num_players == 1:
        _print_solo(page, ranked, pairings)
    else:
        _print_round_robin(page, ranked, pairings, result.anchor)
    for pairing in [pairing for pairing in pairings if pairing["reason"]]:
        pair = f"{page.name(pairing['policy'])} against {page.name(pairing['against'])}"
        page.text(f"No verdict on {pair}: {pairing['reason']}.")
    if unrated := ", ".join(map(page.name, summary["unrated"])):
        page.text(f"Too few games to rate: {unrated}.")
    for name, members in summary["groups"].items():
        names = ", ".join(map(page.name, members))
        page.text(f"{page.name(name)} is {names}. Its intervals include the spread between them.")
    seats = [f"Seat {seat}" for seat in range(game.num_players)]
    page.text("Wins/draws/losses/truncations")
    rows = [[page.name(n), *map(_tally, e["by_seat"]), _duration(e)] for n, e in ranked.items()]
    page.table(["Policy", *seats, "A move"], rows)


def _settings(summary: _Entry) -> str:
    start, openings = "", summary["openings"]
    if isinstance(openings, list):
        start = f", from {len(openings):,} given openings"
    elif openings is not None:
        start = ", from varied openings"
    text = "{games:,} games ({distinct_games:,} distinct) in {deals:,} deals{start}, seed {seed}."
    return text.format(**summary, start=start) + " Intervals are 95%."


def _pairings_to_list(summary: _Entry, headlined: Sequence[str]) -> list[_Entry]:
    """A group stands in for its members, whose own verdicts would say nothing of the method."""
    grouped = set(itertools.chain(*summary["groups"].values()))

    def is_wanted(pairing: _Entry) -> bool:
        pair = {pairing["policy"], pairing["against"]}
        return not pair & grouped and bool(not headlined or pair.intersection(headlined))

    return [*filter(is_wanted, summary["pairings"]), *summary["group_pairings"]]


def _print_round_robin(page: Page, ranked: _Entry, pairings: list[_Entry], anchor: str) -> None:
    rows = []
    for name, entry in ranked.items():
        elo = "0 (anchor)" if name == anchor else interval(entry["rating"], ".0f")
        rows.append([page.name(name), elo, interval(entry["mean_return"], "+.2f")])
    page.table(["Policy", "Elo", "Mean return"], rows)
    rows = [
        [*_names(page, p), interval(p["share"], ".1%"), f"{p['distinct_games']:,}", p["verdict"]]
        for p in pairings
    ]
    page.table(["Policy", "Against", "Share", "Distinct", "It is"], rows)


def _print_solo(page: Page, ranked: _Entry, pairings: list[_Entry]) -> None:
    def figures(entry: _Entry, sign: str) -> list[str]:
        forms = {"mean_return": "+.2f", "win_rate": f"{sign}.1%", "score": f"{sign}.1f"}
        return [interval(entry[name], form) for name, form in forms.items()]

    rows = [[page.name(name), *figures(entry, "")] for name, entry in ranked.items()]
    page.table(["Policy", "Mean return", "Win rate", "Score"], rows)
    rows = []
    for pairing in pairings:
        mean_return, win_rate, score = figures(pairing["difference"], "+")
        rows.append([*_names(page, pairing), "mean return", mean_return, pairing["verdict"]])
        rows += [["", "", "win rate", win_rate, ""], ["", "", "score", score, ""]]
    page.table(["Policy", "Against", "In", "Difference, deal by deal", "It is"], rows)


def _names(page: Page, pairing: _Entry) -> list[str]:
    return [page.name(pairing["policy"]), page.name(pairing["against"])]


def _tally(counts: Mapping[str, int]) -> str:
    return "/".join(map(str, counts.values()))


def _duration(entry: _Entry) -> str:
    seconds = entry["seconds_per_move"]
    return f"{seconds * 1e3:,.2f} ms" if seconds >= 1e-4 else f"{seconds * 1e6:.1f} us"
