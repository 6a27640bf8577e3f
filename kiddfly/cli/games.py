"""`kiddfly list` and `kiddfly check`, which describe the games and the files that they read."""

import difflib
import os
from pathlib import Path
from typing import Annotated

import typer

from kiddfly.cli.common import AsJson, OwnGame, print_json, print_table, say
from kiddfly.core.options import FileContents, FileOption, default_in_short, default_in_words
from kiddfly.core.registry import find_definition, list_games
from kiddfly.errors import DataFileError
from kiddfly.storage.typed import read_toml
from kiddfly.support.text import listed, plain_word


def list_command(as_json: AsJson = False, only: OwnGame = None) -> None:
    """List the games, their options, and the rules that a variant may replace."""
    report = []
    for game_id in [only] if only else list_games():
        definition = find_definition(game_id)
        valid = definition.valid_options.items()
        options = {n: {"default": default_in_short(o), "values": o.describe()} for n, o in valid}
        points = [point.__name__ for point in definition.points]
        entry = {"game": game_id, "title": definition.title, "options": options}
        report.append({**entry, "points": points})
        if not as_json:
            say(f"{game_id}: {definition.title}")
            print_table(None, [["", f"{n}={default_in_words(o)}", o.describe()] for n, o in valid])
            say(*[f"  A variant may replace: {listed(points)}"] * bool(points), "")
    if as_json:
        print_json(report)


def check_command(
    file: Annotated[
        str,
        typer.Argument(
            help="The path of a TOML file, or the name of a file that ships, such as galley."
        ),
    ],
    as_json: AsJson = False,
    game_id: OwnGame = None,
) -> None:
    """Validate a deck or components file, and show its contents or what is wrong with it."""
    option, contents = _read(file, [game_id] if game_id else list_games())
    if as_json:
        print_json({"kind": option.noun, "contents": contents.to_data()})
    else:
        say(f"Valid {option.noun}: {contents.name}\n{contents.describe()}")


def _read(file: str, game_ids: list[str]) -> tuple[FileOption, FileContents]:
    """The kind of file is the one that most of its keys belong to, typos allowed for.

    A variant may read more than its game does, so the game's own reader comes last, and counts.
    """
    kinds = {
        option.noun: option
        for definition in sorted(map(find_definition, game_ids), key=lambda d: not d.variant_of)
        for option in definition.valid_options.values()
        if isinstance(option, FileOption)
    }.values()
    for option in kinds:
        if file in option.shipped():
            return option, option.check(option.noun, file)
    if not os.path.exists(os.path.expanduser(file)):
        shipped = listed(name for option in kinds for name in option.shipped())
        raise DataFileError(f"{file}: no such file, and what ships is: {shipped}")
    written = read_toml(Path(file))  # only once, as it may be a pipe
    keys = {plain_word(key) for key in written}

    def likeness(option: FileOption) -> int:
        return sum(bool(difflib.get_close_matches(key, option.keys, cutoff=0.8)) for key in keys)

    best = max(kinds, key=likeness, default=None)
    if best is None or not likeness(best):
        expected = "; ".join(f"a {option.noun} file has {listed(option.keys)}" for option in kinds)
        found = f"its keys are {listed(map(repr, written))}" if written else "it is empty"
        raise DataFileError(f"{file}: not a file that any game reads: {found}, but {expected}")
    return best, best.parse_file(Path(file), written)
