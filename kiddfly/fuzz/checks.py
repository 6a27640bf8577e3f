"""What a check has found, and the cross-checks.

Those compare positions with one another and with their texts. They run in Python, on positions that
have passed the compiled checks, and only in a sample of the games.
"""

from collections import Counter
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.interpreter import interpreted
from kiddfly.core.definition import Definition
from kiddfly.core.game import Game, State, StateBatch
from kiddfly.engine import state_kernels
from kiddfly.engine.entities import require_present
from kiddfly.engine.kernels import Floats, States, Tables
from kiddfly.engine.rules import Rules, rules
from kiddfly.errors import InputError, RuleError
from kiddfly.storage.positions import fields_of
from kiddfly.support.arrays import byte_rows
from kiddfly.support.importing import Place, place_of, raised_at, shipped_packages
from kiddfly.support.text import listed

_NO_ROUND_TRIP = "a position's text does not load back as that position"


class Source(Enum):
    """The kind of check that has failed, which decides how the failure is shrunk and reported."""

    COMPILED = auto()
    RAISED = auto()
    LOOP = auto()
    ENDLESS = auto()
    CROSS_CHECK = auto()
    ORACLE = auto()


class Finding(NamedTuple):
    source: Source
    cause: str
    """What stays the same as a failure is shrunk."""
    detail: str
    steps: int
    found_by: str = "invariants"
    place: Place | None = None

    def message(self) -> str:
        text = ": ".join(filter(None, [self.cause, self.detail]))
        return text if self.place is None else f"{text}\n{self.place.with_cause('')}".rstrip()


def differing_fields(first: NDArray[Any], second: NDArray[Any]) -> str:
    """Of two arrays of one record."""
    pairs = zip(fields_of(first), fields_of(second), strict=True)
    return listed(name for (name, one), (_, other) in pairs if one.tobytes() != other.tobytes())


def _result_of_returns(states: States, tables: Tables, out: Floats) -> Any:
    return rules.returns(states[0], tables[0], out)


@cache
def _returns_in_python(own: Rules) -> Any:
    return interpreted(own, _result_of_returns)


def _found(cause: str, detail: str, steps: int, place: Place | None = None) -> Finding:
    return Finding(Source.CROSS_CHECK, cause, detail, steps, place=place)


