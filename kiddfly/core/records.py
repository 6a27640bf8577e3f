"""Game records, and the games and pools that files hold, as data that loads on any machine."""

import copy
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from kiddfly.core.game import FORFEIT, MAX_POOL, Game, Pool, State, as_state
from kiddfly.core.loading import load_game
from kiddfly.core.options import FileOption
from kiddfly.core.registry import find_definition, list_games
from kiddfly.engine.rules import CHANCE
from kiddfly.errors import InputError, blaming
from kiddfly.storage.files import write_atomically
from kiddfly.storage.migrations import fly_v0
from kiddfly.storage.stored import Header, checked_format, parsed, read_json
from kiddfly.support.garbage import collector_paused
from kiddfly.support.pickling import Pickled
from kiddfly.support.text import listed, printable

KIND = "kiddfly game record"
FORMAT = 1
MAX_RECORD_BYTES = 200_000_000


def _actor_name(player: int) -> str:
    return "chance" if player == CHANCE else f"player {player}"


def step_text(game: Game, player: int, action: int | None) -> str:
    """A step as a record holds it. An action of None is a forfeit."""
    texts = game.internal.outcome_texts if player == CHANCE else game.internal.action_texts
    return f"{_actor_name(player)}: {FORFEIT if action is None else texts[action]}"


def game_from_data(game_id: Any, options: Any) -> Game:
    """A stored game. It holds its files' contents, so it is never allowed to name a path."""
    if (game_id := fly_v0.current_id(game_id)) not in list_games():
        raise InputError(
            f"unknown game {game_id!r}; the games are {listed(list_games())}. If it is one of your "
            "own, import its module first, or name it to the command as MODULE:ID (`--game`)"
        )
    valid = find_definition(game_id).valid_options
    with blaming("options"):
        if not isinstance(options, Mapping):
            raise InputError(f"must be a table, not {options!r}")
        files = [name for name, option in valid.items() if isinstance(option, FileOption)]
        if missing := [name for name in files if name not in options]:
            raise InputError(f"{missing[0]} is missing")
        for name, value in options.items():
            if name in files and not isinstance(value, Mapping):
                raise InputError(f"{name} must hold the file's contents, not {value!r}")
        return load_game(game_id, **options)


