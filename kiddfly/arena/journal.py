"""Keep a running arena's games in its results file, and resume from it."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from kiddfly.arena.results_file import (
    Games,
    current_versions,
    game_lines,
    header_of,
    read_results,
    write_results,
)
from kiddfly.arena.schedule import Played, Setup
from kiddfly.core.game import Pool
from kiddfly.errors import DataFileError
from kiddfly.storage.provenance import Digests, require_unchanged
from kiddfly.storage.reading import user_path
from kiddfly.storage.writing import save_as_new, writing_to
from kiddfly.support.text import listed
from kiddfly.support.user_code import is_of_code
from kiddfly.support.version import __version__


def _require_same_pool(path: str | os.PathLike[str], stored: Pool, pool: Pool) -> None:
    if stored != pool and max(len(stored), len(pool)) > 1:
        raise DataFileError(
            f"{path} is from an arena on {stored.in_contrast_to(pool)}; "
            "give the same to resume it, or name another file"
        )


def _require_same_games(
    path: str | os.PathLike[str], stored: Setup, versions: Mapping[str, str], setup: Setup
) -> None:
    _require_same_pool(path, stored.pool, setup.pool)
    then, now = header_of(stored, versions), header_of(setup, current_versions())
    keys = ["game", "options", "protocol", "seed", "random_opening", "openings"]
    # The bots may change between releases, so their games must not be mixed.
    keys += ["versions"] * (versions.get("kiddfly") != __version__)
    if changed := [key for key in keys if then[key] != now[key]]:
        key = changed[0]
        is_long = key == "options" or tuple in (type(then[key]), type(now[key]))
        detail = "" if is_long else f" ({then[key]}, not {now[key]})"
        raise DataFileError(
            f"{path} is from an arena with other {key}{detail}; "
            "give the same to resume it, or name another file"
        )


def _policies_in(
    path: str | os.PathLike[str], stored: Setup, games: Games, setup: Setup, plays_all: bool
) -> list[str]:
    """Those that have finished a game there. Any other binds nobody."""
    numbers = sorted({number for fixture in games for number in fixture.seating})
    played = [stored.policies[number] for number in numbers]
    absent = [name for name in played if name not in setup.policies]
    if absent and (plays_all or absent == played):
        raise DataFileError(
            f"{path} is from an arena with other policies ({listed(absent)}); list them too, "
            "or play a gauntlet against some of them, or name another file"
        )
    return played


def _inputs(stored: Setup, setup: Setup, played: list[str]) -> tuple[Digests, Digests]:
    """The digests of the game and of those policies, in the file and now."""
    game, earlier = f"the game {setup.game.id}", dict(stored.digests)
    then, now = {game: stored.rules}, {game: setup.rules if played else None}
    for name, digest in setup.digests:
        if name in played and (name in earlier or digest != name):  # a bot's name is its digest
            was_code = name in earlier and earlier[name] is None and not is_of_code(digest)
            then[f"the policy {name}"] = "code" if was_code else earlier.get(name)
            now[f"the policy {name}"] = digest
    return then, now


def _joined(stored: Setup, setup: Setup) -> Setup:
    """Those in the file keep their places, so that its games keep their meaning."""
    newcomers = [name for name in setup.policies if name not in stored.policies]
    policies = (*stored.policies, *newcomers)
    return replace(
        stored,
        policies=policies,
        digests=tuple(dict([*stored.digests, *setup.digests]).items()),
        joiners=stored.joiners + len(newcomers),
        rules=setup.rules,
    )


class Journal:
    """A running arena's file. `games` are those in it, and `is_new` says if it was just begun.

    Its `setup` is the one given, joined to any in the file. Unless the run `plays_all`, the file
    may have further policies. If neither chose how deals start, they start as in the file, since
    the default was once another.
    """

    def __init__(
        self, path: str | os.PathLike[str], setup: Setup, plays_all: bool, assume_unchanged: bool
    ) -> None:
        self._path, self.setup = user_path(path).absolute(), setup
        self._versions = current_versions()
        self.games: Games = {}
        self.is_new = not (self._path.is_file() and self._path.stat().st_size)
        if not self.is_new:
            stored, self._versions, self.games = read_results(path)
            if not (setup.has_own_start or stored.has_own_start or setup.protocol):
                setup = replace(
                    setup, random_opening=stored.random_opening, openings=stored.openings
                )
            _require_same_games(path, stored, self._versions, setup)
            played = _policies_in(path, stored, self.games, setup, plays_all)
            require_unchanged(path, *_inputs(stored, setup, played), assume_unchanged)
            self.setup = _joined(stored, setup)
        self._file: BinaryIO | None = None

    def begin(self, setup: Setup) -> None:
        """Write the file afresh under this setup, which drops a last line that was cut off."""
        self.setup = setup
        self._write(self._path)
        self._open()

    def _write(self, path: Path) -> None:
        write_results(path, self.setup, self._versions, self.games.values())

    def _open(self) -> None:
        self.close()
        with writing_to(self._path):
            self._file = open(self._path, "ab")  # noqa: SIM115
        self._size = self._file.tell()

    def append(self, games: list[Played]) -> None:
        """Only ever to the file that this arena began, whatever has become of its name."""
        assert self._file is not None
        self.games.update({game.fixture: game for game in games})
        if not self._is_untouched(self._file):
            old, self._path = self._path, save_as_new(self._write, self._path)
            self._open()
            message = f"{old} was removed or changed, so the games now go to {self._path}"
            warnings.warn(message, stacklevel=2)
            return
        with writing_to(self._path):
            self._size += self._file.write(game_lines(self.setup, games).encode())
            self._file.flush()
            os.fsync(self._file.fileno())

    def _is_untouched(self, file: BinaryIO) -> bool:
        try:
            named = self._path.stat()
        except OSError:
            return False
        return os.path.samestat(named, os.fstat(file.fileno())) and named.st_size == self._size

    def close(self) -> None:
        if self._file is not None:
            with writing_to(self._path):
                self._file.close()
