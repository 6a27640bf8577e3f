"""A game, its positions, and pools and batches of those. Each of these four makes the others."""

import hashlib
import io
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.core.compiled import CompiledGame, RawState
from kiddfly.core.definition import Definition, ReturnSpec, Symmetry, drawing_of
from kiddfly.core.events import Event, Step, plain_end, plain_events
from kiddfly.core.options import checked_options, usual_values
from kiddfly.core.registry import find_definition
from kiddfly.drawing.canvas import as_svg, has_pillow
from kiddfly.drawing.page import Overlay, shown_probabilities
from kiddfly.engine import state_kernels
from kiddfly.engine.entities import split_by_kind
from kiddfly.engine.kernels import Kernel, kernel
from kiddfly.engine.rules import CHANCE, TERMINAL, Rules
from kiddfly.engine.streams import seeds_for
from kiddfly.errors import IllegalActionError, IllegalInBatchError, InputError, KeywordError
from kiddfly.support.arrays import (
    INT64,
    action_array,
    byte_rows,
    chosen_indices,
    copy_records,
    empty_records,
    integers,
    one_record,
    take_records,
)
from kiddfly.support.checks import as_action, as_integer, missing_extra, whole_number
from kiddfly.support.pickling import Pickled
from kiddfly.support.text import listed, plain_word, printable

if TYPE_CHECKING:
    from PIL.Image import Image


class Game(Pickled):
    """A Game holds a game's rules and chosen options. It is immutable, and has no position.

    Get one from `load_game`. The constructor takes a `definition`, which is a subclass of
    `kiddfly.authoring.Definition`, and a mapping of `options`.

    Attributes:
        id: The game's id, such as `madagascar_v0`.
        options: The value of each option, in a read-only mapping. An option whose default depends
            on other options, such as `tokens`, is present only if it was given.
        num_players: The number of players.
        observation_shape: The shape of an observation, `(size,)`.
        return_spec: Whether the game is zero-sum, and the bounds on its returns.
        definition: The instance of its `Definition`, which has these options.
        rules: Its `Rules`.
    """

    def __init__(self, definition: type[Definition], options: Mapping[str, Any]) -> None:
        self.id, valid = definition.rules.name, definition.valid_options
        if unknown := [name for name in options if name not in valid]:
            raise KeywordError(
                f"{self.id} has no option {unknown[0]!r}; its options are {listed(valid) or 'none'}"
            )
        self.options: Mapping[str, Any] = MappingProxyType(checked_options(valid, options))
        self.definition, self.rules = definition(self.options), definition.rules
        self.definition.fill_table(self.definition.table)
        self.internal = CompiledGame(self.definition)
        self.num_players = self.definition.num_players
        self.return_spec: ReturnSpec = self.internal.return_spec
        self.observation_shape = (self.rules.view_dtype.itemsize,)

    @cached_property
    def turn_limit(self) -> int | None:
        """Return the number of turns or rounds at which a game is truncated, if there is one."""
        counter = self.definition.turn_counter()
        limit = None if counter is None else counter.limit
        return int(self.options[limit]) if isinstance(limit, str) else limit

    def num_distinct_actions(self) -> int:
        """Return the size of the action space. Actions are numbered from 0."""
        return self.rules.num_actions

    def max_chance_outcomes(self) -> int:
        """Return the number of chance outcomes, which is 0 in a game with no dice or draws."""
        return self.rules.num_outcomes

    @cached_property
    def observation_parts(self) -> Mapping[str, slice]:
        """Map the name of each part of the observation to its slice of the flat array."""
        parts, start = {}, 0
        for part in self.rules.observation:
            parts[part.name] = slice(start, start + math.prod(part.shape))
            start = parts[part.name].stop
        return MappingProxyType(parts)

    @cached_property
    def constants(self) -> Mapping[str, NDArray[Any]]:
        """Map names to read-only arrays of data that no move changes, such as the deck's graph.

        The arrays have the same shapes in all the games of a pool. Each game's page in the manual
        lists them.
        """
        arrays = {name: np.array(each) for name, each in self.definition.constants().items()}
        for array in arrays.values():
            array.flags.writeable = False
        return MappingProxyType(arrays)

    def split_observation(self, observation: ArrayLike) -> dict[str, NDArray[Any]]:
        """Split an `observation` of shape `[..., size]` into named parts in their own shapes."""
        array = np.asarray(observation)
        if array.shape[-1:] != self.observation_shape:
            raise InputError(
                f"an observation of {self.id} has shape {self.observation_shape}, not {array.shape}"
            )
        parts, places = self.rules.observation, self.observation_parts
        rows = array.shape[:-1]
        return {p.name: array[..., places[p.name]].reshape(rows + p.shape) for p in parts}

    def new_initial_state(self) -> "State":
        """Return the position before anything has been played, dealt or rolled."""
        records = self.internal.blank_states(1)
        self.internal.kernel(state_kernels.reset)(records, self.internal.tables)
        return State(self, records)

    def state_from_text(self, text: str) -> "State":
        """Return the position that `text` describes, in the format of `State.to_text`.

        Raises:
            InputError: The text is malformed, or the position fails the game's checks.
        """
        return State(self, *self.internal.read_position(text))

    def states(self, count: int) -> "StateBatch":
        """Return a `StateBatch` that holds `count` copies of the initial state."""
        count = whole_number("count", count, 1, MAX_STATES)
        states = StateBatch(self, self.internal.blank_states(count))
        states.reset()
        return states

    def symmetries(self) -> list[Symmetry]:
        """List the game's symmetries, for data augmentation. The first is the identity."""
        identity = Symmetry(*map(np.arange, (*self.observation_shape, self.num_distinct_actions())))
        return [identity, *self.definition.symmetries()]

    @cached_property
    def _telling_options(self) -> dict[str, Any]:
        """The options, less any override that changes nothing."""
        options = self.options
        usual = usual_values(self.definition.valid_options, options)
        return {n: value for n, value in options.items() if n not in usual or value != usual[n]}

    @cached_property
    def plain_options(self) -> dict[str, Any]:
        """Return the options as JSON data, with the contents of a file in place of its path."""
        valid = self.definition.valid_options
        return {name: valid[name].to_data(value) for name, value in self._telling_options.items()}

    @cached_property
    def option_labels(self) -> dict[str, Any]:
        """Return the options in short, with the name of a file in place of its contents."""
        return {n: getattr(value, "name", value) for n, value in self._telling_options.items()}

    @cached_property
    def _identity(self) -> str:
        return json.dumps([self.id, self.plain_options])

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if not (isinstance(other, Game) and self._identity == other._identity):
            return False
        # A notebook may define a variant again, with other rules under the same id.
        return self.rules.replacements == other.rules.replacements

    def __hash__(self) -> int:
        return hash(self._identity)

    def _to_pickle(self) -> dict[str, Any]:
        module = type(self.definition).__module__
        return {"id": self.id, "options": self.plain_options, "module": module}

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        definition = find_definition(contents["id"], contents["module"])
        Game.__init__(self, definition, contents["options"])

    def __deepcopy__(self, memo: object = None) -> Self:
        return self

    __copy__ = __deepcopy__

    def __repr__(self) -> str:
        options = listed(f"{name}={label}" for name, label in self.option_labels.items())
        return printable(f"{self.id}({options})")


