"""A torch module as training sees it: how it is called, and how it becomes a policy."""

import copy
import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from kiddfly.core.episodes import first_episodes, typical_return
from kiddfly.core.game import Places, Pool
from kiddfly.errors import InputError, NotFiniteError
from kiddfly.models.fit import countdown_of
from kiddfly.models.interface import (
    DESCRIPTION,
    Model,
    ObservationModel,
    finite_outputs,
    split_description,
    with_description,
)
from kiddfly.policies.onnx_network import OnnxNetwork
from kiddfly.policies.trained import TrainedPolicy
from kiddfly.support.arrays import byte_rows
from kiddfly.training.export import Export
from kiddfly.training.rollout import Columns

_SAMPLE_GAMES = 61  # a number of rows that no layer is likely to have as its size
_SAMPLE_STEPS = 40
_NOISE = 0.1
_EXPORTED_ROWS = 32  # the batch of a model that cannot be exported for any size
_LEAST_HIDDEN = 8  # a narrower layer is taken for a head
_TOLERANCE = 5e-3  # of the largest output. A GPU's convolutions round to 10 bits.


def require_finite(*tensors: Any) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise NotFiniteError("the network's numbers are no longer finite")


def are_close(found: NDArray[Any], wanted: NDArray[Any]) -> bool:
    largest = np.abs(wanted[wanted > -1e4]).max(initial=0)  # a lower one is a model's own mask
    return bool(np.allclose(found, wanted, _TOLERANCE, _TOLERANCE * max(largest, 0.01)))


class _Constants(Mapping[str, Tensor]):
    """Each is gathered when it is read, since most models read few."""

    def __init__(self, by_game: dict[str, Tensor], places: Tensor) -> None:
        self._by_game, self._places = by_game, places

    def __getitem__(self, name: str) -> Tensor:
        return self._by_game[name][self._places]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_game)

    def __len__(self) -> int:
        return len(self._by_game)


