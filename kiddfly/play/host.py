"""The one game that a server has in play. Bots think on a thread, so the page stays alive."""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from kiddfly.core.game import State
from kiddfly.core.records import GameRecord
from kiddfly.errors import IllegalActionError, InputError
from kiddfly.play.analysis import consult
from kiddfly.play.menu import Menu
from kiddfly.play.session import DEFAULT_OPPONENT, Session, default_seat, recorded_seating
from kiddfly.play.view import Hint, view_of
from kiddfly.policies.interface import BasePolicy, as_policy
from kiddfly.storage.files import save_as_new, sole_writer
from kiddfly.support.checks import whole_number
from kiddfly.support.interrupts import Stopped, checkpoint, stop_this_thread_on
from kiddfly.support.sharing import file_label
from kiddfly.support.text import printable


class StaleError(InputError):
    """A request was made for a position that the game has left."""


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


class Host:
    """Each public method either does all that it says, or raises and changes nothing."""

    def __init__(self, session: Session, seed: int | None) -> None:
        self.menu = Menu(session.policies)
        self.autosave = Autosave()
        self._session, self._seed = session, seed
        self._lock = threading.RLock()
        self._stop, self._workers = threading.Event(), list[threading.Thread]()
        self._advisers: list[str] = []
        self._hint: Hint | None = None
        self._busy = self._notice = ""
        # `_position` changes with all that the person does, and `version` with all that is shown.
        # They are random, so that a page left open from an earlier server is stale too.
        self._position = self.version = secrets.token_hex(8)

    @contextmanager
    def playing(self, file: Path | None) -> Iterator[None]:
        """The first game is kept in `file`, or like any later one in a new file of its own."""
        with closing(self.autosave):
            if file is not None:
                self.autosave.begin_in(file, self._session.record())
            with self._lock:
                self._begin(self._session)
            try:
                yield
            finally:
                with self._lock:
                    self._stop.set()
                self.wait_for_workers()

    def wait_for_workers(self) -> None:
        for worker in self._workers:
            worker.join()

    def view(self) -> dict[str, Any]:
        with self._lock:
            return {
                **view_of(self._session, self._hint),
                "version": self.version,
                "position": self._position,
                "advisers": self._advisers,
                "default_policy": DEFAULT_OPPONENT,
                "busy": printable(self._busy),
                "notice": printable(self._notice),
                "file": self.autosave.file and printable(str(self.autosave.file)),
                "unsaved": printable(self.autosave.failure),
            }

    def record(self) -> GameRecord:
        with self._lock:
            return self._session.record()

    def move(self, position: Any, action: Any) -> None:
        with self._lock:
            self._require_own_turn(position)
            self._session.play(whole_number("action", action, 0))
            self._moved_on(by_person=True)

    def undo(self, position: Any) -> None:
        with self._lock:
            self._require_current(position)
            if not self._session.undo():
                raise InputError("you have not moved yet")
            self._moved_on(by_person=True)

    def hint(self, position: Any, name: Any) -> None:
        with self._lock:
            self._require_own_turn(position)
            if self._busy:
                raise InputError("wait for the last hint first")
            policy = as_policy(self.menu.policy(name, self._session.game))
            state, seed = self._session.state, self._session.policy_seed()
            advise = partial(self._advise, name, policy, state, seed)
            self._in_background(advise, f"{name} is working out a hint")

    def new_game(self, game_id: Any, options: Any, seat: Any, opponents: Any) -> None:
        game = self.menu.game(game_id, options)
        if not isinstance(opponents, list) or len(opponents) != game.num_players - 1:
            raise InputError(f"opponents must list a policy for {game.num_players - 1} seats")
        self._replace(GameRecord(game, ()), seat, opponents)

    def resume(self, record: GameRecord) -> None:
        """If the record names a policy that a page may not load, the default takes its place."""
        recorded, notice = recorded_seating(record), ""
        opponents = recorded[1] if recorded else [DEFAULT_OPPONENT] * (record.game.num_players - 1)
        last = record.final_state()
        opponents = list(map(file_label, opponents))
        for place, name in enumerate(opponents):
            try:
                self.menu.opponent(name, last)
            except InputError as error:
                notice = f"{DEFAULT_OPPONENT} takes the place of an opponent, because {error}."
                opponents[place] = DEFAULT_OPPONENT
        self._replace(record, default_seat(record), opponents, notice)

    def _replace(
        self, record: GameRecord, seat: Any, opponents: list[Any], notice: str = ""
    ) -> None:
        last = record.final_state()
        policies = [self.menu.opponent(name, last) for name in opponents]
        by_name = dict(zip(opponents, policies, strict=True))
        session = Session(record, seat, opponents, by_name, self._seed)
        view_of(session, None)  # this compiles a new game before the lock is taken
        with self._lock:
            self.autosave.close()
            self._begin(session)
            self._notice = notice

    def _begin(self, session: Session) -> None:
        self._session = session
        self.menu.remember(session.game)
        self._advisers = self.menu.advisers(session.game)
        self._moved_on(by_person=False)

    def _require_current(self, position: Any) -> None:
        if position != self._position:
            raise StaleError("the game has moved on since this page showed it, so nothing was done")

    def _require_own_turn(self, position: Any) -> None:
        self._require_current(position)
        if self._session.state.is_terminal():
            raise IllegalActionError("the game is over")
        if self._session.awaits_others:
            raise IllegalActionError("it is not your turn")

    def _moved_on(self, by_person: bool) -> None:
        self._stop.set()
        self._position = self.version = secrets.token_hex(8)
        self._hint, self._busy, self._notice = None, "", ""
        self.autosave.save(self._session.record(), may_create=by_person)
        if self._session.awaits_others:
            reply = partial(self._play_others, self._session.snapshot())
            self._in_background(reply, "Waiting for the bots and the dice")

    def _play_others(self, ahead: Session) -> None:
        while ahead.awaits_others:
            ahead.play_another()
            with self._publishing():
                self._session.moves.append(ahead.moves[-1])
                self.autosave.save(self._session.record(), may_create=False)
                if not ahead.awaits_others:
                    self._busy = ""

    def _advise(self, name: str, policy: BasePolicy, state: State, seed: int) -> None:
        opinion = consult(policy, state, seed)
        with self._publishing():
            self._hint, self._busy = Hint(name, policy, opinion), ""

    def _in_background(self, work: Callable[[], None], what: str) -> None:
        def run(stop: threading.Event) -> None:
            stop_this_thread_on(stop)
            with suppress(Stopped):
                try:
                    work()
                except (Exception, SystemExit) as error:  # it may be any fault in a user's policy
                    logging.getLogger(__name__).exception("A policy failed")
                    with self._publishing():
                        self._busy, self._notice = "", f"The policy failed: {error!r}"

        self._stop, self._busy, self._notice = threading.Event(), what, ""
        self.version = secrets.token_hex(8)
        worker = threading.Thread(target=run, args=(self._stop,))
        self._workers = [*filter(threading.Thread.is_alive, self._workers), worker]
        worker.start()

    @contextmanager
    def _publishing(self) -> Iterator[None]:
        """A worker changes the game only inside this, which raises if its work is unwanted."""
        with self._lock:
            checkpoint()
            yield
            self.version = secrets.token_hex(8)