FORFEIT = "forfeit"
_ONLY = np.zeros(1, np.int64)


class State(Pickled):
    """A State is a position. It has no randomness: at a chance node, the caller picks the outcome.

    Get one from `Game.new_initial_state` or `Game.state_from_text`, as the constructor takes a
    `game`'s raw `records` and any `forfeiter`, and checks nothing. Equality and the hash follow the
    position, so do not apply an action to a State that is in use as a key.
    """

    __slots__ = ("_compiled", "_earlier", "_forfeiter", "_game", "_records")

    def __init__(
        self,
        game: "Game",
        records: NDArray[Any],
        forfeiter: int | None = None,
        _earlier: list[float] | bytes | None = None,
    ) -> None:
        self._game, self._compiled = game, game.internal
        self._records, self._forfeiter, self._earlier = records, forfeiter, _earlier

    @property
    def game(self) -> "Game":
        """The position belongs to this game."""
        return self._game

    @property
    def internal(self) -> RawState:
        return RawState(self._records, self._forfeiter)

    def _run(self, function: Any, *arguments: Any) -> Any:
        return self._compiled.kernel(function)(self._records, self._compiled.tables, *arguments)

    def current_player(self) -> int:
        """Return the seat to move, or `kiddfly.CHANCE`, or `kiddfly.TERMINAL`."""
        if self._forfeiter is not None:
            return TERMINAL
        return self._compiled.kernel(state_kernels.current_player)(self._records)

    def is_chance_node(self) -> bool:
        """Say whether a roll or a draw comes next."""
        return self.current_player() == CHANCE

    def is_terminal(self) -> bool:
        """Say whether the game is over, by its rules or by its limit."""
        return self.current_player() == TERMINAL

    def is_truncated(self) -> bool:
        """Say whether the game was stopped by its limit."""
        return self._compiled.kernel(state_kernels.is_truncated)(self._records)

    def ending(self) -> str | None:
        """Say in a few words how the game ended, or return None if it has not."""
        if self._forfeiter is not None:
            return FORFEIT
        if not self.is_terminal():
            return None
        return self._compiled.rules.endings[self._run(state_kernels.ending)]

    def legal_actions(self) -> list[int]:
        """List the legal actions in order, or at a chance node the possible outcomes."""
        actions = np.empty(self._compiled.rules.num_actions, INT64)
        count = self._run(state_kernels.list_actions, actions) if self._forfeiter is None else 0
        found = self._tickets().nonzero()[0] if count == CHANCE else actions[:count]
        moves: list[int] = found.tolist()
        return moves

    def legal_actions_mask(self) -> NDArray[np.int8]:
        """Return an `[actions]` array with 1 for each legal action.

        At a chance node it is an `[outcomes]` array with 1 for each possible outcome.
        """
        if self.is_chance_node():
            return (self._tickets() > 0).astype(np.int8)
        mask, records = one_record(self._compiled.rules.mask_dtype)
        if self._forfeiter is None:
            self._run(state_kernels.write_masks, _ONLY, _ONLY, records)
        return mask

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """List each possible outcome with its probability. Only a chance node has any."""
        if not self.is_chance_node():
            return []
        tickets = self._tickets().tolist()
        total = sum(tickets)
        return [(outcome, count / total) for outcome, count in enumerate(tickets) if count]

    def _tickets(self) -> NDArray[np.int64]:
        tickets = np.zeros(self._compiled.rules.num_outcomes, np.int64)
        self._run(state_kernels.count_outcomes, tickets)
        return tickets

    def action_to_string(self, action: int) -> str:
        """Return the text of an `action`, legal or not, or at a chance node that of an outcome."""
        texts, number = _texts(self), as_action(action)
        if number is None or not 0 <= number < len(texts):
            raise illegal_action(self, action)
        return texts[number]

    def string_to_action(self, text: str) -> int:
        """Return the legal action with this `text`. Letter case and spaces do not matter."""
        if isinstance(text, str):
            texts, legal = _texts(self), self.legal_actions()
            for spelling in (str, comparable):
                wanted = spelling(text)
                for action in legal:
                    if spelling(texts[action]) == wanted:
                        return action
        raise refusal(self, f"{text!r} is not legal here")

    def apply_action(self, action: int) -> None:
        """Play an `action` or a chance outcome. An illegal one raises and changes nothing."""
        number = action if type(action) is int else as_action(action)
        compiled, before = self._compiled, self._records.tobytes()
        if number is None or self._forfeiter is not None or not 0 <= number < len(compiled.moves):
            raise illegal_action(self, action)
        apply = compiled.kernel(state_kernels.apply_if_possible)
        if apply(self._records, compiled.tables, _ONLY, _ONLY, compiled.moves[number]) >= 0:
            raise illegal_action(self, action)
        self._earlier = before

    def child(self, action: int) -> "State":
        """Return the position after an `action`. This one stays as it is."""
        child = self.clone()
        child.apply_action(action)
        return child

    def events(self, action: int) -> list[Event]:
        """List what an `action` or a chance outcome would bring about. Nothing is played.

        The step itself comes first. An illegal one raises, as in `apply_action`.
        """
        after, definition = self.child(action), self._compiled.definition
        step = Step(self._records[0], self.current_player(), int(action), after.internal.records[0])
        if not (events := list(definition.events(step))):
            events += plain_events(step, in_words(self, step.action), self.scores(), after.scores())
        if after.is_terminal() and not any(event.kind == "end" for event in events):
            events.append(end_of(after))
        return [event._replace(text=printable(event.text)) for event in events]

    def returns(self) -> list[float]:
        """Return each seat's rewards so far, added up."""
        returns = np.empty(self._game.num_players)
        self._run(state_kernels.write_returns, _ONLY, _ONLY, returns[None])
        if self._forfeiter is not None:
            returns += self._compiled.forfeit_rewards(self._forfeiter, returns[self._forfeiter])
        return returns.tolist()

    def rewards(self) -> list[float]:
        """Return what the last action paid each seat, or before any action the returns so far."""
        if (earlier := self._earlier_returns()) is None:
            return self.returns()
        return [now - then for now, then in zip(self.returns(), earlier, strict=True)]

    def _earlier_returns(self) -> list[float] | None:
        """Few ask for them, so an action keeps only the bytes of the position before it."""
        if not isinstance(self._earlier, bytes):
            return self._earlier
        records = np.ndarray(1, self._records.dtype, bytearray(self._earlier))
        return State(self._game, records).returns()

    def scores(self) -> list[int]:
        """Return each seat's score in the game's own terms, or zeros if it keeps none.

        After them comes the score of any rival that the rules move, such as the Silent Angler.
        """
        scores = np.zeros(self._compiled.num_scores, np.int64)
        self._run(state_kernels.write_scores, scores)
        return scores.tolist()

    def observation(self, player: int) -> NDArray[np.int8]:
        """Return the position as the seat `player` sees it, in a new `[size]` array."""
        seat = whole_number("player", player, 0, self._game.num_players - 1)
        observation, views = one_record(self._compiled.rules.view_dtype)
        self._run(state_kernels.observe, _ONLY, _ONLY, np.array([seat], INT64), views)
        return observation

    def to_text(self) -> str:
        """Return one line that `Game.state_from_text` loads back."""
        return self._compiled.write_position(self.internal)

    def render(self, *, diagram: bool = False) -> str:
        """Return the position as several lines for a person to read.

        With `diagram`, a game that can draws its board in characters, as `kiddfly play` shows it:
        a Kidd deck is then a map, and not a table.
        """
        definition = self._compiled.definition
        write = definition.diagram if diagram else definition.render
        text = printable(write(self._records[0]), keep="\n\t")
        if self._forfeiter is None:
            return text
        return f"{text}\nPlayer {self._forfeiter} forfeits by an illegal action."

    def picture(
        self,
        probabilities: ArrayLike | None = None,
        *,
        previous: "State | None" = None,
        caption: str = "",
    ) -> "Image":
        """Draw the position as a Pillow image. It needs the extra "draw".

        Args:
            probabilities: An `[actions]` array, whose entries for the legal actions are shown.
            previous: An earlier position. What has changed since is marked as the last move.
            caption: A line of text to go above the board.
        """
        overlay = overlay_of(self, probabilities, previous, caption)
        return self._compiled.definition.draw(self._records[0], overlay)

    def svg(
        self,
        probabilities: ArrayLike | None = None,
        *,
        previous: "State | None" = None,
        caption: str = "",
    ) -> str:
        """Return the same drawing as `picture`, as the text of an SVG file.

        It needs the extra "draw". `probabilities`, `previous` and `caption` are as in `picture`.
        """
        overlay = overlay_of(self, probabilities, previous, caption)
        return as_svg(drawing_of(self._compiled.definition, self._records[0], overlay))

    def _repr_svg_(self) -> str | None:
        return self.svg() if can_draw(self._game) else None

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows. With None, it shows the text."""
        if not can_draw(self._game):
            return None
        file = io.BytesIO()
        self.picture().save(file, "PNG")
        return file.getvalue()

    def clone(self) -> "State":
        """Return a copy that can be played on by itself."""
        records = copy_records(self._records)
        return State(self._game, records, self._forfeiter, self._earlier)

    __copy__ = clone
    __str__ = to_text

    def __deepcopy__(self, memo: object) -> "State":
        return self.clone()

    def _to_pickle(self) -> dict[str, Any]:
        """The position goes as text, which outlives any change to the record."""
        return {"game": self._game, "text": self.to_text(), "earlier": self._earlier_returns()}

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        records, forfeiter = contents["game"].internal.read_position(contents["text"])
        State.__init__(self, contents["game"], records, forfeiter, contents["earlier"])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, State) or self._records.tobytes() != other._records.tobytes():
            return False
        return self._forfeiter == other._forfeiter and self._game == other._game

    def __hash__(self) -> int:
        # Python's own hash of bytes changes from process to process.
        digest = hashlib.blake2b(self._records.tobytes(), digest_size=7).digest()
        return int.from_bytes(digest)

    def __repr__(self) -> str:
        return f"<State {self.to_text()}>"


def as_state(game: "Game", position: State | str) -> State:
    """A State of this very game, from a State or its text."""
    if not isinstance(position, State):
        return game.state_from_text(position)
    if position.game != game:
        raise InputError(f"the state belongs to {position.game}, which differs from {game}")
    return position


def in_words(state: State, action: int) -> str:
    """An action or a chance outcome that is possible in `state`."""
    definition = state.game.definition
    describe = definition.describe_outcome if state.is_chance_node() else definition.describe_action
    return printable(describe(state.internal.records[0], action))


def end_of(state: State) -> Event:
    """The plain account of a finished game, which goes by the returns that count only wins."""
    game = state.game
    if unit := game.definition.win_options:
        game = Game(type(game.definition), {**game.options, **unit})
    returns, ending = State(game, *state.internal).returns(), printable(str(state.ending()))
    if state.is_truncated() and game.return_spec.zero_sum:
        returns = [0] * game.num_players
    return plain_end(ending, returns, state.scores(), game.return_spec.zero_sum)


def can_draw(game: "Game") -> bool:
    return game.definition.has_drawing() and has_pillow()


def overlay_of(
    state: State, probabilities: ArrayLike | None, previous: State | None, caption: str
) -> Overlay:
    if not state.game.definition.has_drawing():
        raise InputError(f"{state.game.id} has no drawing")
    if not has_pillow():
        raise missing_extra("draw", "a picture")
    earlier = None if previous is None else as_state(state.game, previous).internal.records[0]
    odds = {}
    if probabilities is not None:
        legal = [] if state.is_chance_node() else state.legal_actions()
        odds = shown_probabilities(probabilities, state.game.num_distinct_actions(), legal)
    return Overlay(state.render().rpartition("\n")[2], str(caption), earlier, odds)


def comparable(text: str) -> str:
    return plain_word(text).replace("_", "")


def _texts(state: State) -> list[str]:
    compiled = state.game.internal
    return compiled.outcome_texts if state.is_chance_node() else compiled.action_texts


def illegal_action(state: State, action: object) -> IllegalActionError:
    texts, number = _texts(state), as_action(action)
    if number is None:
        return refusal(state, f"action {action!r} is not an integer")
    if not 0 <= number < len(texts):
        return refusal(state, f"action {number} is out of range (0 to {len(texts) - 1})")
    return refusal(state, f"action {number} ({texts[number]}) is not legal here")


def refusal(state: State, cause: str) -> IllegalActionError:
    if state.is_terminal():
        return IllegalActionError(f"{cause}: the game is over")
    texts = _texts(state)
    choices = listed(f"{action} ({texts[action]})" for action in state.legal_actions())
    actor = "chance" if state.is_chance_node() else f"player {state.current_player()}"
    return IllegalActionError(f"{cause}; the legal actions for {actor} are {choices}")


MAX_POOL = 100_000

Places = NDArray[np.int64]
"""For each of some positions or episodes, its game's place in a pool."""


