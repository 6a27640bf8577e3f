"""The prompt at which a person plays in the terminal."""

import shutil
import textwrap
from collections.abc import Mapping
from pathlib import Path

from kiddfly.cli.common import say
from kiddfly.errors import IllegalActionError, InputError
from kiddfly.play.session import DEFAULT_ADVISER, Move, Sitting, in_words, narrated
from kiddfly.policies import Policy, load_policy
from kiddfly.storage.reading import user_path
from kiddfly.support.text import aligned

_MOST_LISTED = 14  # so that the board stays on the screen
_HELP = "Type a move's number or its text, or: hint, undo, board, moves, save [FILE], quit."


def sit_in_terminal(sitting: Sitting, policies: Mapping[str, Policy], file: Path) -> None:
    sitting.record().save(file)
    company = f"against {sitting.against}" if sitting.opponents else "the only one"
    say(f"You are player {sitting.seat}, {company}.\n{_HELP}")
    try:
        _Console(sitting, policies, file).run()
    except (KeyboardInterrupt, EOFError):
        say()
    finally:
        sitting.record().save(file)
        again = "replay" if sitting.state.is_terminal() else "play --resume"
        say(f"Saved. To come back to it: kiddfly {again} {file}")


class _Console:
    def __init__(self, sitting: Sitting, policies: Mapping[str, Policy], file: Path) -> None:
        self._sitting, self._policies, self._file = sitting, policies, file

    def run(self) -> None:
        while True:
            told = len(self._sitting.moves)
            self._sitting.record().save(self._file)
            while self._sitting.awaits_others:
                self._sitting.play_another(self._policies)
                self._sitting.record().save(self._file)
            self._narrate(self._sitting.moves[told:])
            self._show()
            if self._sitting.state.is_terminal():
                say(self._sitting.verdict())
                return
            while not self._obey(input("> ").strip()):
                pass

    def _narrate(self, moves: list[Move]) -> None:
        say()
        for _, text in narrated(moves):
            say(textwrap.fill(text, shutil.get_terminal_size().columns, subsequent_indent="  "))

    def _show(self) -> None:
        say("", self._sitting.state.render(diagram=True))
        self._list_moves(_MOST_LISTED)

    def _list_moves(self, most: int | None) -> None:
        state = self._sitting.state
        rows = [
            [f"{number:3}", state.action_to_string(action), in_words(state, action)]
            for number, action in enumerate(state.legal_actions(), 1)
        ]
        for line in aligned(rows[:most]):
            say(line)
        if hidden := len(rows) - len(rows[:most]):
            say(f"  and {hidden} more, which `moves` lists")

    def _obey(self, line: str) -> bool:
        """Says whether the position has changed."""
        word, _, argument = line.partition(" ")
        sitting, state = self._sitting, self._sitting.state
        match word.lower():
            case "quit" | "exit" | "q":
                raise EOFError
            case "undo":
                if sitting.undo():
                    return True
                say("You have not moved yet.")
            case "hint":
                action = sitting.ask(load_policy(DEFAULT_ADVISER, state.game))
                number = state.legal_actions().index(action) + 1
                say(f"{DEFAULT_ADVISER} would play {number}: {in_words(state, action)}.")
            case "board":
                self._show()
            case "moves":
                self._list_moves(None)
            case "save":
                self._save_copy(user_path(argument.strip()) if argument.strip() else self._file)
            case "" | "help" | "?":
                say(_HELP)
            case _:
                return self._move(line)
        return False

    def _save_copy(self, file: Path) -> None:
        try:
            if file.exists() and file != self._file:
                raise InputError(f"{file} already exists; choose another name")
            self._sitting.record().save(file)
            say(f"Saved in {file}.")
        except (InputError, OSError, ValueError) as error:
            say(error)

    def _move(self, line: str) -> bool:
        state = self._sitting.state
        legal = state.legal_actions()
        by_number = {str(number): action for number, action in enumerate(legal, 1)}
        try:
            action = by_number[line] if line in by_number else state.string_to_action(line)
            self._sitting.play(action)
        except IllegalActionError:
            say(f"{line!r} is not one of the moves 1 to {len(legal)}. {_HELP}")
            return False
        return True
