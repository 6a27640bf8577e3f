"""The folder in which an arena keeps its games' records, and nobody else's."""

import os
from collections import Counter

from kiddfly.arena.results_file import Games
from kiddfly.arena.schedule import Fixture, Played, Setup
from kiddfly.core.records import GameRecord
from kiddfly.errors import InputError
from kiddfly.storage.reading import user_path
from kiddfly.support.text import listed

_RECORDS_COMPARED = 16  # each must be played through, so not all of them


class RecordFolder:
    def __init__(self, path: str | os.PathLike[str], setup: Setup) -> None:
        self._name, self._folder, self._setup = path, user_path(path).absolute(), setup

    def require_own(self, stored: Games | None) -> None:
        """`stored` are the games of the arena that is being resumed, or None for a new one."""
        present = {file.name for file in self._folder.glob("game-*.json")}
        if present and stored is None:
            raise self._refusal()
        known = [game for game in (stored or {}).values() if self._file(game.fixture) in present]
        for game in known[:: len(known) // _RECORDS_COMPARED + 1]:
            if not self._tells_of(GameRecord.load(self._folder / self._file(game.fixture)), game):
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

    def _tells_of(self, record: GameRecord, game: Played) -> bool:
        actors = [step.partition(":")[0] for step in record.steps]
        decided = Counter([a for a in actors if a != "chance"][self._setup.random_opening :])
        in_full = listed(self._setup.policies[n] for n in game.seating)  # as in older records
        return (
            record.game == self._setup.game_of(game.deal)
            and record.note in (self._setup.note_of(game.seating), f"Seats: {in_full}.")
            and game.decisions == tuple(decided[f"player {s}"] for s in range(len(game.seating)))
        )

    def _refusal(self, detail: str = "") -> InputError:
        cause = f"{self._name} already holds an arena's records{detail}"
        return InputError(f"{cause}; name another folder")
