"""A small graph network that plays Loyal Captain on decks that it has never seen.

    python examples/train_graph.py

It learns to imitate alpha-beta search on the training decks, and then meets `greedy`, with no
search, on the test decks. It needs the extra "train".
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from torch import Tensor, nn
from typer import Option

import kiddfly
from kidd_envs import deck_set
from kiddfly.arena import arena
from kiddfly.policies import Decisions

GAME, SLOTS, SPACES = "loyal_captain_v0", 54, 18
INPUTS, MINIBATCH, LEARNING_RATE = 6, 256, 6e-3
TEACHERS_TURNS = 60  # or a few drawn games would make up most of the lessons


def steps_of(pool: list[kiddfly.Game]) -> Tensor:
    """For each deck, a matrix that says from which slots a token can step to each."""
    steps = torch.zeros(len(pool), SLOTS, SLOTS)
    for matrix, game in zip(steps, pool, strict=True):
        sources, targets = torch.tensor(game.constants["step_index"])
        matrix[targets, sources] = 1
    return steps


def inputs_of(game: kiddfly.Game, observation: np.ndarray, mask: np.ndarray) -> Tensor:
    """`[n, slots, inputs]`. None of them depends on how the deck's spaces are numbered."""
    parts = game.split_observation(observation)
    own, enemy = parts["tokens"][:, 0], parts["tokens"][:, 1]
    is_hatch, reserves = parts["deck"] == SPACES, parts["reserve"].T[..., None] / 4
    columns = np.broadcast_arrays(own, enemy, mask, is_hatch, *reserves)
    return torch.tensor(np.stack(columns, axis=-1), dtype=torch.float32)


class GraphNetwork(nn.Module):
    """Each slot is a node, and gives the logit of the action by which a token arrives in it."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(INPUTS, width), nn.Linear(width, 1)
        self.rounds = nn.ModuleList(nn.Linear(4 * width, width) for _ in range(depth))

    def forward(self, inputs: Tensor, steps: Tensor) -> Tensor:
        nodes = self.first(inputs)
        for layer in self.rounds:
            same_space = nodes.unflatten(1, (-1, SPACES)).sum(1).repeat(1, SLOTS // SPACES, 1)
            heard = torch.cat([nodes, steps @ nodes, steps.mT @ nodes, same_space], dim=-1)
            nodes = nodes + layer(heard / 2).relu()
        is_legal = inputs[..., 2] > 0
        return self.last(nodes).squeeze(-1).masked_fill(~is_legal, -torch.inf)


class GraphPolicy:
    plays_pools = True

    def __init__(self, network: GraphNetwork, pool: list[kiddfly.Game]) -> None:
        self.network, self.steps = network, steps_of(pool)

    @torch.no_grad()
    def __call__(self, batch: Decisions) -> np.ndarray:
        inputs = inputs_of(batch.pool[0], batch.observation, batch.action_mask)
        return self.network(inputs, self.steps[batch.pool_index]).argmax(-1).numpy()


def imitate(network: GraphNetwork, teacher: str, games: int, epochs: int, seed: int) -> None:
    pool = [kiddfly.load_game(GAME, deck=d, max_turns=TEACHERS_TURNS) for d in deck_set("train")]
    threads, steps = torch.get_num_threads(), steps_of(pool)
    lessons = kiddfly.rollouts(pool, games, seed, threads, policy=teacher, dataset=True).dataset
    print(f"{teacher} made {len(lessons.action):,} decisions on {len(pool):,} decks.", flush=True)

    count = max(len(lessons.action) // MINIBATCH, 1)
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, epochs * count)
    for epoch in range(epochs):
        losses = []
        for rows in np.array_split(torch.randperm(len(lessons.action)).numpy(), count):
            inputs = inputs_of(pool[0], lessons.observation[rows], lessons.action_mask[rows])
            logits = network(inputs, steps[lessons.pool_index[rows]])
            loss = nn.functional.cross_entropy(logits, torch.tensor(lessons.action[rows]))
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        print(f"Epoch {epoch + 1}: loss {np.mean(losses):.3f}", flush=True)


def main(
    teacher: Annotated[str, Option(help="The policy to imitate.")] = "alphabeta:4",
    games: Annotated[int, Option(min=1, help="Of the teacher's.")] = 12_000,
    epochs: Annotated[int, Option(min=1)] = 1,
    width: Annotated[int, Option(min=1)] = 24,
    depth: Annotated[int, Option(min=1, help="Rounds of messages.")] = 4,
    test_games: Annotated[int, Option(min=2)] = 1000,
    seed: Annotated[int, Option(min=0)] = 0,
    out: Annotated[Path, Option(help="For the weights.")] = Path("runs/graph_network.pt"),
) -> None:
    torch.manual_seed(seed)
    imitate(network := GraphNetwork(width, depth), teacher, games, epochs, seed)
    out.parent.mkdir(parents=True, exist_ok=True)
    torch.save(network.state_dict(), out)

    pool = [kiddfly.load_game(GAME, deck=deck) for deck in deck_set("test")]
    policies = {"network": GraphPolicy(network, pool), "greedy": "greedy"}
    share = arena(pool, policies, test_games, seed, batch_size=500).pairing(*policies).share
    print("On the test decks, against greedy: {:.1%} [{:.1%}, {:.1%}]".format(*share))


if __name__ == "__main__":
    main.__doc__ = __doc__
    typer.run(main)
