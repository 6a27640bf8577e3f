"""One position, with OpenSpiel's method names and explicit chance."""

import hashlib
import io
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.definition import Definition, Overlay
from kiddfly.engine import batch_kernels, state_kernels
from kiddfly.engine.rules import CHANCE, TERMINAL
from kiddfly.errors import IllegalActionError, InputError
from kiddfly.internal import RawState
from kiddfly.support.arrays import copy_records, off_device
from kiddfly.support.checks import as_action, missing_extra, whole_number
from kiddfly.support.pickling import Pickled
from kiddfly.support.text import listed, plain_word, printable

if TYPE_CHECKING:
    from PIL.Image import Image

    from kiddfly.drawing import Box
    from kiddfly.game import Game

FORFEIT = "forfeit"
_ONLY = np.zeros(1, np.int64)


class State(Pickled):
    """A State is a position. It has no randomness: at a chance node, the caller picks the outcome.

    Get one from `Game.new_initial_state` or `Game.state_from_text`, as the constructor takes a
    `game`'s raw `records` and any `forfeiter`, and checks nothing. Equality and the hash follow the
    position, so do not apply an action to a State that is in use as a key.
    """

    __slots__ = ("_compiled", "_earlier_returns", "_forfeiter", "_game", "_records")

    def __init__(
        self,
        game: "Game",
        records: NDArray[Any],
        forfeiter: int | None = None,
        _earlier_returns: list[float] | None = None,
    ) -> None:
        self._game, self._compiled = game, game.internal
        self._records, self._forfeiter, self._earlier_returns = records, forfeiter, _earlier_returns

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
        return self.legal_actions_mask().nonzero()[0].tolist()

    def legal_actions_mask(self) -> NDArray[np.int8]:
        """Return an `[actions]` array with 1 for each legal action.

        At a chance node it is an `[outcomes]` array with 1 for each possible outcome.
        """
        if self.is_chance_node():
            return (self._tickets() > 0).astype(np.int8)
        masks = np.zeros(1, self._compiled.rules.mask_dtype)
        if self._forfeiter is None:
            self._run(batch_kernels.write_masks, _ONLY, _ONLY, masks)
        return masks.view(np.int8)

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
            for spelling in (str, _comparable):
                wanted = spelling(text)
                for action in legal:
                    if spelling(texts[action]) == wanted:
                        return action
        raise refusal(self, f"{text!r} is not legal here")

    def apply_action(self, action: int) -> None:
        """Play an `action` or a chance outcome. An illegal one raises and changes nothing."""
        number = action if type(action) is int else as_action(action)
        if number is None or self._forfeiter is not None or not 0 <= number < len(_texts(self)):
            raise illegal_action(self, action)
        earlier_returns = self.returns()
        if (
            self._run(batch_kernels.apply_if_possible, _ONLY, _ONLY, np.array([number], np.int64))
            >= 0
        ):
            raise illegal_action(self, action)
        self._earlier_returns = earlier_returns

    def child(self, action: int) -> "State":
        """Return the position after an `action`. This one stays as it is."""
        child = self.clone()
        child.apply_action(action)
        return child

    def returns(self) -> list[float]:
        """Return each seat's rewards so far, added up."""
        returns = np.empty(self._game.num_players)
        self._run(batch_kernels.write_returns, _ONLY, _ONLY, returns[None])
        if self._forfeiter is not None:
            returns += self._compiled.forfeit_rewards(self._forfeiter, returns[self._forfeiter])
        return returns.tolist()

    def rewards(self) -> list[float]:
        """Return what the last action paid each seat, or before any action the returns so far."""
        if self._earlier_returns is None:
            return self.returns()
        return [now - then for now, then in zip(self.returns(), self._earlier_returns, strict=True)]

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
        views = np.zeros(1, self._compiled.rules.view_dtype)
        self._run(batch_kernels.observe, _ONLY, _ONLY, np.array([seat], np.int64), views)
        return views.view(np.int8)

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
        overlay = _overlay(self, probabilities, previous, caption)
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
        return svg_and_clicks(self, probabilities, previous, caption)[0]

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
        return State(self._game, records, self._forfeiter, self._earlier_returns)

    __copy__ = clone
    __str__ = to_text

    def __deepcopy__(self, memo: object) -> "State":
        return self.clone()

    def _to_pickle(self) -> dict[str, Any]:
        """The position goes as text, which outlives any change to the record."""
        return {"game": self._game, "text": self.to_text(), "earlier": self._earlier_returns}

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


def _restore_state(game: "Game", text: str, earlier_returns: list[float] | None) -> State:
    """Pickles of version 1 name this function."""
    return State(game, *game.internal.read_position(text), earlier_returns)


def as_state(game: "Game", position: State | str) -> State:
    """A State of this very game, from a State or its text."""
    if not isinstance(position, State):
        return game.state_from_text(position)
    if position.game != game:
        raise InputError(f"the state belongs to {position.game}, which differs from {game}")
    return position


def has_pillow() -> bool:
    return find_spec("PIL") is not None


def can_draw(game: "Game") -> bool:
    return game.internal.definition.has_drawing() and has_pillow()


def svg_and_clicks(
    state: State, probabilities: ArrayLike | None, previous: State | None, caption: str
) -> tuple[str, list[tuple[int, tuple["Box", ...]]]]:
    """The drawing, and the boxes in it by which actions are played."""
    definition, record = state.game.internal.definition, state.internal.records[0]
    overlay = _overlay(state, probabilities, previous, caption)
    if type(definition).draw is Definition.draw:
        canvas = definition.draw_canvas(record, overlay)
        return canvas.svg(), canvas.clicks
    from kiddfly.drawing.svg import svg_around

    return svg_around(definition.draw(record, overlay)), []


def _overlay(
    state: State, probabilities: ArrayLike | None, previous: State | None, caption: str
) -> Overlay:
    if not state.game.internal.definition.has_drawing():
        raise InputError(f"{state.game.id} has no drawing")
    if not has_pillow():
        raise missing_extra("draw", "a picture")
    earlier = None if previous is None else as_state(state.game, previous).internal.records[0]
    odds = {} if probabilities is None else _of_legal_actions(state, probabilities)
    return Overlay(state.render().rpartition("\n")[2], str(caption), earlier, odds)


def _of_legal_actions(state: State, probabilities: ArrayLike) -> dict[int, float]:
    count = state.game.num_distinct_actions()
    try:
        values = np.asarray(off_device(probabilities), np.float64)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != (count,) or not ((values >= 0) & (values <= 1)).all():
        raise InputError(f"probabilities must be {count} numbers from 0 to 1, one an action")
    actions = [] if state.is_chance_node() else state.legal_actions()
    return {action: float(values[action]) for action in actions if values[action]}


def _comparable(text: str) -> str:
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
