"""A small graph network for Loyal Captain on any deck. docs/own_model.md trains and rates it.

kiddfly train loyal_captain_v0 --model examples.train_graph:GraphNetwork --pool train
"""

import torch
from torch import nn


class GraphNetwork(nn.Module):
    """Each of the 54 slots is a node, and gives the logit of the action that arrives in it."""

    def __init__(self, game, width=24, depth=4):
        super().__init__()
        self.parts, self.first = game.observation_parts, nn.Linear(5, width)
        self.rounds = nn.ModuleList(nn.Linear(4 * width, width) for _ in range(depth))
        self.policy, self.value = nn.Linear(width, 1), nn.Linear(width, game.num_players)

    def forward(self, observation, constants):
        own, enemy = observation[:, self.parts["tokens"]].unflatten(1, (2, 54)).unbind(1)
        reserves = observation[:, self.parts["reserve"], None].expand(-1, -1, 54).unbind(1)
        is_hatch = (constants["slot_edge"] < 0).float()
        nodes = self.first(torch.stack([own, enemy, is_hatch, *reserves], -1))
        source, target = constants["step_index"].unbind(1)
        steps = own.new_zeros(own.shape[0], 54 * 54).scatter(1, 54 * target + source, 1.0)
        steps = steps.unflatten(1, (54, 54))
        for layer in self.rounds:
            same_space = nodes.unflatten(1, (3, 18)).sum(1).repeat(1, 3, 1)
            heard = torch.cat([nodes, steps @ nodes, steps.mT @ nodes, same_space], -1)
            nodes = nodes + layer(heard / 2).relu()
        return self.policy(nodes).squeeze(-1), self.value(nodes.mean(1))
