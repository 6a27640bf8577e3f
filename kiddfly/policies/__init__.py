"""A policy is any callable that takes `Decisions` and returns an action for each."""

from kiddfly.policies.adapters import from_observation_function, from_state_function
from kiddfly.policies.decisions import Decisions, Policy
from kiddfly.policies.features import Features
from kiddfly.policies.guided import GuidedResult, guided_search
from kiddfly.policies.names import load_policy
from kiddfly.policies.network import Network
from kiddfly.policies.search import SearchResult, alphabeta_search

__all__ = [
    "Decisions",
    "Features",
    "GuidedResult",
    "Network",
    "Policy",
    "SearchResult",
    "alphabeta_search",
    "from_observation_function",
    "from_state_function",
    "guided_search",
    "load_policy",
]