@dataclass(frozen=True)
class GameRecord(Pickled):
    """A game record holds every step of one game, which need not be finished.

    It can be saved as JSON and replayed on another machine. The guide is docs/records.md.

    Attributes:
        game: The game, with its options.
        steps: The actions and chance outcomes as text, such as `player 0: +A` or `chance: roll 2`.
        start: The text of the first position, or None if play began from the initial state.
        note: A free-form comment.
        end: The text of the last position. Loading checks that the steps lead to it.
    """

    game: Game
    steps: tuple[str, ...]
    start: str | None = None
    note: str = ""
    end: str | None = None

    @classmethod
    def from_actions(
        cls, start: State, actions: Iterable[int | None], note: str = ""
    ) -> "GameRecord":
        """Play `actions` from the State `start`, and return the record, with `note` as its comment.

        The list must include the chance outcomes. An action of None is a forfeit by the player to
        move.
        """
        state, steps = start, []
        for action in actions:
            player, state = state.current_player(), played(state, action)
            steps.append(step_text(state.game, player, action))
        first = None if start == start.game.new_initial_state() else start.to_text()
        return cls(start.game, tuple(steps), first, note, state.to_text())

    def with_note(self, note: str) -> "GameRecord":
        """Return a copy of the record whose comment is `note`."""
        return replace(self, note=note)

    def states(self) -> Iterator[State]:
        """Yield the first position, and then the position after each step."""
        with blaming("start"):
            game = self.game
            state = game.new_initial_state() if self.start is None else as_state(game, self.start)
        yield state.clone()
        for number, step in enumerate(self.steps, 1):
            with blaming(f"step {number}, {step!r}"):
                state = played(state, action_in(state, step))
            yield state.clone()

    def __repr__(self) -> str:
        return f"<GameRecord of {len(self.steps):,} steps of {self.game}>"

    def final_state(self) -> State:
        """Return the position after the last step."""
        for state in self.states():
            last = state
        return last

    def to_data(self) -> dict[str, Any]:
        """Return the contents of the record's file, as a dict that can be written as JSON."""
        optional = {"note": self.note, "start": self.start}
        return {
            "kind": KIND,
            "format": FORMAT,
            "game": self.game.id,
            **{key: value for key, value in optional.items() if value},
            "options": copy.deepcopy(self.game.plain_options),
            "step_count": len(self.steps),
            "steps": list(self.steps),
            **({} if self.end is None else {"end": self.end}),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the record to `path` as JSON. The write is atomic, and replaces any old file."""
        write_atomically(path, [file_contents(self)])

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "GameRecord":
        """Read the record at `path`, and check it by replaying its steps."""
        data = read_json(path, MAX_RECORD_BYTES)
        with blaming(path):
            return cls.from_data(data)

    @classmethod
    def from_data(cls, data: Any) -> "GameRecord":
        """Build a record from the `data` that `to_data` returned, and check it by replaying it."""
        record = cls(**vars(unplayed(data)))
        last = record.final_state()
        if (count := data["step_count"]) != len(record.steps):
            raise InputError(f"step_count is {count}, but there are {len(record.steps)} steps")
        if record.end is not None:
            with blaming("end"):
                if record.game.state_from_text(record.end) != last:
                    raise InputError(f"the steps lead to another position: {last}")
        return record


def file_contents(record: GameRecord) -> bytes:
    text = json.dumps(record.to_data(), indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")


class _File(Header):
    game: str
    options: dict[str, Any]
    step_count: int
    steps: tuple[str, ...]
    start: str | None = None
    note: str = ""
    end: str | None = None


def unplayed(data: Any) -> GameRecord:
    """The record in a file's data, whose steps have yet to be checked."""
    checked_format(data, KIND, FORMAT)
    file = parsed(data, _File)
    game = game_from_data(file.game, file.options)
    return GameRecord(game, file.steps, file.start, file.note, file.end)


def played(state: State, action: int | None) -> State:
    """The position after an action, or with None after a forfeit."""
    if action is not None:
        return state.child(action)
    if (offender := state.current_player()) < 0:
        raise InputError("only the player to move can forfeit")
    return State(state.game, state.clone().internal.records, offender, state.returns())


def action_in(state: State, step: Any) -> int | None:
    if not isinstance(step, str) or ":" not in step:
        raise InputError('a step is written like "player 0: +A"')
    if state.is_terminal():
        raise InputError("the game is already over")
    actor, _, text = (piece.strip() for piece in step.partition(":"))
    if actor.lower() != (due := _actor_name(state.current_player())):
        raise InputError(f"it is for {due} to act")
    return None if text == FORFEIT else state.string_to_action(text)


@collector_paused()
def shared_options(pool: Pool) -> dict[str, Any]:
    """Those that are the same in all its games, as plain data."""
    first, *others = (game.plain_options for game in pool)
    return {
        name: value
        for name, value in first.items()
        if all(name in other and other[name] == value for other in others)
    }


def own_options(pool: Pool) -> list[dict[str, Any]]:
    """Each game's other options."""
    shared = shared_options(pool)
    return [
        {name: value for name, value in game.plain_options.items() if name not in shared}
        for game in pool
    ]


@collector_paused()
def pool_from_data(game_id: Any, shared: Any, own: Any) -> Pool:
    """The pool that had these `shared_options` and `own_options`."""
    if not isinstance(shared, Mapping):
        raise InputError(f"options: must be a table, not {shared!r}")
    if not (isinstance(own, list) and 2 <= len(own) <= MAX_POOL):
        raise InputError(f"pool must list the options of 2 to {MAX_POOL:,} games")
    games = []
    for place, options in enumerate(own):
        with blaming(f"game {place} of the pool"):
            if not isinstance(options, Mapping):
                raise InputError(f"must be a table of options, not {options!r}")
            games.append(game_from_data(game_id, {**shared, **options}))
    return Pool(games)


def _shared_labels(pool: Pool) -> dict[str, Any]:
    return {name: pool[0].option_labels[name] for name in shared_options(pool)}


def options_digest(pool: Pool) -> str:
    whole = json.dumps([game.plain_options for game in pool], sort_keys=True)
    return f"sha256:{hashlib.sha256(whole.encode()).hexdigest()}"


def in_brief(pool: Pool) -> dict[str, Any]:
    """How a report's JSON begins. Two games or more are not listed, but known by a digest."""
    brief = {"game": pool[0].id, "options": _shared_labels(pool)}
    if len(pool) == 1:
        return brief
    differing = sorted({name for options in own_options(pool) for name in options})
    return brief | {
        "pool": {"games": len(pool), "differ_in": differing, "digest": options_digest(pool)}
    }


def title_of(pool: Pool) -> str:
    """It names one game as the game does, and a pool with the options that its games share."""
    if len(pool) == 1:
        return str(pool)
    shared = listed(f"{name}={label}" for name, label in _shared_labels(pool).items())
    return printable(f"{pool}({shared})")
