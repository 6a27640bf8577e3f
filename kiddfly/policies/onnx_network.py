"""A model of any architecture as a policy, which needs neither PyTorch nor its author's code."""

import hashlib
import json
import os
import warnings
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from kiddfly.core.game import Game
from kiddfly.core.loading import GameOrPool
from kiddfly.errors import DataFileError, blaming
from kiddfly.models.onnx_file import read_bytes, read_onnx, without_metadata, write_onnx
from kiddfly.models.onnx_model import OnnxModel
from kiddfly.policies.trained import TrainedPolicy
from kiddfly.storage.files import checked_path
from kiddfly.support.pickling import Pickled


@dataclass(frozen=True, eq=False, repr=False)
class OnnxNetwork(TrainedPolicy, Pickled):
    """An OnnxNetwork is a policy that runs an ONNX model with onnxruntime.

    It needs the extra "onnx". The guide is docs/networks.md.

    Args:
        game: The Game that it plays, a game's id, or the pool that it was trained on. Its values
            are taken to count that game's rewards.
        graph: The path of an ONNX file, or its bytes. Any metadata in it is dropped.
        temperature: The softmax temperature at which it samples a legal action. With 0 it plays the
            one with the highest logit.
        command: A free-form note of how the model was made, such as the training command.
        pooled: Whether it may play on other decks or components, as for a `Network`.
        any_limit: Whether it observes the turn limit of the game being played, as for a `Network`.
    """

    game: Game
    graph: bytes
    temperature: float
    command: str
    pooled: bool
    any_limit: bool

    _how_to_get_values = "export it with an output named values"

    def __init__(
        self,
        game: GameOrPool,
        graph: bytes | str | os.PathLike[str],
        *,
        temperature: float = 1.0,
        command: str = "",
        pooled: bool = False,
        any_limit: bool = False,
    ) -> None:
        self._set_up(game, temperature, command, pooled, any_limit)
        if not isinstance(graph, bytes):
            with blaming(checked_path(graph)):
                graph = read_bytes(graph)
        vars(self).update(graph=without_metadata(graph))
        self.as_model.probe(self.game)

    @classmethod
    def load(cls, path: str | os.PathLike[str], game: GameOrPool | None = None) -> "OnnxNetwork":
        """Read and check the ONNX file at `path`.

        A file that kiddfly did not save names no game. It is taken for `game`, with a warning.
        """
        arguments = read_onnx(checked_path(path))
        advice = "OnnxNetwork(game, path).save(path) records that"
        if "game" not in arguments and game is None:
            raise DataFileError(f"{path}: it does not say which game it is for; {advice}")
        with blaming(path):
            network = cls(**{"game": game, **arguments})
        if "game" not in arguments:
            doubt = "does not say which game and options it is for, so only its shapes are checked"
            warnings.warn(f"{path} {doubt}; {advice}", stacklevel=2)
        return network

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an ONNX file to `path` atomically, with the game and the settings as metadata."""
        write_onnx(checked_path(path), **self._to_pickle(), value_unit=self.value_unit)

    @cached_property
    def as_model(self) -> OnnxModel:
        """Return the model with which it both plays and guides a search."""
        return OnnxModel(self.graph, self.game, self._limit)

    @property
    def has_values(self) -> bool:
        """Say whether the model has an output named values."""
        return self.as_model.has_values

    def digest(self) -> str:
        """Return a digest of all that decides its play, which saving it again does not change."""
        if not self.is_built_in:  # a subclass has code of its own
            return super().digest()
        settings = json.dumps([self.temperature, self._limit, self.value_unit]).encode()
        return f"sha256:{hashlib.sha256(settings + self.graph).hexdigest()}"

    def _to_pickle(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(OnnxNetwork)}

    def __repr__(self) -> str:
        return f"<OnnxNetwork of {len(self.graph):,} bytes for {self.game}>"
