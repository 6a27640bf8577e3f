"""Who sits where: how a record notes it, and how a command says it again."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from kiddfly.core.game import Game
from kiddfly.core.records import GameRecord
from kiddfly.core.registry import name_for_processes

PERSON = "person"
"""It stands where a policy's name would."""
DEFAULT_OPPONENT = DEFAULT_ADVISER = "mcts:1000"

_NOTE_ALONE = "A person playing alone"
_NOTE_AGAINST = "A person in seat {} against {}"
_NOTE_OTHERWISE = "A table of {}"
_AND, _WITH_SEED = " and ", ", with the seed {}"


def note_for(seats: Sequence[str], seed: int | None = None) -> str:
    """With its `seed`, a resumed game cannot be used to roll the dice afresh."""
    return _seating(seats) + ("" if seed is None else _WITH_SEED.format(seed))


def _seating_and_seed(record: GameRecord) -> tuple[str, int | None]:
    note = " ".join(record.note.split())
    found = re.fullmatch("(.*)" + _WITH_SEED.format("([0-9]{1,20})"), note)
    return (found[1], int(found[2])) if found else (note, None)


def recorded_seed(record: GameRecord) -> int | None:
    return _seating_and_seed(record)[1] if recorded_seats(record) else None


def _seating(seats: Sequence[str]) -> str:
    others = [name for name in seats if name != PERSON]
    if len(others) != len(seats) - 1:
        return _NOTE_OTHERWISE.format(_AND.join(seats))
    if not others:
        return _NOTE_ALONE
    return _NOTE_AGAINST.format(seats.index(PERSON), _AND.join(_once_if_alike(others)))


def _once_if_alike(names: list[str]) -> list[str]:
    return names[:1] if len(set(names)) == 1 else names


def recorded_seats(record: GameRecord) -> list[str] | None:
    """Who had each seat, if `kiddfly play` saved the record."""
    players, (note, _) = record.game.num_players, _seating_and_seed(record)
    if note == _NOTE_ALONE and players == 1:
        return [PERSON]
    if found := re.fullmatch(_NOTE_OTHERWISE.format("(.+)"), note):
        return names if len(names := found[1].split(_AND)) == players else None
    found = re.fullmatch(_NOTE_AGAINST.format(r"(\d)", "(.+)"), note)
    if not found or int(found[1]) >= players:
        return None
    if len(others := found[2].split(_AND)) != players - 1:
        others = [found[2]] * (players - 1)
    return seated(int(found[1]), PERSON, others)


def seated(seat: int, own: str, others: Sequence[str]) -> list[str]:
    return [*others[:seat], own, *others[seat:]]


def own_seat(seats: Sequence[str]) -> int:
    """The seat that `--seat` and `--watch` speak of."""
    return seats.index(PERSON) if PERSON in seats else 0


def default_seats(record: GameRecord) -> list[str]:
    """Unless the record says otherwise, a person has the seat that is to move."""
    if recorded := recorded_seats(record):
        return recorded
    to_move = max(record.final_state().current_player(), 0)
    return seated(to_move, PERSON, [DEFAULT_OPPONENT] * (record.game.num_players - 1))


def is_built_in(name: str) -> bool:
    """Any other name is of a file or of code, which a record never gets to open."""
    return bool(re.fullmatch(r"[a-z]+(:[0-9]+)?", name))


def resume_command(game: Game, file: Path, seats: Sequence[str], given: Mapping[str, str]) -> str:
    """`given` has the name by which the command line knew each policy."""
    words, names = ["kiddfly", "play"], [given.get(name, name) for name in seats]
    findable = name_for_processes(game.id)
    words += [findable] * (findable != game.id) + ["--resume", os.fspath(file)]
    own = names.pop(own_seat(seats))
    words += [] if is_built_in(own) else ["--watch", own]
    if not all(map(is_built_in, names)):
        words += [word for name in _once_if_alike(names) for word in ("--against", name)]
    return shlex.join(words)


def replay_command(game: Game, file: Path) -> str:
    name, path = name_for_processes(game.id), os.fspath(file)
    path = os.path.join(os.curdir, path) if path.startswith("-") else path
    return shlex.join(["kiddfly", "replay", path, *(["--game", name] * (name != game.id))])
