"""`kiddfly fuzz`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from kiddfly.cli import common
from kiddfly.cli.common import say
from kiddfly.core.loading import parse_options
from kiddfly.core.records import FORMAT, KIND, MAX_RECORD_BYTES, GameRecord, unplayed
from kiddfly.core.registry import find_definition, is_shipped, name_for_processes
from kiddfly.errors import DataFileError, InputError, blaming
from kiddfly.fuzz import FuzzReport, fuzz
from kiddfly.fuzz.failures import played_again
from kiddfly.fuzz.inspector import Checks
from kiddfly.fuzz.run import DEFAULT_GAMES
from kiddfly.play.seats import replay_command
from kiddfly.storage.files import save_as_new, sole_writer, user_path
from kiddfly.storage.stored import checked_format, read_json
from kiddfly.support.importing import import_object

_OBJECT = "MODULE:NAME"


def fuzz_command(
    game_id: common.GameId,
    games: Annotated[
        int | None,
        typer.Option(help="Stop after this many games.", show_default=f"{DEFAULT_GAMES:,}"),
    ] = None,
    seconds: Annotated[float | None, typer.Option(help="Stop after this many seconds.")] = None,
    options: common.GameOptions = None,
    checked: Annotated[
        bool,
        typer.Option(
            "--checked",
            help="Also check the bounds of every array index. This is always on for a game that "
            "does not ship with kiddfly.",
        ),
    ] = False,
    vary: Annotated[
        bool,
        typer.Option(
            "--vary", help="Draw the game's options and files at random, except those that -o sets."
        ),
    ] = False,
    invariant: Annotated[
        str | None,
        typer.Option(
            metavar=_OBJECT,
            help="Call this function of yours with every State. It fails by raising an exception "
            "or by returning False.",
        ),
    ] = None,
    reference: Annotated[
        str | None,
        typer.Option(
            metavar=_OBJECT,
            help="Compare every step with this independent implementation of the game.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Save the record of a failing game in this file.",
            show_default="a new file in the current folder",
        ),
    ] = None,
    replay: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Replay and check a saved failing game, instead of playing new games.",
        ),
    ] = None,
    seed: common.Seed = 0,
    threads: common.Threads = None,
    ray: common.Ray = None,
    as_json: common.AsJson = False,
) -> None:
    """Test a game's rules by playing random games and checking their invariants.

    If a check fails, the game is shrunk and saved as a game record, and the exit status is 1.
    """
    if replay is not None:
        if options or vary or out or games or seconds:
            raise InputError("--replay plays one saved game, with the options that its file holds")
        _replay(game_id, replay, _imported(invariant, reference), as_json)
        return
    checked = checked or not is_shipped(find_definition(game_id))
    if out is not None:
        _require_usable(out)
    total = games or (None if seconds else DEFAULT_GAMES)
    with redirect_stdout(sys.stderr), common.progress_bar("Fuzzing", total) as progress:
        report = fuzz(
            *(game_id, games, seconds, seed, common.thread_count(threads)),
            options=parse_options(game_id, options),
            checked=checked,
            vary=vary,
            ray=ray or False,
            progress=progress,
            **_imported(invariant, reference),
        )
    file = _save(report.failure.record, out) if report.failure else None
    summary = {"game": game_id, "seed": seed, "checked": checked, "vary": vary}
    summary |= _summary(report, file)
    if as_json:
        common.print_json(summary)
    else:
        _print(report, summary)
    if report.failure:
        raise typer.Exit(1)


def _require_usable(out: Path) -> None:
    with sole_writer(out):
        if user_path(out).exists():
            with blaming("--out names a file that is not a game record, and so is not replaced"):
                checked_format(read_json(out, MAX_RECORD_BYTES), KIND, FORMAT)


def _imported(invariant: str | None, reference: str | None) -> dict[str, Any]:
    names = {"invariant": invariant, "reference": reference}
    return {role: import_object(name) for role, name in names.items() if name is not None}


def _replay(game_id: str, file: Path, oracles: dict[str, Any], as_json: bool) -> None:
    """There is no progress bar, since a debugger may want the terminal."""
    data = read_json(file, MAX_RECORD_BYTES)
    with blaming(file):
        record = unplayed(data)
    common.require_game_of(record, game_id, file)
    with redirect_stdout(sys.stderr if as_json else sys.stdout), blaming(file):
        failure = played_again(record, Checks(True, **oracles))
    if as_json:
        found = failure and {"found_by": failure.found_by, "message": failure.message()}
        common.print_json({"game": game_id, "record": str(file), "failure": found})
    elif failure:
        where = f"FAILED at step {failure.steps:,}"
        say(f"{where}, found by {failure.found_by}: {failure.message()}")
    else:
        say("No failure in this game, in any step that could follow, or in one game that went on.")
    if failure:
        raise typer.Exit(1)


def _save(record: GameRecord, out: Path | None) -> Path:
    """Where `out` holds another game or cannot be written, the failure gets a new file."""
    if out is None:
        return common.save_somewhere(record.save, f"{record.game.id}-failure.json")
    try:
        with sole_writer(out):
            if user_path(out).exists() and read_json(out, MAX_RECORD_BYTES) != record.to_data():
                say(f"kiddfly: {out} holds another game, and is kept", file=sys.stderr)
                return save_as_new(record.save, user_path(out))
            record.save(out)
    except DataFileError as error:
        say(f"kiddfly: {error}", file=sys.stderr)
        return _save(record, None)
    return out


def _summary(report: FuzzReport, file: Path | None) -> dict[str, Any]:
    failure = None
    if found := report.failure:
        failure = {key: value for key, value in vars(found).items() if key != "record"}
        failure |= {"steps": len(found.record.steps), "record": str(file)}
    return {
        "games": report.games,
        "decisions": report.decisions._asdict(),
        "seconds": report.seconds,
        "decisions_per_second": sum(report.decisions) / report.seconds,
        "coverage": {name: counts._asdict() for name, counts in report.coverage.items()},
        "failure": failure,
    }


def _print(report: FuzzReport, summary: dict[str, Any]) -> None:
    if report.failure:
        record, file = report.failure.record, summary["failure"]["record"]
        name = name_for_processes(record.game.id)
        say(
            "FAILED in game {game_index}, found by {found_by}: {message}\n"
            "Shrunk from {original_steps} steps to {steps}".format(**summary["failure"])
            + f", in {record.game}.",
            f"See it with: {replay_command(record.game, file)}",
            f"Check it again with: kiddfly fuzz {name} --replay {file}",
        )
        return
    rows = [
        [name, f"{uniform + weighted:,}", *[f"{rate:,.1f}" for rate in rates]]
        for name, uniform, weighted, *rates in map(dict.values, report.rows())
    ]
    common.print_table(["Situation", "Times", "Per million, uniform", "weighted"], rows)
    if missed := sum(not any(counts) for counts in report.coverage.values()):
        say(f"\n{missed} not reached: try {'more games' if summary['vary'] else '--vary'}.")
    say(
        f"\nNo failure in {report.games:,} games and {sum(report.decisions):,} decisions "
        f"({summary['decisions_per_second']:,.0f} a second)."
    )
