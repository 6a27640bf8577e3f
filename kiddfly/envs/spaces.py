"""The Gymnasium spaces of a game."""

from typing import Any

import numpy as np
from gymnasium import spaces

from kiddfly.game import Game


def observation_box(game: Game) -> spaces.Space[Any]:
    return spaces.Box(0, game.internal.observation_highs(), dtype=np.int8)


def masked_observation_space(game: Game) -> spaces.Dict:
    mask = spaces.Box(0, 1, (game.num_distinct_actions(),), np.int8)
    return spaces.Dict({"observation": observation_box(game), "action_mask": mask})


def action_space(game: Game) -> "spaces.Discrete[Any]":
    return spaces.Discrete(game.num_distinct_actions())
