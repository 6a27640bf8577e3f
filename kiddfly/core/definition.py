"""The Python side of a game: its options, its table and its notation."""

import math
from abc import ABC
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.core.events import Event, Guide, Step
from kiddfly.core.options import ChoiceOption, Option
from kiddfly.drawing.canvas import Canvas
from kiddfly.drawing.page import Entry, Overlay, Panel
from kiddfly.engine import state_kernels
from kiddfly.engine.kernels import kernel
from kiddfly.engine.rules import Record, Rules
from kiddfly.errors import InputError
from kiddfly.storage.positions import fields_of, read_numbers, refuse_unknown_fields, write_numbers
from kiddfly.support.pickling import pickled_tuple

if TYPE_CHECKING:
    from PIL.Image import Image


@pickled_tuple
class Symmetry(NamedTuple):
    """A symmetry relabels a position in a way that changes nothing in play.

    Attributes:
        observation: `[size]`. An observation indexed by it is that of the relabelled position.
        action: `[actions]`. It does the same for a mask, or for any other array over actions.
    """

    observation: NDArray[np.int64]
    action: NDArray[np.int64]

    def map_action(self, action: ArrayLike) -> NDArray[np.int64]:
        """Return what an `action`, or an array of them, becomes in the relabelled position."""
        return np.take(np.argsort(self.action), np.asarray(action))


class ReturnSpec(NamedTuple):
    """A ReturnSpec states what a game promises about its returns, and the fuzzer checks it.

    Attributes:
        zero_sum: Whether the seats' returns always sum to 0. A one-player game's do not.
        low: No seat ends a game with less. One that forfeits gets this, or -1 if that is less.
        high: No seat ends a game with more, unless another forfeits.
    """

    zero_sum: bool
    low: float = -math.inf
    high: float = math.inf


class TurnCounter(NamedTuple):
    """A TurnCounter declares a game's limit on its length, and where the turns are counted.

    Attributes:
        field: The name of the state's integer field that only counts completed turns, so that the
            solver can ignore it. It is None if the rules go by the count in other ways too.
        limit: The count at which the game is truncated, or the name of the `IntegerOption` that
            gives it, or None if there is no limit.
        matters_below: The rules may read a count that is less than this, as in an opening.
        limit_pays_nothing: Set it if a truncated game's returns are all 0, and a game that ends
            by its rules on the last turn is not truncated. The solver then skips checking this.
        countdown: The part of the observation in which `write_count` writes how many turns are
            left. With it, a network can play under any limit.
    """

    field: str | None
    limit: str | int | None
    matters_below: int = 0
    limit_pays_nothing: bool = False
    countdown: str | None = None


