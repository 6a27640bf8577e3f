"""The prompt at which a person plays in the terminal."""

import shutil
import textwrap
from collections.abc import Callable
from pathlib import Path

from kiddfly.errors import IllegalActionError, InputError
from kiddfly.play.session import DEFAULT_ADVISER, Move, Session, in_words, narrated
from kiddfly.policies import load_policy
from kiddfly.storage.files import user_path
from kiddfly.support.text import aligned

_MOST_LISTED = 14  # so that the board stays on the screen
_HELP = "Type a move's number or its text, or: hint, undo, board, moves, save [FILE], quit."


class Terminal:
    """It keeps the game in `file`. `say` prints lines, which may hold a user's text."""

    def __init__(self, session: Session, file: Path, say: Callable[..., None]) -> None:
        self._session, self._file, self._say = session, file, say

    def play(self) -> None:
        session = self._session
        session.record().save(self._file)
        company = f"against {session.against}" if session.opponents else "the only one"
        self._say(f"You are player {session.seat}, {company}.", _HELP)
        try:
            self._take_turns()
        except (KeyboardInterrupt, EOFError):
            self._say()
        finally:
            session.record().save(self._file)
            again = "replay" if session.state.is_terminal() else "play --resume"
            self._say(f"Saved. To come back to it: kiddfly {again} {self._file}")

    def _take_turns(self) -> None:
        while True:
            told = len(self._session.moves)
            self._session.record().save(self._file)
            while self._session.awaits_others:
                self._session.play_another()
                self._session.record().save(self._file)
            self._narrate(self._session.moves[told:])
            self._show()
            if self._session.state.is_terminal():
                self._say(self._session.verdict())
                return
            while not self._obey(input("> ").strip()):
                pass

    def _narrate(self, moves: list[Move]) -> None:
        self._say()
        for _, text in narrated(moves):
            self._say(
                textwrap.fill(text, shutil.get_terminal_size().columns, subsequent_indent="  ")
            )

    def _show(self) -> None:
        self._say("", self._session.state.render(diagram=True))
        self._list_moves(_MOST_LISTED)

    def _list_moves(self, most: int | None) -> None:
        state = self._session.state
        rows = [
            [f"{number:3}", state.action_to_string(action), in_words(state, action)]
            for number, action in enumerate(state.legal_actions(), 1)
        ]
        for line in aligned(rows[:most]):
            self._say(line)
        if hidden := len(rows) - len(rows[:most]):
            self._say(f"  and {hidden} more, which `moves` lists")

    def _obey(self, line: str) -> bool:
        """Says whether the position has changed."""
        word, _, argument = line.partition(" ")
        session, state = self._session, self._session.state
        match word.lower():
            case "quit" | "exit" | "q":
                raise EOFError
            case "undo":
                if session.undo():
                    return True
                self._say("You have not moved yet.")
            case "hint":
                action = session.ask(load_policy(DEFAULT_ADVISER, state.game))
                number = state.legal_actions().index(action) + 1
                self._say(f"{DEFAULT_ADVISER} would play {number}: {in_words(state, action)}.")
            case "board":
                self._show()
            case "moves":
                self._list_moves(None)
            case "save":
                self._save_copy(user_path(argument.strip()) if argument.strip() else self._file)
            case "" | "help" | "?":
                self._say(_HELP)
            case _:
                return self._move(line)
        return False

    def _save_copy(self, file: Path) -> None:
        try:
            if file.exists() and file != self._file:
                raise InputError(f"{file} already exists; choose another name")
            self._session.record().save(file)
            self._say(f"Saved in {file}.")
        except (InputError, OSError, ValueError) as error:
            self._say(error)

    def _move(self, line: str) -> bool:
        state = self._session.state
        legal = state.legal_actions()
        by_number = {str(number): action for number, action in enumerate(legal, 1)}
        try:
            action = by_number[line] if line in by_number else state.string_to_action(line)
            self._session.play(action)
        except IllegalActionError:
            self._say(f"{line!r} is not one of the moves 1 to {len(legal)}. {_HELP}")
            return False
        return True
