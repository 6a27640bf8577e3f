"""Every legal action equally often."""

from typing import Any

import numpy as np

from kiddfly.engine import play
from kiddfly.engine.rules import Record
from kiddfly.engine.specialise import compiled
from kiddfly.engine.streams import Stream
from kiddfly.game import Game

NODE = np.dtype(np.int64)


def room(game: Game, effort: int) -> tuple[int, int]:
    return 0, 0


@compiled
def choose(
    state: Record, table: Record, stream: Stream, effort: int, scratch: Any, nodes: Any
) -> int:
    return play.random_action(state, table, stream)[0]
