"""What trainers need besides an environment. docs/training.md is the guide."""

from kiddfly.training.collector import Actor, Collector
from kiddfly.training.rollout import Rollout

__all__ = ["Actor", "Collector", "Rollout"]
