"""`--pool`: a game for each file in a folder, or for each of a range or a set of generated ones."""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from kiddfly.cli import common
from kiddfly.core.game import MAX_POOL, Game, Pool
from kiddfly.core.loading import as_game, parse_options
from kiddfly.core.options import FileContents, FileOption
from kiddfly.core.registry import find_definition
from kiddfly.errors import DataFileError, InputError, blaming, shortened
from kiddfly.storage.files import user_path
from kiddfly.support.garbage import collector_paused
from kiddfly.support.text import folded, listed

PoolSource = Annotated[
    str | None,
    typer.Option(
        "--pool",
        metavar="SOURCE",
        help="Draw each deal's deck or components from a pool. SOURCE is a folder of .toml files, "
        "a range of seeds for generated ones such as 0..999 (both ends included), or the name "
        "of a fixed set of them: train or test.",
    ),
]

_RANGE = re.compile(r"([0-9]{1,30}) *(?:\.\.|[-\u2010-\u2015\u2212]) *([0-9]{1,30})")
_LEFT_BY_PROGRAMS = (".", "~$")  # hidden files, macOS's `._`, and the locks of Emacs and Word

_Member = tuple[object, Callable[[], FileContents]]
"""What an error calls one of a pool's files, and a function that reads or makes it."""


def pool_from(game_id: str, settings: list[str] | None, source: str | None) -> Pool:
    """With no `source`, it has the one game."""
    if source is None:
        return Pool([common.game_from(game_id, settings)])
    name, option = varied_option(game_id, settings)
    model, games = common.game_from(game_id, settings), list[Game]()
    with common.progress_bar("Loading", None) as show, collector_paused():
        members = _members(game_id, name, option, source)
        for label, load in members:
            contents = load()
            with blaming(label):
                games.append(as_game(model, **{name: contents}))
            show(len(games), len(members))
    return Pool(games)


def varied_option(game_id: str, settings: list[str] | None) -> tuple[str, FileOption]:
    valid, given = find_definition(game_id).valid_options, parse_options(game_id, settings)
    files = {name: option for name, option in valid.items() if isinstance(option, FileOption)}
    if not files:
        raise InputError(f"{game_id} reads no deck or other file, so it takes no --pool")
    if not (free := [name for name in files if name not in given]):
        name = next(iter(files))
        raise InputError(f"--pool gives each game its own {name}, so leave out -o {name}=")
    if len(free) > 1:
        raise InputError(f"--pool varies one file, so give all but one of {listed(free)} with -o")
    return free[0], files[free[0]]


def as_word(source: str) -> str:
    return folded(source).strip().lower()


def _members(game_id: str, name: str, option: FileOption, source: str) -> Sequence[_Member]:
    """A set or a range comes before a folder of that name, as a shipped file does before a path."""
    sets, word = option.sets or {}, as_word(source)
    is_folder, ends = os.path.isdir(user_path(source)) and source != "", _RANGE.fullmatch(word)
    if word in sets or (ends and option.generate):
        if is_folder and _files_in(source):
            message = f"--pool {source} is not the folder of that name; for that, give ./{source}"
            warnings.warn(message, stacklevel=2)
        if ends and option.generate:
            return [(f"seed {seed}", partial(option.generate, seed)) for seed in _seeds(ends)]
        return [(each.name, partial(_itself, each)) for each in sets[word]()]
    if not is_folder:
        raise _not_a_pool(game_id, option, source, is_range=bool(ends))
    if not (files := _files_in(source)):
        raise DataFileError(f"{source}: the folder has no .toml file, so the pool would be empty")
    if len(files) > MAX_POOL:
        raise DataFileError(f"{source}: a pool has at most {MAX_POOL:,} files, not {len(files):,}")
    return [(file, partial(option.check, name, file)) for file in files]


def _itself(contents: Any) -> Any:
    return contents


def _seeds(ends: re.Match[str]) -> range:
    first, last = map(int, ends.groups())
    if first > last:
        raise InputError(f"--pool {ends[0]} runs backward; give {last}..{first}")
    if (count := last - first + 1) > MAX_POOL:
        raise InputError(f"--pool {ends[0]} has {count:,} games; a pool has at most {MAX_POOL:,}")
    return range(first, last + 1)


def _files_in(folder: str) -> list[Path]:
    """They are sorted as text, since some systems would sort paths without regard to case."""
    try:
        names = sorted(os.listdir(user_path(folder)))
    except OSError as error:
        raise DataFileError(f"{folder}: cannot be read: {error.strerror}") from None
    visible = [name for name in names if not name.startswith(_LEFT_BY_PROGRAMS)]
    # Notepad adds this ending unasked, and Windows then hides it.
    if misnamed := [name for name in visible if name.lower().endswith(".toml.txt")]:
        message = f"{Path(folder, misnamed[0])} is left out of the pool, as its name ends in .txt"
        warnings.warn(message, stacklevel=2)
    paths = map(Path(folder).joinpath, [name for name in visible if name.lower().endswith(".toml")])
    return [path for path in paths if not os.path.isdir(os.path.expanduser(path))]


def _not_a_pool(game_id: str, option: FileOption, source: str, is_range: bool) -> InputError:
    if is_range:
        cause = f"{game_id} cannot generate its {option.noun}"
    elif os.path.isfile(user_path(source)):
        cause = "it is a file, not a folder"
    else:
        cause = "there is no such folder"
    kinds = [f"a folder of {option.noun} files"]
    kinds += ["a range of seeds such as 0..999"] * bool(option.generate)
    kinds += [f"the set {' or '.join(option.sets)}"] if option.sets else []
    choices = ", or ".join(kinds)
    return InputError(f"--pool {shortened(source, 200)}: {cause}; a pool of {game_id} is {choices}")
