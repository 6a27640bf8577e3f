"""Compiled reinforcement-learning environments for board games."""

import sys as _sys

from kiddfly import arena, exact, fuzz, policies, training
from kiddfly.arena.balance import Balance, RolloutResult
from kiddfly.arena.rollouts import rollouts
from kiddfly.core.definition import Symmetry
from kiddfly.core.events import Event
from kiddfly.core.game import Game, State, StateBatch
from kiddfly.core.loading import load_game, parse_options
from kiddfly.core.records import GameRecord
from kiddfly.core.registry import list_games, register_game
from kiddfly.dataset import load_dataset
from kiddfly.engine.rules import CHANCE, TERMINAL
from kiddfly.envs.aec import AECEnv
from kiddfly.envs.batch import BatchEnv
from kiddfly.envs.batch_step import BatchStep
from kiddfly.envs.gym import GymEnv
from kiddfly.envs.gym_vector import GymVectorEnv
from kiddfly.errors import DataFileError, IllegalActionError, InputError
from kiddfly.storage import migrations as _migrations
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
    "Event",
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
    "load_dataset",
    "load_game",
    "parse_options",
    "policies",
    "register_game",
    "rollouts",
    "training",
    "variant",
]

_migrations.answer_to_old_paths(_sys.modules[__name__], arena, exact, policies)
