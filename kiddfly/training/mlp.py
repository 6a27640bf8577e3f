"""The built-in model, which is saved as a weights file, since compiled code can run that."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from kiddfly.core.episodes import typical_return
from kiddfly.core.game import Game, Places, Pool
from kiddfly.models.dense import Layer
from kiddfly.models.features import FEATURE_ARRAYS
from kiddfly.models.fit import countdown_of
from kiddfly.policies import Features, Network
from kiddfly.policies.trained import TrainedPolicy
from kiddfly.training.agent import Agent, require_finite
from kiddfly.training.request import DEPTH, WIDTH

_HEAD_GAIN = 0.01  # so that training begins with even odds and no opinion


def _new_layer(inputs: int, outputs: int, gain: float) -> Layer:
    weight = nn.init.orthogonal_(torch.empty(outputs, inputs), gain)
    return weight.numpy(), np.zeros(outputs, np.float32)


def new_network(
    pool: Pool, width: int = WIDTH, depth: int = DEPTH, ignore: Iterable[str] = ()
) -> Network:
    sizes = [len(features := Features.of(pool, ignore)), *[width] * depth]
    trunk = [_new_layer(inputs, outputs, 2**0.5) for inputs, outputs in pairwise(sizes)]
    policy = _new_layer(sizes[-1], pool[0].num_distinct_actions(), _HEAD_GAIN)
    return Network(pool, [*trunk, policy], features)


def hides_limit(network: Network) -> bool:
    """Whether its features leave out the count down to the turn limit."""
    if (countdown := countdown_of(network.game)) is None:
        return False
    seen = np.zeros((2, *network.game.observation_shape), np.int8)
    seen[1, countdown] = 1
    return np.array_equal(*network.features(seen))


def _linear(weight: NDArray[Any], bias: NDArray[Any]) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], len(bias))
    layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return layer


class _Layers(nn.Module):
    """A policy and every seat's value on one trunk, which begin as those of `start`."""

    entries: Tensor
    mean: Tensor
    scale: Tensor

    def __init__(self, start: Network) -> None:
        super().__init__()
        for name in FEATURE_ARRAYS:
            self.register_buffer(name, torch.tensor(getattr(start.features, name)))
        *trunk, policy = start.layers
        self.trunk = nn.ModuleList(_linear(*layer) for layer in trunk)
        self.policy, self._is_relu = _linear(*policy), start.activation == "relu"
        value = start.value_head or _new_layer(self.policy.in_features, start.game.num_players, 0)
        unit = typical_return(start.game)
        self.value = _linear(*[part.astype(np.float32) / unit for part in value])

    def forward(self, observation: Tensor, constants: Mapping[str, Tensor]) -> tuple[Any, Any]:
        hidden = observation.index_select(1, self.entries).sub_(self.mean).mul_(self.scale)
        for layer in self.trunk:
            hidden = layer(hidden).relu_() if self._is_relu else layer(hidden).tanh()
        return self.policy(hidden), self.value(hidden)


class MLP(_Layers):
    """A new one, for `--model kiddfly.training.mlp:MLP`, which saves it as ONNX."""

    def __init__(self, game: Game, pool: Iterable[Game] = (), **shape: Any) -> None:
        super().__init__(new_network(Pool(pool or [game]), **shape))


class DenseAgent(Agent):
    model: _Layers

    def __init__(self, start: Network, pool: Pool, device: torch.device) -> None:
        super().__init__(_Layers(start), pool, device, typical_return(start.game))
        self._start = start

    def inputs(self, observation: NDArray[Any], places: Places) -> tuple[Tensor, Any]:
        return super().inputs(self._start.features.checked(observation, self.pool, places), places)

    @cached_property
    def _constants(self) -> dict[str, Tensor]:
        return {}  # it reads none, and those of a large pool are slow to gather

    def hidden_matrices(self) -> list[Tensor]:
        return [weight for weight in self.model.trunk.parameters() if weight.ndim == 2]

    def hides_limit(self) -> bool:
        return hides_limit(self._start)

    @torch.no_grad()
    def network(self, dtype: torch.dtype = torch.float32, **settings: Any) -> Network:
        model = self.model
        layers = [(layer.weight, layer.bias) for layer in [*model.trunk.children(), model.policy]]
        layers += [(self.unit * model.value.weight, self.unit * model.value.bias)]
        *stack, head = [(weight.to(dtype), bias.to(dtype)) for weight, bias in layers]
        require_finite(*chain(*stack, head))
        return self._start.replace(layers=stack, value_head=head, **settings)

    def network_to_save(self, **settings: Any) -> Network:
        return self.network(torch.half, **settings)

    def checked(self, network: TrainedPolicy) -> TrainedPolicy:
        return network  # which was not exported
