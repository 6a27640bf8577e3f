"""What a check has found, and the cross-checks.

Those compare positions with one another and with their texts. They run mostly in Python, on
positions that have passed the compiled checks, and only in a sample of the games.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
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
from kiddfly.fuzz.fingerprints import Fingerprints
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


class Stretch(NamedTuple):
    """A game, or a branch off one, which begins with the position after `first` steps."""

    first: int
    steps: int
    is_over: bool
    has_paid: bool
    has_winner: bool


class CrossChecks:
    """It remembers what it has seen of one game's positions. Making one compiles its kernels."""

    def __init__(self, game: Game, checked: bool) -> None:
        self._game, self._compiled = game, game.internal
        self._fingerprints = Fingerprints(game, checked)
        nothing = StateBatch(game, self._compiled.blank_states(0))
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
        if self._namesakes:
            nothing.legal_actions_mask()
        self._mask_of: dict[int, int] = {}
        """For the fingerprint of a mover's observation, that of the legal actions."""
        self._seen: list[tuple[list[int], NDArray[Any]]] = []
        """The fingerprints that are keys there, and the positions that they were taken of."""
        self.forget_texts()

    def forget_texts(self) -> None:
        self._bits_tried = np.zeros((2, self._game.rules.state_dtype.itemsize), np.uint8)
        """Those that have been 1, and those that have been 0."""

    def examine(
        self, positions: NDArray[Any], stretches: Sequence[Stretch], trunk: NDArray[Any]
    ) -> Iterator[Finding | None]:
        """What is wrong with each stretch of the `positions`. Any earlier ones are in `trunk`."""
        novel = self._novel(positions) if self._has_own_text else []
        views, masks = self._fingerprints.of_movers(positions)
        end = 0
        for stretch in stretches:
            start, end = end, end + stretch.steps - stretch.first + 1
            own = positions[start:end]
            finding = (
                self._check_texts(own, [row - start for row in novel if start <= row < end])
                or self._check_namesakes(own)
                or self._check_masks(own, views[start:end], masks[start:end])
                or self._check_descriptions(own)
            )
            if finding:
                yield finding._replace(steps=stretch.first + finding.steps)
            elif stretch.is_over:
                yield self._check_whole_game(trunk[: stretch.first], own, stretch)
            else:
                yield None

    def _novel(self, positions: NDArray[Any]) -> list[int]:
        """Those in which some bit has a value for the first time. Text is too slow to try all."""
        rows, earlier = byte_rows(positions).view(np.uint8), self._bits_tried
        self._bits_tried = earlier | (np.bitwise_or.reduce(rows), ~np.bitwise_and.reduce(rows))
        if self._bits_tried.tobytes() == earlier.tobytes():
            return []
        is_new = (self._bits_tried != earlier).any(axis=0)
        rows, known = rows[:, is_new], earlier[:, is_new].ravel()
        tried = np.bitwise_or.accumulate(np.vstack([known, np.hstack([rows, ~rows])]))
        return np.flatnonzero((tried[1:] != tried[:-1]).any(axis=1)).tolist()

    def _check_texts(self, positions: NDArray[Any], steps: list[int]) -> Finding | None:
        for step in steps:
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

    def _masks(self, positions: NDArray[Any]) -> NDArray[np.int8]:
        return StateBatch(self._game, positions).legal_actions_mask()

    def _check_namesakes(self, positions: NDArray[Any]) -> Finding | None:
        if not self._namesakes:
            return None
        masks = self._masks(positions)
        for text, actions in self._namesakes.items():
            if steps := np.flatnonzero(masks[:, actions].sum(axis=1) > 1).tolist():
                cause = "two legal actions have the same text, so a record could not say which"
                return _found(cause, text, steps[0])
        return None

    def _check_masks(
        self, positions: NDArray[Any], views: list[int], masks: list[int]
    ) -> Finding | None:
        remember = self._mask_of.setdefault
        for step, mask in enumerate(masks):
            if remember(views[step], mask) != mask:
                self._seen.append((views[:step], positions))
                cause = "two positions with different legal actions look the same to their movers"
                return _found(cause, self._contrast(positions[step : step + 1], views[step]), step)
        self._seen.append((views, positions))
        return None

    def _contrast(self, position: NDArray[Any], view: int) -> str:
        twin = next(seen[views.index(view) :][:1] for views, seen in self._seen if view in views)
        differing = np.flatnonzero(self._masks(position) != self._masks(twin))
        return (
            f"they differ in {differing_fields(position, twin)}, and "
            f"just one allows {listed(self._texts[action] for action in differing[:3])}. "
            f"The other is `{State(self._game, twin).to_text()}`"
        )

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

    def _check_whole_game(
        self, earlier: NDArray[Any], positions: NDArray[Any], stretch: Stretch
    ) -> Finding | None:
        game, last = self._game, positions[-1:]
        if not stretch.has_paid:
            returns = np.zeros(game.num_players)
            result = _returns_in_python(game.rules)(last, self._compiled.tables, returns)
            if result is not None and np.any(result):
                cause = "returns gives its values back, but must write them into out"
                return _found(cause, "", stretch.steps, place_of(game.rules.returns))
        should_differ = stretch.has_winner and not game.definition.seats_see_alike
        # The last position nearly always settles it.
        if should_differ and all(map(self._looks_alike, (last, positions, earlier))):
            cause = "observe shows every seat the same, all through a game with a winner"
            hint = "show it from the observer's seat, or set seats_see_alike in the Definition"
            return _found(cause, hint, stretch.steps, place_of(game.rules.observe))
        return None

    def _looks_alike(self, positions: NDArray[Any]) -> bool:
        seats = range(self._game.num_players)
        first, *others = (self._fingerprints.of_views(positions, seat) for seat in seats)
        return all(views == first for views in others)
