"""The prompt at which people play in the terminal."""

import shutil
import textwrap
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from kiddfly.core.game import Pool, comparable
from kiddfly.errors import IllegalActionError, InputError
from kiddfly.play.advice import advice_on, consult, hint_text
from kiddfly.play.board import rules_in_short
from kiddfly.play.log import log_of
from kiddfly.play.moves import legal_moves
from kiddfly.play.seats import DEFAULT_ADVISER, PERSON, replay_command, resume_command
from kiddfly.play.session import Session
from kiddfly.play.view import move_data
from kiddfly.policies.names import resolve
from kiddfly.storage.files import user_path
from kiddfly.support.text import aligned

_MOST_LISTED = 14  # so that the board stays on the screen
_SECONDS_UNTOLD = 2  # slow bots are told of as they play, and quick ones once, with passes folded
_HELP = (
    "Type a move's number or its text, or: hint [POLICY], undo, rules, board, moves, save [FILE], "
    "quit."
)


class Terminal:
    """It keeps the game in `file`. `say` prints lines, which may hold a user's text.

    `given` has the name by which the command line knew each of the session's policies.
    """

    def __init__(
        self, session: Session, given: Mapping[str, str], file: Path, say: Callable[..., None]
    ) -> None:
        self._session, self._given, self._file, self._say = session, given, file, say
        self._told = len(session.plies)

    def play(self) -> None:
        session, file = self._session, self._file
        session.record().save(file)
        who = {PERSON: "you" if len(session.people) == 1 else "a person"}
        self._say(" ".join(f"Player {n} is {who.get(s, s)}." for n, s in enumerate(session.seats)))
        if session.people:
            self._say(_HELP)
        try:
            self._take_turns()
        except (KeyboardInterrupt, EOFError):
            self._say()
        finally:
            session.record().save(file)
            if session.state.is_terminal():
                again = replay_command(session.game, file)
            else:
                again = resume_command(session.game, file, session.seats, self._given)
            self._say(f"Saved. To come back to it: {again}")

    def _take_turns(self) -> None:
        session, last_told = self._session, time.monotonic()
        while True:
            session.record().save(self._file)
            while session.awaits_others:
                session.play_another()
                session.record().save(self._file)
                is_due = not session.people and time.monotonic() > last_told + _SECONDS_UNTOLD
                if is_due and session.plies[-1].hands_over:
                    self._narrate()
                    last_told = time.monotonic()
            self._show()
            if session.state.is_terminal():
                self._wrap(f"{session.headline()}. {session.result().text}")
                return
            while not self._obey(input("> ").strip()):
                pass

    def _wrap(self, text: str, indent: int = 2) -> None:
        width = shutil.get_terminal_size().columns
        self._say(textwrap.fill(text, width, subsequent_indent=" " * min(indent, width // 2)))

    def _narrate(self) -> None:
        for turn in log_of(self._session.game, self._session.plies, self._told):
            if told := " ".join(line.text for line in turn.lines if line.kind != "end"):
                self._wrap(f"{turn.name}: {told}" if turn.name else told)
        self._told = len(self._session.plies)

    def _show(self) -> None:
        """The news come last, as a tall board would push them off the screen."""
        self._say("", self._session.state.render(diagram=True), "")
        self._narrate()
        if self._session.awaits_person:
            self._list_moves(_MOST_LISTED)

    def _list_moves(self, most: int | None) -> None:
        moves = legal_moves(self._session.state)
        rows = [[f"{number:3}", move.text, "|"] for number, move in enumerate(moves[:most], 1)]
        for start, move in zip(aligned(rows), moves, strict=False):
            words = [f"{move.words}."] * (move.words != move.text)
            told = " ".join([*words, *move_data(move)["effects"]])
            self._wrap(start.removesuffix("|") + told, len(start) - 1)
        if hidden := len(moves) - len(rows):
            self._say(f"  and {hidden} more, which `moves` lists")

    def _obey(self, line: str) -> bool:
        """Says whether the position has changed."""
        word, _, rest = line.partition(" ")
        session = self._session
        match word.lower(), rest.strip():
            case "quit" | "exit" | "q", "":
                raise EOFError
            case "undo", "":
                if session.undo():
                    self._told = len(session.plies)
                    return True
                self._say("You have not moved yet.")
            case "hint", policy:
                self._hint(policy or DEFAULT_ADVISER)
            case "rules", "":
                for heading, text in rules_in_short(session.game) or [("Rules", "none are given.")]:
                    self._wrap(f"{heading}: {text}")
            case "board", "":
                self._show()
            case "moves", "":
                self._list_moves(None)
            case "save", file:
                self._save_copy(user_path(file) if file else self._file)
            case "" | "help" | "?", "":
                self._say(_HELP)
            case _:
                return self._move(line)
        return False

    def _hint(self, name: str) -> None:
        session = self._session
        try:
            policy = resolve(session.policies.get(name, name), Pool([session.game]))
            advice = advice_on(session.state, partial(consult, policy, seed=session.policy_seed()))
        except InputError as error:
            self._say(error)
        except Exception as error:  # any fault in a user's policy, which must not end the game
            self._say(f"The policy failed: {error!r}")
        else:
            number = legal_moves(session.state).index(advice.best) + 1
            self._wrap(f"{hint_text(name, policy, advice)} That is move {number}.")

    def _save_copy(self, file: Path) -> None:
        try:
            if file.exists() and file != self._file:
                raise InputError(f"{file} already exists; choose another name")
            self._session.record().save(file)
            self._say(f"Saved in {file}.")
        except (InputError, OSError, ValueError) as error:
            self._say(error)

    def _move(self, line: str) -> bool:
        """A move's first action alone is played too."""
        moves = legal_moves(state := self._session.state)
        named = {comparable(move.text): move for move in moves if len(move) > 1}
        numbered = {str(number): move for number, move in enumerate(moves, 1)}
        try:
            if move := numbered.get(line) or named.get(comparable(line)):
                self._session.plies += move
            else:
                self._session.play(state.string_to_action(line))
        except IllegalActionError:
            self._say(f"{line!r} is not one of the moves 1 to {len(moves)}. {_HELP}")
            return False
        return True
