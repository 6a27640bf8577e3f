"""The internal interface: what kiddfly's own modules know of a game, and its users need not.

It is reached through the attribute `internal` of a public object, which any release may change.
"""

import math
from collections.abc import Callable
from functools import cache, cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.definition import Definition, ReturnSpec
from kiddfly.core.options import usual_values
from kiddfly.core.registry import related_ids
from kiddfly.engine import state_kernels
from kiddfly.engine.kernels import Kernel, kernel
from kiddfly.errors import EndlessLoop, InputError, RuleError
from kiddfly.storage.positions import read_number, split_position
from kiddfly.support.checks import whole_number
from kiddfly.support.importing import place_of


class RawState(NamedTuple):
    """`State.internal`: an array of one record, and the seat that forfeited, if one did."""

    records: NDArray[Any]
    forfeiter: int | None


def _checked_return_spec(definition: Definition) -> ReturnSpec:
    spec, name = definition.return_spec(), definition.rules.name
    if not isinstance(spec, ReturnSpec):
        raise InputError(f"return_spec of {name} must give a ReturnSpec, not {spec!r}")
    if not (all(isinstance(bound, Real) for bound in spec[1:]) and spec.low < spec.high):
        raise InputError(f"the returns of {name} need a low bound below the high one, not {spec}")
    if spec.zero_sum and not (definition.num_players > 1 and spec.low < 0 < spec.high):
        raise InputError(
            f"the returns of {name} cannot be zero-sum: that takes two players or more, "
            "and bounds on either side of 0"
        )
    return ReturnSpec(bool(spec.zero_sum), float(spec.low), float(spec.high))


@cache
def _each_alone(count: int) -> list[NDArray[np.int64]]:
    """An array for each action or outcome, which takes longer to make than to play."""
    return list(np.arange(count, dtype=np.int64)[:, None])


class CompiledGame:
    """`Game.internal`: the rules, the table that they read, and their kernels."""

    def __init__(self, definition: Definition) -> None:
        self.definition, self.rules = definition, definition.rules
        self.tables: NDArray[Any] = definition.table.base  # the array of that one record
        players = whole_number(f"num_players of {self.rules.name}", definition.num_players, 1)
        scores = definition.num_scores()
        self.num_scores = whole_number(f"num_scores of {self.rules.name}", scores, players)
        self.return_spec = _checked_return_spec(definition)
        self.moves = _each_alone(max(self.rules.num_actions, self.rules.num_outcomes))
        self._kernels: dict[Callable[..., Any], Any] = {}

    def kernel(self, function: Kernel, *, threads: bool = False) -> Kernel:
        loaded: Kernel | None = self._kernels.get(function)
        if loaded is None:
            loaded = self._kernels[function] = kernel(self.rules, function, threads=threads)
        return loaded

    def blank_states(self, count: int) -> NDArray[Any]:
        return np.zeros(count, self.rules.state_dtype)

    @cached_property
    def pays_early(self) -> bool:
        return self.kernel(state_kernels.pays_early)(self.tables)

    def forfeit_rewards(self, offender: int, so_far: float) -> list[float]:
        """They bring the offender's return from what it is `so_far` to the lowest that there is."""
        players, (zero_sum, low, _) = self.definition.num_players, self.return_spec
        penalty = min(low, -1.0) - so_far if low > -math.inf else -1.0
        windfall = -penalty / (players - 1) if zero_sum else 0.0
        return [penalty if seat == offender else windfall for seat in range(players)]

    @cached_property
    def action_texts(self) -> list[str]:
        return self._texts("action_texts", self.rules.num_actions)

    @cached_property
    def outcome_texts(self) -> list[str]:
        return self._texts("outcome_texts", self.rules.num_outcomes)

    def _texts(self, name: str, count: int) -> list[str]:
        if not callable(method := getattr(self.definition, name)):
            raise RuleError(f"{name} of {self.rules.name} must be a method that returns the texts")
        if len(texts := list(map(str, method()))) < count:
            cause = f"{name} must give {count} texts, not {len(texts)}"
            raise RuleError(place_of(method).with_cause(cause))
        return texts

    @cached_property
    def options_in_force(self) -> dict[str, Any]:
        """The options, with the usual value of any override that was not given."""
        options = self.definition.options
        return {**usual_values(self.definition.valid_options, options), **options}

    def observation_highs(self) -> NDArray[np.int8]:
        parts = self.rules.observation
        highs = np.array([part.high for part in parts], np.int8)
        return np.repeat(highs, [math.prod(part.shape) for part in parts])

    def write_position(self, state: RawState) -> str:
        fields = self.definition.write_position(state.records[0])
        if state.forfeiter is not None:
            fields["forfeit"] = str(state.forfeiter)
        return " ".join([self.rules.name, *[f"{key}={value}" for key, value in fields.items()]])

    def problem_text(self, code: int) -> str:
        return self.rules.problems.get(code, f"check gave {code}")

    @property
    def has_default_reader(self) -> bool:
        return type(self.definition).read_position is Definition.read_position

    def _problem_in(self, records: NDArray[Any]) -> int:
        if not self.has_default_reader:
            return self.kernel(state_kernels.refresh_and_check)(records, self.tables)
        try_out = kernel(self.rules, state_kernels.refresh_and_try_out, checked=True, watched=True)
        views, returns = np.zeros(1, self.rules.view_dtype), np.zeros(self.definition.num_players)
        descriptions = np.zeros(1, self.rules.description_dtype)
        try:
            problem = try_out(records, self.tables, views, descriptions, returns)
        except (IndexError, EndlessLoop) as error:
            raise InputError(f"the rules cannot play on from it: {error.args[0]}") from None
        if problem == state_kernels.UNPLAYABLE:
            raise InputError("it leads to a position in which nobody can act")
        return problem

    def read_position(self, text: str) -> RawState:
        if not isinstance(text, str):
            raise InputError(f"a position is a State or its text, not {text!r}")
        records = self.blank_states(1)
        try:
            fields = split_position(self.rules.name, text, related_ids(type(self.definition)))
            forfeit = fields.pop("forfeit", None)
            self.definition.read_position(fields, records[0])
            if problem := self._problem_in(records):
                raise InputError(self.problem_text(problem))
            if forfeit is None:
                return RawState(records, None)
            forfeiter = read_number("forfeit", forfeit, 0, self.definition.num_players - 1)
            if forfeiter != self.kernel(state_kernels.current_player)(records):
                raise InputError("only the player to move can forfeit")
            return RawState(records, forfeiter)
        except RuleError:
            raise
        except InputError as error:
            raise InputError(f"not a valid {self.rules.name} position: {error}") from None
