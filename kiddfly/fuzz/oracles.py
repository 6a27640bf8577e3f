"""Checks written in Python, which follow a game after the compiled code has played it."""

import math
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from kiddfly.core.game import Game, State
from kiddfly.engine.rules import CHANCE, TERMINAL
from kiddfly.errors import InputError, shortened
from kiddfly.fuzz.checks import Finding, Source
from kiddfly.support.interrupts import checkpoint


class Reference(Protocol):
    """A Reference is an independent implementation of a game, which `fuzz` compares with the rules.

    This class is a protocol, so you need not subclass it. Each instance plays one game from its
    initial state, and names actions and chance outcomes by their texts. Besides the members below,
    it may have three optional methods.

    - `scores()` returns the scores, which are then compared.
    - `observation(seat)` returns a seat's whole observation, or a dict of some of its parts.
    - `compare(state)` is called with each State, and fails by raising or by returning False.
    """

    @property
    def player(self) -> int | str | None:
        """Return the seat to move, or "chance", or None once the game is over."""

    @property
    def truncated(self) -> bool:
        """Return whether the game was stopped by its limit on turns or rounds."""

    def legal(self) -> Iterable[str]:
        """Return the texts of the legal actions."""

    def chance(self) -> Mapping[str, Any]:
        """Map the text of each possible chance outcome to its probability."""

    def apply(self, text: str) -> None:
        """Play the action or chance outcome with this `text`."""

    def returns(self) -> Sequence[float]:
        """Return each seat's return, once the game is over."""


Invariant = Callable[[State], Any]
"""It fails by raising, or by returning something false other than None."""


class _Mismatch(Exception):
    """Its arguments are a cause and a detail."""


def _expect_same(subject: str, ours: Any, theirs: Any) -> None:
    if ours != theirs:
        raise _Mismatch(f"{subject} differ", f"kiddfly has {ours}, the reference has {theirs}")


def _expect_same_texts(subject: str, ours: Iterable[str], theirs: Iterable[str]) -> None:
    ours, theirs = set(ours), set(theirs)
    if ours != theirs:
        extra, lacking = sorted(ours - theirs), sorted(theirs - ours)
        detail = f"only kiddfly has {extra}, only the reference {lacking}"
        raise _Mismatch(f"{subject} differ", detail)


def _expect_close(subject: str, ours: Sequence[float], theirs: Sequence[float]) -> None:
    pairs = zip(ours, theirs, strict=False)
    if len(ours) != len(theirs) or not all(math.isclose(a, b, abs_tol=1e-9) for a, b in pairs):
        _expect_same(subject, list(ours), list(theirs))


def _holds(invariant: Invariant, state: State) -> None:
    verdict = invariant(state.clone())
    if verdict is not None and not verdict:
        raise _Mismatch(f"{getattr(invariant, '__name__', 'the invariant')} returned {verdict}", "")


def _compare_observations(state: State, seat: int, theirs: Any) -> None:
    split = state.game.split_observation
    ours = split(state.observation(seat))
    parts = theirs if isinstance(theirs, Mapping) else split(np.ravel(theirs))
    for name, values in parts.items():
        own, other = ours[name].ravel().tolist(), np.ravel(values).tolist()
        if own != other:
            detail = f"for seat {seat}, kiddfly has {own}, the reference has {other}"
            raise _Mismatch(f"the observations differ in the part {name}", shortened(detail, 600))


def _compare(state: State, reference: Any) -> None:
    player = state.current_player()
    actor = {CHANCE: "chance", TERMINAL: None}.get(player, player)
    _expect_same("the players to act", actor, reference.player)
    if player == CHANCE:
        texts, theirs = state.game.internal.outcome_texts, reference.chance()
        ours = {texts[outcome]: odds for outcome, odds in state.chance_outcomes()}
        _expect_same_texts("the chance outcomes", ours, theirs)
        _expect_close("the odds", list(ours.values()), [float(theirs[text]) for text in ours])
    elif player == TERMINAL:
        _expect_same("the truncation flags", state.is_truncated(), bool(reference.truncated))
        _expect_close("the returns", state.returns(), reference.returns())
    else:
        legal = [state.game.internal.action_texts[action] for action in state.legal_actions()]
        _expect_same_texts("the legal actions", legal, reference.legal())
    if hasattr(reference, "scores"):
        _expect_same("the scores", state.scores(), list(reference.scores()))
    for seat in range(state.game.num_players) if hasattr(reference, "observation") else ():
        _compare_observations(state, seat, reference.observation(seat))
    if hasattr(reference, "compare"):
        _holds(reference.compare, state)


def follow(
    game: Game,
    trace: Sequence[int],
    invariant: Invariant | None,
    new_reference: Callable[[Game], Reference] | None,
) -> Finding | None:
    """The first thing that the invariant or the reference objects to."""
    state, text = game.new_initial_state(), None
    try:
        reference = None if new_reference is None else new_reference(game)
    except Exception as error:
        raise InputError(f"the reference cannot be made for {game}: {error!r}") from error
    for steps in range(len(trace) + 1):
        checkpoint()
        if steps:
            action = max(trace[steps - 1], ~trace[steps - 1])
            text = state.action_to_string(action)
            state.apply_action(action)
        try:
            found_by = "reference"
            if reference is not None:
                if text is not None:
                    reference.apply(text)
                _compare(state, reference)
            found_by = "your invariant"
            if invariant is not None:
                _holds(invariant, state)
        except _Mismatch as mismatch:
            return Finding(Source.ORACLE, mismatch.args[0], mismatch.args[1], steps, found_by)
        except (Exception, SystemExit) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__} in {place.name}, line {place.lineno}"
            return Finding(Source.ORACLE, cause, str(error) or place.line or "", steps, found_by)
    return None
