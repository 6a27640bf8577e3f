"""Compiled reinforcement-learning environments for board games."""

from kiddfly.engine.rules import CHANCE, TERMINAL
from kiddfly.envs.aec import AECEnv
from kiddfly.errors import DataFileError, IllegalActionError, InputError
from kiddfly.game import Game, load_game
from kiddfly.playouts import RolloutResult, rollouts
from kiddfly.registry import list_games, register_game
from kiddfly.state import State

__version__ = "0.1.0"

__all__ = [
    "CHANCE",
    "TERMINAL",
    "AECEnv",
    "DataFileError",
    "Game",
    "IllegalActionError",
    "InputError",
    "RolloutResult",
    "State",
    "list_games",
    "load_game",
    "register_game",
    "rollouts",
]
