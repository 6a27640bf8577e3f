"""What `train` returns. Nothing here needs torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kiddfly.policies import EntityNetwork, Network, OnnxNetwork
from kiddfly.support.statistics import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class TrainingRun:
    """A TrainingRun is a run that has spent its budget.

    Attributes:
        folder: The run's folder.
        file: The path of its `network.onnx`, or of `network.npz` for a built-in model.
        network: That file as a policy.
        model: The trained torch module, in eval mode. Its values are in typical returns.
        log: The rows of `log.csv`, as a list of dicts.
        gain: For a best response, the `Estimate` of what it gains. Otherwise None.
    """

    folder: Path
    file: Path
    network: EntityNetwork | Network | OnnxNetwork
    model: Any
    log: list[dict[str, float]]
    gain: Estimate | None

    def __repr__(self) -> str:
        return f"<TrainingRun of {self.log[-1]['decisions']:,} decisions: {self.file}>"
