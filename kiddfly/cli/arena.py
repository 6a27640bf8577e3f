"""`kiddfly arena` and `kiddfly compare`"""

import itertools
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from kiddfly.arena import ArenaResult, Comparison, PolicyError, arena, compare
from kiddfly.arena.comparison import DEFAULT_ELO, DEFAULT_MAX_GAMES, LIMIT, share_at
from kiddfly.arena.league import DEFAULT_BATCH_SIZE, DEFAULT_GAMES
from kiddfly.arena.results import plot_subjects, ranks_by_rating
from kiddfly.arena.standard import SEED, TEST_SET, yardsticks
from kiddfly.cli import common, pools
from kiddfly.cli.common import Force, Page, claimed, interval, say
from kiddfly.core.game import Pool
from kiddfly.core.records import title_of
from kiddfly.errors import InputError
from kiddfly.play.seats import replay_command
from kiddfly.policies.names import by_name, resolve
from kiddfly.storage.figures import require_drawable
from kiddfly.storage.files import user_path
from kiddfly.storage.provenance import shows_only
from kiddfly.support.statistics import Estimate, as_data

RandomOpening = Annotated[
    int | None,
    typer.Option(
        help="Play this many decisions of each deal at random. With 0, none is random.",
        show_default="an opening for each deal, in a game with no chance",
    ),
]
Openings = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Start the deals from these positions, one on each line."),
]
Out = Annotated[
    Path | None, typer.Option(help="Keep finished games in this file, and resume from it.")
]
Records = Annotated[Path | None, typer.Option(help="Save a record of each game in this folder.")]
BatchSize = Annotated[int, typer.Option(help="How many games are played at once.")]
Processes = Annotated[
    bool | None,
    typer.Option(
        "--processes/--no-processes",
        help="Use processes and not threads, so that Python policies run in parallel.",
        show_default="if --workers is given for such a policy",
    ),
]


def _workers_for(
    pool: Pool, policies: Iterable[str], workers: int | None, processes: bool | None
) -> dict[str, Any]:
    """Each process loads a policy anew, which may take much memory, so none starts unasked."""
    if processes is None:
        is_asked = workers is not None and workers > 1
        processes = is_asked and not all(resolve(p, pool).is_built_in for p in policies)
    return {"workers": common.thread_count(workers), "processes": processes}


@contextmanager
def _reporting(
    total: int | None, out: Path | None, failure_status: int
) -> Iterator[Callable[..., None]]:
    """Gives the function of a progress bar."""
    try:
        # Whatever a policy prints must not end up in the JSON.
        with redirect_stdout(sys.stderr), common.progress_bar("Playing", total) as progress:
            yield progress
    except PolicyError as error:
        _report_failure(error, out)
        raise typer.Exit(failure_status) from None


