"""The Gymnasium spaces of a game."""

from typing import Any

import numpy as np
from gymnasium import spaces

from kiddfly.core.game import Game
from kiddfly.models.features import Features
from kiddfly.support.pickling import Pickled


def observation_box(
    game: Game, features: Features | None = None, dtype: Any = np.int8
) -> spaces.Space[Any]:
    highs = game.internal.observation_highs()
    if features is None:
        return spaces.Box(0, highs.astype(dtype), dtype=np.dtype(dtype).type)
    ends = features(np.stack([np.zeros_like(highs), highs]))
    return spaces.Box(ends.min(axis=0), ends.max(axis=0), dtype=np.float32)


def masked_observation_space(game: Game, features: Features | None = None) -> spaces.Dict:
    mask = spaces.Box(0, 1, (game.num_distinct_actions(),), np.int8)
    return spaces.Dict({"observation": observation_box(game, features), "action_mask": mask})


class QuickDiscrete(Pickled, spaces.Discrete):  # type: ignore[misc]
    """Gymnasium's Discrete, whose masked `sample` makes the same draws several times as fast."""

    def sample(self, mask: Any = None, *others: Any, **named: Any) -> Any:
        """Return a random action, and with a `mask` a legal one, just as Discrete does."""
        is_usual = type(mask) is np.ndarray and mask.dtype == np.int8 and mask.shape == (self.n,)
        if is_usual and not (others or named):
            (legal,) = mask.nonzero()
            if 0 < len(legal) == mask.tobytes().count(1):
                return self.start + legal[self.np_random.integers(len(legal))]
        return super().sample(mask, *others, **named)  # which also words the errors