class Pool(tuple["Game", ...]):
    """One game or more. To a user it is a plain tuple, and it is pickled as one."""

    def __new__(cls, games: Iterable["Game"]) -> Self:
        if isinstance(games, cls):
            return games
        pool = super().__new__(cls, games)
        if not pool:
            raise InputError("a pool needs at least one game")
        for place, game in enumerate(pool):
            if difference := _difference(game, pool[0]):
                raise InputError(
                    f"game {place} of the pool, {game}, cannot be played in one batch with "
                    f"{pool[0]}: they differ in {difference}"
                )
        return pool

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (list(self),)

    def __str__(self) -> str:
        return str(self[0]) if len(self) == 1 else f"a pool of {len(self):,} games of {self[0].id}"

    @property
    def rules(self) -> Rules:
        return self[0].rules

    def kernel(self, function: Kernel, *, threads: bool = False) -> Kernel:
        return self[0].internal.kernel(function, threads=threads)

    def blank_states(self, count: int) -> NDArray[Any]:
        return np.zeros(count, self.rules.state_dtype)

    @cached_property
    def tables(self) -> NDArray[Any]:
        if len(self) == 1:
            return self[0].internal.tables
        tables = np.zeros(len(self), self.rules.table_dtype)
        for place, game in enumerate(self):
            tables[place] = game.definition.table
        return tables

    @cached_property
    def limits(self) -> NDArray[np.int64]:
        """Each game's limit on its length, or 0 if it has none."""
        return np.array([game.turn_limit or 0 for game in self], np.int64)

    @cached_property
    def constants(self) -> dict[str, NDArray[Any]]:
        """Each of the games' constants, with a row for each game."""
        names = self[0].constants
        return {name: np.stack([game.constants[name] for game in self]) for name in names}

    @cached_property
    def return_bounds(self) -> tuple[float, float]:
        """No seat ends any of the games with less than the first or more than the second."""
        specs = [game.return_spec for game in self]
        return float(min(spec.low for spec in specs)), float(max(spec.high for spec in specs))

    @cached_property
    def _first_places(self) -> dict["Game", int]:
        return {game: place for place, game in reversed(list(enumerate(self)))}

    @cached_property
    def first_places(self) -> Places:
        """Where each game first stands. A game may be listed again, to be drawn more often."""
        return np.array([self.place_of(game) for game in self], np.int64)

    def place_of(self, game: "Game", subject: str = "the state belongs") -> int:
        place = 0 if game is self[0] else self._first_places.get(game)
        if place is None:
            relation = "differs from" if len(self) == 1 else "is not in"
            raise InputError(f"{subject} to {game}, which {relation} {self}")
        return place

    def checked_places(self, places: Any, count: int) -> Places:
        """Stored places, which compiled code will trust, as a new array."""
        checked = integers("the places in the pool", places, count)
        if (outside := checked[(checked < 0) | (checked >= len(self))]).size:
            raise InputError(f"a position names game {outside[0]}, which is not in {self}")
        return checked

    def in_contrast_to(self, other: "Pool") -> str:
        """This pool and an unequal one, in words that tell them apart."""
        if len(self) != len(other):
            return f"{self}, not {other}"
        if len(self) == 1:
            return f"{self}, which differs from {other}"
        place = next(place for place in range(len(self)) if self[place] != other[place])
        own, others = str(self[place]), str(other[place])
        change = "whose file has changed since" if own == others else f"not {others}"
        return f"a pool in which game {place} is {own}, {change}"

    def places_from(self, other: "Pool", places: Places) -> Places:
        """Where the games at these places of another pool stand in this one."""
        if other is self:
            return places
        own = np.zeros(len(other), np.int64)
        for place in np.unique(places).tolist() if len(other) > 1 else [0]:
            own[place] = self.place_of(other[place], "the states belong")
        return own[places]

    def groups(self, places: NDArray[Any]) -> Iterator[tuple["Game", NDArray[np.int64]]]:
        """Each game that these places name, with the rows that name it."""
        if len(self) == 1:
            yield self[0], np.arange(len(places))
            return
        order = np.argsort(places, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(places[order])) + 1):
            if rows.size:
                yield self[places[rows[0]]], rows


