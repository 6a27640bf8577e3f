"""The entity model in torch, which is saved as an `EntityNetwork`."""

import itertools
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from kiddfly.compiler.vectors import LANES
from kiddfly.core.episodes import first_episodes, typical_return
from kiddfly.core.game import Pool
from kiddfly.core.loading import paying_in
from kiddfly.core.options import ChoiceOption
from kiddfly.engine.entities import require_present
from kiddfly.models.entity import Head, bounded
from kiddfly.models.pooling import groups_of
from kiddfly.policies import EntityNetwork
from kiddfly.policies.trained import TrainedPolicy
from kiddfly.training.agent import Agent, require_finite
from kiddfly.training.rollout import Columns

_SAMPLE_GAMES, _SAMPLE_STEPS = 512, 200
_LEAST_SPREAD = 0.5  # of a feature, so that one which is rare in random play is not blown up


def heads_for(pool: Pool) -> list[Head]:
    """One for each choice of the reward options, and for any other value that the pool has."""
    definition = pool[0].definition
    choices = [
        option.choices
        if isinstance(option := definition.valid_options[name], ChoiceOption)
        else dict.fromkeys(game.options[name] for game in pool)
        for name in definition.reward_options
    ]
    heads = []
    for values in itertools.product(*choices):
        paying = paying_in(unit := dict(zip(definition.reward_options, values, strict=True)), pool)
        low, high = paying.return_bounds
        bound = high - low if paying[0].internal.pays_early else max(-low, high)
        heads.append(Head(unit, typical_return(paying[0]), bound))
    return heads


