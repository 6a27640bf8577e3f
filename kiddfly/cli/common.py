"""The arguments and the output that commands share."""

import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TextIO

import typer
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from kiddfly.cli.interrupt import INTERRUPTED
from kiddfly.core.game import Game
from kiddfly.core.loading import load_game, parse_options
from kiddfly.core.records import GameRecord
from kiddfly.core.registry import register_from
from kiddfly.errors import DataFileError, InputError
from kiddfly.storage.files import replaceable, save_as_new, sole_writer, writing_to
from kiddfly.support.importing import import_games
from kiddfly.support.machine import cores_at_hand
from kiddfly.support.sharing import file_labels
from kiddfly.support.text import printable


def imported_game(name: str | None) -> str | None:
    """The game's id. If it is given as `module:id`, that module is imported first."""
    module_name, has_module, game_id = (name or "").rpartition(":")
    if not has_module:
        return name
    register_from(import_games(module_name, f"{module_name}:{game_id}"), game_id)
    return game_id


GAME_HELP = "A game's id, as in `kiddfly list`, or module:id for one in a file of your own."
GameId = Annotated[str, typer.Argument(metavar="GAME", help=GAME_HELP, callback=imported_game)]
OwnGame = Annotated[
    str | None,
    typer.Option(
        "--game",
        metavar="MODULE:ID",
        help="Import this game, which is not installed.",
        callback=imported_game,
    ),
]
GameOptions = Annotated[
    list[str] | None,
    typer.Option("--option", "-o", metavar="NAME=VALUE", help="A game option, as in -o players=3."),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same games.")]
Threads = Annotated[
    int | None,
    typer.Option(
        help="How many to use. The results do not depend on it.", show_default="all cores"
    ),
]
Ray = Annotated[
    str | None,
    typer.Option(
        metavar="[ADDRESS]", help="Run on this Ray cluster, or with no address on a local one."
    ),
]
AssumeUnchanged = Annotated[
    bool,
    typer.Option(
        "--assume-unchanged",
        help="Resume although a policy, a weights file or the game's code has changed, or its "
        "contents cannot be known.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
AsMarkdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown.")]
Policies = Annotated[
    list[str],
    typer.Argument(
        help="Policies, such as random, mcts:1000, baseline, a.npz, b.onnx or module:policy."
    ),
]


def require_one_form(as_json: bool, markdown: bool) -> None:
    if as_json and markdown:
        raise InputError("give --json or --markdown, not both")


def require_game_of(record: GameRecord, game_id: str | None, file: Path) -> None:
    if game_id not in (None, record.game.id):
        raise InputError(f"{file} is a game of {record.game.id}, not of {game_id}")


def game_from(game_id: str, settings: list[str] | None) -> Game:
    return load_game(game_id, **parse_options(game_id, settings))


def groups_from(settings: list[str], member: str) -> dict[str, list[str]]:
    groups = {}
    for setting in settings:
        name, equals, members = (piece.strip() for piece in setting.partition("="))
        if not (name and equals):
            raise InputError(f"a group is given as NAME={member},{member}, not {setting!r}")
        if name in groups:
            raise InputError(f"the group {name} is given twice")
        groups[name] = [each.strip() for each in members.split(",")]
    return groups


def thread_count(threads: int | None) -> int:
    return cores_at_hand() if threads is None else threads


@contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Callable[..., None]]:
    """Gives a function to call with the count so far, and any new total and label.

    Ctrl-C inside ends the command quietly.
    """
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    try:
        with Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        ) as progress:
            task = progress.add_task(label, total=total)
            yield lambda done, total=total, label=label: progress.update(
                task, completed=done, total=total, description=label
            )
    except KeyboardInterrupt:
        console.print("Interrupted.")
        raise typer.Exit(INTERRUPTED) from None


@contextmanager
def stages(first: str) -> Iterator[Callable[[str, int, int], None]]:
    """A progress bar for work whose stages each have a name and a total of their own."""
    with progress_bar(first, None) as show:
        yield lambda stage, done, total: show(done, total, escape(printable(stage)))


def save_somewhere(save: Callable[[Path], None], name: str) -> Path:
    """Save in a new file in the current folder or, if that cannot be written, a temporary one."""
    try:
        return save_as_new(save, Path(name))
    except DataFileError:
        return save_as_new(save, Path(tempfile.mkdtemp(), name))


def say(*lines: object, file: TextIO | None = None, flush: bool = False) -> None:
    """Print lines that may hold a user's text, which must never steer the terminal."""
    print(printable("\n".join(map(str, lines)), keep="\n\t"), file=file, flush=flush)


def print_json(report: object) -> None:
    say(json.dumps(report, indent=2))


def interval(estimate: Mapping[str, float | None], form: str) -> str:
    """An estimate from a summary, in which an end that is not known is None."""
    value, low, high = ("?" if end is None else format(end, form) for end in estimate.values())
    return f"{value} [{low}, {high}]"


def signed(value: float) -> str:
    """A return, to six decimals at most."""
    return f"{value:+.6f}".rstrip("0").rstrip(".") if round(value, 6) else "0"


def print_table(headings: list[str] | None, rows: list[list[str]]) -> None:
    table = Table(*headings or [], box=None, pad_edge=False, show_header=headings is not None)
    for row in rows:
        table.add_row(*map(printable, row))
    for column in table.columns:
        column.overflow = "fold"
    Console(markup=False, emoji=False, highlight=False).print(table)


class Page:
    def __init__(self, markdown: bool, policies: Iterable[str] = ()) -> None:
        self._labels = file_labels(policies) if markdown else {}  # which is made to be shared
        self._markdown, self._is_blank = markdown, True

    def name(self, text: object) -> str:
        """A user's text, which Markdown must show as it is."""
        shown = printable(self._labels.get(str(text), str(text)))
        if not self._markdown:
            return shown
        longest = max(map(len, re.findall("`+", shown)), default=0)
        fence, space = "`" * (longest + 1), " " * bool(longest)
        return f"{fence}{space}{shown}{space}{fence}"

    def text(self, *lines: str) -> None:
        self._begin_block()
        say(*lines)

    def table(self, headings: list[str], rows: list[list[str]]) -> None:
        if not rows:
            return
        self._begin_block()
        if not self._markdown:
            print_table(headings, rows)
            return
        for row in [headings, ["---"] * len(headings), *rows]:
            say("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |")

    def _begin_block(self) -> None:
        if not self._is_blank:
            say()
        self._is_blank = False


Force = Annotated[
    bool, typer.Option("--force", help="Replace an output file that this job did not write.")
]


@contextmanager
def claimed(
    path: Path | None, force: bool, is_own: Callable[[Path], bool] = lambda _: False
) -> Iterator[None]:
    """Hold the file, if it can be written and is new, or `is_own` says that this job wrote it."""
    if path is None:
        yield
        return
    target = replaceable(path)
    with sole_writer(path):
        with writing_to(path):
            if target.exists() and not (force or is_own(target)):
                raise DataFileError(
                    f"{path} already exists, and is not known to be from this job; "
                    "choose another name, or replace it with --force"
                )
        yield
