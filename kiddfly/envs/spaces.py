"""The Gymnasium spaces of a game."""

from typing import Any

import numpy as np
from gymnasium import spaces

from kiddfly.game import Game
from kiddfly.policies.features import Features


def observation_box(game: Game, features: Features | None = None) -> spaces.Space[Any]:
    highs = game.internal.observation_highs()
    if features is None:
        return spaces.Box(0, highs, dtype=np.int8)
    ends = features(np.stack([np.zeros_like(highs), highs]))
    return spaces.Box(ends.min(axis=0), ends.max(axis=0), dtype=np.float32)


def masked_observation_space(game: Game, features: Features | None = None) -> spaces.Dict:
    mask = spaces.Box(0, 1, (game.num_distinct_actions(),), np.int8)
    return spaces.Dict({"observation": observation_box(game, features), "action_mask": mask})


def action_space(game: Game) -> "spaces.Discrete[Any]":
    return spaces.Discrete(game.num_distinct_actions())