def _difference(game: "Game", first: "Game") -> str:
    """What would give their arrays different shapes or meanings."""
    if game.rules is not first.rules:
        return f"their ids, {game.id} and {first.id}"
    if game.num_players != first.num_players:
        return f"their numbers of players, {game.num_players} and {first.num_players}"
    if (own := game.internal.num_scores) != first.internal.num_scores:
        return f"their numbers of scores, {own} and {first.internal.num_scores}"
    return ""


MAX_STATES = 10**9

Indices = ArrayLike | None


def gather_states(games: "Game | Pool", positions: Any) -> "StateBatch":
    """A StateBatch of these games from one, or from a State or text, or from several of those."""
    pool = _pool_of(games)
    if isinstance(positions, StateBatch):
        places = pool.places_from(positions.pool, positions.pool_index)
        return StateBatch(pool, positions.records, places)
    several = isinstance(positions, Iterable) and not isinstance(positions, str)
    positions = list(positions) if several else [positions]
    states = StateBatch(pool, pool.blank_states(len(positions)))
    for index, position in enumerate(positions):
        try:
            if len(pool) > 1 and isinstance(position, str):
                raise InputError("text does not say which game of the pool it is for; give a State")
            states[index] = position
        except InputError as error:
            raise InputError(f"state {index}: {error}") from None
    return states


