"""`kiddfly arena`"""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from kiddfly.arena import ArenaResult, arena
from kiddfly.arena.league import DEFAULT_BATCH_SIZE
from kiddfly.arena.plot import subjects_of
from kiddfly.arena.run import DEFAULT_GAMES
from kiddfly.arena.standard import SEED, yardsticks
from kiddfly.cli import common, playing, pools
from kiddfly.cli.arena_tables import print_result
from kiddfly.cli.outputs import Force, claimed
from kiddfly.core.game import Pool
from kiddfly.errors import InputError
from kiddfly.policies.names import by_name
from kiddfly.storage.figures import require_drawable
from kiddfly.storage.provenance import shows_only
from kiddfly.storage.reading import user_path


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
    if out is not None and not shows_only(file, subjects_of(pool, seed, names)):
        with suppress(InputError):
            names += ArenaResult.load(out).policies
    return shows_only(file, subjects_of(pool, seed, names))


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
