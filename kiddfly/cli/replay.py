"""`kiddfly replay`"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiddfly.cli.common import Force, OwnGame, claimed, progress_bar, require_game_of, say
from kiddfly.core.game import State
from kiddfly.core.records import GameRecord
from kiddfly.drawing.canvas import has_pillow
from kiddfly.errors import InputError
from kiddfly.play.log import UNTOLD
from kiddfly.play.moves import BROKEN, replayed
from kiddfly.play.replay_page import replay_page
from kiddfly.storage.files import user_path, write_atomically
from kiddfly.storage.provenance import shows_only, stamp_of
from kiddfly.support.checks import missing_extra
from kiddfly.support.digests import digest_of

if TYPE_CHECKING:
    from PIL.Image import Image

_STEP_WIDTH = 24
_FRAME_MILLISECONDS, _LAST_FRAME_MILLISECONDS = 600, 3000


def replay_command(
    file: Annotated[Path, typer.Argument(help="A game record.")],
    boards: Annotated[bool, typer.Option("--boards", help="Show every position.")] = False,
    gif: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write an animation instead.")
    ] = None,
    game_id: OwnGame = None,
    html: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write a page to step through instead.")
    ] = None,
    analyse: Annotated[
        str | None,
        typer.Option(
            "--analyse",
            "--analyze",
            metavar="POLICY",
            help="Add this policy's or solution's values and preferred moves to the --html page.",
        ),
    ] = None,
    force: Force = False,
) -> None:
    """Print a game record move by move, or write it as an animation or as a web page."""
    if analyse is not None and html is None:
        raise InputError("--analyse adds to the page, so give --html OUT too")
    record = GameRecord.load(file)
    require_game_of(record, game_id, file)
    _check_output(gif, file, "animation", ".gif")
    _check_output(html, file, "page", ".html", ".htm")
    if gif is not None and not has_pillow():
        raise missing_extra("draw", "--gif")
    stages = _stages_of(record)
    is_own, stamp = partial(shows_only, subjects=stages), stamp_of(stages[-1:])
    with claimed(html, force, is_own), claimed(gif, force, is_own):
        if html is not None:
            _write_page(record, html, analyse, stamp)
        if gif is not None:
            _animate(record, gif, stamp)
    if gif is None and html is None:
        _print_moves(record, boards)


def _stages_of(record: GameRecord) -> list[str]:
    """A digest of the game at each step, as it may have gone on since it was last drawn."""
    return list(accumulate(record.steps, digest_of, initial=digest_of(record.game, record.start)))


def _check_output(out: Path | None, record: Path, kind: str, *suffixes: str) -> None:
    if out is None:
        return
    if os.path.realpath(user_path(out)) == os.path.realpath(user_path(record)):
        raise InputError(f"{out}: the {kind} would replace the record")
    if out.suffix.lower() not in suffixes:
        raise InputError(f"{out}: the name of the {kind} must end in {suffixes[0]}")


def _write_page(record: GameRecord, path: Path, policy: str | None, stamp: str) -> None:
    with progress_bar("Analysing" if policy else "Drawing", len(record.steps)) as report:
        write_atomically(path, replay_page(record, policy, report, stamp))
    say(f"Wrote {path}")


def _print_moves(record: GameRecord, boards: bool) -> None:
    say(record.game)
    state = next(record.states())
    for number, (step, ply) in enumerate(zip(record.steps, replayed(record), strict=True), 1):
        # With a failure, the position before the last step is the one to study.
        is_failure = number == len(record.steps) and not record.end
        if boards or is_failure or (number == 1 and record.start):
            _show(ply.before)
        told = (event.text for event in ply.events if event.kind not in UNTOLD)
        say(f"{number:4}. {step:{_STEP_WIDTH}}  {' '.join(told)}".rstrip())
        state = ply.after
    _show(state)
    if state.is_terminal():
        say(f"Returns: {state.returns()}")
    if record.note:
        say(f"Note: {record.note}")


def _show(state: State) -> None:
    try:
        say(f"\n{state.render(diagram=True)}\n{state.to_text()}\n")
    except BROKEN as error:
        say(f"\nThis position is too broken to show: {error!r}\n")


def _animate(record: GameRecord, path: Path, stamp: str) -> None:
    from kiddfly.drawing.gif import write_gif

    with progress_bar("Drawing", len(record.steps)) as report:
        write_gif(path, _frames(record, report), stamp)
    say(f"Wrote {path}")


def _frames(record: GameRecord, report: Callable[[int], None]) -> Iterator[tuple["Image", int]]:
    """A frame for each decision and for the end, captioned with the steps since the one before."""
    previous, shown = None, 0
    for played, state in enumerate(record.states()):
        is_last = played == len(record.steps)
        if is_last or not state.is_chance_node():
            caption = "" if previous is None else "after " + "; ".join(record.steps[shown:played])
            picture = state.picture(previous=previous, caption=caption)
            yield picture, _LAST_FRAME_MILLISECONDS if is_last else _FRAME_MILLISECONDS
            previous, shown = state, played
            report(played)
