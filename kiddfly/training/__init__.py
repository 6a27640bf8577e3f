"""What trainers need besides an environment. docs/training.md is the guide."""

from kiddfly.training.collector import Actor, Collector, Rollout
from kiddfly.training.wrappers import with_features

__all__ = ["Actor", "Collector", "Rollout", "with_features"]
