"""This makes OpenSpiel's Connect Four a reference for the fuzzer, which compares every step.

pip install ".[openspiel]" examples/connect_four
kiddfly fuzz connect_four_v0 --reference open_spiel_reference:OpenSpielReference
"""

import numpy as np
import pyspiel
from numpy.typing import NDArray

import kiddfly


class OpenSpielReference:
    """This is one game of OpenSpiel's `connect_four`, as a `kiddfly.fuzz.Reference`."""

    truncated = False

    def __init__(self, game: kiddfly.Game) -> None:
        self.state = pyspiel.load_game("connect_four").new_initial_state()

    @property
    def player(self) -> int | None:
        return None if self.state.is_terminal() else int(self.state.current_player())

    def legal(self) -> list[str]:
        return [f"drop {column}" for column in self.state.legal_actions()]

    def chance(self) -> dict[str, float]:
        return {}

    def apply(self, text: str) -> None:
        self.state.apply_action(int(text.removeprefix("drop ")))

    def returns(self) -> list[float]:
        return list(self.state.returns())

    def ending(self) -> str | None:
        if not self.state.is_terminal():
            return None
        return "four in a line" if any(self.returns()) else "full board"

    def discs(self) -> NDArray[np.float64]:
        """Return seat 0's plane of OpenSpiel's observation tensor, and then seat 1's."""
        # Only seat 1's tensor has its planes in this order in both OpenSpiel 1.6 and 2.0.
        first, second, _empty = np.reshape(self.state.observation_tensor(1), (3, -1))
        return np.array([first, second])

    def observation(self, seat: int) -> NDArray[np.float64]:
        return self.discs()[[seat, 1 - seat]]

    def compare(self, ours: kiddfly.State) -> None:
        """Compare what the fuzzer does not: the ending and the action numbers."""
        expect_same("the endings", ours.ending(), self.ending())
        expect_same("the action numbers", ours.legal_actions(), self.state.legal_actions())


def expect_same(subject: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        raise AssertionError(f"{subject} differ: kiddfly has {ours}, OpenSpiel has {theirs}")
