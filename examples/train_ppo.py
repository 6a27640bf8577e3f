"""Masked self-play PPO for any game and player count. It needs the extra "train".

    python examples/train_ppo.py loyal_captain_v0
    kiddfly arena loyal_captain_v0 random greedy runs/loyal_captain_v0_2p/network.npz

One network plays every seat. After a stop or a kill, the same command goes on from its checkpoint.
"""

import copy
import inspect
import re
import shlex
import sys
import time
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from filelock import FileLock, Timeout
from matplotlib.figure import Figure
from rich.progress import Progress
from torch import Tensor, nn
from typer import Option

import kiddfly
from kiddfly.arena import arena
from kiddfly.policies import Features, Network
from kiddfly.training import Collector, Rollout

LADDER = ("random", "greedy", "mcts:100")
CLIP, MAX_GRADIENT_NORM = 0.2, 1.0
FINAL_EXPLORATION = 0.2  # the part of `entropy` and `barrier` that is left at the end
CHECKPOINT_SECONDS = 15


@dataclass(frozen=True)
class Settings:
    game: Annotated[str, typer.Argument(help="A game's id; see `kiddfly list`.")]
    option: Annotated[list[str] | None, Option("--option", "-o", help="As in players=3.")] = None
    ignore: Annotated[str, Option(help="Parts of the observation, with commas between.")] = ""
    decisions: Annotated[int, Option(min=1, help="How long to train.")] = 20_000_000
    width: Annotated[int, Option(min=1)] = 256
    depth: Annotated[int, Option(min=1, help="Hidden layers.")] = 3
    num_envs: Annotated[int, Option(min=1)] = 1024
    steps: Annotated[int, Option(min=1, help="Decisions in each game for an update.")] = 32
    minibatch: Annotated[int, Option(min=1)] = 4096
    epochs: Annotated[int, Option(min=1, help="New games cost less than reusing old ones.")] = 1
    learning_rate: Annotated[float, Option(min=0, help="It falls to 0.")] = 2e-3
    entropy: Annotated[float, Option(min=0, help="Keeps play varied.")] = 0.15
    barrier: Annotated[float, Option(min=0, help="Keeps rare actions from dying out.")] = 0.02
    value_weight: Annotated[float, Option(min=0, help="Lower it for large rewards.")] = 1.0
    gamma: Annotated[float, Option(min=0, max=1)] = 1.0
    gae_lambda: Annotated[float, Option(min=0, max=1)] = 0.8
    bootstrap_truncated: Annotated[bool, Option(help="Look past the turn limit.")] = False
    temperature: Annotated[float, Option(min=0, max=10, help="Of the saved network.")] = 0.25
    seed: Annotated[int, Option(min=0)] = 0
    evaluations: Annotated[int, Option(min=1, help="Matches against the ladder.")] = 10
    games: Annotated[int, Option(min=1, help="Against each bot, in each of those.")] = 100
    out: Annotated[str, Option(help="A folder.", show_default="runs/GAME_2p")] = ""


