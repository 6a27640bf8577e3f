"""One position, with OpenSpiel's method names and explicit chance."""

import hashlib
import io
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.definition import Overlay
from kiddfly.engine import state_kernels
from kiddfly.engine.rules import CHANCE, TERMINAL
from kiddfly.errors import IllegalActionError, InputError
from kiddfly.positions import write_position
from kiddfly.support.arrays import copy_records
from kiddfly.support.checks import as_integer, missing_extra, whole_number
from kiddfly.support.text import listed, plain_word

if TYPE_CHECKING:
    from PIL.Image import Image

    from kiddfly.game import Game

FORFEIT = "forfeit"


def forfeit_rewards(players: int, offender: int) -> list[float]:
    return [-1.0 if seat == offender else 1 / (players - 1) for seat in range(players)]


def has_pillow() -> bool:
    return find_spec("PIL") is not None


def _restore_state(game: "Game", text: str, earlier_returns: list[float] | None) -> "State":
    """Pickles name this function. They hold text, which outlives any change to the record."""
    state = game.state_from_text(text)
    state._earlier_returns = earlier_returns
    return state


def _comparable(text: str) -> str:
    return plain_word(text).replace("_", "")


class State:
    """A position. It holds no randomness: at a chance node, the caller chooses the outcome.

    Get one from `Game.new_initial_state` or `Game.state_from_text`. Equality and the hash follow
    the position, so do not apply an action to a State that is in use as a key.
    """

    __slots__ = ("_earlier_returns", "_forfeiter", "_game", "_records")

    def __init__(self, game: "Game", records: NDArray[Any], forfeiter: int | None = None) -> None:
        self._game = game
        self._records = records
        self._forfeiter = forfeiter
        self._earlier_returns: list[float] | None = None

    @property
    def game(self) -> "Game":
        return self._game

    def _run(self, function: Any, *arguments: Any) -> Any:
        return self._game._kernel(function)(self._records, self._game._tables, *arguments)

    def current_player(self) -> int:
        """The seat to move, or `kiddfly.CHANCE`, or `kiddfly.TERMINAL`."""
        if self._forfeiter is not None:
            return TERMINAL
        return self._game._kernel(state_kernels.current_player)(self._records)

    def is_chance_node(self) -> bool:
        return self.current_player() == CHANCE

    def is_terminal(self) -> bool:
        """Whether the game is over, by its rules or by its limit."""
        return self.current_player() == TERMINAL

    def is_truncated(self) -> bool:
        """Whether the game was stopped by its limit."""
        return self._game._kernel(state_kernels.is_truncated)(self._records)

    def ending(self) -> str | None:
        """How the game ended, in a few words. None until it has."""
        if self._forfeiter is not None:
            return FORFEIT
        if not self.is_terminal():
            return None
        return self._game._rules.endings[self._run(state_kernels.ending)]

    def legal_actions(self) -> list[int]:
        """The legal actions in order; at a chance node, the possible outcomes."""
        actions: list[int] = self.legal_actions_mask().nonzero()[0].tolist()
        return actions

    def legal_actions_mask(self) -> NDArray[np.int8]:
        """1 for each legal action; at a chance node, for each possible outcome."""
        if self.is_chance_node():
            return (self._tickets() > 0).astype(np.int8)
        masks = np.zeros(1, self._game._rules.mask_dtype)
        if self._forfeiter is None:
            self._run(state_kernels.write_mask, masks)
        return masks.view(np.int8)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """Each possible outcome with its probability. Empty unless this is a chance node."""
        if not self.is_chance_node():
            return []
        tickets = self._tickets().tolist()
        total = sum(tickets)
        return [(outcome, count / total) for outcome, count in enumerate(tickets) if count]

    def _tickets(self) -> NDArray[np.int64]:
        tickets = np.zeros(self._game._rules.num_outcomes, np.int64)
        self._run(state_kernels.count_outcomes, tickets)
        return tickets

    def _texts(self) -> list[str]:
        return self._game._outcome_texts if self.is_chance_node() else self._game._action_texts

    def action_to_string(self, action: int) -> str:
        """The text of an action, legal or not; at a chance node, of an outcome."""
        texts, number = self._texts(), as_integer(action)
        if number is None or not 0 <= number < len(texts):
            raise self._illegal(action)
        return texts[number]

    def string_to_action(self, text: str) -> int:
        """The legal action with this text. Letter case and spaces do not matter."""
        if isinstance(text, str):
            texts, legal = self._texts(), self.legal_actions()
            for spelling in (str, _comparable):
                wanted = spelling(text)
                for action in legal:
                    if spelling(texts[action]) == wanted:
                        return action
        raise self._refusal(f"{text!r} is not legal here")

    def apply_action(self, action: int) -> None:
        """Play an action or a chance outcome. An illegal one raises and changes nothing."""
        number = action if type(action) is int else as_integer(action)
        if number is None or self._forfeiter is not None or not 0 <= number < len(self._texts()):
            raise self._illegal(action)
        earlier_returns = self.returns()
        if self.is_chance_node():
            if not self._tickets()[number]:
                raise self._illegal(action)
            self._run(state_kernels.apply_outcome, number)
        elif not self._run(state_kernels.apply_if_legal, number):
            raise self._illegal(action)
        self._earlier_returns = earlier_returns

    def _illegal(self, action: object) -> IllegalActionError:
        texts, number = self._texts(), as_integer(action)
        if number is None:
            return self._refusal(f"action {action!r} is not an integer")
        if not 0 <= number < len(texts):
            return self._refusal(f"action {number} is out of range (0 to {len(texts) - 1})")
        return self._refusal(f"action {number} ({texts[number]}) is not legal here")

    def _refusal(self, cause: str) -> IllegalActionError:
        if self.is_terminal():
            return IllegalActionError(f"{cause}: the game is over")
        texts = self._texts()
        choices = listed(f"{action} ({texts[action]})" for action in self.legal_actions())
        actor = "chance" if self.is_chance_node() else f"player {self.current_player()}"
        return IllegalActionError(f"{cause}; the legal actions for {actor} are {choices}")

    def child(self, action: int) -> "State":
        """The position after an action. This one stays as it is."""
        child = self.clone()
        child.apply_action(action)
        return child

    def returns(self) -> list[float]:
        """Each seat's rewards so far, added up."""
        returns = np.empty(self._game.num_players)
        self._run(state_kernels.write_returns, returns)
        if self._forfeiter is not None:
            returns += forfeit_rewards(self._game.num_players, self._forfeiter)
        totals: list[float] = returns.tolist()
        return totals

    def rewards(self) -> list[float]:
        """What the last action paid each seat. Before any action, the returns so far."""
        if self._earlier_returns is None:
            return self.returns()
        return [now - then for now, then in zip(self.returns(), self._earlier_returns, strict=True)]

    def scores(self) -> list[int]:
        """Each seat's score as it stands, in the game's own terms; zeros if it keeps none."""
        scores = np.zeros(self._game.num_players, np.int64)
        self._run(state_kernels.write_scores, scores)
        standing: list[int] = scores.tolist()
        return standing

    def observation(self, player: int) -> NDArray[np.int8]:
        """The position as that seat sees it."""
        seat = whole_number("player", player, 0, self._game.num_players - 1)
        views = np.zeros(1, self._game._rules.view_dtype)
        self._run(state_kernels.observe, seat, views)
        return views.view(np.int8)

    def to_text(self) -> str:
        """One line that `Game.state_from_text` loads back."""
        return write_position(self._game, self._records, self._forfeiter)

    def render(self) -> str:
        """The position as several lines for a person."""
        text = self._game._definition.render(self._records[0])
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
        """The position as a Pillow image. It needs the extra "draw".

        `probabilities` has one for each action, and those of the legal actions are shown.
        What has changed since the position `previous` is marked as the last move.
        """
        definition = self._game._definition
        if not definition.has_drawing():
            raise InputError(f"{self._game.id} has no drawing")
        if not has_pillow():
            raise missing_extra("draw", "a picture")
        overlay = Overlay(
            status=self.render().rpartition("\n")[2],
            caption=str(caption),
            previous=None if previous is None else self._game._as_state(previous)._records[0],
            probabilities={} if probabilities is None else self._of_legal_actions(probabilities),
        )
        return definition.draw(self._records[0], overlay)

    def _of_legal_actions(self, probabilities: ArrayLike) -> dict[int, float]:
        count = self._game.num_distinct_actions()
        try:
            values = np.asarray(probabilities, np.float64)
        except (TypeError, ValueError):
            values = np.empty(0)
        if values.shape != (count,) or not ((values >= 0) & (values <= 1)).all():
            raise InputError(f"probabilities must be {count} numbers from 0 to 1, one an action")
        actions = [] if self.is_chance_node() else self.legal_actions()
        return {action: float(values[action]) for action in actions if values[action]}

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows. With None, it shows the text."""
        if not (self._game._definition.has_drawing() and has_pillow()):
            return None
        file = io.BytesIO()
        self.picture().save(file, "PNG")
        return file.getvalue()

    def clone(self) -> "State":
        clone = State(self._game, copy_records(self._records), self._forfeiter)
        clone._earlier_returns = self._earlier_returns
        return clone

    __copy__ = clone
    __str__ = to_text

    def __deepcopy__(self, memo: object) -> "State":
        return self.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_state, (self._game, self.to_text(), self._earlier_returns)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, State)
            and self._records.tobytes() == other._records.tobytes()
            and self._forfeiter == other._forfeiter
            and self._game == other._game
        )

    def __hash__(self) -> int:
        # Python's own hash of bytes changes from process to process.
        digest = hashlib.blake2b(self._records.tobytes(), digest_size=7).digest()
        return int.from_bytes(digest)

    def __repr__(self) -> str:
        return f"<State {self.to_text()}>"
