"""`kiddfly arena`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from kiddfly.arena import PolicyError, arena
from kiddfly.arena.plot import require_drawable
from kiddfly.arena.run import DEFAULT_BATCH_SIZE, DEFAULT_GAMES
from kiddfly.cli import common
from kiddfly.cli.arena_tables import print_result
from kiddfly.cli.common import say
from kiddfly.errors import InputError
from kiddfly.files.reading import user_path


def arena_command(
    game_id: common.GameId,
    policies: Annotated[
        list[str],
        typer.Argument(help="As in: random mcts:1000 baseline a.npz mod:policy"),
    ],
    games: Annotated[
        int, typer.Option(help="At least this many for each pair, or each policy alone.")
    ] = DEFAULT_GAMES,
    options: common.GameOptions = None,
    random_opening: Annotated[
        int, typer.Option(help="Play this many decisions of each deal at random.")
    ] = 0,
    out: Annotated[
        Path | None, typer.Option(help="Keep finished games in this file, and resume from it.")
    ] = None,
    records: Annotated[Path | None, typer.Option(help="A folder for all games' records.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the ratings in this file.")] = None,
    batch_size: Annotated[int, typer.Option(help="Games played at once.")] = DEFAULT_BATCH_SIZE,
    seed: common.Seed = 0,
    workers: common.Threads = None,
    ray: common.Ray = None,
    as_json: common.AsJson = False,
) -> None:
    """Play a round robin, and rate the policies with 95% intervals. Exits with 1 if one fails."""
    game = common.game_from(game_id, options)
    if plot is not None:
        require_drawable(plot)
        if out is not None and user_path(out).resolve() == user_path(plot).resolve():
            raise InputError(f"{plot}: the plot would replace the results")
    try:
        # Whatever a policy prints must not end up in the JSON.
        with redirect_stdout(sys.stderr), common.progress_bar("Playing", None) as progress:
            result = arena(
                game,
                policies,
                games,
                seed,
                common.thread_count(workers),
                random_opening=random_opening,
                out=out,
                records=records,
                batch_size=batch_size,
                ray=ray or False,
                progress=progress,
            )
    except PolicyError as error:
        _report_failure(error, out)
        raise typer.Exit(1) from None
    if as_json:
        common.print_json(result.summary())
    else:
        print_result(result)
    if plot is not None:
        result.plot(plot)


def _report_failure(error: PolicyError, out: Path | None) -> None:
    say(*getattr(error, "__notes__", []), f"kiddfly: {error}", file=sys.stderr)
    game_id, finished = error.record.game.id, len(error.result.games)
    file = common.save_somewhere(error.record.save, f"{game_id}-failure.json")
    say(f"See the game with: kiddfly replay {file}", file=sys.stderr)
    if finished:
        out = out or common.save_somewhere(error.result.save, f"{game_id}-arena.jsonl")
        say(f"{finished:,} finished games are kept. To go on, use --out {out}", file=sys.stderr)
