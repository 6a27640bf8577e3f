"""A trained network as a policy, run with NumPy alone."""

import hashlib
import itertools
import json
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.definition import Definition
from kiddfly.engine.streams import branch
from kiddfly.errors import InputError, blaming
from kiddfly.game import Game, Games, as_game, as_pool, paying_in
from kiddfly.policies.countdown import limit_of, retimed, with_limit_of
from kiddfly.policies.decisions import Decisions
from kiddfly.policies.features import Features, checked_features, setup_of
from kiddfly.policies.weights_file import read_weights, write_weights
from kiddfly.pool import Pool
from kiddfly.registry import related_ids
from kiddfly.support.arrays import finite_floats, integers
from kiddfly.support.blas import one_blas_thread
from kiddfly.support.checks import one_of, real_number, require_flags
from kiddfly.support.pickling import Pickled
from kiddfly.support.text import listed

Layer = tuple[NDArray[Any], NDArray[Any]]

_ACTIVATIONS: dict[str, Any] = {"relu": lambda sums: np.maximum(sums, 0), "tanh": np.tanh}


@dataclass(frozen=True, eq=False, repr=False)
class Network(Pickled):
    """A Network is a policy that runs a multilayer perceptron in NumPy, without PyTorch.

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

    plays_pools = True
    """A network accepts a batch of `Decisions` that mixes the games of a pool."""

    def __init__(
        self,
        game: Games,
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
        game, *others = as_pool(game)
        require_flags(pooled=pooled, any_limit=any_limit)
        features = checked_features(features, game)
        if not isinstance(command, str):
            raise InputError(f"command must be text, not {command!r}")
        layers = _checked_layers(layers, len(features), game)
        vars(self).update(
            game=game,
            layers=layers,
            value_head=None if value_head is None else _checked_head(value_head, layers[-1], game),
            features=features,
            activation=one_of("activation", activation, _ACTIVATIONS),
            temperature=real_number("temperature", temperature, 0, 1000),
            command=command,
            pooled=pooled or bool(others),
            any_limit=any_limit or any(limit_of(other) != limit_of(game) for other in others),
        )

    @property
    def value_unit(self) -> dict[str, Any]:
        """Return the options that set the rewards which its values count, as `{"reward": "score"}`.

        The dict is empty if the game has only one kind of reward, or the network has no values.
        """
        names = self.game.internal.definition.reward_options if self.value_head else ()
        return {name: self.game.options[name] for name in names}

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Network":
        """Read and check the weights file at `path`."""
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"path must be a file's name, not {path!r}")
        arguments = read_weights(path)
        with blaming(path):
            return cls(**arguments)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a weights file to `path` atomically. Weights of type float16 stay float16."""
        write_weights(path, **self._to_pickle())

    def replace(self, **changes: Any) -> "Network":
        """Return a copy with `changes` to the constructor's arguments, such as `temperature=0`.

        A new `game` can have another deck, but the copy keeps the turn limit that the network was
        trained with, and the `value_unit` of its values. New `layers` remove the value head, unless
        a `value_head` is given too.
        """
        changes = {"value_head": None, **changes} if "layers" in changes else changes
        game, *others = as_pool(changes.get("game", self.game))
        _require_same_setup(self, game)
        if "value_head" not in changes:
            game = paying_in(self.value_unit, Pool([game]))[0]
        changes |= {"game": with_limit_of(self.game, game), **({"pooled": True} if others else {})}
        return type(self)(**{**self._to_pickle(), **changes})

    def _to_pickle(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(Network)}

    @cached_property
    def _wide_layers(self) -> list[Layer]:
        """In float32, rounding varies with the batch's size by enough to change some choices."""
        return [(weight.T.astype(float), bias.astype(float)) for weight, bias in self.layers]

    def logits(self, observation: ArrayLike) -> NDArray[np.float64]:
        """Return unmasked `[..., actions]` logits for an `observation` of `[..., size]`."""
        return self._outputs(observation, *self._wide_layers[-1])

    def values(self, observation: ArrayLike) -> NDArray[np.float64]:
        """Return `[..., players]` values for an `observation` of shape `[..., size]`.

        A value estimates the sum of a seat's future rewards. The observer's value comes first, and
        the others follow in the order of play. The network must have a value head.
        """
        weight, bias = value_head_of(self)
        return self._outputs(observation, weight.T.astype(float), bias)

    def _outputs(self, observation: ArrayLike, weight: Any, bias: Any) -> NDArray[np.float64]:
        signal: Any = self.features(observation)
        with one_blas_thread:
            for hidden_weight, hidden_bias in self._wide_layers[:-1]:
                signal = _ACTIVATIONS[self.activation](signal @ hidden_weight + hidden_bias)
            return np.asarray(signal @ weight + bias)

    def probabilities(self, batch: Decisions) -> NDArray[np.float64]:
        """Return the probability of each action in a `batch`, as an `[n, actions]` array.

        The temperature is applied, and illegal actions have probability 0.
        """
        require_fit_for_batch(self, batch)
        logits = np.where(batch.action_mask, self.logits(observation_for(self, batch)), -np.inf)
        gaps = logits - logits.max(axis=1, keepdims=True)
        weights = np.exp(gaps / self.temperature) if self.temperature else gaps == 0
        odds: NDArray[np.float64] = weights / weights.sum(axis=1, keepdims=True)
        return odds

    def __call__(self, batch: Decisions) -> NDArray[np.int64]:
        """Sample an action for each decision in a `batch` with its seed, as an `[n]` array."""
        totals = self.probabilities(batch).cumsum(axis=1)
        seeds = integers("seed", batch.seed, len(batch)).view(np.uint64)
        fractions = (branch(seeds, np.zeros_like(seeds)) >> np.uint64(12)) / 2**52
        actions: NDArray[np.int64] = (totals > fractions[:, None] * totals[:, -1:]).argmax(axis=1)
        return actions

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        Network.__init__(self, **contents)

    def __repr__(self) -> str:
        sizes = [len(self.features), *[len(bias) for _, bias in self.layers]]
        return f"<Network {'-'.join(map(str, sizes))} for {self.game}>"