def _pool_of(games: "Game | Sequence[Game]") -> Pool:
    return Pool(games if isinstance(games, tuple | list) else [games])  # type: ignore[list-item]


class StateBatch(Pickled):
    """A StateBatch holds many positions in one array, for searches that step them together.

    As with a `State`, chance is explicit, and a finished game is not restarted. Get a batch from
    `Game.states`. The constructor is internal: it takes a `game` or pool, raw `records` and their
    `places` in the pool, and checks nothing.

    Most methods take `indices`, which is a list of indices, a boolean mask, or None for the whole
    batch. Their results have one row for each of the n selected states, in the order given. A call
    that raises leaves the batch unchanged. Do not change one batch from two threads at once.
    """

    def __init__(
        self, game: "Game | Sequence[Game]", records: NDArray[Any], places: Places | None = None
    ) -> None:
        self._pool = _pool_of(game)
        self._compiled = self._pool[0].internal
        self.records, self._rows = records, byte_rows(records)
        self._places = np.zeros(len(records), np.int64) if places is None else places

    @property
    def game(self) -> "Game":
        """Return the game of the positions, or raise InputError if they are from several games."""
        if len(self._pool) == 1 or not len(self):
            return self._pool[0]
        if (count := len(np.unique(self._pool.first_places[self._places]))) > 1:
            raise InputError(
                f"these positions belong to {count} different games; `pool_index` says which of "
                "`pool` each belongs to"
            )
        game: Game = self._pool[self._places[0]]
        return game

    @property
    def pool(self) -> Pool:
        """Return a tuple of the games that the positions can belong to. Usually there is one."""
        return self._pool

    @property
    def pool_index(self) -> NDArray[np.int64]:
        """Return an `[n]` array with the index in `pool` of each position's game."""
        return self._places.copy()

    def __len__(self) -> int:
        """Return the number of positions."""
        return len(self.records)

    def _position_of(self, index: Any) -> int:
        number = as_integer(index)
        if number is None or not -len(self) <= number < len(self):
            raise IndexError(f"an index must be a whole number below {len(self)}, not {index!r}")
        return number % len(self)

    def __getitem__(self, index: int) -> State:
        """Return a copy of the position at `index`."""
        start = self._position_of(index)
        game = self._pool[self._places[start]]
        return State(game, copy_records(self.records[start : start + 1]))

    def __setitem__(self, index: int, position: State | str) -> None:
        """Store a copy of `position`, which is a State or its text, at `index`."""
        place = self._places[row := self._position_of(index)]
        if isinstance(position, State) and position.game != self._pool[place]:
            place = self._pool.place_of(position.game)
        records, forfeiter = as_state(self._pool[place], position).internal
        if forfeiter is not None:
            raise InputError("a batch cannot hold a game that was forfeited")
        self._rows[row], self._places[row] = byte_rows(records)[0], place

    def __iter__(self) -> Iterator[State]:
        """Yield a copy of each position in turn."""
        return (self[index] for index in range(len(self)))

    def _chosen(self, indices: Indices, *, distinct: bool = False) -> NDArray[np.int64]:
        return chosen_indices("indices", indices, len(self), distinct=distinct)

    def _run(self, function: Any, *arguments: Any) -> Any:
        run = self._compiled.kernel(function)
        return run(self.records, self._pool.tables, self._places, *arguments)

    def reset(self, indices: Indices = None) -> None:
        """Set the positions at `indices` to the initial state."""
        chosen = self._chosen(indices)
        for game, rows in self._pool.groups(self._places[chosen]):
            self._rows[chosen[rows]] = byte_rows(game.new_initial_state().internal.records)

    def take(self, indices: Indices = None) -> "StateBatch":
        """Return a new batch that holds copies of the states at `indices`."""
        chosen = self._chosen(indices)
        return StateBatch(self._pool, take_records(self.records, chosen), self._places[chosen])

    def copy(self, source: Indices, target: Indices, *, origin: "StateBatch | None" = None) -> None:
        """Copy the states at the indices `source` over those at the indices `target`.

        The sources are read from the batch `origin` if that is given, and otherwise from this
        batch. There must be one source for each target, or a single source for all of them.
        """
        origin = self if origin is None else gather_states(self._pool, origin)
        sources = chosen_indices("source", source, len(origin), distinct=False)
        targets = chosen_indices("target", target, len(self), distinct=True)
        if len(sources) not in (1, len(targets)):
            raise InputError(f"{len(sources)} states cannot fill {len(targets)} places")
        self._rows[targets] = byte_rows(origin.records)[sources]
        self._places[targets] = origin._places[sources]  # noqa: SLF001

    def apply(self, actions: ArrayLike, indices: Indices = None) -> None:
        """Play one of the `[n]` `actions` in each state at `indices`.

        At a chance node, the entry is a chance outcome. If any entry is illegal, this raises
        IllegalActionError and no state changes.
        """
        chosen = self._chosen(indices, distinct=True)
        numbers = action_array(actions, len(chosen))
        if (row := self._run(state_kernels.apply_if_possible, chosen, numbers)) >= 0:
            complaint = illegal_action(self[chosen[row]], np.asarray(actions)[row])
            raise IllegalInBatchError(int(chosen[row]), str(complaint))

    def sample_chance(
        self, seed: ArrayLike, indices: Indices = None, *, once: bool = False
    ) -> NDArray[np.int64]:
        """Sample and play chance outcomes until a player is to move or the game is over.

        Args:
            seed: An `[n]` array of seeds, or one seed from which each index derives its own.
            indices: The states to play in.
            once: If true, at most one outcome is played in each state.

        Returns:
            An `[n]` array with the last outcome played in each state, or -1 where there was none.
        """
        chosen = self._chosen(indices, distinct=True)
        seeds, outcomes = seeds_for(seed, chosen), np.full(len(chosen), -1, np.int64)
        self._run(state_kernels.sample_chance, chosen, seeds, 1 if once else 2**62, outcomes)
        return outcomes

    def observe(self, indices: Indices = None, player: ArrayLike | None = None) -> NDArray[np.int8]:
        """Return the observations of the states at `indices`, as an `[n, size]` array.

        `player` is the observer's seat, or an `[n]` array of seats. By default the observer is the
        player to move, or seat 0 at a chance node or in a finished game.
        """
        chosen = self._chosen(indices)
        views = empty_records(len(chosen), self._compiled.rules.view_dtype)
        self._run(state_kernels.observe, chosen, self._seats(player, len(chosen)), views)
        return byte_rows(views)

    def describe(
        self, indices: Indices = None, player: ArrayLike | None = None
    ) -> dict[str, NDArray[np.int8]]:
        """Return the descriptions of the states at `indices`, for a model that plays on any box.

        Each kind in `game.rules.description` has an `[n, groups, members, columns]` array, in which
        an entity that is absent is all zeros. `player` is as in `observe`.
        """
        chosen, rules = self._chosen(indices), self._compiled.rules
        if not rules.description:
            raise InputError(f"{rules.name} has no description")
        views = empty_records(len(chosen), rules.description_dtype)
        run = kernel(rules, state_kernels.describe, checked=True)  # which the fuzzer relies on
        seats = self._seats(player, len(chosen))
        run(self.records, self._pool.tables, self._places, chosen, seats, views)
        return split_by_kind(rules.description, byte_rows(views))

    def _seats(self, player: ArrayLike | None, count: int) -> NDArray[np.int64]:
        last_seat = self._pool[0].num_players - 1
        if player is None:
            return np.full(count, state_kernels.PLAYER_TO_MOVE, np.int64)
        if np.ndim(player) == 0:
            return np.full(count, whole_number("player", player, 0, last_seat), np.int64)
        seats = integers("player", player, count)
        for seat in np.unique(seats).tolist():
            whole_number("player", seat, 0, last_seat)
        return seats

    def legal_actions_mask(self, indices: Indices = None) -> NDArray[np.int8]:
        """Return the action masks of the states at `indices`, as an `[n, actions]` array.

        A row is all zeros at a chance node or in a finished game.
        """
        chosen = self._chosen(indices)
        masks = empty_records(len(chosen), self._compiled.rules.mask_dtype)
        self._run(state_kernels.write_masks, chosen, masks)
        return byte_rows(masks)

    def _status(self, indices: Indices) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        chosen = self._chosen(indices)
        players, truncated = np.empty(len(chosen), np.int64), np.empty(len(chosen), np.bool_)
        self._compiled.kernel(state_kernels.status)(self.records, chosen, players, truncated)
        return players, truncated

    def current_player(self, indices: Indices = None) -> NDArray[np.int64]:
        """Return the seat to move, `CHANCE` or `TERMINAL` at `indices`, as an `[n]` array."""
        return self._status(indices)[0]

    def is_terminal(self, indices: Indices = None) -> NDArray[np.bool_]:
        """Return an `[n]` array that is true where a game at `indices` is over or truncated."""
        over: NDArray[np.bool_] = self.current_player(indices) == TERMINAL
        return over

    def is_truncated(self, indices: Indices = None) -> NDArray[np.bool_]:
        """Return an `[n]` array that is true where a game at `indices` was truncated."""
        return self._status(indices)[1]

    def returns(self, indices: Indices = None) -> NDArray[np.float64]:
        """Return each seat's total reward so far at `indices`, as an `[n, players]` array."""
        chosen = self._chosen(indices)
        returns = np.empty((len(chosen), self._pool[0].num_players))
        self._run(state_kernels.write_returns, chosen, returns)
        return returns

    def __deepcopy__(self, memo: object = None) -> "StateBatch":
        return self.take()

    __copy__ = __deepcopy__

    def _to_pickle(self) -> dict[str, Any]:
        texts = [state.to_text() for state in self]
        if len(self._pool) == 1:
            return {"game": self.game, "texts": texts}
        return {"game": self._pool, "texts": texts, "places": self._places.tolist()}

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        pool, texts = _pool_of(contents["game"]), contents["texts"]
        places = pool.checked_places(contents.get("places", [0] * len(texts)), len(texts))
        StateBatch.__init__(self, pool, pool.blank_states(len(texts)), places)
        for index, text in enumerate(texts):
            self[index] = text

    def __repr__(self) -> str:
        return f"<StateBatch of {len(self)} {self._pool[0].id} states>"
