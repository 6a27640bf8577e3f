"""`kiddfly play`"""

import itertools
import re
import shutil
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from kiddfly.cli import common
from kiddfly.cli.common import say
from kiddfly.cli.sitting import Move, Sitting, seat_and_opponent
from kiddfly.engine.rules import CHANCE
from kiddfly.engine.streams import checked_seed
from kiddfly.errors import IllegalActionError, InputError
from kiddfly.files.reading import user_path
from kiddfly.files.writing import save_as_new, sole_writer
from kiddfly.game import Game
from kiddfly.policies import Policy, load_policy
from kiddfly.records import GameRecord
from kiddfly.solver.solution import require_known
from kiddfly.state import State
from kiddfly.support.checks import whole_number
from kiddfly.support.text import aligned

_DEFAULT_OPPONENT = _HINT_POLICY = "mcts:1000"
_MOST_LISTED, _MOST_TOLD = 14, 20  # so that the board stays on the screen
_HELP = "Type a move's number or its text, or: hint, undo, board, moves, save [FILE], quit."


def play_command(
    game_id: Annotated[
        str | None,
        typer.Argument(
            metavar="GAME",
            help=f"{common.GAME_HELP} With --resume, only the latter is needed.",
            callback=common.imported_game,
        ),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(help="The policy in all other seats.", show_default=_DEFAULT_OPPONENT),
    ] = None,
    seat: Annotated[int | None, typer.Option(help="Your seat.", show_default="0")] = None,
    options: common.GameOptions = None,
    resume: Annotated[Path | None, typer.Option(help="Go on from this game record.")] = None,
    save: Annotated[
        Path | None, typer.Option(help="Where the game is saved.", show_default="a new file here")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the dice and the bots.")] = None,
) -> None:
    """Play in the terminal, against a policy or alone. However you leave, the game is saved."""
    record = _starting_record(game_id, options, resume)
    game, earlier = record.game, seat_and_opponent(record)
    if seat is None:
        seat = earlier[0] if earlier else max(record.final_state().current_player(), 0)
    against = _opponent(game, against, earlier[1] if earlier else None)
    policy = None if against is None else load_policy(against, game)
    advice = "give --resume a record that starts from a position that it has"
    require_known(policy, str(against), record.final_state(), advice)
    seat = whole_number("seat", seat, 0, game.num_players - 1)
    sitting = Sitting(record, seat, against, checked_seed(seed))
    if save is not None and save != resume and user_path(save).exists():
        raise InputError(f"{save} already exists; use --resume to go on with it, or another name")
    # Only a file that this command wrote is written over, never an arena's or the fuzzer's.
    file = save or (resume if earlier else None)
    file = file or save_as_new(sitting.record().save, Path(f"{game.id}.json"))
    with sole_writer(file):
        _sit(sitting, policy, file)


def _opponent(game: Game, given: str | None, recorded: str | None) -> str | None:
    if game.num_players == 1:
        if given is not None:
            raise InputError(f"{game.id} has one player, so leave out --against")
        return None
    # A record never gets to name code to import.
    if given is None and recorded and not re.fullmatch(r"[a-z]+(:[0-9]+)?", recorded):
        raise InputError(f"to go on against that policy, give --against {recorded}")
    return given or recorded or _DEFAULT_OPPONENT


def _sit(sitting: Sitting, policy: Policy | None, file: Path) -> None:
    sitting.record().save(file)
    company = "the only one" if policy is None else f"against {sitting.against}"
    say(f"You are player {sitting.seat}, {company}.\n{_HELP}")
    try:
        _Console(sitting, policy, file).run()
    except (KeyboardInterrupt, EOFError):
        say()
    finally:
        sitting.record().save(file)
        again = "replay" if sitting.state.is_terminal() else "play --resume"
        say(f"Saved. To come back to it: kiddfly {again} {file}")


def _starting_record(
    game_id: str | None, options: list[str] | None, resume: Path | None
) -> GameRecord:
    if resume is None:
        if game_id is None:
            raise InputError("name a game (see `kiddfly list`), or a record with --resume")
        return GameRecord(common.game_from(game_id, options), ())
    record = GameRecord.load(resume)
    if game_id not in (None, record.game.id) or (
        options and common.game_from(record.game.id, options) != record.game
    ):
        raise InputError(f"{resume} is a game of {record.game}, and goes on only as that")
    return record


def _in_words(state: State, action: int | None) -> str:
    if action is None:
        return "forfeit"
    definition = state.game.internal.definition
    describe = definition.describe_outcome if state.is_chance_node() else definition.describe_action
    return describe(state.internal.records[0], action)


class _Console:
    def __init__(self, sitting: Sitting, policy: Policy | None, file: Path) -> None:
        self._sitting, self._policy, self._file = sitting, policy, file

    def run(self) -> None:
        while True:
            told = len(self._sitting.moves)
            self._sitting.record().save(self._file)  # first too, as a bot may take long
            self._sitting.play_others(self._policy)
            self._sitting.record().save(self._file)
            self._narrate(self._sitting.moves[told:])
            self._show()
            if self._sitting.state.is_terminal():
                own = self._sitting.state.returns()[self._sitting.seat]
                say(f"The game ended by {self._sitting.state.ending()}. Your return is {own:+g}.")
                return
            while not self._obey(input("> ").strip()):
                pass

    def _narrate(self, moves: list[Move]) -> None:
        say()
        for player, run in itertools.groupby(moves, lambda move: move.before.current_player()):
            actor = "Chance" if player == CHANCE else f"Player {player}"
            told = [
                _in_words(m.before, m.action) + common.score_change(m.before, m.after) for m in run
            ]
            if len(told) > _MOST_TOLD:
                told[:-_MOST_TOLD] = [f"{len(told) - _MOST_TOLD} steps, then"]
            text = f"{actor}: " + "; ".join(told)
            say(textwrap.fill(text, shutil.get_terminal_size().columns, subsequent_indent="  "))

    def _show(self) -> None:
        say("", self._sitting.state.render())
        self._list_moves(_MOST_LISTED)

    def _list_moves(self, most: int | None) -> None:
        state = self._sitting.state
        rows = [
            [f"{number:3}", state.action_to_string(action), _in_words(state, action)]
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
                action = sitting.ask(load_policy(_HINT_POLICY, state.game))
                number = state.legal_actions().index(action) + 1
                say(f"{_HINT_POLICY} would play {number}: {_in_words(state, action)}.")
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
