"""A `Network` in torch, and its optimiser."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from kiddfly.core.episodes import typical_return
from kiddfly.core.game import Pool
from kiddfly.errors import InputError
from kiddfly.models.dense import Layer
from kiddfly.models.fit import countdown_of
from kiddfly.policies import Features, Network

_HEAD_GAIN = 0.01  # so that training begins with even odds and no opinion
_MAX_GRADIENT_NORM = 1.0
# At first all the games are in their openings, and the values may be new.
_WARM_UP_STEPS = 100
_MOMENTUM, _WEIGHT_DECAY = 0.9, 0.01
_ADAM_STEP_SIZE = 0.2  # the typical entry of an Adam step, which Muon's is scaled to match
_QUINTIC = (3.4445, -4.7750, 2.0315)  # Muon's, from Jordan and others, 2024


def require_finite(*tensors: Any) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise InputError(
            "training has diverged, as the network's numbers are no longer finite; its last good "
            "state is saved. Start again, with another --out and a lower learning_rate"
        )


def _new_layer(inputs: int, outputs: int, gain: float) -> Layer:
    weight = nn.init.orthogonal_(torch.empty(outputs, inputs), gain)
    return weight.numpy(), np.zeros(outputs, np.float32)


def new_network(pool: Pool, features: Features, hidden: Sequence[int]) -> Network:
    sizes = [len(features), *hidden]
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


class Agent(nn.Module):
    """A policy and every seat's value on one trunk, which begin as those of `start`."""

    def __init__(self, start: Network, pool: Pool, uses_symmetries: bool = False) -> None:
        super().__init__()
        self.start, self._pool, game = start, pool, start.game
        entries, actions = zip(*game.symmetries()[: None if uses_symmetries else 1], strict=True)
        self._entries, self._actions_back = np.array(entries), np.argsort(actions)
        self.unit = typical_return(game)
        """Values are learnt in this unit, so that one learning rate suits any size of reward."""
        *trunk, policy = start.layers
        self.trunk = nn.ModuleList(_linear(*layer) for layer in trunk)
        self.policy = _linear(*policy)
        value = start.value_head or _new_layer(self.policy.in_features, game.num_players, 0)
        self.value = _linear(*[part.astype(np.float32) / self.unit for part in value])
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.to(self.device)

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def random_symmetries(self, rng: np.random.Generator, count: int) -> NDArray[np.int64]:
        return rng.integers(len(self._entries), size=count)

    def forward(
        self, observation: NDArray[np.int8], legal: Tensor, pool_index: Any, symmetry: Any = 0
    ) -> tuple[Tensor, Tensor]:
        """Each action's log probability, and the values as in `Network.values`.

        It sees each row under that row's `symmetry`, and answers in the game's own labels.
        """
        features, is_turned = self.start.features, np.any(symmetry)
        if is_turned:
            observation = np.take_along_axis(observation, self._entries[symmetry], axis=1)
        hidden = self.tensor(features(features.checked(observation, self._pool, pool_index)))
        for layer in self.trunk:
            hidden = layer(hidden)
            hidden = hidden.relu_() if self.start.activation == "relu" else hidden.tanh()
        logits = self.policy(hidden)
        if is_turned:
            logits = logits.gather(1, self.tensor(self._actions_back[symmetry]))
        # Too low to have any chance, yet finite, so that the entropy stays defined.
        logits = logits.masked_fill(legal == 0, torch.finfo().min)
        return logits.log_softmax(-1), self.unit * self.value(hidden)

    def value_loss(self, values: Tensor, targets: NDArray[np.float32]) -> Tensor:
        return ((values - self.tensor(targets)) / self.unit).square().mean()

    @torch.no_grad()
    def network(self, dtype: torch.dtype = torch.float32, **settings: Any) -> Network:
        """The agent as it is now, to be played without torch."""
        layers = [(layer.weight, layer.bias) for layer in self.trunk.children()]
        layers += [(self.policy.weight, self.policy.bias)]
        layers += [(self.unit * self.value.weight, self.unit * self.value.bias)]
        *stack, head = [(weight.to(dtype), bias.to(dtype)) for weight, bias in layers]
        require_finite(*chain(*stack, head))
        return self.start.replace(layers=stack, value_head=head, **settings)


class _Muon(torch.optim.Optimizer):
    """Momentum whose steps are made nearly orthogonal, which learns more from each batch.

    Torch's own works in bfloat16, which is slow on the many processors that emulate it.
    """

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        super().__init__([{"params": list(matrices)}], {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,), (linear, cubic, quintic) = self.param_groups, _QUINTIC
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            step = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)
            is_tall = len(step) > len(step.T)
            step = (step.T if is_tall else step) / (step.norm() + 1e-12)
            for _ in range(5):
                gram = step @ step.T
                step = step.addmm(
                    gram.addmm(gram, gram, beta=cubic, alpha=quintic), step, beta=linear
                )
            size = group["lr"] * _ADAM_STEP_SIZE * max(matrix.shape) ** 0.5
            matrix.mul_(1 - group["lr"] * _WEIGHT_DECAY).sub_(
                step.T if is_tall else step, alpha=size
            )


class Optimiser:
    """Muon for the trunk's weights, and Adam for the rest."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self._steps = agent, 0
        matrices = [weight for weight in agent.trunk.parameters() if weight.ndim == 2]
        others = [each for each in agent.parameters() if all(each is not m for m in matrices)]
        self.parts = [_Muon(matrices), torch.optim.Adam(others, eps=1e-5, fused=True)]

    def load(self, states: Iterable[dict[str, Any]]) -> None:
        """Adam has counted the steps, so a run that goes on does not warm up again."""
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(state)
        self._steps = max((int(each["step"]) for each in self.parts[1].state.values()), default=0)

    def descend(self, loss: Tensor, learning_rate: float) -> None:
        self._agent.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        require_finite(nn.utils.clip_grad_norm_(self._agent.parameters(), _MAX_GRADIENT_NORM))
        self._steps += 1
        for part in self.parts:
            part.param_groups[0]["lr"] = learning_rate * min(self._steps / _WARM_UP_STEPS, 1)
            part.step()