def _sampled_entities(pool: Pool) -> dict[str, NDArray[np.int8]]:
    """Those of a fixed sample of random play, at all its stages."""
    games = first_episodes(pool, 0, np.arange(_SAMPLE_GAMES), restarts=True)
    games.play_at_random(games.everyone * _SAMPLE_STEPS // _SAMPLE_GAMES)
    described = games.states(games.everyone).describe()
    require_present(described)
    return {name: each[each[..., 0] != 0] for name, each in described.items()}


class _Encoder(nn.Linear):
    """It learns on standardised features. The first is `present`, whose weights are the bias."""

    mean: Tensor
    spread: Tensor

    def __init__(self, sample: NDArray[np.int8]) -> None:
        super().__init__(sample.shape[1], LANES, bias=False)
        nn.init.orthogonal_(self.weight)
        rows = (
            torch.tensor(sample, dtype=torch.float32)
            if len(sample)
            else torch.zeros_like(self.weight)
        )
        # A feature that training never varies, such as an option, then stays without effect.
        self.weight.data[:, 1:] *= (rows != rows[0]).any(0)[1:]
        self.register_buffer("mean", rows.mean(0))
        self.register_buffer("spread", rows.std(0, correction=0).clamp(min=_LEAST_SPREAD))
        self.mean[0], self.spread[0] = 0, 1

    def folded(self) -> Tensor:
        """The weights for raw features."""
        scaled = self.weight / self.spread
        return torch.cat([scaled[:, :1] - scaled @ self.mean[:, None], scaled[:, 1:]], 1)

    @torch.no_grad()
    def unfold(self, raw: Tensor) -> None:
        self.weight.copy_(raw * self.spread)
        self.weight[:, 0] += raw @ self.mean


class EntityModule(nn.Module):
    """It gives `[n, heads, players]` values in typical returns, before they are bounded."""

    encoders: Any
    layers: Any

    def __init__(self, pool: Pool, widths: list[int], heads: int) -> None:
        super().__init__()
        self._kind_of = groups_of(pool.rules.description)[:, 0]
        self.encoders = nn.ModuleList(map(_Encoder, _sampled_entities(pool).values()))
        sizes = [LANES * len(self._kind_of), *widths, heads * pool[0].num_players]
        self.layers = nn.ModuleList(itertools.starmap(nn.Linear, itertools.pairwise(sizes)))
        self._players = pool[0].num_players
        for layer in self.layers:
            nn.init.orthogonal_(layer.weight, 0.01 if layer is self.layers[-1] else 1)
            nn.init.zeros_(layer.bias)

    def forward(self, samples: Columns) -> Tensor:
        """`samples` has the `entities` that are present, their `groups`, and their `counts`."""
        first, *later = self.layers
        count, groups = len(samples["counts"]), samples["groups"].astype(np.int64)
        tensor = partial(torch.as_tensor, device=first.bias.device)
        # With fewer players than seats, many groups are always empty.
        is_used = np.bincount(groups, minlength=len(self._kind_of)) > 0
        sums = (np.arange(count) * is_used.sum()).repeat(samples["counts"])
        sums += (is_used.cumsum() - 1)[groups]
        hidden, kinds = first.bias.new_zeros(count * is_used.sum(), LANES), self._kind_of[groups]
        for kind, encoder in enumerate(self.encoders):
            own = np.flatnonzero(kinds == kind)
            rows = tensor(samples["entities"].take(own, 0))[:, : encoder.in_features].float()
            hidden.index_add_(0, tensor(sums[own]), (rows @ encoder.folded().T).relu_().float())
        weight = first.weight.unflatten(1, (-1, LANES))[:, tensor(np.flatnonzero(is_used))]
        hidden = nn.functional.linear(hidden.view(count, -1), weight.flatten(1), first.bias)
        for layer in later:
            hidden = layer(hidden.relu_())
        values: Tensor = hidden.float().view(count, -1, self._players)
        return values


class EntityAgent(Agent):
    """Its `unit` has each head's typical return."""

    model: EntityModule

    def __init__(self, pool: Pool, device: torch.device, widths: list[int]) -> None:
        self.heads = heads_for(pool)
        super().__init__(EntityModule(pool, widths, len(self.heads)), pool, device)
        _, typical, bounds = zip(*self.heads, strict=True)
        self.unit, self._bounds = (
            torch.tensor(each, device=device)[:, None] for each in (typical, bounds)
        )

    @classmethod
    @torch.no_grad()
    def like(cls, start: EntityNetwork, pool: Pool, device: torch.device) -> "EntityAgent":
        """Any head that `start` lacks is new."""
        *hidden, (weight, bias) = [tuple(map(torch.tensor, layer)) for layer in start.layers]
        agent = cls(pool, device, [len(bias) for _, bias in hidden])
        for encoder, raw in zip(agent.model.encoders, start.encoders.values(), strict=True):
            encoder.unfold(torch.tensor(raw, device=device))
        for layer, given in zip(agent.model.layers, hidden, strict=False):
            layer.load_state_dict(dict(zip(("weight", "bias"), given, strict=True)))
        last, units = agent.model.layers[-1], [head.unit for head in start.heads]
        for number, head in enumerate(agent.heads):
            if head.unit in units:
                for own, stored in [(last.weight, weight), (last.bias, bias)]:
                    part = stored.chunk(len(units))[units.index(head.unit)]
                    own.chunk(len(agent.heads))[number].copy_(part / head.typical)
        return agent

    def values(self, samples: Columns) -> Tensor:
        values: Tensor = bounded(self.unit * self.model(samples), self._bounds)
        return values

    def hidden_matrices(self) -> list[Tensor]:
        return [layer.weight for layer in [*self.model.encoders, *self.model.layers[:-1]]]

    def hides_limit(self) -> bool:
        return False

    def acting(self) -> Any:
        return self.network().as_model

    @torch.no_grad()
    def network(self, **settings: Any) -> EntityNetwork:
        *hidden, last = self.model.layers
        scale = self.unit.repeat_interleave(self.pool[0].num_players)
        layers = [(layer.weight, layer.bias) for layer in hidden]
        layers += [(scale[:, None] * last.weight, scale * last.bias)]
        kinds = zip(self.pool.rules.description, self.model.encoders, strict=True)
        encoders = {kind.name: encoder.folded() for kind, encoder in kinds}
        require_finite(*encoders.values(), *itertools.chain(*layers))
        return EntityNetwork(self.pool[0], encoders, layers, self.heads, **settings)

    def checked(self, network: TrainedPolicy) -> TrainedPolicy:
        return network  # which was not exported
