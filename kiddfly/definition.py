"""The Python side of a game: its options, its table and its notation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.engine import state_kernels
from kiddfly.engine.kernels import kernel
from kiddfly.engine.rules import Record, Rules
from kiddfly.options import Option

if TYPE_CHECKING:
    from PIL.Image import Image


class Symmetry(NamedTuple):
    """Index arrays: `observation[s.observation]` and `mask[s.action]` are the image's own.

    Any array over actions, such as a policy's probabilities, is indexed like the mask.
    """

    observation: NDArray[np.int64]
    action: NDArray[np.int64]

    def map_action(self, action: ArrayLike) -> NDArray[np.int64]:
        """What an action, or an array of them, becomes in the image."""
        return np.take(np.argsort(self.action), np.asarray(action))


class Overlay(NamedTuple):
    """What a picture shows besides the position."""

    status: str
    """The last line of the position's text."""
    caption: str
    previous: Record | None
    """An earlier position, from which the changes are to be marked."""
    probabilities: Mapping[int, float]
    """Of those legal actions that have any."""


class Definition(ABC):
    """Subclass this and pass the class to `kiddfly.register_game`.

    The game's id is `rules.name`. One instance is made for each loaded game, from options that
    have been checked one by one.
    """

    rules: ClassVar[Rules]
    title: ClassVar[str]
    valid_options: ClassVar[Mapping[str, Option]] = {}
    baselines: ClassVar[Path | None] = None
    """The folder of the policy `baseline`: weights files named like `my_game_v0_2p.npz`."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = options
        self.num_players: int = options.get("players", 2)
        self._tables = np.zeros(1, self.rules.table_dtype)
        self.table: Record = self._tables[0]

    @abstractmethod
    def fill_table(self, table: Record) -> None:
        """Fill a zeroed table from the options. Raise InputError if they do not go together."""

    @abstractmethod
    def action_texts(self) -> list[str]:
        """The text of each action, in order."""

    def outcome_texts(self) -> list[str]:
        """The text of each chance outcome, in order."""
        return []

    @abstractmethod
    def write_position(self, state: Record) -> dict[str, str]:
        """The state as named fields, with no white space in them."""

    @abstractmethod
    def read_position(self, fields: Mapping[str, str], state: Record) -> None:
        """Fill a zeroed state from named fields.

        Raise InputError for any value that is unsafe as an index. The rules' `refresh` and
        `check` run afterwards and do the rest.
        """

    def render(self, state: Record) -> str:
        """The state as text for a person."""
        return "\n".join(f"{key}: {value}" for key, value in self.write_position(state).items())

    def describe_action(self, state: Record, action: int) -> str:
        """A legal action in plain words, for a person who is playing."""
        return self.action_texts()[action]

    def draw(self, state: Record, overlay: Overlay) -> "Image":
        """The state as an RGB picture. Its size must be even, and depend only on the options.

        This is optional. Import Pillow or `kiddfly.drawing` inside it, as both need an extra.
        """
        raise NotImplementedError

    @classmethod
    def has_drawing(cls) -> bool:
        return cls.draw is not Definition.draw

    def final_info(self, state: Record) -> dict[str, Any]:
        """What to add to every agent's last `info`."""
        return {}

    def symmetries(self) -> list[Symmetry]:
        """All but the identity."""
        return []

    def query(
        self, function: Callable[..., None], state: Record, argument: int, blank: Sequence[int]
    ) -> list[int]:
        """Ask the compiled rules something, so that Python need not repeat them.

        Runs a `@compiled` `function(state, table, argument, answers)`, where `answers` is an int64
        array that starts as `blank`, and returns the answers.
        """
        answers = np.array(blank, np.int64)
        states = np.frombuffer(bytearray(state.tobytes()), self.rules.state_dtype)
        run = kernel(self.rules, state_kernels.query, plug_in=function)
        run(states, self._tables, argument, answers)
        values: list[int] = answers.tolist()
        return values