def observation_for(network: Network, batch: Decisions) -> NDArray[np.int8]:
    """The batch's observations, with any turn limit shown as the one that the network knows."""
    if network.any_limit:
        return batch.observation
    return retimed(batch.observation, batch.pool, batch.pool_index, network.game)


def value_head_of(network: Network) -> Layer:
    if network.value_head is None:
        raise InputError(
            "the network has no value head, so it has no values and cannot guide a search; "
            "`kiddfly train GAME --from FILE` makes one that has"
        )
    return network.value_head


def joined_layers(network: Network) -> list[Layer]:
    """The layers in float64, with any values after the last one's logits."""
    *hidden, last = network.layers
    heads = zip(last, *[network.value_head] if network.value_head else [], strict=True)
    weight, bias = map(np.concatenate, heads)
    return [
        (weight.astype(float), bias.astype(float)) for weight, bias in [*hidden, (weight, bias)]
    ]


def _require_same_setup(network: Network, game: Game) -> None:
    if setup_of(game) != setup_of(network.game):
        raise InputError(f"the network is for {setup_of(network.game)}, not {setup_of(game)}")


def fitted(network: Network, pool: Pool) -> Network:
    """The network as these games need it. To give a pool is to ask for play on other files."""
    definition = pool[0].internal.definition
    if network.game.id in definition.other_versions:
        network = _for_version(network, pool[0])
    elif definition.variant_of and network.game.id in related_ids(definition.variant_of):
        network = _for_variant(network, definition.variant_of, pool[0])
    (require_fit if len(pool) == 1 else _require_same_setup)(network, pool[0])
    return network


def _for_variant(network: Network, stock: type[Definition], like: Game) -> Network:
    """The same weights, where a variant has the observation and the actions of its game."""
    trained_on, options = network.game.id, network.game.internal.options_in_force
    game = Game(type(like.internal.definition), options)
    if trained_on != stock.rules.name:
        network = fitted(network, Pool([Game(stock, options)]))
    own, other = game.internal.rules, stock.rules
    if (own.view_dtype, own.num_actions) != (other.view_dtype, other.num_actions):
        raise InputError(
            f"the network is for {trained_on}, and {game.id} adds to its observation; train one"
        )
    message = f"the network was trained on {trained_on}, and may be weaker in {game.id}"
    warnings.warn(message, stacklevel=3)
    return Network(**{**network._to_pickle(), "game": game})  # noqa: SLF001


