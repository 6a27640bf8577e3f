"""`kiddfly arena`"""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from kiddfly.arena import ArenaResult, arena
from kiddfly.arena.league import DEFAULT_BATCH_SIZE, DEFAULT_GAMES
from kiddfly.arena.results import plot_subjects, ranks_by_rating
from kiddfly.arena.standard import SEED, yardsticks
from kiddfly.cli import common, playing, pools
from kiddfly.cli.common import interval
from kiddfly.cli.outputs import Force, claimed
from kiddfly.cli.page import Page
from kiddfly.core.game import Pool
from kiddfly.core.pool_data import title_of
from kiddfly.errors import InputError
from kiddfly.policies.names import by_name
from kiddfly.storage.figures import require_drawable
from kiddfly.storage.provenance import shows_only
from kiddfly.storage.reading import user_path

_Entry = Mapping[str, Any]


def arena_command(
    game_id: common.GameId,
    policies: common.Policies,
    games: Annotated[
        int,
        typer.Option(
            help="Play at least this many games for each pair of policies, or for each policy in a "
            "one-player game."
        ),
    ] = DEFAULT_GAMES,
    options: common.GameOptions = None,
    pool_source: pools.PoolSource = None,
    standard: Annotated[
        bool,
        typer.Option(
            "--standard",
            help="Rate the policies against a fixed set of built-in bots, with a fixed seed and "
            "number of games, so that ratings can be compared between runs.",
        ),
    ] = False,
    gauntlet: Annotated[
        str | None,
        typer.Option(metavar="POLICY", help="Play only the pairs that include this policy."),
    ] = None,
    group: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B",
            help="Report several policies as one group, such as the training seeds of one method. "
            "In a policy's name, * matches any text. Repeat the flag for more groups.",
        ),
    ] = None,
    random_opening: playing.RandomOpening = None,
    openings: playing.Openings = None,
    out: playing.Out = None,
    records: playing.Records = None,
    plot: Annotated[Path | None, typer.Option(help="Plot the ratings to this image file.")] = None,
    batch_size: playing.BatchSize = DEFAULT_BATCH_SIZE,
    seed: common.Seed = 0,
    workers: common.Threads = None,
    processes: playing.Processes = None,
    ray: common.Ray = None,
    as_json: common.AsJson = False,
    markdown: common.AsMarkdown = False,
    assume_unchanged: common.AssumeUnchanged = False,
    force: Force = False,
) -> None:
    """Play a round robin between policies, and rate them with 95% confidence intervals.

    The exit status is 1 if a policy raises an exception or plays an illegal action.
    """
    if standard and pool_source is not None:
        raise InputError("the standard protocol has the default game, so leave out --pool")
    pool = pools.pool_from(game_id, options, pool_source)
    common.require_one_form(as_json, markdown)
    if plot is not None:
        require_drawable(plot)
        if out is not None and user_path(out).resolve() == user_path(plot).resolve():
            raise InputError(f"{plot}: the plot would replace the results")
    if gauntlet is not None and gauntlet not in policies:
        policies = [*policies, gauntlet]
    entered = [*policies, *(yardsticks(pool[0]) if standard else ())]
    with claimed(
        plot, force, partial(_is_own_plot, pool, SEED if standard else seed, entered, out)
    ):
        with playing.reporting(None, out, failure_status=1) as progress:
            result = arena(
                pool,
                policies,
                games,
                seed,
                random_opening=random_opening,
                openings=openings,
                gauntlet=gauntlet,
                groups=_groups(group) if group else None,
                standard=standard,
                out=out,
                records=records,
                batch_size=batch_size,
                ray=ray or False,
                progress=progress,
                assume_unchanged=assume_unchanged,
                **playing.workers_for(pool, policies, workers, processes),
            )
        if as_json:
            common.print_json(result.summary())
        else:
            print_result(result, markdown, headlined=policies if standard else [])
        if plot is not None:
            result.plot(plot)


def _is_own_plot(pool: Pool, seed: int, policies: list[str], out: Path | None, file: Path) -> bool:
    """The plot of a league also has the policies that are only in its file."""
    names = list(by_name(policies))
    if out is not None and not shows_only(file, plot_subjects(pool, seed, names)):
        with suppress(InputError):
            names += ArenaResult.load(out).policies
    return shows_only(file, plot_subjects(pool, seed, names))


def _groups(settings: list[str]) -> dict[str, list[str]]:
    groups = {}
    for setting in settings:
        name, equals, members = (piece.strip() for piece in setting.partition("="))
        if not (name and equals):
            raise InputError(f"a group is given as NAME=POLICY,POLICY, not {setting!r}")
        if name in groups:
            raise InputError(f"the group {name} is given twice")
        groups[name] = [member.strip() for member in members.split(",")]
    return groups


def print_result(
    result: ArenaResult, markdown: bool = False, headlined: Sequence[str] = ()
) -> None:
    """The `headlined` policies' ratings come first, and only their own pairings are listed."""
    summary, game, page = result.summary(), result.game, Page(markdown, result.policies)
    page.text(page.name(title_of(result.pool)), _settings(summary))
    for name in headlined:
        rating = interval(summary["policies"][name]["rating"], "+.0f")
        protocol, anchor = page.name(result.protocol), page.name(result.anchor)
        page.text(f"{page.name(name)} rates {rating} Elo above {anchor} under {protocol}.")
    merit = "rating" if ranks_by_rating(result.pool) else "mean_return"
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