class Agent(nn.Module):
    """The `model` in the games of a `pool`. It is in eval mode, except while it learns."""

    unit: Tensor
    """Values are learnt in this unit, so that one learning rate suits any size of reward."""

    def __init__(
        self, model: nn.Module, pool: Pool, device: torch.device, unit: float | None = None
    ) -> None:
        super().__init__()
        self.model, self.pool, self.device = model, pool, device
        self.reads_description = "description" in inspect.signature(model.forward).parameters
        self.register_buffer("unit", torch.tensor(unit or typical_return(pool[0])))
        self.to(device).eval()
        self._export: Export | None = None

    def forward(self, observation: Tensor, constants: Mapping[str, Tensor]) -> tuple[Any, Any]:
        logits, values = self.ask_model(observation, constants)
        return logits.float(), self.unit * values.float()

    def ask_model(self, observation: Tensor, others: Mapping[str, Tensor]) -> Any:
        if not self.reads_description:
            return self.model(observation, others)
        kinds = self.pool.rules.description
        description = {kind.name: others[DESCRIPTION + kind.name] for kind in kinds}
        constants = {name: others[name] for name in self.pool[0].constants}
        return self.model(observation, constants, description=description)

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    @cached_property
    def _constants(self) -> dict[str, Tensor]:
        return {name: self.tensor(rows) for name, rows in self.pool.constants.items()}

    def inputs(
        self, observation: NDArray[Any], places: Places
    ) -> tuple[Tensor, Mapping[str, Tensor]]:
        seen = self.tensor(observation).to(torch.float32, copy=True)  # the model may write in it
        constants = _Constants(self._constants, self.tensor(places))
        if not self.reads_description:
            return seen, constants
        seen, description = split_description(self.pool[0], seen)
        parts = {name: part.contiguous() for name, part in description.items()}
        return seen.contiguous(), {**constants, **parts}

    @torch.no_grad()
    def outputs(self, observation: NDArray[Any], places: Places) -> NDArray[np.float32]:
        """As a `Model` gives them."""
        logits, values = self(*self.inputs(observation, places))
        return finite_outputs(torch.cat([logits, values], 1).numpy(force=True), logits.shape[1])

    @cached_property
    def sample(self) -> Columns:
        """Positions of random play, at various stages, on which to check the model."""
        games = first_episodes(self.pool, 0, np.arange(_SAMPLE_GAMES), restarts=True)
        for step in range(_SAMPLE_STEPS):
            games.play(games.everyone[step:], games.random_actions(games.everyone[step:]))
        seen, masks = byte_rows(games.report.views), byte_rows(games.report.masks)
        if self.reads_description:
            seen = with_description(seen, games.states(games.everyone))
        return {
            "observation": seen,
            "action_mask": masks,
            "pool_index": games.places(games.everyone),
        }

    def hidden_matrices(self) -> list[Tensor]:
        """Those of the linear layers, but for any whose size says that it is a head."""
        actions, players = self.pool[0].num_distinct_actions(), self.pool[0].num_players
        layers = [each for each in self.modules() if isinstance(each, nn.Linear)]
        return [
            weight
            for weight in self.parameters()
            if any(weight is layer.weight for layer in layers)
            and len(weight) >= _LEAST_HIDDEN
            and len(weight) not in (actions, actions + players)
        ]

    def sample_outputs(self) -> NDArray[np.float32]:
        return self.outputs(self.sample["observation"], self.sample["pool_index"])

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        """Weights that are still 0 would hide all that comes before them, so they get noise."""
        before = copy.deepcopy(self.state_dict())
        for weight in self.parameters():
            if not weight.any():
                weight.data.normal_(std=_NOISE)
        try:
            yield
        finally:
            self.load_state_dict(before)

    def hides_limit(self) -> bool:
        """Whether it never reads the count down to the turn limit."""
        if (countdown := countdown_of(game := self.pool[0])) is None or self.reads_description:
            return False
        low, high = self.sample["observation"].copy(), self.sample["observation"].copy()
        low[:, countdown], high[:, countdown] = 0, game.internal.observation_highs()[countdown]
        with self.on_trial():
            both = [self.outputs(seen, self.sample["pool_index"]) for seen in (low, high)]
        return bool(np.allclose(both[0], both[1], 1e-5, 1e-6))

    def acting(self) -> Model:
        """On a CPU, the file's own runtime is faster than torch."""
        return self.network().as_model if self.device.type == "cpu" else _OnDevice(self)

    def network(self, **settings: Any) -> TrainedPolicy:
        """The agent as it is now, to be played without torch."""
        rows = slice(_EXPORTED_ROWS)
        sample = self.sample["observation"][rows], self.sample["pool_index"][rows]
        self._export = self._export or Export(self, *self.inputs(*sample))
        return OnnxNetwork(self.pool, self._export.with_weights_of(self), **settings)

    def network_to_save(self, **settings: Any) -> TrainedPolicy:
        return self.network(**settings)

    def checked(self, network: TrainedPolicy) -> TrainedPolicy:
        if not self.agrees_with(network.as_model):
            raise InputError(
                "the model's ONNX export does not give the outputs that torch gives. Torch exports "
                "a few operations wrongly, such as scatter_reduce with a mean"
            )
        return network

    def agrees_with(self, other: Any) -> bool:
        seen, places = self.sample["observation"], self.sample["pool_index"]
        wanted, sizes = self.sample_outputs(), (len(seen), 1)
        return all(
            are_close(other.read(seen[:n], self.pool, places[:n]), wanted[:n]) for n in sizes
        )


class _OnDevice(ObservationModel):
    def __init__(self, agent: Agent) -> None:
        self._agent, self.reads_description = agent, agent.reads_description

    def read(self, observation: NDArray[Any], pool: Pool, places: Places) -> NDArray[np.float32]:
        return self._agent.outputs(observation, places)