class Definition(ABC):
    """A Definition is a game's Python code. Pass a subclass of it to `kiddfly.register_game`.

    One instance is made for each loaded game, from `options` that have been checked one by one.
    Only `rules` must be given.

    Attributes:
        rules: The compiled rules. The game's id is `rules.name`.
        title: The game's name, for a person. By default it is the game's id.
        valid_options: Each option, by name.
        baselines: The folder of the policy `baseline`, with files named like `my_game_v0_2p.npz`.
        suites: The folder of the positions on which policies are graded, with files named like
            `my_game_v0_2p.json`.
        reward_options: The names of the options that change the rewards and nothing else. A
            search sets them as they were in its network's training, to match the network's values.
        win_options: The values of those options under which the returns say only who has won. Wins
            are counted by them, so that a tie-break counts under any rewards.
        training_options: The values of those options with which `kiddfly train` starts a new
            network, unless it is given others.
        points: The `@compiled` functions that a variant may replace, each under its own name.
        variant_of: The `Definition` from which `kiddfly.variant` made this one, or None.
        changes: The additions and the replacement rules that `kiddfly.variant` was given.
        seats_see_alike: Set it if an observation is meant to be the same for every seat. The fuzzer
            otherwise takes that for a mistake.
        num_players: The option `players`. A game that has no such option sets this on its class,
            unless it has two players.
        table: The read-only record that the rules are given.
    """

    rules: ClassVar[Rules]
    title: ClassVar[str]
    valid_options: ClassVar[Mapping[str, Option]] = {}
    baselines: ClassVar[Path | None] = None
    suites: ClassVar[Path | None] = None
    reward_options: ClassVar[tuple[str, ...]] = ()
    win_options: ClassVar[Mapping[str, Any]] = {}
    training_options: ClassVar[Mapping[str, Any]] = {}
    points: ClassVar[Sequence[Callable[..., Any]]] = ()
    variant_of: ClassVar[type["Definition"] | None] = None
    changes: ClassVar[tuple[Any, ...]] = ()
    seats_see_alike: ClassVar[bool] = False
    num_players: int = 2

    def __init_subclass__(cls, **others: Any) -> None:
        super().__init_subclass__(**others)
        if hasattr(cls, "rules") and not hasattr(cls, "title"):
            cls.title = cls.rules.name
        if "countdown" in vars(cls):  # ignored, it would weaken networks under other limits
            raise InputError("declare the countdown in the TurnCounter that turn_counter returns")
        for name, option in cls.valid_options.items():
            if not hasattr(option, "check"):
                raise InputError(f"the option {name} must be an Option, such as an IntegerOption")

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = options
        self.num_players = options.get("players", self.num_players)
        self._tables = np.zeros(1, self.rules.table_dtype)
        self.table: Record = self._tables[0]

    @classmethod
    def with_additions(cls, additions: Sequence[Any]) -> type["Definition"]:
        """Return a subclass with the `additions` that were given to `kiddfly.variant` as `add`."""
        raise InputError(f"nothing can be added to {cls.rules.name}; only its rules be replaced")

    def fill_table(self, table: Record) -> None:
        """Fill a zeroed `table` from the options. Raise InputError if they do not go together.

        By default each field gets the option of its name, and a choice as its place in the list.
        """
        for name in table.dtype.names or ():
            if (option := self.valid_options.get(name)) is None:
                raise InputError(
                    f"the table of {self.rules.name} has the field {name}, which is not an option, "
                    "so its Definition needs a fill_table"
                )
            value = self.options.get(name, 0)
            value = option.choices.index(value) if isinstance(option, ChoiceOption) else value
            table[name] = np.array(value).astype(table.dtype[name])
            if table.dtype[name].kind in "iu" and int(table[name]) != value:
                raise InputError(f"{name}={value} does not fit the table's {table.dtype[name]}")

    def action_texts(self) -> list[str]:
        """Return the text of each action, in order. By default it is the action's number."""
        return [f"action {action}" for action in range(self.rules.num_actions)]

    def outcome_texts(self) -> list[str]:
        """Return the text of each chance outcome, in order. By default it is its number."""
        return [f"outcome {outcome}" for outcome in range(self.rules.num_outcomes)]

    def write_position(self, state: Record) -> dict[str, str]:
        """Return the `state` as named fields, with no white space in them.

        By default they are the record's own fields, with their numbers.
        """
        return {name: write_numbers(field) for name, field in fields_of(state)}

    def read_position(self, fields: Mapping[str, str], state: Record) -> None:
        """Fill a zeroed `state` from the named `fields` of a position's text.

        Raise InputError for any value that is unsafe as an index. The rules' `refresh` and
        `check` run afterwards and do the rest. The default cannot know what is safe, so what it
        reads is played on for a while with every index checked, before it is accepted.
        """
        own = {name.lower(): field for name, field in fields_of(state)}
        refuse_unknown_fields(fields, own)
        for name, text in fields.items():
            read_numbers(name, text, own[name])

    def render(self, state: Record) -> str:
        """Return the `state` as text for a person."""
        return "\n".join(f"{key}: {value}" for key, value in self.write_position(state).items())

    def diagram(self, state: Record) -> str:
        """Return the `state` drawn in characters, for a terminal. By default it is `render`."""
        return self.render(state)

    def describe_action(self, state: Record, action: int) -> str:
        """Return an `action` that is legal in `state` in plain words, for a person who plays."""
        return self.action_texts()[action]

    def describe_outcome(self, state: Record, outcome: int) -> str:
        """Return a chance `outcome` that is possible in `state` in plain words."""
        return self.outcome_texts()[outcome]

    def events(self, step: Step) -> Iterable[Event]:
        """Return what a `step` brings about, in order, with the step itself first.

        Read it from the two positions, so as not to repeat the rules. If there is no event, a plain
        one names the step, and if a finished game has no "end", a plain one names the winner.
        """
        return ()

    def guide(self) -> Guide:
        """Return the game's rules in short and its options' plain names, for a person who plays."""
        return Guide()

    def draw_canvas(self, state: Record, overlay: Overlay) -> Canvas:
        """Draw the `state` and what the `overlay` asks for, for bitmaps, SVG and the browser alike.

        The canvas's width and height must be even, and depend only on the options. This method is
        optional, and is called only if the extra "draw" is installed.
        """
        raise NotImplementedError

    def draw(self, state: Record, overlay: Overlay) -> "Image":
        """Return the `state` as an RGB picture, with what the `overlay` asks for.

        By default it is the bitmap of `draw_canvas`. Override it to draw with Pillow yourself: the
        same rules hold for its size, and `State.svg` then embeds the bitmap.
        """
        return self.draw_canvas(state, overlay).finish()

    def panels(self, state: Record, overlay: Overlay) -> list[Panel]:
        """Return the `state` and the `overlay` in parts for the web page, with the board first.

        By default there is one, which holds the whole drawing.
        """
        return [Panel("", [drawing_of(self, state, overlay)])]

    def key(self) -> list[Entry]:
        """Return what each symbol in the drawing means, for the web page."""
        return []

    @classmethod
    def has_drawing(cls) -> bool:
        """Say whether the game has a `draw_canvas` or a `draw` of its own."""
        return cls.draw is not Definition.draw or cls.draw_canvas is not Definition.draw_canvas

    def final_info(self, state: Record) -> dict[str, Any]:
        """Return what to add to every agent's last info, when the game has ended in `state`."""
        return {}

    def holdings(self, states: NDArray[Any]) -> dict[str, NDArray[np.bool_]]:
        """Return things that a seat may hold, by which `rollouts` is to break down the wins.

        `states` is an array of n final states. Each name has an `[n, players]` array that says
        which seats hold that thing.
        """
        return {}

    def return_spec(self) -> ReturnSpec:
        """Return the kind of the game's returns, and their bounds under these options.

        By default they have no bounds, and sum to 0 if there are two players or more.
        """
        return ReturnSpec(zero_sum=self.num_players > 1)

    def num_scores(self) -> int:
        """Return how many scores the rules write: each seat's, then any rival's that they move."""
        return self.num_players

    def longest_game(self) -> tuple[int, int] | None:
        """Return upper bounds on a game's decisions and on its chance events, if there are any."""
        return None

    def turn_counter(self) -> TurnCounter | None:
        """Declare the limit on the game's length and the count of its turns, if it has those."""
        return None

    def td_settings(self) -> dict[str, float]:
        """Return the hyperparameters in which this game's `td` training differs from the usual."""
        return {}

    def constants(self) -> dict[str, ArrayLike]:
        """Return arrays, by name, that tell a network what no move changes, such as the board."""
        return {}

    def symmetries(self) -> list[Symmetry]:
        """List the game's symmetries, leaving out the identity."""
        return []

    def query(
        self, function: Callable[..., None], state: Record, argument: int, blank: Sequence[int]
    ) -> list[int]:
        """Ask the compiled rules something about a `state`, so that Python need not repeat them.

        The `@compiled` `function` is called with the state, the table, the `argument` and an int64
        array that starts as `blank`. This returns what it leaves in that array.
        """
        answers = np.array(blank, np.int64)
        states = np.frombuffer(bytearray(state.tobytes()), self.rules.state_dtype)
        run = kernel(self.rules, state_kernels.query, plug_in=function)
        run(states, self._tables, argument, answers)
        values: list[int] = answers.tolist()
        return values


def drawing_of(definition: Definition, state: Record, overlay: Overlay) -> "Canvas | Image":
    """The canvas, unless the game draws with Pillow itself."""
    is_canvas = type(definition).draw is Definition.draw
    return (definition.draw_canvas if is_canvas else definition.draw)(state, overlay)
