"""`kiddfly compare`"""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from kiddfly.arena import Comparison, compare
from kiddfly.arena.comparison import DEFAULT_ELO, DEFAULT_MAX_GAMES, LIMIT, share_at
from kiddfly.arena.league import DEFAULT_BATCH_SIZE
from kiddfly.cli import common, playing, pools
from kiddfly.cli.common import say
from kiddfly.core.pool_data import title_of
from kiddfly.errors import InputError
from kiddfly.support.statistics import Estimate, as_data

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
    random_opening: playing.RandomOpening = None,
    openings: playing.Openings = None,
    out: playing.Out = None,
    records: playing.Records = None,
    batch_size: playing.BatchSize = DEFAULT_BATCH_SIZE,
    seed: common.Seed = 0,
    workers: common.Threads = None,
    processes: playing.Processes = None,
    ray: common.Ray = None,
    assume_unchanged: common.AssumeUnchanged = False,
    as_json: common.AsJson = False,
) -> None:
    """Play games until a sequential test can say whether NEW is stronger than OLD.

    The exit status is 0 for stronger, 1 for not stronger, 3 for undecided and 4 if a policy fails.
    """
    pool = pools.pool_from(game_id, options, pool_source)
    with _crashes_as_failures(), playing.reporting(max_games, out, _POLICY_FAILED) as show:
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
            **playing.workers_for(pool, [new, old], workers, processes),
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
