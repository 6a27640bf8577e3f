"""The one game that a server has in play. Bots think on a thread, so the page stays alive."""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

from kiddfly.core.game import State
from kiddfly.core.records import GameRecord
from kiddfly.engine.streams import checked_seed
from kiddfly.errors import IllegalActionError, InputError
from kiddfly.play.autosave import Autosave
from kiddfly.play.menu import Menu
from kiddfly.play.opinions import consult
from kiddfly.play.session import DEFAULT_OPPONENT, Sitting, default_seat, recorded_seating
from kiddfly.play.view import Hint, view_of
from kiddfly.policies import Policy
from kiddfly.policies.interface import as_policy
from kiddfly.support.checks import whole_number
from kiddfly.support.interrupts import Stopped, checkpoint, stop_this_thread_on
from kiddfly.support.sharing import file_label
from kiddfly.support.text import printable


class StaleError(InputError):
    """A request was made for a position that the game has left."""


def _turn_of(policy: Policy | None) -> AbstractContextManager[Any]:
    """A user's function waits for any earlier call to end, but holds up none of our policies."""
    return nullcontext() if policy is None else as_policy(policy).lock()


class Host:
    """Each public method either does all that it says, or raises and changes nothing."""

    def __init__(self, sitting: Sitting, given: Mapping[str, Policy], seed: int | None) -> None:
        self.menu = Menu(given)
        self.autosave = Autosave()
        self._sitting, self._policies, self._seed = sitting, given, seed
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
                self.autosave.begin_in(file, self._sitting.record())
            with self._lock:
                self._begin(self._sitting, self._policies)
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
                **view_of(self._sitting, self._hint),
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
            return self._sitting.record()

    def move(self, position: Any, action: Any) -> None:
        with self._lock:
            self._require_own_turn(position)
            self._sitting.play(whole_number("action", action, 0))
            self._moved_on(by_person=True)

    def undo(self, position: Any) -> None:
        with self._lock:
            self._require_current(position)
            if not self._sitting.undo():
                raise InputError("you have not moved yet")
            self._moved_on(by_person=True)

    def hint(self, position: Any, name: Any) -> None:
        with self._lock:
            self._require_own_turn(position)
            if self._busy:
                raise InputError("wait for the last hint first")
            policy = self.menu.policy(name, self._sitting.game)
            state, seed = self._sitting.state, self._sitting.policy_seed()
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
        seat = whole_number("seat", seat, 0, record.game.num_players - 1)
        sitting = Sitting(record, seat, opponents, checked_seed(self._seed))
        view_of(sitting, None)  # this compiles a new game before the lock is taken
        with self._lock:
            self.autosave.close()
            self._begin(sitting, dict(zip(opponents, policies, strict=True)))
            self._notice = notice

    def _begin(self, sitting: Sitting, policies: Mapping[str, Policy]) -> None:
        self._sitting, self._policies = sitting, policies
        self.menu.remember(sitting.game)
        self._advisers = self.menu.advisers(sitting.game)
        self._moved_on(by_person=False)

    def _require_current(self, position: Any) -> None:
        if position != self._position:
            raise StaleError("the game has moved on since this page showed it, so nothing was done")

    def _require_own_turn(self, position: Any) -> None:
        self._require_current(position)
        if self._sitting.state.is_terminal():
            raise IllegalActionError("the game is over")
        if self._sitting.awaits_others:
            raise IllegalActionError("it is not your turn")

    def _moved_on(self, by_person: bool) -> None:
        self._stop.set()
        self._position = self.version = secrets.token_hex(8)
        self._hint, self._busy, self._notice = None, "", ""
        self.autosave.save(self._sitting.record(), may_create=by_person)
        if self._sitting.awaits_others:
            reply = partial(self._play_others, self._sitting.snapshot(), self._policies)
            self._in_background(reply, "Waiting for the bots and the dice")

    def _play_others(self, ahead: Sitting, policies: Mapping[str, Policy]) -> None:
        while ahead.awaits_others:
            name = ahead.opponents.get(ahead.state.current_player())
            with _turn_of(None if name is None else policies[name]):
                checkpoint()
                ahead.play_another(policies)
            with self._publishing():
                self._sitting.moves.append(ahead.moves[-1])
                self.autosave.save(self._sitting.record(), may_create=False)
                if not ahead.awaits_others:
                    self._busy = ""

    def _advise(self, name: str, policy: Policy, state: State, seed: int) -> None:
        with _turn_of(policy):
            checkpoint()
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