def _for_version(network: Network, like: Game) -> Network:
    """The same function of the position, with a first layer for another version's observation."""
    game = Game(type(like.internal.definition), network.game.options)
    source = game.internal.definition.observation_of(network.game.id)
    if source is None or network.pooled:
        cause = "" if source is None else "; one that is pooled plays only its own version"
        own, other = setup_of(network.game), setup_of(like)
        raise InputError(f"the network is for {own}, not {other}{cause}")
    (weight, bias), *rest = joined_layers(network)
    features, (matrix, offset) = network.features, source
    scaled = weight * features.scale
    with one_blas_thread:
        bias = bias + scaled @ (offset[features.entries] - features.mean)
        weight = scaled @ matrix[features.entries]
    entries = np.flatnonzero(weight.any(axis=0))
    plain = np.zeros(len(entries), "f4"), np.ones(len(entries), "f4")
    *hidden, (weight, bias) = [(weight[:, entries], bias), *rest]
    actions = game.num_distinct_actions()
    changes: dict[str, Any] = {
        "game": game,
        "layers": [*hidden, (weight[:actions], bias[:actions])],
    }
    changes["value_head"] = network.value_head and (weight[actions:], bias[actions:])
    changes["features"] = Features(game.observation_shape[0], entries, *plain)
    return Network(**{**network._to_pickle(), **changes})  # noqa: SLF001


def require_fit(network: Network, game: Game) -> None:
    """Only files must match. With other options, such as a turn limit, the network can play."""
    if game == network.game:
        return
    _require_same_setup(network, game)
    own, other = network.game.internal, game.internal
    for name, trained_on in {} if network.pooled else own.plain_options.items():
        if not isinstance(trained_on, Mapping):
            continue
        if {**trained_on, "name": ""} != {**other.plain_options[name], "name": ""}:
            raise InputError(
                f"the network was trained on the {name} {own.option_labels[name]}, and "
                f"the contents of {other.option_labels[name]} differ; train one for it, or "
                "give a pool of two games or more"
            )


def require_fit_for_batch(network: Network, batch: Decisions) -> None:
    has_several = len(batch.pool) > 1 and not network.pooled
    for place in np.unique(batch.pool_index).tolist() if has_several else [0]:
        require_fit(network, batch.pool[place])


def warn_if_unfamiliar(network: Network, pool: Pool) -> None:
    """Options that show in its inputs, other than a declared limit, may put them out of range."""
    own = network.game.internal
    files = {name for name, value in own.plain_options.items() if isinstance(value, Mapping)}
    settings = {name: value for name, value in own.options_in_force.items() if name not in files}
    by_settings = {
        tuple(game.internal.options_in_force[name] for name in settings): game
        for game in ([] if network.pooled else pool)
    }
    for values, game in by_settings.items():
        pairs = zip(settings.items(), values, strict=True)
        changed = [f"{name}={value}" for (name, value), other in pairs if value != other]
        own_files = {name: network.game.options[name] for name in files}
        if changed and _sees_a_difference(network, as_game(game, **own_files)):
            message = f"the network was trained with {listed(changed)}, and may be weaker in {game}"
            warnings.warn(message, stacklevel=3)
            return


def _sees_a_difference(network: Network, game: Game) -> bool:
    trained, given = (each.new_initial_state().observation(0) for each in (network.game, game))
    given = retimed(given[None], Pool([game]), np.zeros(1, np.int64), network.game)
    return bool((network.features(trained) != network.features(given)).any())


def digest_of_network(network: Network) -> str:
    """It covers all that decides its play, so saving the network again changes nothing."""
    features = network.features
    arrays: list[NDArray[Any]] = [features.entries, features.mean, features.scale]
    arrays += itertools.chain(*network.layers, network.value_head or ())
    limit = None if network.any_limit else limit_of(network.game)
    settings = [network.activation, network.temperature, limit]
    digest = hashlib.sha256(json.dumps([settings, [array.shape for array in arrays]]).encode())
    for array in arrays:
        digest.update(array.astype("<f8").tobytes())
    return f"sha256:{digest.hexdigest()}"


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


def _checked_layers(layers: Any, inputs: int, game: Game) -> tuple[Layer, ...]:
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
    if not checked or inputs != game.num_distinct_actions():
        raise InputError(
            f"the last layer must have {game.num_distinct_actions()} outputs, one for each action "
            f"of {game.id}, not {inputs if checked else 0}"
        )
    return tuple(checked)
