"""What a run is asked to do. Nothing here needs torch."""

import re
from collections.abc import Collection
from dataclasses import dataclass, fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from kiddfly.core.game import Pool
from kiddfly.errors import InputError
from kiddfly.models.entity_file import is_entity_file
from kiddfly.policies.interface import BasePolicy
from kiddfly.policies.names import baseline_file, resolve
from kiddfly.storage.stored import read_json
from kiddfly.support.checks import one_of, require_flags
from kiddfly.support.machine import cores_at_hand
from kiddfly.support.parallel import LOCAL, MAX_THREADS
from kiddfly.training.collector import MAX_OPENING
from kiddfly.training.settings import (
    FINE_TUNING_RATE,
    SETTINGS,
    PPOSettings,
    TDSettings,
    checked_setting,
    name_in,
    setting,
    with_changes,
)

MINUTES, WIDTH, DEPTH, OPENING, TEMPERATURE = 5, 256, 3, 8, 0.25
"""The defaults that a checkpoint, a starting network or the game may overrule."""
ENTITY_WIDTH, ENTITY_DEPTH, ENTITY_TEMPERATURE = 64, 2, 0.02
BUDGETS = {
    "minutes": ("seconds", 60),
    "cpu_minutes": ("cpu_seconds", 60),
    "decisions": ("decisions", 1),
}
"""Each kind, with its column of the log and how many of those make one."""
PASSES = 3
"""With no budget, imitation also stops after so many times the dataset's decisions."""


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def algorithm_of_run(folder: str) -> str | None:
    """That of the run in the folder, if there is one. Its checkpoint has the last word."""
    try:
        algorithm = read_json(Path(folder, "settings.json"), 10**7)["algorithm"]
    except (InputError, KeyError, TypeError):
        return None
    return algorithm if algorithm in ("td", "ppo") else None


