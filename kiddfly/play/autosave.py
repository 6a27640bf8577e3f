"""The file in which a server keeps its game."""

from contextlib import ExitStack
from pathlib import Path

from kiddfly.core.records import GameRecord
from kiddfly.errors import InputError
from kiddfly.storage.files import save_as_new, sole_writer


class Autosave:
    """It keeps the game that is being played in a file."""

    def __init__(self) -> None:
        self._path: Path | None = None
        self._lock = ExitStack()
        self.failure = ""
        """Why the last save failed, if it did. Play goes on regardless."""

    @property
    def file(self) -> Path | None:
        """The file that holds the game as it stands, if any does."""
        return None if self.failure else self._path

    def begin_in(self, file: Path, record: GameRecord) -> None:
        self._lock.enter_context(sole_writer(file))
        record.save(file)
        self._path = file

    def save(self, record: GameRecord, *, may_create: bool) -> None:
        """A game that has no file yet gets a new one in the current folder, if it `may_create`."""
        try:
            if self._path is not None:
                record.save(self._path)
            elif may_create:
                self._path = save_as_new(record.save, Path(f"{record.game.id}.json"))
                self._lock.enter_context(sole_writer(self._path))
            self.failure = ""
        except InputError as error:
            self.failure = str(error) if self._path else "the current folder cannot be written"

    def close(self) -> None:
        self._lock.close()
        self._path, self.failure = None, ""
