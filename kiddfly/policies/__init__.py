"""A policy is any callable that takes `Decisions` and returns an action for each."""

from kiddfly.core.decisions import Decisions
from kiddfly.models.features import Features
from kiddfly.policies.bot import SearchResult, alphabeta_search
from kiddfly.policies.entity_network import EntityNetwork
from kiddfly.policies.guided import GuidedResult, guided_search
from kiddfly.policies.interface import (
    Analysis,
    BasePolicy,
    Policy,
    from_observation_function,
    from_state_function,
)
from kiddfly.policies.names import load_policy
from kiddfly.policies.network import Network
from kiddfly.policies.onnx_network import OnnxNetwork

__all__ = [
    "Analysis",
    "BasePolicy",
    "Decisions",
    "EntityNetwork",
    "Features",
    "GuidedResult",
    "Network",
    "OnnxNetwork",
    "Policy",
    "SearchResult",
    "alphabeta_search",
    "from_observation_function",
    "from_state_function",
    "guided_search",
    "load_policy",
]
