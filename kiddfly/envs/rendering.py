"""The render modes that all adapters share."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium
import numpy as np

from kiddfly.core.game import Game, State
from kiddfly.core.records import step_text
from kiddfly.drawing.canvas import has_pillow
from kiddfly.envs.keywords import unexpected
from kiddfly.support.checks import as_action, missing_extra, one_of
from kiddfly.support.pickling import Pickled, pickled_tuple

if TYPE_CHECKING:
    from PIL.Image import Image

    from kiddfly.drawing.window import Window

_MOST_IN_A_WINDOW = 4


def render_metadata(game: Game | None = None) -> dict[str, Any]:
    can_draw = has_pillow() and (game is None or game.definition.has_drawing())
    return {"render_modes": ["ansi", "human", *["rgb_array"] * can_draw], "render_fps": 2}


def checked_render_mode(game: Game, mode: str | None) -> str | None:
    if mode is None:
        return None
    if mode != "rgb_array" or mode in render_metadata(game)["render_modes"]:
        return one_of("render_mode", mode, render_metadata(game)["render_modes"])
    if game.definition.has_drawing():
        raise unexpected("render_mode", missing_extra("draw", 'render_mode="rgb_array"'))
    cause = f"{game.id} has no drawing, so render_mode must be one of ansi, human, not {mode!r}"
    raise unexpected("render_mode", cause)


@pickled_tuple
class Frame(NamedTuple):
    """How a position came about."""

    state: State
    previous: State | None = None
    caption: str = ""


class Viewer(Pickled):
    """Shows an environment's games. A State has no history, so the last steps are kept here."""

    _window: "Window | None" = None
    _prints = False

    def __init__(self) -> None:
        self._steps: dict[int, Frame] = {}

    def note(self, index: int, state: State, action: Any) -> None:
        """Take in a game's new position, and the action that led to it: None at the start."""
        last = self._steps.get(index)
        if action is None or last is None or state.internal.forfeiter is not None:
            self._steps[index] = Frame(state)
        else:
            text = step_text(state.game, last.state.current_player(), as_action(action))
            self._steps[index] = Frame(state, last.state, f"after {text}")

    def show(
        self, states: Sequence[State], mode: str | None, metadata: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        """What `render` returns, for each game."""
        if mode == "ansi":
            return tuple(state.render() for state in states)
        if mode == "rgb_array":
            return tuple(np.array(self._picture(*each)) for each in enumerate(states))
        if mode is None:
            gymnasium.logger.warn("render() does nothing without a render_mode")
        elif self._can_use_window(states[0].game):
            self._show_in_window(states[:_MOST_IN_A_WINDOW], 1 / metadata["render_fps"])
        else:
            diagrams = (state.render(diagram=True) for state in states)
            print(*diagrams, sep="\n\n", end="\n\n")  # noqa: T201
        return (None,) * len(states)

    def _picture(self, index: int, state: State) -> "Image":
        step = self._steps.get(index)
        if step is None or step.state != state:
            return state.picture()
        return state.picture(previous=step.previous, caption=step.caption)

    def _can_use_window(self, game: Game) -> bool:
        if self._window is None and not self._prints:
            self._prints = not (game.definition.has_drawing() and _has_display())
        return not self._prints

    def _show_in_window(self, states: Sequence[State], seconds: float) -> None:
        from kiddfly.drawing.window import Window, side_by_side

        if self._window is not None and not self._window.is_open:
            return  # its user closed it, and play goes on unseen
        sheet = side_by_side([self._picture(*each) for each in enumerate(states)])
        if self._window is None:
            self._window = Window(states[0].game.definition.title, sheet.size)
        self._window.show(sheet, seconds)

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._window = None

    def _to_pickle(self) -> dict[str, Any]:
        return {"_steps": self._steps}


def _has_display() -> bool:
    try:
        from kiddfly.drawing.window import has_display
    except ImportError:
        return False
    return has_display()