@dataclass(frozen=True)
class Request:
    """The arguments of `kiddfly train`. Each `setting` is a flag, whose help is its entry here.

    Attributes:
        given_options: The game's options that were set, and not left to their defaults.
        model: Train this torch module, which is made as Class(game), and save it as ONNX.
        algorithm: Train the entity model with td, or else the MLP or your own model with ppo or
            alphazero.
        dataset: Imitate the decisions in this file from `kiddfly rollout`, instead of playing.
        minutes: Stop after this many minutes of training in total, including those before a resume.
        cpu_minutes: Stop after this much CPU time in total, that of the actors included.
        decisions: Stop after this many decisions in total. Of several limits, the first that is
            reached ends the run.
        out: Keep the run's networks, logs and checkpoint in this folder.
        start: Start from the network in this file, or give baseline for the network that ships. An
            ONNX file also needs its --model.
        against: Train a best response to this fixed policy, instead of by self-play.
        width: Give each hidden layer this many units.
        depth: Use this many hidden layers.
        ignore: Hide these parts of the observation from the network. Separate their names with
            commas.
        changes: Change one of the algorithm's hyperparameters, as in steps=64. Repeat the flag for
            more.
        opening: Begin each training game with up to this many random decisions.
        symmetries: Augment the data by applying a random symmetry of the game to each position.
        temperature: Save the networks with this sampling temperature. With 0 they play their best
            action.
        snapshots: Save this many snapshots of the network, evenly spaced over the run.
        games: Evaluate each snapshot with this many games against each of random, greedy and
            mcts:100, or alone in a one-player game. 0 skips the evaluation.
        seed: Use this seed for the initial weights and the games.
        device: Learn on this device of torch's, such as cpu, cuda or cuda:1.
        precision: Learn with this precision of torch's float32 matrix products, which is highest,
            high or medium, or under autocast with bfloat16.
        threads: Give the learner this many CPU threads.
        workers: Play the games in this many actors, each a process, while the learner learns.
        ray: Run the actors on this Ray cluster, or with no address on a local one.
    """

    pool: Pool
    given_options: Collection[str] = ()
    command: str = ""
    assume_unchanged: bool = False
    force: bool = False
    model: Any = setting(None, metavar="MODULE:CLASS", show_default="a built-in one")
    algorithm: str | None = setting(None, show_default="td where it applies, otherwise ppo")
    dataset: str | None = setting(None, metavar="FILE")
    minutes: float | None = setting(None, 0.001, 10**7, show_default=str(MINUTES))
    cpu_minutes: float | None = setting(None, 0.001, 10**9)
    decisions: int | None = setting(None, 1, 10**15)
    out: str | None = setting(None, metavar="FOLDER", show_default="runs/GAME_2p_ALGORITHM")
    start: str | None = setting(None, flag="--from", metavar="FILE")
    against: Any = setting(None, metavar="POLICY")
    width: int | None = setting(
        None, 1, 4096, show_default=f"{ENTITY_WIDTH} for td, otherwise {WIDTH}"
    )
    depth: int | None = setting(
        None, 1, 16, show_default=f"{ENTITY_DEPTH} for td, otherwise {DEPTH}"
    )
    ignore: str = setting("", metavar="PARTS")
    changes: list[str] | None = setting(None, flag="--set", metavar="NAME=VALUE")
    opening: int | None = setting(
        None, 0, MAX_OPENING, show_default=f"{OPENING} in a game without chance, otherwise 0"
    )
    symmetries: bool = setting(False)
    temperature: float | None = setting(
        None, 0, 1000, show_default=f"{ENTITY_TEMPERATURE} for td, otherwise {TEMPERATURE}"
    )
    snapshots: int = setting(5, 1, 9999)
    games: int = setting(100, 0, 10**6)
    seed: int = setting(0, 0, 2**63 - 1)
    device: str | None = setting(None, show_default="a GPU if there is one")
    precision: str | None = setting(None, show_default="medium, or highest for td")
    threads: int | None = setting(
        None, 1, MAX_THREADS, show_default="the cores that no actor has, or 1 with --cpu-minutes"
    )
    workers: int | None = setting(
        None, 1, MAX_THREADS, show_default="none, or with --ray one for each CPU"
    )
    ray: Any = setting(None, metavar="[ADDRESS]")

    def __post_init__(self) -> None:
        one_of("--algorithm", self.method, SETTINGS)
        one_of("--precision", self.arithmetic, ("highest", "high", "medium", "bfloat16"))
        require_flags(
            symmetries=self.symmetries, force=self.force, assume_unchanged=self.assume_unchanged
        )
        for each in fields(self):
            if each.metadata.get("bounds") and (value := getattr(self, each.name)) is not None:
                vars(self)[each.name] = checked_setting(flag_of(each.name), value, each)
        game = self.pool[0]
        if self.dataset is None and self.method == "imitation":
            raise InputError("imitation needs a --dataset")
        if self.dataset is not None and self.method != "imitation":
            raise InputError("--dataset trains by imitation, so leave out --algorithm")
        for name in ("against", "opening", "workers", "ray") if self.dataset is not None else ():
            if getattr(self, name):
                raise InputError(f"no games are played with --dataset, so leave out --{name}")
        if self.against is not None and game.num_players == 1:
            raise InputError(f"{game.id} has one player, so there is nobody to train --against")
        if self.against is not None and self.method == "alphazero":
            raise InputError(
                "a search takes the other seats to play as its own network does, and not as a "
                "fixed policy; with --against, give --algorithm td or ppo"
            )
        if self.method == "td" and not game.rules.description:
            raise InputError(f"td needs a description, which {game.id} lacks; give --algorithm ppo")
        for name in ("model", "ignore", "symmetries") if self.method == "td" else ():
            if getattr(self, name) not in (None, "", False):
                raise InputError(f"td trains the entity model, so it takes no --{name}")
        if self.symmetries and len(self.pool) > 1:
            raise InputError("each game of a pool has its own symmetries; leave out --symmetries")
        if self.symmetries and len(game.symmetries()) == 1:
            raise InputError(f"{game} has no symmetries, so leave out --symmetries")
        if self.start and self.shape and self.model is None:
            raise InputError(
                "--from decides the network's shape, so leave out --width, --depth and --ignore"
            )

    @cached_property
    def method(self) -> str:
        """Unless it is given, it is td for whatever the entity model can do."""
        if self.algorithm or self.dataset is not None:
            return self.algorithm or "imitation"
        if not self.pool.rules.description or self._needs_logits:
            return "ppo"
        is_shared = self.out or self.against is not None  # the folder's name has no algorithm
        if is_shared and (earlier := algorithm_of_run(self._folder_for("td"))):
            return earlier
        return "ppo" if self.start and not is_entity_file(self.start_file) else "td"

    @property
    def _needs_logits(self) -> bool:
        """Whether it asks for something that only a model with a policy head has."""
        own = {each.name for each in fields(TDSettings)}
        changed = {name_in(text) for text in self.changes or ()}
        of_ppo = changed & {each.name for each in fields(PPOSettings)} - own
        return bool(self.model is not None or self.ignored_parts or self.symmetries or of_ppo)

    @property
    def start_file(self) -> str | Path:
        return baseline_file(self.pool) if self.start == "baseline" else str(self.start)

    @cached_property
    def settings(self) -> Any:
        usual: dict[str, float] = {}
        if self.method == "td":
            usual = {"learning_rate": FINE_TUNING_RATE} if self.start else {}
            usual |= self.pool[0].definition.td_settings()
        return with_changes(SETTINGS[self.method], self.changes or (), usual)

    @property
    def model_name(self) -> str | None:
        if self.model is None or isinstance(self.model, str):
            return self.model
        source = self.model.func if isinstance(self.model, partial) else self.model
        kind = source if hasattr(source, "__qualname__") else type(source)
        return f"{kind.__module__}:{kind.__name__}"

    @property
    def shape(self) -> dict[str, Any]:
        """The keywords that were given for the model's constructor."""
        given = {"width": self.width, "depth": self.depth, "ignore": self.ignored_parts}
        return {name: value for name, value in given.items() if value}

    @property
    def arithmetic(self) -> str:
        """Below the highest, torch compiles anew for each shape, and td's are all different."""
        return self.precision or ("highest" if self.method == "td" else "medium")

    @property
    def usual_temperature(self) -> float:
        return ENTITY_TEMPERATURE if self.method == "td" else TEMPERATURE

    @property
    def new_shape(self) -> tuple[int, int]:
        """The width and depth of a new built-in model."""
        width, depth = (ENTITY_WIDTH, ENTITY_DEPTH) if self.method == "td" else (WIDTH, DEPTH)
        return self.width or width, self.depth or depth

    @property
    def folder(self) -> str:
        return self._folder_for(self.method)

    def _folder_for(self, method: str) -> str:
        game, method = self.pool[0], method if self.against is None else "response"
        model = re.findall(r"\w+", self.model_name or "")[-1:]
        return self.out or "runs/" + "_".join([game.id, f"{game.num_players}p", *model, method])

    @property
    def has_actors(self) -> bool:
        return bool(self.workers or self.ray)

    @property
    def learner_threads(self) -> int:
        """Threads that wait for each other spend more CPU time on a busy machine."""
        is_remote = self.ray not in (None, False, True, LOCAL)
        taken = 0 if is_remote else self.workers or (cores_at_hand() if self.ray else 0)
        return self.threads or (1 if self.cpu_minutes else max(cores_at_hand() - taken, 1))

    @property
    def ignored_parts(self) -> list[str]:
        return self.ignore.replace(",", " ").split()

    @property
    def opening_length(self) -> int:
        usual = 0 if self.pool[0].max_chance_outcomes() else OPENING
        return usual if self.opening is None else self.opening

    @cached_property
    def opponent(self) -> BasePolicy | None:
        return None if self.against is None else resolve(self.against, self.pool)
