"""Training, and what a trainer needs besides an environment. docs/training.md is the guide."""

from kiddfly.training.collector import Actor, Collector
from kiddfly.training.curves import plot_runs
from kiddfly.training.entry import train
from kiddfly.training.result import TrainingRun
from kiddfly.training.rollout import Rollout

__all__ = ["Actor", "Collector", "Rollout", "TrainingRun", "plot_runs", "train"]
