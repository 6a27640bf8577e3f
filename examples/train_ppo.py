"""Masked self-play PPO on a `Collector`, for any game and player count. It needs torch.

    python examples/train_ppo.py loyal_captain_v0
    kiddfly arena loyal_captain_v0 random greedy runs/loyal_captain_v0_2p/network.npz

One network plays every seat. After a stop or a kill, the same command goes on from its checkpoint.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

import kiddfly
from kiddfly.arena import arena
from kiddfly.policies import Features, Network
from kiddfly.training import Collector, Rollout

SETTINGS = {"decisions": 20_000_000, "num_envs": 1024, "steps": 32, "minibatch": 4096, "epochs": 1}
SETTINGS |= {"width": 256, "depth": 3, "ignore": "", "learning_rate": 2e-3, "value_weight": 1.0}
SETTINGS |= {"entropy": 0.15, "barrier": 0.02, "gamma": 1.0, "gae_lambda": 0.8, "seed": 0}
SETTINGS |= {"temperature": 0.25, "evaluations": 10, "games": 100}
MUON = {"weight_decay": 0.01, "momentum": 0.9, "adjust_lr_fn": "match_rms_adamw"}
CLIP, LADDER = 0.2, ("random", "greedy", "mcts:100")


class Agent(nn.Module):
    """A policy and a value on one shared trunk."""

    def __init__(self, game: kiddfly.Game, args: argparse.Namespace) -> None:
        super().__init__()
        self.features = Features.of(game, args.ignore.replace(",", " ").split())
        sizes = [len(self.features)] + [args.width] * args.depth
        self.trunk = nn.ModuleList(map(nn.Linear, sizes, sizes[1:]))
        self.policy = nn.Linear(args.width, game.num_distinct_actions())
        self.value = nn.Linear(args.width, 1)
        for layer in [*self.trunk, self.policy, self.value]:  # small heads begin with no opinion
            nn.init.orthogonal_(layer.weight, 2**0.5 if layer in self.trunk else 0.01)
            nn.init.zeros_(layer.bias)

    def forward(self, observation: np.ndarray, mask: np.ndarray) -> tuple[Tensor, Tensor]:
        """Each action's log probability, and the value."""
        hidden = torch.tensor(self.features(observation))
        for layer in self.trunk:
            hidden = layer(hidden).relu()
        logits = self.policy(hidden).masked_fill(torch.tensor(mask == 0), -1e9)
        return logits.log_softmax(-1), self.value(hidden)[:, 0]

    @torch.no_grad()
    def act(self, observation: np.ndarray, mask: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """This is the collector's actor."""
        log_probs, values = self(observation, mask)
        actions = log_probs.exp().multinomial(1)
        return actions[:, 0], log_probs.gather(1, actions)[:, 0], values


def losses(agent: Agent, rollout: Rollout, args: argparse.Namespace, exploring: float):
    """Yield PPO's loss for one minibatch after another."""
    advantages = (rollout.advantage - rollout.advantage.mean()) / (rollout.advantage.std() + 1e-8)
    masks = rollout.action_mask
    columns = masks, rollout.action, rollout.log_prob, rollout.value_target, advantages
    order = np.concatenate([torch.randperm(len(rollout)) for _ in range(args.epochs)])
    for rows in np.array_split(order, max(round(len(order) / args.minibatch), 1)):
        legal, action, old_log_prob, target, advantage = (torch.tensor(c[rows]) for c in columns)
        log_probs, value = agent(rollout.observation[rows], masks[rows])
        ratio = (log_probs.gather(1, action[:, None])[:, 0] - old_log_prob).exp()
        gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
        # Entropy stops pulling on an action once it is rare. A log barrier never does.
        bonus = args.barrier * (legal * log_probs).sum(-1) / legal.sum(-1)
        bonus -= args.entropy * (log_probs.exp() * log_probs).sum(-1)
        yield (args.value_weight * (value - target) ** 2 - gain - exploring * bonus).mean()


def make_optimisers(agent: Agent, muon: bool) -> list[torch.optim.Optimizer]:
    matrices = [layer.weight for layer in agent.trunk if muon]  # Muon takes nothing else
    others = [each for each in agent.parameters() if all(each is not m for m in matrices)]
    adam = torch.optim.Adam(others, eps=1e-5)
    return [torch.optim.Muon(matrices, **MUON), adam] if muon else [adam]


def train(args: argparse.Namespace) -> None:
    if min(args.num_envs, args.steps, args.minibatch, args.epochs, args.width, args.depth) < 1:
        raise kiddfly.InputError("every size and count must be at least 1")
    game = kiddfly.load_game(args.game, **kiddfly.parse_options(args.game, args.option))
    out = Path(args.out or f"runs/{game.id}_{game.num_players}p")
    settings = {**vars(args), "out": "", "file contents": repr(dict(game.options))}
    run, states = {"settings": settings, "updates": 0, "curve": []}, []
    if (out / "resume.pt").exists() or (out / "network.npz").exists():
        run, states = torch.load(out / "resume.pt", map_location="cpu", weights_only=True)
        if changed := [name for name, old in run["settings"].items() if settings[name] != old]:
            raise kiddfly.InputError(f"{out} has a run with another {changed[0]}; change --out")
        print(f"Resuming after update {run['updates']}.")
    out.mkdir(parents=True, exist_ok=True)
    seed = args.seed + 1_000_003 * run["updates"]  # a resumed run deals new games
    torch.manual_seed(seed)
    agent = Agent(game, args)
    optimisers = make_optimisers(agent, len(states) == 3 if states else args.muon)
    for part, state in zip([agent, *optimisers], states, strict=False):
        part.load_state_dict(state)

    gae = {name: settings[name] for name in ("gamma", "gae_lambda", "bootstrap_truncated")}
    collector = Collector(kiddfly.BatchEnv(game, args.num_envs, seed), **gae)
    layers, per_update = [*agent.trunk, agent.policy], args.num_envs * args.steps
    updates = -(-args.decisions // per_update)
    for update in range(run["updates"] + 1, updates + 1):
        rollout, part_left = collector.collect(agent.act, args.steps), 1 - (update - 1) / updates
        for loss in losses(agent, rollout, args, 0.2 + 0.8 * part_left) if rollout else ():
            agent.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 1.0)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = args.learning_rate * part_left
                optimiser.step()

        if update * args.evaluations // updates > len(run["curve"]) or update == updates:
            network = Network(game, layers, agent.features, temperature=args.temperature)
            results = {bot: arena(game, {"we": network, bot: bot}, args.games) for bot in LADDER}
            shares = {bot: results[bot].pairing("we", bot).share.value for bot in LADDER}
            run["curve"].append({"decisions": update * per_update, **shares})
            network.save(out / "network.npz")
            states = [part.state_dict() for part in [agent, *optimisers]]
            torch.save(({**run, "updates": update}, states), out / "resume.tmp")
            (out / "resume.tmp").replace(out / "resume.pt")  # so that a kill leaves it whole
            print(run["curve"][-1], flush=True)


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("game", help="a game's id; see `kiddfly list`")
parser.add_argument("-o", "--option", action="append", help="a game option, as in players=3")
parser.add_argument("--out", help="the run's folder; default: runs/GAME_2p")
parser.add_argument("--bootstrap-truncated", action=argparse.BooleanOptionalAction, default=False)
parser.add_argument("--muon", action="store_true", help="use Muon, if the CPU has bfloat16")
for name, usual in SETTINGS.items():
    flag = f"--{name.replace('_', '-')}"
    parser.add_argument(flag, type=type(usual), default=usual, help=f"default: {usual!r}")

if __name__ == "__main__":
    try:
        train(parser.parse_args())
    except (kiddfly.InputError, OSError) as error:
        parser.error(str(error))
