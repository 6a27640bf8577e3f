"""A trained network as a policy, run with NumPy alone."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.engine.streams import branch
from kiddfly.errors import InputError, blaming
from kiddfly.game import Game, as_game
from kiddfly.policies.decisions import Decisions
from kiddfly.policies.features import Features, checked_features, setup_of
from kiddfly.policies.weights_file import read_weights, write_weights
from kiddfly.support.arrays import finite_floats, integers
from kiddfly.support.checks import one_of, real_number

Layer = tuple[NDArray[Any], NDArray[Any]]

_ACTIVATIONS: dict[str, Any] = {"relu": lambda sums: np.maximum(sums, 0), "tanh": np.tanh}


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Dense layers from an observation to a logit for each action.

    `layers` are torch's Linears, or (weight, bias) pairs with weights shaped [outputs, inputs].
    The first takes `features`, or else the raw observation. A `temperature` of 0 plays the best
    legal action; any other samples. `command` says how it was made.
    """

    game: Game
    layers: tuple[Layer, ...]
    features: Features
    activation: str
    temperature: float
    command: str

    def __init__(
        self,
        game: Game | str,
        layers: Iterable[Any],
        features: Features | None = None,
        *,
        activation: str = "relu",
        temperature: float = 1.0,
        command: str = "",
    ) -> None:
        game = as_game(game)
        features = checked_features(features, game)
        if not isinstance(command, str):
            raise InputError(f"command must be text, not {command!r}")
        vars(self).update(
            game=game,
            layers=_checked_layers(layers, len(features), game),
            features=features,
            activation=one_of("activation", activation, _ACTIVATIONS),
            temperature=real_number("temperature", temperature, 0, 1000),
            command=command,
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Network":
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"path must be a file's name, not {path!r}")
        arguments = read_weights(path)
        with blaming(path):
            return cls(**arguments)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a weights file, whole or not at all. float16 arrays stay that small."""
        write_weights(path, **self._arguments())

    def replace(self, **changes: Any) -> "Network":
        """A copy with other arguments: a `temperature`, or a `game` on a deck it has not seen."""
        self._require_same_setup(as_game(changes.get("game", self.game)))
        return type(self)(**{**self._arguments(), **changes})

    def _arguments(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(Network)}

    def _require_same_setup(self, game: Game) -> None:
        if setup_of(game) != setup_of(self.game):
            raise InputError(f"the network is for {setup_of(self.game)}, not {setup_of(game)}")

    def _require_fit(self, game: Game) -> None:
        """Other options, such as the turn limit, may differ: the network can still play."""
        if game == self.game:
            return
        self._require_same_setup(game)
        for name, trained_on in self.game._plain_options.items():
            if not isinstance(trained_on, Mapping):
                continue
            if {**trained_on, "name": ""} != {**game._plain_options[name], "name": ""}:
                raise InputError(
                    f"the network was trained on the {name} {self.game._option_labels[name]}, and "
                    f"the contents of {game._option_labels[name]} differ; train one for it"
                )

    @cached_property
    def _wide_layers(self) -> list[Layer]:
        """In float32, rounding varies with the batch's size by enough to change some choices."""
        return [(weight.T.astype(float), bias.astype(float)) for weight, bias in self.layers]

    def logits(self, observation: ArrayLike) -> NDArray[np.float64]:
        """For one observation or a batch, before the mask and the temperature."""
        signal: Any = self.features(observation)
        for depth, (weight, bias) in enumerate(self._wide_layers):
            signal = (_ACTIVATIONS[self.activation](signal) if depth else signal) @ weight + bias
        return np.asarray(signal)

    def probabilities(self, batch: Decisions) -> NDArray[np.float64]:
        """How often it plays each action, with a row for each decision."""
        self._require_fit(batch.game)
        logits = np.where(batch.action_mask, self.logits(batch.observation), -np.inf)
        gaps = logits - logits.max(axis=1, keepdims=True)
        weights = np.exp(gaps / self.temperature) if self.temperature else gaps == 0
        odds: NDArray[np.float64] = weights / weights.sum(axis=1, keepdims=True)
        return odds

    def __call__(self, batch: Decisions) -> NDArray[np.int64]:
        totals = self.probabilities(batch).cumsum(axis=1)
        seeds = integers("seed", batch.seed, len(batch)).view(np.uint64)
        fractions = (branch(seeds, np.zeros_like(seeds)) >> np.uint64(12)) / 2**52
        actions: NDArray[np.int64] = (totals > fractions[:, None] * totals[:, -1:]).argmax(axis=1)
        return actions

    def __getstate__(self) -> dict[str, Any]:
        return self._arguments()

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        Network.__init__(self, **arguments)

    def __repr__(self) -> str:
        sizes = [len(self.features), *[len(bias) for _, bias in self.layers]]
        return f"<Network {'-'.join(map(str, sizes))} for {self.game}>"


def _weight_and_bias(layer: Any) -> tuple[Any, Any]:
    weight, bias = (layer.weight, layer.bias) if hasattr(layer, "weight") else layer
    return _off_device(weight), np.zeros(len(weight)) if bias is None else _off_device(bias)


def _off_device(values: Any) -> Any:
    """A torch parameter cannot be read as an array until it is detached."""
    return values.detach().cpu() if hasattr(values, "detach") else values


def _checked_layers(layers: Any, inputs: int, game: Game) -> tuple[Layer, ...]:
    try:
        pairs = list(map(_weight_and_bias, layers))
    except (TypeError, ValueError):
        raise InputError(
            "layers must be (weight, bias) pairs or torch's Linear layers alone"
        ) from None
    checked = []
    for number, (weight, bias) in enumerate(pairs):
        bias = finite_floats(f"bias {number}", bias, (None,), keep_half=True)
        weight = finite_floats(f"weight {number}", weight, (len(bias), inputs), keep_half=True)
        weight.flags.writeable = bias.flags.writeable = False
        checked.append((weight, bias))
        inputs = len(bias)
    if not checked or inputs != game.num_distinct_actions():
        raise InputError(
            f"the last layer must have {game.num_distinct_actions()} outputs, one for each action "
            f"of {game.id}, not {inputs if checked else 0}"
        )
    return tuple(checked)
