"""A run's folder: its settings, checkpoint, log and snapshots. docs/training.md describes each."""

import csv
import io
import itertools
import json
import math
import warnings
import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from msgspec.structs import asdict
from torch.utils.tensorboard import SummaryWriter

from kiddfly.core.game import Game, Pool
from kiddfly.errors import DataFileError, InputError, blaming
from kiddfly.models.entity_file import is_entity_file, read_entity_network
from kiddfly.models.features import FEATURE_ARRAYS
from kiddfly.models.onnx_file import is_onnx, read_onnx
from kiddfly.models.weights_file import read_weights
from kiddfly.policies import Features, Network
from kiddfly.policies.trained import TrainedPolicy
from kiddfly.storage.files import write_atomically, writing_to
from kiddfly.storage.migrations.training import current_checkpoint
from kiddfly.storage.stored import Header, Schema, checked_format, parsed
from kiddfly.support.sharing import shared_command
from kiddfly.support.version import __version__
from kiddfly.training.rollout import Columns

KIND, FORMAT = "kiddfly training run", 4

_OURS = ("network.npz", "network.onnx", "tensorboard", "snapshots", "log.csv", "settings.json")

Row = dict[str, float]


def as_tensors(columns: Columns) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(column) for name, column in columns.items()}


def as_arrays(tensors: dict[str, torch.Tensor]) -> Columns:
    return {name: tensor.numpy() for name, tensor in tensors.items()}


class StoredNetwork(Schema):
    """As tensors, which torch loads without running any code. The value head is the last layer."""

    observation_size: int
    features: list[torch.Tensor]
    layers: list[tuple[torch.Tensor, torch.Tensor]]
    activation: str

    @classmethod
    def of(cls, network: Network) -> "StoredNetwork":
        features = [torch.tensor(getattr(network.features, name)) for name in FEATURE_ARRAYS]
        pairs = filter(None, [*network.layers, network.value_head])
        layers = [(torch.tensor(weight), torch.tensor(bias)) for weight, bias in pairs]
        return cls(network.features.observation_size, features, layers, network.activation)

    def network(self, pool: Pool) -> Network:
        features = Features(self.observation_size, *[each.numpy() for each in self.features])
        *layers, head = self.layers
        return Network(pool, layers, features, activation=self.activation, value_head=head)


class Checkpoint(Header, kw_only=True):
    """The `log`, as JSON, is in it too, so that the two agree whenever a run is killed."""

    kind: str = KIND
    format: int = FORMAT
    kiddfly: str | None = __version__
    recipe: dict[str, Any]
    budget: dict[str, int | float | None]
    commands: list[str]
    unit: dict[str, Any]
    temperature: float
    network: StoredNetwork | None
    """The built-in MLP. For another model there are its `weights`."""
    weights: dict[str, Any]
    sample: dict[str, torch.Tensor]
    """Positions, with the outputs that this model must give for them when it is made again."""
    window: list[dict[str, torch.Tensor]]
    optimiser: list[dict[str, Any]]
    log: str


class Folder:
    def __init__(self, path: Path, suffix: str) -> None:
        self.path, self.network = path, path / f"network{suffix}"
        self._checkpoint, self._events = path / "checkpoint.pt", path / "tensorboard"
        self._writer: SummaryWriter | None = None
        self.stale: set[Path] = set()
        """The files that could not be brought up to date."""

    def has_checkpoint(self) -> bool:
        return self._checkpoint.exists()

    def read_checkpoint(self, game: Game) -> Checkpoint | None:
        """It is None if the folder is free for a new run."""
        if not self.has_checkpoint():
            if taken := [name for name in _OURS if (self.path / name).exists()]:
                raise DataFileError(
                    f"{self.path} has {taken[0]} but no checkpoint.pt to go on from; "
                    "give another --out"
                )
            return None
        with blaming(self._checkpoint):
            try:
                with zipfile.ZipFile(self._checkpoint) as archive:  # torch checks no checksum
                    if archive.testzip() is not None:
                        raise zipfile.BadZipFile
                saved = torch.load(self._checkpoint, "cpu", weights_only=True)
            except Exception as error:  # torch reports damaged bytes in any number of ways
                raise InputError(
                    f"it is cut short or damaged ({type(error).__name__}); give another --out, "
                    f"and {self.network.name} or a snapshot as --from"
                ) from None
            checked_format(saved, KIND, FORMAT)
            return parsed(current_checkpoint(saved, game), Checkpoint)

    def require_own_network(self, commands: list[str]) -> None:
        """A run's network names its commands so far, though a kill may have cut off the last."""
        try:
            read = read_entity_network if is_entity_file(self.network) else read_weights
            about = read_onnx(self.network) if is_onnx(self.network) else read(self.network)
            found = shared_command(about.get("command", ""))
        except InputError:  # there is none, or it is damaged
            return
        so_far = itertools.accumulate(commands, "{} && {}".format)
        if found not in map(shared_command, so_far):
            raise DataFileError(
                f"{self.network} is not this run's network; move it, or replace it with --force"
            )

    def write_checkpoint(self, checkpoint: Checkpoint, log: list[Row]) -> None:
        contents = {
            **asdict(checkpoint),
            "network": checkpoint.network and asdict(checkpoint.network),
        }
        torch.save(contents, buffer := io.BytesIO())
        write_atomically(self._checkpoint, [buffer.getvalue()])
        columns = list(dict.fromkeys(name for row in log for name in row))
        table = csv.DictWriter(text := io.StringIO(), columns, lineterminator="\n")
        table.writeheader()
        table.writerows({name: f"{value:.10g}" for name, value in row.items()} for row in log)
        self.update(self.path / "log.csv", partial(write_atomically, contents=text.getvalue()))

    def write_settings(self, settings: Mapping[str, Any]) -> None:
        text = json.dumps(settings, indent=2) + "\n"
        self.update(self.path / "settings.json", partial(write_atomically, contents=text))

    def update(self, file: Path, write: Callable[[Path], None]) -> None:
        """Write a file that the checkpoint can give again. On Windows, a reader may block it."""
        try:
            write(file)
            self.stale.discard(file)
        except DataFileError as error:
            if file not in self.stale:
                warnings.warn(f"{error}; it is tried again at each checkpoint", stacklevel=2)
            self.stale.add(file)

    def add_snapshot(self, network: TrainedPolicy, last: int) -> tuple[int, Path]:
        """Its number is the first after the `last` that no file has."""
        folder, suffix = self.path / "snapshots", self.network.suffix
        files = ((n, folder / f"{n:04}{suffix}") for n in itertools.count(last + 1))
        number, file = next((number, file) for number, file in files if not file.exists())
        network.save(file)
        return number, file

    def write_events(self, row: Row) -> None:
        step = int(row["decisions"])
        with writing_to(self._events):
            # TensorBoard then hides what a killed run logged after its last checkpoint.
            self._writer = self._writer or SummaryWriter(
                self._events, purge_step=step, flush_secs=10
            )
            for name, value in row.items():
                if name != "decisions" and math.isfinite(value):
                    self._writer.add_scalar(name, value, step)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()
