"""The one game that a server has in play. Bots think on a thread, so the page stays alive."""

import logging
import math
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from kiddfly.core.game import State
from kiddfly.core.records import GameRecord
from kiddfly.errors import IllegalActionError, InputError
from kiddfly.play.advice import advice_on, consult, hint_text
from kiddfly.play.autosave import Autosave
from kiddfly.play.menu import Menu
from kiddfly.play.seats import DEFAULT_OPPONENT, PERSON, default_seats, resume_command
from kiddfly.play.session import Session
from kiddfly.play.view import Hint, view_of
from kiddfly.policies.interface import BasePolicy, as_policy
from kiddfly.support.checks import whole_number
from kiddfly.support.interrupts import Stopped, checkpoint, stop_this_thread_on
from kiddfly.support.sharing import file_label
from kiddfly.support.text import printable

SECONDS_TO_WATCH_A_TURN = 1.0


class StaleError(InputError):
    """A request was made for a position that the game has left."""


class Host:
    """Each public method either does all that it says, or raises and changes nothing."""

    def __init__(self, session: Session, seed: int | None, given: Mapping[str, str]) -> None:
        """`given` has the name by which the command line knew each of the session's policies."""
        self.menu, self._given = Menu(session.policies), given
        self.autosave = Autosave()
        self._session, self._seed = session, seed
        self._lock = threading.RLock()
        self._stop, self._workers = threading.Event(), list[threading.Thread]()
        self._advisers: list[str] = []
        self._hint: Hint | None = None
        self._busy = self._notice = ""
        self._is_paused = False
        # `_position` changes with all that a person does, and `version` with all that is shown.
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

    def wait_for_workers(self, seconds: float | None = None) -> None:
        for worker in self._workers:
            worker.join(seconds)

    def view(self) -> dict[str, Any]:
        with self._lock:
            return {
                **view_of(self._session, self._hint),
                "version": self.version,
                "position": self._position,
                "advisers": self._advisers,
                "default_policy": DEFAULT_OPPONENT,
                "busy": printable(self._busy),
                "paused": self._is_paused,
                "come_back": self.come_back(),
                "notice": printable(self._notice),
                "file": self.autosave.file and printable(str(self.autosave.file)),
                "unsaved": printable(self.autosave.failure),
            }

    def record(self) -> GameRecord:
        with self._lock:
            return self._session.record()

    def come_back(self) -> str | None:
        """The command that goes on with this game once the server has stopped."""
        with self._lock:
            if (file := self.autosave.file) is None:
                return None
            command = resume_command(self._session.game, file, self._session.seats, self._given)
            return printable(f"{command} --web")

    def move(self, position: Any, actions: Any) -> None:
        """The `actions` are those of one whole move."""
        with self._lock:
            self._require_own_turn(position)
            if not isinstance(actions, list) or not actions:
                raise InputError("actions must be a list of a move's actions")
            ahead, mover = self._session.snapshot(), self._session.state.current_player()
            for action in actions:
                if ahead.state.current_player() != mover:
                    raise IllegalActionError("those actions are more than one move")
                ahead.play(whole_number("action", action, 0))
            self._session.plies = ahead.plies
            self._moved_on(by_person=True)

    def undo(self, position: Any) -> None:
        with self._lock:
            self._require_current(position)
            if not self._session.undo():
                raise InputError("there is no move to take back")
            self._is_paused |= not self._session.people  # or the bots would play it again at once
            self._moved_on(by_person=True)

    def pause(self, is_paused: Any) -> None:
        """While the bots are paused, people and chance still act."""
        if not isinstance(is_paused, bool):
            raise InputError("paused must be true or false")
        with self._lock:
            self._is_paused, self.version = is_paused, secrets.token_hex(8)
            self._go_on()

    def step(self) -> None:
        """Let a bot play one turn, and pause."""
        with self._lock:
            self._is_paused, self.version = True, secrets.token_hex(8)
            self._go_on(turns_when_paused=1)

    def hint(self, position: Any, name: Any) -> None:
        """It takes the place of any hint that is still being worked out."""
        with self._lock:
            self._require_own_turn(position)
            policy = as_policy(self.menu.policy(name, self._session.game))
            state, seed = self._session.state, self._session.policy_seed()
            self._hint = None
            advise = partial(self._advise, name, policy, state, seed)
            self._in_background(advise, f"{name} is working out a hint")

    def prepare(self, game_id: Any, options: Any, seats: Any) -> Session:
        """Check and compile a new game, which is slow, and leave the one in play as it is."""
        game = self.menu.game(game_id, options)
        if not isinstance(seats, list) or len(seats) != game.num_players:
            raise InputError(f"seats must list a person or a policy for {game.num_players} seats")
        return self._prepared(GameRecord(game, ()), seats)

    def new_game(self, game_id: Any, options: Any, seats: Any) -> None:
        self._replace(self.prepare(game_id, options, seats), "")

    def resume(self, record: GameRecord) -> None:
        """If the record names a policy that a page may not load, the default takes its place."""
        seats, last, notice = list(map(file_label, default_seats(record))), record.final_state(), ""
        for seat, name in enumerate(seats):
            try:
                if name != PERSON:
                    self.menu.opponent(name, last)
            except InputError as error:
                notice = f"{DEFAULT_OPPONENT} takes the place of player {seat}, because {error}."
                seats[seat] = DEFAULT_OPPONENT
        self._replace(self._prepared(record, seats), notice)

    def _prepared(self, record: GameRecord, seats: list[Any]) -> Session:
        last, bots = record.final_state(), [name for name in seats if name != PERSON]
        policies = [self.menu.opponent(name, last) for name in bots]
        session = Session(record, seats, dict(zip(bots, policies, strict=True)), self._seed)
        view_of(session, None)  # this compiles a new game before the lock is taken
        return session

    def _replace(self, session: Session, notice: str) -> None:
        with self._lock:
            self.autosave.close()
            self._begin(session)
            self._notice = notice

    def _begin(self, session: Session) -> None:
        self._session, self._is_paused = session, False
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
        self._go_on()

    def _go_on(self, turns_when_paused: int = 0) -> None:
        session, turns = self._session, turns_when_paused if self._is_paused else math.inf
        if _may_go_on(session, turns):
            reply = partial(self._play_others, session.snapshot(), turns)
            self._in_background(reply, "Waiting for the bots and the dice")
        elif session.awaits_others:
            self._stop.set()
            self._busy = ""

    def _play_others(self, ahead: Session, turns: float) -> None:
        """Play until a person is to move, or the bots have had so many `turns`."""
        mover = None
        while _may_go_on(ahead, turns):
            ahead.play_another()
            ply = ahead.plies[-1]
            mover = ply.player if ply.player >= 0 else mover
            has_ended = mover is not None and ply.ends_turn_of(mover)
            turns, mover = turns - has_ended, None if has_ended else mover
            with self._publishing():
                self._session.plies.append(ply)
                self.autosave.save(self._session.record(), may_create=not ahead.people)
                stop = self._stop  # under the lock it is still this worker's own
                if not _may_go_on(ahead, turns):
                    self._busy = ""
            if has_ended and not ahead.people and turns == math.inf:
                stop.wait(SECONDS_TO_WATCH_A_TURN)

    def _advise(self, name: str, policy: BasePolicy, state: State, seed: int) -> None:
        advice = advice_on(state, partial(consult, policy, seed=seed))
        with self._publishing():
            self._hint, self._busy = Hint(hint_text(name, policy, advice), advice), ""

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

        self._stop.set()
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


def _may_go_on(session: Session, turns: float) -> bool:
    return session.awaits_others and (turns > 0 or session.state.is_chance_node())
