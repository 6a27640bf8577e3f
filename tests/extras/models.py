"""Small models, as users write them."""

import torch
from torch import nn


class Small(nn.Module):
    def __init__(self, game, width=16):
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(game.observation_shape[0], width),
            nn.BatchNorm1d(width),
            nn.ReLU(),
            nn.Dropout(0.1),
        )
        self.policy = nn.Linear(width, game.num_distinct_actions())
        self.value = nn.Linear(width, game.num_players)

    def forward(self, observation, constants):
        hidden = self.body(observation)
        return self.policy(hidden), self.value(hidden)


class Unusual(Small):
    """It has attention, embeddings, and weights that are lazy, tied, frozen and unused."""

    def __init__(self, game):
        super().__init__(game)
        self.tokens, self.edges = game.observation_parts["tokens"], nn.Embedding(54, 16)
        self.first, self.unused = nn.LazyConv1d(16, 1), nn.Linear(16, 16)
        self.attention = nn.TransformerEncoderLayer(16, 2, 16, batch_first=True)
        self.attention.linear2.weight = self.attention.linear1.weight
        self.frozen = nn.Linear(16, 16).requires_grad_(False)

    def forward(self, observation, constants):
        nodes = self.first(observation[:, self.tokens].unflatten(1, (2, 54))).mT
        nodes = self.attention(nodes + self.edges(constants["step_index"][:, 1, :54]))
        hidden = self.frozen(nodes.mean(1))
        return self.policy(hidden), torch.tanh(self.value(hidden))


class Describing(nn.Module):
    """Its values come from the description alone, and it ignores the kind "game"."""

    def __init__(self, game):
        super().__init__()
        self.token = nn.LazyLinear(8)
        self.policy = nn.Linear(game.observation_shape[0], game.num_distinct_actions())
        self.value = nn.Linear(16, game.num_players)

    def forward(self, observation, constants, description):
        sums = self.token(description["tokens"]).relu().sum(2).flatten(1) / 16
        return self.policy(observation / 100), self.value(sums).tanh()