class CrossChecks:
    """It remembers what it has seen of one game's positions. Making one compiles its kernels."""

    def __init__(self, game: Game) -> None:
        self._game, self._compiled = game, game.internal
        nothing = StateBatch(game, self._compiled.blank_states(0))
        _ = nothing.observe(), nothing.legal_actions_mask(), nothing.returns()
        # Those that ship have tests of their own, and are slow to compile with bounds checks.
        package = str(game.rules.describe.__module__).partition(".")[0]
        self._describes = bool(game.rules.description) and package not in shipped_packages()
        if self._describes:
            nothing.describe()
        self._has_own_text = type(game.definition).write_position is not Definition.write_position
        if not self._compiled.has_default_reader:
            self._has_own_text = True
            self._compiled.kernel(state_kernels.refresh_and_check)
        self._texts, _ = self._compiled.action_texts, self._compiled.outcome_texts  # both checked
        repeated = [text for text, count in Counter(self._texts).items() if count > 1]
        self._namesakes = {t: np.flatnonzero(np.array(self._texts) == t) for t in repeated}
        self._seen: dict[int, tuple[bytes, bytes]] = {}
        """By the hash of a mover's observation: the mask, and the position."""
        self.forget_texts()

    def forget_texts(self) -> None:
        self._bits_tried = np.zeros(2 * self._game.rules.state_dtype.itemsize, np.uint8)

    def examine(self, positions: NDArray[Any], is_whole: bool, first: int = 0) -> Finding | None:
        """`positions` are a game's, of which those before `first` have been examined already."""
        new = positions[first:]
        if (
            finding := self._check_texts(new)
            or self._check_masks(new)
            or self._check_descriptions(new)
        ):
            return finding._replace(steps=first + finding.steps)
        return self._check_whole_game(positions) if is_whole else None

    def _novel(self, positions: NDArray[Any]) -> list[int]:
        """Those in which some bit has a value for the first time. Text is too slow to try all."""
        rows = byte_rows(positions).view(np.uint8)
        tried = np.bitwise_or.accumulate(np.vstack([self._bits_tried, np.hstack([rows, ~rows])]))
        self._bits_tried = tried[-1]
        return np.flatnonzero((tried[1:] != tried[:-1]).any(axis=1)).tolist()

    def _check_texts(self, positions: NDArray[Any]) -> Finding | None:
        for step in self._novel(positions) if self._has_own_text else ():
            position = positions[step : step + 1]
            try:
                text = State(self._game, position).to_text()
                loaded = self._compiled.read_position(text).records
            except RuleError:
                raise
            except InputError as error:
                return _found(_NO_ROUND_TRIP, str(error), step)
            except Exception as error:
                return _found(_NO_ROUND_TRIP, repr(error), step, raised_at(error))
            if loaded.tobytes() != position.tobytes():
                detail = f"{differing_fields(position, loaded)} came back changed from `{text}`"
                return _found(_NO_ROUND_TRIP, detail, step)
        return None

    def _check_masks(self, positions: NDArray[Any]) -> Finding | None:
        states = StateBatch(self._game, positions)
        masks, views = states.legal_actions_mask(), states.observe()
        for text, actions in self._namesakes.items():
            if steps := np.flatnonzero(masks[:, actions].sum(axis=1) > 1).tolist():
                cause = "two legal actions have the same text, so a record could not say which"
                return _found(cause, text, steps[0])
        for step in np.flatnonzero(masks.any(axis=1)).tolist():
            own = masks[step].tobytes(), positions[step].tobytes()
            mask, other = self._seen.setdefault(hash(views[step].tobytes()), own)
            if mask != own[0]:
                differing = np.flatnonzero(np.frombuffer(mask, np.int8) != masks[step])
                twin = np.frombuffer(bytearray(other), positions.dtype)
                detail = (
                    f"they differ in {differing_fields(positions[step : step + 1], twin)}, and "
                    f"just one allows {listed(self._texts[action] for action in differing[:3])}. "
                    f"The other is `{State(self._game, twin).to_text()}`"
                )
                cause = "two positions with different legal actions look the same to their movers"
                return _found(cause, detail, step)
        return None

    def _check_descriptions(self, positions: NDArray[Any]) -> Finding | None:
        """A position is tried alone only once the whole game has failed, to find the step."""
        if not (self._describes and self._fault_in_descriptions(positions)):
            return None
        for step in range(len(positions)):
            if cause := self._fault_in_descriptions(positions[step : step + 1]):
                return _found(cause, "", step, place_of(self._game.rules.describe))
        return None

    def _fault_in_descriptions(self, positions: NDArray[Any]) -> str | None:
        try:
            for seat in range(self._game.num_players):
                require_present(StateBatch(self._game, positions).describe(player=seat))
        except IndexError:
            return "an array index is out of bounds in describe"
        except RuleError:
            raise
        except InputError as error:
            return str(error)
        return None

    def _check_whole_game(self, positions: NDArray[Any]) -> Finding | None:
        game, states, steps = self._game, StateBatch(self._game, positions), len(positions) - 1
        if not (returns := states.returns([steps])[0]).any():
            result = _returns_in_python(game.rules)(positions[-1:], self._compiled.tables, returns)
            if result is not None and np.any(result):
                cause = "returns gives its values back, but must write them into out"
                return _found(cause, "", steps, place_of(game.rules.returns))
        if np.ptp(returns) and not game.definition.seats_see_alike:
            views = {states.observe(player=seat).tobytes() for seat in range(game.num_players)}
            if len(views) == 1:
                cause = "observe shows every seat the same, all through a game with a winner"
                hint = "show it from the observer's seat, or set seats_see_alike in the Definition"
                return _found(cause, hint, steps, place_of(game.rules.observe))
        return None
