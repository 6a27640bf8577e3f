"""Keep a running arena's games in its results file and its folder of records, and resume them."""

import os
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from kiddfly.arena.played import GameTable, Played, joined, table_of
from kiddfly.arena.results_file import game_lines, read_results, write_results
from kiddfly.arena.schedule import Fixture, Setup
from kiddfly.core.records import GameRecord
from kiddfly.errors import DataFileError, InputError
from kiddfly.storage.files import save_as_new, user_path, writing_to
from kiddfly.storage.migrations.results import former_note, stored_digest
from kiddfly.storage.provenance import require_unchanged
from kiddfly.support.text import listed

_RECORDS_COMPARED = 16  # each must be played through, so not all of them


def _difference(stored: Setup, setup: Setup) -> str | None:
    """What keeps the games of the two from being mixed."""

    def terms(of: Setup) -> dict[str, Any]:
        names = ["protocol", "seed", "random_opening", "openings"]
        # The bots may change between releases.
        names += ["versions"] * (stored.versions.get("kiddfly") != setup.versions["kiddfly"])
        game = {"game": of.game.id, "options": of.game.plain_options}
        return game | {name: getattr(of, name) for name in names}

    if stored.protocol and setup.protocol and stored.protocol != setup.protocol:
        return f"under the protocol {stored.protocol}, not {setup.protocol}"
    if stored.pool != setup.pool and max(len(stored.pool), len(setup.pool)) > 1:
        return f"on {stored.pool.in_contrast_to(setup.pool)}"
    for (key, then), now in zip(terms(stored).items(), terms(setup).values(), strict=True):
        if then != now:
            is_long = key == "options" or tuple in (type(then), type(now))
            return f"with other {key}" if is_long else f"with other {key} ({then}, not {now})"
    return None


class Journal:
    """A running arena's file. `games` are those it had, and `is_new` says if it was just begun.

    Its `setup` is the one given, joined to any in the file. Unless the run `plays_all`, the file
    may have further policies. If neither chose how deals start, they start as in the file.
    """

    def __init__(
        self, path: str | os.PathLike[str], setup: Setup, plays_all: bool, assume_unchanged: bool
    ) -> None:
        self._name, self._path, self.setup = path, user_path(path).absolute(), setup
        self._file: BinaryIO | None = None
        self.games, self._added = table_of(setup, []), list[GameTable]()
        self.is_new = not (self._path.is_file() and self._path.stat().st_size)
        if self.is_new:
            return
        stored, self.games = read_results(path)
        if not (setup.has_own_start or stored.has_own_start or setup.protocol):
            setup = replace(setup, random_opening=stored.random_opening, openings=stored.openings)
        if difference := _difference(stored, setup):
            advice = "give the same to resume it, or name another file"
            raise DataFileError(f"{path} is from an arena {difference}; {advice}")
        self._require_same_players(stored, plays_all, assume_unchanged)
        # Those in the file keep their places, so that its games keep their meaning.
        newcomers = [name for name in setup.policies if name not in stored.policies]
        self.setup = replace(
            stored,
            policies=(*stored.policies, *newcomers),
            digests={**stored.digests, **setup.digests},
            joiners=stored.joiners + len(newcomers),
            rules=setup.rules,
        )

    def _require_same_players(self, stored: Setup, plays_all: bool, assume_unchanged: bool) -> None:
        """A policy that has finished no game in the file may be left out or changed."""
        numbers = np.unique(self.games.seating).tolist()
        setup, played = self.setup, [stored.policies[number] for number in numbers]
        absent = [name for name in played if name not in setup.policies]
        if absent and (plays_all or absent == played):
            raise DataFileError(
                f"{self._name} is from an arena with other policies ({listed(absent)}); list them "
                "too, or play a gauntlet against some of them, or name another file"
            )
        game = f"the game {setup.game.id}"
        then, now = {game: stored.rules}, {game: setup.rules if played else None}
        for name, digest in setup.digests.items():
            if name in played:
                then[f"the policy {name}"] = stored_digest(stored.digests, name, digest)
                now[f"the policy {name}"] = digest
        require_unchanged(self._name, then, now, assume_unchanged)

    def begin(self, setup: Setup) -> None:
        """Write the file afresh under this setup, which drops a last line that was cut off."""
        self.setup = setup
        self._write(self._path)
        self._open()

    def _write(self, path: Path) -> None:
        write_results(path, self.setup, joined(self.setup, [self.games, *self._added]))

    def _open(self) -> None:
        self.close()
        with writing_to(self._path):
            self._file = open(self._path, "ab")  # noqa: SIM115
        self._size = self._file.tell()

    def append(self, games: GameTable) -> None:
        """Only ever to the file that this arena began, whatever has become of its name."""
        assert self._file is not None
        self._added.append(games)
        if not self._is_untouched(self._file):
            old, self._path = self._path, save_as_new(self._write, self._path)
            self._open()
            message = f"{old} was removed or changed, so the games now go to {self._path}"
            warnings.warn(message, stacklevel=2)
            return
        with writing_to(self._path):
            self._size += self._file.write(b"".join(game_lines(self.setup, games)))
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


class RecordFolder:
    """The folder in which an arena keeps its games' records, and nobody else's."""

    def __init__(self, path: str | os.PathLike[str], setup: Setup) -> None:
        self._name, self._folder, self._setup = path, user_path(path).absolute(), setup
        with writing_to(path):
            self._folder.mkdir(parents=True, exist_ok=True)

    def require_own(self, stored: GameTable | None) -> None:
        """`stored` are the games of the arena that is being resumed, or None for a new one."""
        present = {file.name for file in self._folder.glob("game-*.json")}
        if not present:
            return
        if stored is None:
            raise self._refusal()
        known = [game for game in stored.played() if self._file(game.fixture) in present]
        for game in known[:: len(known) // _RECORDS_COMPARED + 1]:
            record = GameRecord.load(self._folder / self._file(game.fixture))
            if not self._is_record_of(record, game):
                raise self._refusal()

    def add(self, records: dict[Fixture, GameRecord]) -> None:
        """One that is there already, as after a crash, must be the same."""
        files = {self._folder / self._file(fixture): record for fixture, record in records.items()}
        for file, record in files.items():
            if file.exists() and GameRecord.load(file).with_note(record.note) != record:
                raise self._refusal(f" ({file.name} is of another game)")
        for file, record in files.items():
            if not file.exists():
                record.save(file)

    def _file(self, fixture: Fixture) -> str:
        if self._setup.has_joiner(fixture):
            party = "v".join(map(str, fixture.party))
            return f"game-{party}-{self._setup.index_in_party(fixture):06}.json"
        return f"game-{self._setup.game_index(fixture):06}.json"

    def _is_record_of(self, record: GameRecord, game: Played) -> bool:
        actors = [step.partition(":")[0] for step in record.steps]
        decided = Counter([a for a in actors if a != "chance"][self._setup.random_opening :])
        names = [self._setup.policies[number] for number in game.seating]
        return (
            record.game == self._setup.game_of(game.deal)
            and record.note in (self._setup.note_of(game.seating), former_note(names))
            and game.decisions == tuple(decided[f"player {s}"] for s in range(len(game.seating)))
        )

    def _refusal(self, detail: str = "") -> InputError:
        cause = f"{self._name} already holds an arena's records{detail}"
        return InputError(f"{cause}; name another folder")