class Agent(nn.Module):
    """A policy and a value on one shared trunk."""

    def __init__(self, game: kiddfly.Game, settings: Settings) -> None:
        super().__init__()
        self.game = game
        self.features = Features.of(game, settings.ignore.replace(",", " ").split())
        sizes = [len(self.features)] + [settings.width] * settings.depth
        self.trunk = nn.ModuleList(map(nn.Linear, sizes, sizes[1:]))
        self.policy = nn.Linear(settings.width, game.num_distinct_actions())
        self.value = nn.Linear(settings.width, 1)
        for layer in [*self.trunk, self.policy, self.value]:
            # Small heads begin with even odds and no opinion.
            nn.init.orthogonal_(layer.weight, 2**0.5 if layer in self.trunk else 0.01)
            nn.init.zeros_(layer.bias)
        if torch.cuda.is_available():
            self.device, self.has_bfloat16 = "cuda", torch.cuda.is_bf16_supported(False)
        else:
            self.device, self.has_bfloat16 = (
                "cpu",
                getattr(torch.cpu, "_is_avx512_bf16_supported", bool)(),
            )
        self.to(self.device)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def forward(self, observation: np.ndarray, legal: Tensor) -> tuple[Tensor, Tensor]:
        """Each action's log probability, and the value."""
        hidden = self.tensor(self.features(observation))
        with torch.autocast(
            self.device, torch.bfloat16 if self.has_bfloat16 else None, self.has_bfloat16
        ):
            for layer in self.trunk:
                hidden = layer(hidden).relu_()
            logits, value = self.policy(hidden), self.value(hidden)
        # Too low to have any chance, yet finite, so that the entropy stays defined.
        logits = logits.float().masked_fill(legal == 0, torch.finfo().min)
        return logits.log_softmax(-1), value.float().squeeze(-1)

    @torch.no_grad()
    def act(self, observation: np.ndarray, mask: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self(observation, self.tensor(mask).float())
        # This draws one random number a game, where torch.multinomial draws one an action.
        totals = log_probs.softmax(-1).cumsum(-1)
        if not totals[:, -1].isfinite().all():
            raise kiddfly.InputError("training has diverged; try a lower --learning-rate")
        actions = torch.searchsorted(totals, totals[:, -1:] * (1 - torch.rand_like(totals[:, :1])))
        return actions[:, 0].cpu(), log_probs.gather(1, actions)[:, 0].cpu(), values.cpu()

    def network(self, temperature: float) -> Network:
        """The policy alone, in half precision, to be played without torch."""
        layers = [copy.deepcopy(layer).half() for layer in [*self.trunk, self.policy]]
        words = shlex.join(sys.argv[1:])  # the file may be shared, so its folders are left out
        words = re.sub(r" --out[ =]('[^']*'|\S+)|(?<==)[^=]*?[\\/](?=[^\\/]*\.toml)", "", words)
        command = f"python examples/train_ppo.py {words}"
        return Network(self.game, layers, self.features, temperature=temperature, command=command)


def make_optimisers(agent: Agent) -> list[torch.optim.Optimizer]:
    """Muon takes only matrices, and works in bfloat16, which is slow where it is emulated."""
    if not agent.has_bfloat16:
        return [torch.optim.Adam(agent.parameters(), eps=1e-5, fused=True)]
    matrices = [layer.weight for layer in agent.trunk]
    others = [p for p in agent.parameters() if all(p is not matrix for matrix in matrices)]
    return [
        torch.optim.Muon(matrices, weight_decay=0.01, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(others, eps=1e-5, fused=True),
    ]


def learn(
    agent: Agent,
    optimisers: list[torch.optim.Optimizer],
    rollout: Rollout,
    settings: Settings,
    part_left: float,
) -> None:
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = settings.learning_rate * part_left
    exploring = FINAL_EXPLORATION + (1 - FINAL_EXPLORATION) * part_left
    advantages = (rollout.advantage - rollout.advantage.mean()) / (rollout.advantage.std() + 1e-8)
    columns = (rollout.action, rollout.log_prob, advantages, rollout.value_target)
    # Always one size, since a new one makes torch prepare its kernels again.
    shape = (max(round(len(rollout) / settings.minibatch), 1), settings.minibatch)
    for _ in range(settings.epochs):
        for rows in np.resize(torch.randperm(len(rollout)).numpy(), shape):
            action, old_log_prob, advantage, target = (agent.tensor(c[rows]) for c in columns)
            legal = agent.tensor(rollout.action_mask[rows]).float()
            log_probs, value = agent(rollout.observation[rows], legal)

            ratio = (log_probs.gather(1, action[:, None])[:, 0] - old_log_prob).exp()
            gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
            # Entropy stops pulling on an action once it is rare. A log barrier never does.
            bonus = settings.barrier * (legal * log_probs).sum(-1) / legal.sum(-1)
            if settings.entropy:
                bonus = bonus - settings.entropy * (log_probs.softmax(-1) * log_probs).sum(-1)
            loss = settings.value_weight * (value - target) ** 2 - gain - exploring * bonus

            agent.zero_grad()
            loss.mean().backward()
            nn.utils.clip_grad_norm_(agent.parameters(), MAX_GRADIENT_NORM)
            for optimiser in optimisers:
                optimiser.step()


def evaluate(network: Network, games: int) -> dict[str, float]:
    """The network's share against each bot. A draw counts half."""
    shares = {}
    for bot in LADDER:
        result = arena(network.game, {"network": network, bot: bot}, games, batch_size=games)
        shares[bot] = result.pairing("network", bot).share.value
    return shares


def plot(curve: list[dict[str, float]], game: kiddfly.Game, file: Path) -> None:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    millions = [point["decisions"] / 1e6 for point in curve]
    for bot, marker in zip(LADDER, "os^", strict=True):
        axes.plot(millions, [100 * point[bot] for point in curve], marker=marker, label=bot)
    axes.axhline(50, color="grey", linestyle="--", linewidth=1)
    axes.set(xlabel="million decisions", ylabel="share, %", xlim=(0, None), ylim=(0, 102))
    axes.set_title(f"{game.id}, {game.num_players} players")
    axes.legend(title="against", loc="lower right")
    figure.savefig(draft := file.with_suffix(".tmp"), format="png", dpi=110)
    draft.replace(file)


def save_checkpoint(file: Path, run: dict[str, Any], parts: list[Any]) -> None:
    """Written aside and then renamed, so that a kill leaves the last one whole."""
    torch.save((run, [part.state_dict() for part in parts]), draft := file.with_suffix(".tmp"))
    draft.replace(file)


def resume(file: Path, settings: Settings, game: kiddfly.Game, parts: list[Any]) -> dict[str, Any]:
    """Load the checkpoint into `parts`, if there is one, and return how far the run has come."""
    wanted = {**asdict(settings), "out": "", "file contents": repr(dict(game.options))}
    if not file.exists():
        if file.with_name("network.npz").exists():
            raise kiddfly.InputError(f"{file.parent} has another run's network; give another --out")
        return {"settings": wanted, "updates": 0, "seconds": 0.0, "in_games": 0.0, "curve": []}
    try:
        with zipfile.ZipFile(file) as archive:  # torch checks no checksum
            if archive.testzip() is not None:
                raise zipfile.BadZipFile
        run, states = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:
        raise kiddfly.InputError(f"{file} is damaged ({error!r}); give another --out") from None
    if changed := [name for name in wanted if wanted[name] != run["settings"].get(name)]:
        raise kiddfly.InputError(
            f"{file} is of a run that differs in {changed[0]}; give another --out"
        )
    if len(states) != len(parts):
        raise kiddfly.InputError(f"{file} is of a machine that chose another optimiser")
    for part, state in zip(parts, states, strict=True):
        part.load_state_dict(state)
    print(f"Resuming after update {run['updates']}.")
    return run


def train(settings: Settings) -> None:
    game = kiddfly.load_game(settings.game, **kiddfly.parse_options(settings.game, settings.option))
    out = Path(settings.out or f"runs/{game.id}_{game.num_players}p")
    try:
        with FileLock(out / ".train_ppo.lock", timeout=0):
            train_in(out, game, settings)
    except Timeout:
        raise kiddfly.InputError(f"another run is training in {out}; give another --out") from None


def train_in(out: Path, game: kiddfly.Game, settings: Settings) -> None:
    torch.manual_seed(settings.seed)
    agent = Agent(game, settings)
    optimisers = make_optimisers(agent)
    run = resume(out / "resume.pt", settings, game, [agent, *optimisers])

    # Games under way are not in the checkpoint, so a resumed run deals new ones.
    seed = settings.seed + (run["updates"] << 32)
    torch.manual_seed(np.random.SeedSequence(seed).generate_state(1).item())  # it keeps 32 bits
    collector = Collector(
        kiddfly.BatchEnv(game, settings.num_envs, seed, copy=False),
        gamma=settings.gamma,
        gae_lambda=settings.gae_lambda,
        bootstrap_truncated=settings.bootstrap_truncated,
    )

    def act(observation: np.ndarray, mask: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """So that `in_games` is all of collecting but the network's part."""
        began = time.perf_counter()
        answer = agent.act(observation, mask)
        run["in_games"] -= time.perf_counter() - began
        return answer

    per_update = settings.num_envs * settings.steps
    updates, saved_at = -(-settings.decisions // per_update), time.perf_counter()
    with Progress(transient=True, disable=not sys.stdout.isatty()) as progress:
        task = progress.add_task(f"on {agent.device}", total=updates, completed=run["updates"])
        for update in range(run["updates"], updates):
            began = time.perf_counter()
            rollout = collector.collect(act, settings.steps)
            run["in_games"] += time.perf_counter() - began
            if len(rollout):
                learn(agent, optimisers, rollout, settings, 1 - update / updates)
            run["seconds"] += time.perf_counter() - began
            run["updates"] += 1
            progress.advance(task)

            is_due = (update + 1) * settings.evaluations // updates > len(run["curve"])
            if is_due:
                shares = evaluate(agent.network(settings.temperature), settings.games)
                run["curve"].append({"decisions": run["updates"] * per_update, **shares})
                plot(run["curve"], game, out / "curve.png")
                scores = ", ".join(f"{share:.0%} against {bot}" for bot, share in shares.items())
                print(
                    f"{run['updates'] * per_update:,} in {run['seconds']:.0f} s: {scores}",
                    flush=True,
                )
            if (
                is_due
                or update + 1 == updates
                or time.perf_counter() - saved_at > CHECKPOINT_SECONDS
            ):
                save_checkpoint(out / "resume.pt", run, [agent, *optimisers])
                agent.network(settings.temperature).save(out / "network.npz")
                saved_at = time.perf_counter()
    agent.network(settings.temperature).save(out / "network.npz")  # a kill may have come between
    print(f"The games and the collector took {run['in_games'] / run['seconds']:.1%} of training.")
    print(f"The network is {out / 'network.npz'}")


def main(**settings: Any) -> None:
    try:
        train(Settings(**settings))
    except (kiddfly.InputError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main.__signature__, main.__doc__ = inspect.signature(Settings), __doc__
    main.__annotations__ = {}
    typer.run(main)
