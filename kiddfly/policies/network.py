"""A trained network as a policy, which needs no PyTorch."""

import itertools
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.core.game import Game
from kiddfly.core.loading import GameOrPool
from kiddfly.errors import InputError, blaming
from kiddfly.models.dense import DenseModel, Layer
from kiddfly.models.features import FEATURE_ARRAYS, Features, checked_features
from kiddfly.models.weights_file import digest_of_weights, read_weights, write_weights
from kiddfly.policies.trained import TrainedPolicy
from kiddfly.storage.files import checked_path
from kiddfly.support.arrays import finite_floats
from kiddfly.support.checks import one_of
from kiddfly.support.pickling import Pickled


@dataclass(frozen=True, eq=False, repr=False)
class Network(TrainedPolicy, Pickled):
    """A Network is a policy that runs a multilayer perceptron in compiled code, without PyTorch.

    It maps an observation to a logit for each action. The guide is docs/networks.md.

    Args:
        game: The Game that it plays, a game's id, or the pool that it was trained on.
        layers: A list of PyTorch Linear layers, or of `(weight, bias)` pairs with the shapes
            `[outputs, inputs]` and `[outputs]`.
        features: The `Features` that turn an observation into the first layer's input. By default
            the input is the raw observation.
        activation: The function between the layers, "relu" or "tanh".
        temperature: The softmax temperature at which it samples a legal action. With 0 it plays the
            one with the highest logit.
        command: A free-form note of how the network was made, such as the training command.
        pooled: Whether it is allowed to play on other decks or components than those of `game`. The
            game and the number of players must still match. Passing a pool as `game` sets this, and
            only the pool's first game is stored.
        any_limit: Whether it observes the turn limit of the game being played. If false, the
            observed countdown is adjusted to the limit that it was trained with. Passing a pool
            with several limits sets this.
        value_head: An extra layer that takes the same input as the last one, and has an output for
            each seat. `values` and `guided_search` need it.
    """

    game: Game
    layers: tuple[Layer, ...]
    features: Features
    activation: str
    temperature: float
    command: str
    pooled: bool
    any_limit: bool
    value_head: Layer | None

    _how_to_get_values = "`kiddfly train GAME --from FILE` makes one that has"

    def __init_subclass__(cls, **others: Any) -> None:
        super().__init_subclass__(**others)
        if bypassed := sorted(vars(cls).keys() & {"logits", "probabilities"}):
            raise InputError(f"a Network plays without calling {bypassed[0]}; override `choose`")

    def __init__(
        self,
        game: GameOrPool,
        layers: Iterable[Any],
        features: Features | None = None,
        *,
        activation: str = "relu",
        temperature: float = 1.0,
        command: str = "",
        pooled: bool = False,
        any_limit: bool = False,
        value_head: Any = None,
    ) -> None:
        self._set_up(game, temperature, command, pooled, any_limit)
        features = checked_features(features, game := self.game)
        if type(features).__call__ is not Features.__call__:
            raise InputError("a Network reads the arrays of its Features, and cannot call yours")
        layers, actions = checked_layers(layers, len(features)), game.num_distinct_actions()
        if (outputs := len(layers[-1][1]) if layers else 0) != actions:
            raise InputError(
                f"the last layer must have {actions} outputs, one for each action of {game.id}, "
                f"not {outputs}"
            )
        vars(self).update(
            layers=layers,
            value_head=None if value_head is None else _checked_head(value_head, layers[-1], game),
            features=features,
            activation=one_of("activation", activation, ("relu", "tanh")),
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Network":
        """Read and check the weights file at `path`."""
        arguments = read_weights(checked_path(path))
        with blaming(path):
            return cls(**arguments)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a weights file to `path` atomically. Weights of type float16 stay float16."""
        write_weights(path, **self._to_pickle())

    def replace(self, **changes: Any) -> Self:
        """Return a copy with `changes` to the constructor's arguments, such as `temperature=0`.

        A new `game` can have another deck, but the copy keeps the turn limit that the network was
        trained with, and the `value_unit` of its values. New `layers` remove the value head, unless
        a `value_head` is given too.
        """
        changes = {"value_head": None, **changes} if "layers" in changes else changes
        return self._changed(changes, {} if "value_head" in changes else self.value_unit)

    def _for_variant(self, game: Game) -> Any:
        features = replace(self.features, _setup="")
        return Network(**{**self._to_pickle(), "game": game, "features": features})

    def _inputs(self, observation: NDArray[np.int8]) -> NDArray[Any]:
        return self.features(observation)

    def _to_pickle(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(Network)}

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        Network.__init__(self, **contents)

    @cached_property
    def as_model(self) -> DenseModel:
        """Return the compiled model, with which it both plays and guides a search."""
        *hidden, last = self.layers
        heads = [last, *[self.value_head] * self.has_values]
        weight, bias = map(np.concatenate, zip(*heads, strict=True))
        layers, is_tanh = [*hidden, (weight, bias)], self.activation == "tanh"
        return DenseModel(self.features, layers, len(last[1]), is_tanh, self._limit)

    @property
    def has_values(self) -> bool:
        """Say whether it has a value head."""
        return self.value_head is not None

    def logits(self, observation: ArrayLike) -> NDArray[np.float64]:
        """Return unmasked `[..., actions]` logits for an `observation` of `[..., size]`."""
        outputs = self.as_model.outputs(observation)
        return outputs[..., : self.game.rules.num_actions].astype(float)

    def values(self, observation: ArrayLike) -> NDArray[np.float64]:
        """Return `[..., players]` values for an `observation` of shape `[..., size]`.

        A value estimates the sum of a seat's future rewards. The observer's value comes first, and
        the others follow in the order of play. The network must have a value head.
        """
        self._require_values()
        outputs = self.as_model.outputs(observation)
        return outputs[..., self.game.rules.num_actions :].astype(float)

    def digest(self) -> str:
        """Return a digest of all that decides its play, which saving it again does not change."""
        if not self.is_built_in:  # a subclass has code of its own
            return super().digest()
        arrays = [getattr(self.features, name) for name in FEATURE_ARRAYS]
        arrays += itertools.chain(*self.layers, self.value_head or ())
        return digest_of_weights([self.activation, self.temperature, self._limit], arrays)

    def __repr__(self) -> str:
        sizes = [len(self.features), *[len(bias) for _, bias in self.layers]]
        return f"<Network {'-'.join(map(str, sizes))} for {self.game}>"


def _weight_and_bias(layer: Any) -> tuple[Any, Any]:
    weight, bias = (layer.weight, layer.bias) if hasattr(layer, "weight") else layer
    return weight, np.zeros(len(weight)) if bias is None else bias


def _checked_layer(name: str, weight: Any, bias: Any, outputs: int | None, inputs: int) -> Layer:
    bias = finite_floats(f"bias {name}", bias, (outputs,), keep_half=True)
    weight = finite_floats(f"weight {name}", weight, (len(bias), inputs), keep_half=True)
    weight.flags.writeable = bias.flags.writeable = False
    return weight, bias


def _checked_head(head: Any, last: Layer, game: Game) -> Layer:
    try:
        weight, bias = _weight_and_bias(head)
    except (TypeError, ValueError):
        raise InputError("value_head must be a (weight, bias) pair or a Linear layer") from None
    return _checked_layer("of the value head", weight, bias, game.num_players, last[0].shape[1])


def checked_layers(layers: Any, inputs: int) -> tuple[Layer, ...]:
    try:
        pairs = list(map(_weight_and_bias, layers))
    except (TypeError, ValueError):
        raise InputError(
            "layers must be (weight, bias) pairs or torch's Linear layers alone"
        ) from None
    checked = []
    for number, (weight, bias) in enumerate(pairs):
        checked.append(_checked_layer(str(number), weight, bias, None, inputs))
        inputs = len(checked[-1][1])
    return tuple(checked)
