"""Muon for a model's hidden matrices, and Adam for the rest."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from kiddfly.training.agent import Agent, require_finite

_MAX_GRADIENT_NORM = 1.0
# At first all the games are in their openings, and the values may be new.
_WARM_UP_STEPS = 100
_MOMENTUM, _WEIGHT_DECAY = 0.9, 0.01
_ADAM_STEP_SIZE = 0.2  # the typical entry of an Adam step, which Muon's is scaled to match
_QUINTIC = (3.4445, -4.7750, 2.0315)  # Muon's, from Jordan and others, 2024


class _Muon(torch.optim.Optimizer):
    """Momentum whose steps are made nearly orthogonal, which learns more from each batch.

    Torch's own always works in bfloat16, which is slow on the many processors that emulate it.
    """

    def __init__(self, matrices: Iterable[Tensor], dtype: torch.dtype) -> None:
        super().__init__([{"params": list(matrices)}], {"lr": 0.0})
        self._dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,), (linear, cubic, quintic) = self.param_groups, _QUINTIC
        for matrix in group["params"]:
            if matrix.grad is None:  # it is frozen or unused
                continue
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            step = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)
            is_tall = len(step) > len(step.T)
            step = ((step.T if is_tall else step) / (step.norm() + 1e-12)).to(self._dtype)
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
    def __init__(self, agent: Agent, dtype: torch.dtype) -> None:
        self._agent, self._steps = agent, 0
        matrices = agent.hidden_matrices()
        others = [each for each in agent.parameters() if all(each is not m for m in matrices)]
        adam = torch.optim.Adam([{"params": others}], eps=1e-5, fused=True)
        self.parts = [_Muon(matrices, dtype), adam]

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
