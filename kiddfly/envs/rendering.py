"""The render modes that all adapters share."""

from typing import Any

import gymnasium

from kiddfly.errors import one_of
from kiddfly.state import State

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "human"], "render_fps": 2}


def checked_render_mode(mode: str | None) -> str | None:
    return None if mode is None else one_of("render_mode", mode, RENDER_METADATA["render_modes"])


def show(state: State, mode: str | None) -> str | None:
    if mode == "ansi":
        return state.render()
    if mode is None:
        gymnasium.logger.warn("render() does nothing without a render_mode")
    else:
        print(state.render(), end="\n\n")
    return None
