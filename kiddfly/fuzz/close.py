"""The close checks, which compare positions with one another and with their texts.

They run in Python, on positions that have passed the compiled checks, and only in some games.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.interpreter import interpreted
from kiddfly.core.compiled import RawState
from kiddfly.core.definition import Definition
from kiddfly.core.game import Game
from kiddfly.engine import state_kernels
from kiddfly.engine.kernels import Floats, States, Tables
from kiddfly.engine.rules import Rules, rules
from kiddfly.errors import InputError, RuleError
from kiddfly.fuzz.findings import Finding, Source, differing_fields
from kiddfly.support.places import place_of, raised_at
from kiddfly.support.text import listed

_NO_ROUND_TRIP = "a position's text does not load back as that position"


def _result_of_returns(states: States, tables: Tables, out: Floats) -> Any:
    return rules.returns(states[0], tables[0], out)


@cache
def _returns_in_python(own: Rules) -> Any:
    return interpreted(own, _result_of_returns)


def _namesakes(texts: list[str]) -> dict[str, list[int]]:
    repeated = [text for text, count in Counter(texts).items() if count > 1]
    return {text: [n for n, own in enumerate(texts) if own == text] for text in repeated}


class CloseChecks:
    """It remembers what it has seen of one game's positions."""

    def __init__(self, game: Game) -> None:
        self._game, self._compiled = game, game.internal
        self._observe = self._compiled.kernel(state_kernels.observe)
        self._write_masks = self._compiled.kernel(state_kernels.write_masks)
        self._write_returns = self._compiled.kernel(state_kernels.write_returns)
        writer = type(self._compiled.definition).write_position
        self._has_own_text = (
            writer is not Definition.write_position or not self._compiled.has_default_reader
        )
        self._namesakes = _namesakes(self._compiled.action_texts)
        _ = self._compiled.outcome_texts  # which checks them
        if not self._compiled.has_default_reader:
            self._compiled.kernel(state_kernels.refresh_and_check)
        self._looks: dict[int, tuple[bytes, bytes]] = {}
        """By the hash of a mover's observation: the mask, and the position."""
        self.forget_texts()

    def forget_texts(self) -> None:
        self._bits_tried = np.zeros(2 * self._compiled.rules.state_dtype.itemsize, np.uint8)

    def examine(self, positions: NDArray[Any], is_whole: bool, first: int = 0) -> Finding | None:
        """`positions` are a game's, of which those before `first` have been examined already."""
        new = positions[first:]
        if finding := self._check_texts(new) or self._check_looks(new):
            return finding._replace(steps=first + finding.steps)
        return self._check_whole_game(positions) if is_whole else None

    def _text(self, position: NDArray[Any]) -> str:
        return self._compiled.write_position(RawState(position, None))

    def _novel(self, positions: NDArray[Any]) -> Iterator[int]:
        """Those in which some bit has a value for the first time. Text is too slow to try all."""
        rows = positions.view(np.uint8).reshape(len(positions), positions.itemsize)
        tried = np.bitwise_or.accumulate(np.vstack([self._bits_tried, np.hstack([rows, ~rows])]))
        self._bits_tried = tried[-1]
        return iter(np.flatnonzero((tried[1:] != tried[:-1]).any(axis=1)).tolist())

    def _check_texts(self, positions: NDArray[Any]) -> Finding | None:
        for step in self._novel(positions) if self._has_own_text else ():
            position = positions[step : step + 1]
            try:
                text = self._text(position)
                loaded = self._compiled.read_position(text).records
            except RuleError:
                raise
            except InputError as error:
                return Finding(Source.CLOSE, _NO_ROUND_TRIP, str(error), step)
            except Exception as error:
                return Finding(
                    Source.CLOSE, _NO_ROUND_TRIP, repr(error), step, place=raised_at(error)
                )
            if loaded.tobytes() != position.tobytes():
                detail = f"{differing_fields(position, loaded)} came back changed from `{text}`"
                return Finding(Source.CLOSE, _NO_ROUND_TRIP, detail, step)
        return None

    def _rows(self, positions: NDArray[Any]) -> tuple[Any, Any, Any, Any]:
        """The first arguments of a batch kernel."""
        count = len(positions)
        return positions, self._compiled.tables, np.zeros(count, np.int64), np.arange(count)

    def _views(self, positions: NDArray[Any], seat: int) -> NDArray[Any]:
        views = np.zeros(len(positions), self._compiled.rules.view_dtype)
        self._observe(*self._rows(positions), np.full(len(positions), seat), views)
        return views

    def _check_looks(self, positions: NDArray[Any]) -> Finding | None:
        masks = np.zeros(len(positions), self._compiled.rules.mask_dtype)
        self._write_masks(*self._rows(positions), masks)
        for text, actions in self._namesakes.items():
            if steps := np.flatnonzero(masks["legal"][:, actions].sum(axis=1) > 1).tolist():
                cause = "two legal actions have the same text, so a record could not say which"
                return Finding(Source.CLOSE, cause, text, steps[0])
        views = self._views(positions, state_kernels.PLAYER_TO_MOVE)
        for step in np.flatnonzero(masks["legal"].any(axis=1)).tolist():
            own = masks[step].tobytes(), positions[step].tobytes()
            mask, other = self._looks.setdefault(hash(views[step].tobytes()), own)
            if mask != own[0]:
                differing = np.flatnonzero(np.frombuffer(mask, np.int8) != masks["legal"][step])
                texts = listed(self._compiled.action_texts[action] for action in differing[:3])
                twin = np.frombuffer(bytearray(other), positions.dtype)
                detail = (
                    f"they differ in {differing_fields(positions[step : step + 1], twin)}, and "
                    f"just one allows {texts}. The other is `{self._text(twin)}`"
                )
                cause = "two positions with different legal actions look the same to their movers"
                return Finding(Source.CLOSE, cause, detail, step)
        return None

    def _check_whole_game(self, positions: NDArray[Any]) -> Finding | None:
        own, last, steps = self._compiled.rules, positions[-1:], len(positions) - 1
        returns = np.zeros((1, self._game.num_players))
        self._write_returns(*self._rows(last), returns)
        if not returns.any():
            result = _returns_in_python(own)(last, self._compiled.tables, returns[0])
            if result is not None and np.any(result):
                cause = "returns gives its values back, but must write them into out"
                return Finding(Source.CLOSE, cause, "", steps, place=place_of(own.returns))
        if np.ptp(returns) and not self._compiled.definition.seats_see_alike:
            seats = range(self._game.num_players)
            if len({self._views(positions, seat).tobytes() for seat in seats}) == 1:
                cause = "observe shows every seat the same, all through a game with a winner"
                detail = (
                    "show it from the observer's seat, or set seats_see_alike in the Definition"
                )
                return Finding(Source.CLOSE, cause, detail, steps, place=place_of(own.observe))
        return None
