"""Compiled reinforcement-learning environments for board games."""

from kiddfly import arena, exact, fuzz, policies, training
from kiddfly.balance import Balance, RolloutResult
from kiddfly.definition import Symmetry
from kiddfly.engine.rules import CHANCE, TERMINAL
from kiddfly.envs.aec import AECEnv
from kiddfly.envs.batch import BatchEnv, BatchStep
from kiddfly.envs.gym import GymEnv
from kiddfly.envs.gym_vector import GymVectorEnv
from kiddfly.errors import DataFileError, IllegalActionError, InputError
from kiddfly.game import Game, load_game, parse_options
from kiddfly.playouts import rollouts
from kiddfly.records import GameRecord
from kiddfly.registry import list_games, register_game
from kiddfly.state import State
from kiddfly.state_batch import StateBatch
from kiddfly.support.version import __version__ as __version__
from kiddfly.variants import variant

__all__ = [
    "CHANCE",
    "TERMINAL",
    "AECEnv",
    "Balance",
    "BatchEnv",
    "BatchStep",
    "DataFileError",
    "Game",
    "GameRecord",
    "GymEnv",
    "GymVectorEnv",
    "IllegalActionError",
    "InputError",
    "RolloutResult",
    "State",
    "StateBatch",
    "Symmetry",
    "arena",
    "exact",
    "fuzz",
    "list_games",
    "load_game",
    "parse_options",
    "policies",
    "register_game",
    "rollouts",
    "training",
    "variant",
]
