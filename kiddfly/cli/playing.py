"""What `arena` and `compare` share: their flags, and what happens when a policy fails."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from kiddfly.arena import PolicyError
from kiddfly.cli import common
from kiddfly.cli.common import say
from kiddfly.core.game import Pool
from kiddfly.policies.names import resolve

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


def workers_for(
    pool: Pool, policies: Iterable[str], workers: int | None, processes: bool | None
) -> dict[str, Any]:
    """Each process loads a policy anew, which may take much memory, so none starts unasked."""
    if processes is None:
        is_asked = workers is not None and workers > 1
        processes = is_asked and not all(resolve(p, pool).is_built_in for p in policies)
    return {"workers": common.thread_count(workers), "processes": processes}


@contextmanager
def reporting(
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
    say(f"See the game with: {common.replay_advice(error.record, file)}", file=sys.stderr)
    if finished:
        out = out or common.save_somewhere(error.result.save, f"{game_id}-arena.jsonl")
        say(
            f"{finished:,} finished games are kept. To go on, use --out {out}",
            "If your repair would not have changed those games, add --assume-unchanged.",
            file=sys.stderr,
        )