def _report_failure(error: PolicyError, out: Path | None) -> None:
    say(*getattr(error, "__notes__", []), f"kiddfly: {error}", file=sys.stderr)
    game_id, finished = error.record.game.id, len(error.result.games)
    file = common.save_somewhere(error.record.save, f"{game_id}-failure.json")
    say(f"See the game with: {replay_command(error.record.game, file)}", file=sys.stderr)
    if finished:
        out = out or common.save_somewhere(error.result.save, f"{game_id}-arena.jsonl")
        say(
            f"{finished:,} finished games are kept. To go on, use --out {out}",
            "If your repair would not have changed those games, add --assume-unchanged.",
            file=sys.stderr,
        )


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
            "number of games, so that ratings can be compared between runs. With --pool test, "
            "it rates them on decks or components that they have not seen.",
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
    random_opening: RandomOpening = None,
    openings: Openings = None,
    out: Out = None,
    records: Records = None,
    plot: Annotated[Path | None, typer.Option(help="Plot the ratings to this image file.")] = None,
    batch_size: BatchSize = DEFAULT_BATCH_SIZE,
    seed: common.Seed = 0,
    workers: common.Threads = None,
    processes: Processes = None,
    ray: common.Ray = None,
    as_json: common.AsJson = False,
    markdown: common.AsMarkdown = False,
    assume_unchanged: common.AssumeUnchanged = False,
    force: Force = False,
) -> None:
    """Play a round robin between policies, and rate them with 95% confidence intervals.

    The exit status is 1 if a policy raises an exception or plays an illegal action.
    """
    if standard and pool_source is not None and pools.as_word(pool_source) != TEST_SET:
        raise InputError(
            f"the standard protocol has the default game or the set {TEST_SET}, so leave out "
            f"--pool or give --pool {TEST_SET}"
        )
    pool = pools.pool_from(game_id, options, pool_source)
    common.require_one_form(as_json, markdown)
    if plot is not None:
        require_drawable(plot)
        if out is not None and user_path(out).resolve() == user_path(plot).resolve():
            raise InputError(f"{plot}: the plot would replace the results")
    if gauntlet is not None and gauntlet not in policies:
        policies = [*policies, gauntlet]
    entered = [*policies, *(yardsticks(pool[0]) if standard else ())]
    is_own = partial(_is_own_plot, pool, SEED if standard else seed, entered, out)
    with claimed(plot, force, is_own):
        with _reporting(None, out, failure_status=1) as progress:
            result = arena(
                pool,
                policies,
                games,
                seed,
                random_opening=random_opening,
                openings=openings,
                gauntlet=gauntlet,
                groups=common.groups_from(group, "POLICY") if group else None,
                standard=standard,
                out=out,
                records=records,
                batch_size=batch_size,
                ray=ray or False,
                progress=progress,
                assume_unchanged=assume_unchanged,
                **_workers_for(pool, policies, workers, processes),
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


# 2 is for bad input, as in every command.
_STATUS, _POLICY_FAILED = {"stronger": 0, "not stronger": 1, "undecided": 3}, 4


def compare_command(
    game_id: common.GameId,
    new: Annotated[str, typer.Argument(metavar="NEW", help="The policy to test.")],
    old: Annotated[str, typer.Argument(metavar="OLD", help="The policy to test it against.")],
    elo: Annotated[
        tuple[float, float],
        typer.Option(
            metavar="LOW HIGH",
            help="Test the hypothesis that NEW leads by HIGH Elo against the hypothesis that it "
            "leads by only LOW.",
        ),
    ] = DEFAULT_ELO,
    max_games: Annotated[
        int, typer.Option("--max-games", "--games", help="Stop as undecided after this many games.")
    ] = DEFAULT_MAX_GAMES,
    options: common.GameOptions = None,
    pool_source: pools.PoolSource = None,
    random_opening: RandomOpening = None,
    openings: Openings = None,
    out: Out = None,
    records: Records = None,
    batch_size: BatchSize = DEFAULT_BATCH_SIZE,
    seed: common.Seed = 0,
    workers: common.Threads = None,
    processes: Processes = None,
    ray: common.Ray = None,
    assume_unchanged: common.AssumeUnchanged = False,
    as_json: common.AsJson = False,
) -> None:
    """Play games until a sequential test can say whether NEW is stronger than OLD.

    The exit status is 0 for stronger, 1 for not stronger, 3 for undecided and 4 if a policy fails.
    """
    pool = pools.pool_from(game_id, options, pool_source)
    with _crashes_as_failures(), _reporting(max_games, out, _POLICY_FAILED) as show:
        test = compare(
            pool,
            new,
            old,
            elo=elo,
            max_games=max_games,
            seed=seed,
            random_opening=random_opening,
            openings=openings,
            out=out,
            records=records,
            batch_size=batch_size,
            ray=ray or False,
            assume_unchanged=assume_unchanged,
            progress=lambda games, llr: show(games, label=_evidence(llr)),
            **_workers_for(pool, [new, old], workers, processes),
        )
    report = _report(test, elo)
    if as_json:
        common.print_json(report)
    else:
        _print(test, report)
    raise typer.Exit(_STATUS[test.verdict])


@contextmanager
def _crashes_as_failures() -> Iterator[None]:
    """Python's own statuses would pass for verdicts, as when a policy's module fails to import."""
    try:
        yield
    except (InputError, typer.Exit):
        raise
    except (Exception, SystemExit):
        say(traceback.format_exc(), file=sys.stderr)
        raise typer.Exit(_POLICY_FAILED) from None


def _evidence(llr: float) -> str:
    return f"LLR {llr:+.2f} (stops at -{LIMIT:.2f} or +{LIMIT:.2f})"


def _report(test: Comparison, elo: tuple[float, float]) -> dict[str, Any]:
    keys = ("new", "old", "verdict", "reason", "games", "distinct_games", "llr")
    return {
        **test.result.settings(),
        **{key: getattr(test, key) for key in keys},
        "elo_bounds": list(elo),
        "elo": as_data(test.elo),
        "share": as_data(Estimate(*map(share_at, test.elo))),
    }


def _print(test: Comparison, report: dict[str, Any]) -> None:
    low, high = report["elo_bounds"]
    say(title_of(test.result.pool))
    say("{games:,} games, {distinct_games:,} distinct, seed {seed}.".format(**report))
    say(f"{_evidence(test.llr)}, for a lead of {high:g} Elo against one of {low:g}.")
    share, lead = common.interval(report["share"], ".1%"), common.interval(report["elo"], "+.0f")
    say(f"Share {share} and Elo {lead}. Intervals are at least 95%, wherever it stops.", "")
    risk = "This one-sided test errs about one time in 20, and so decides before the interval does."
    if test.reason is not None:
        say(f"Undecided: {test.reason}.")
    elif test.verdict == "stronger":
        say(f"Stronger: the lead of {test.new} over {test.old} is above {low:g} Elo.", risk)
    else:
        say(f"Not stronger: the lead of {test.new} over {test.old} is below {high:g} Elo.", risk)
