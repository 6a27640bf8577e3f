"""The network for any deck or components, as a policy. It needs no PyTorch."""

import itertools
import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.vectors import LANES
from kiddfly.core.game import Game, Pool
from kiddfly.core.loading import GameOrPool, as_pool
from kiddfly.engine.entities import Entities
from kiddfly.errors import InputError, KeywordError, NotFiniteError, blaming
from kiddfly.models.dense import Layer
from kiddfly.models.entity import EntityModel, Head, head_for
from kiddfly.models.entity_file import in_order_of, read_entity_network, write_entity_network
from kiddfly.models.fit import as_variant, require_same_setup
from kiddfly.models.interface import may_overflow
from kiddfly.models.weights_file import digest_of_weights
from kiddfly.policies.network import checked_layers
from kiddfly.policies.trained import TrainedPolicy
from kiddfly.storage.files import checked_path
from kiddfly.storage.stored import exact_fields
from kiddfly.support.arrays import finite_floats
from kiddfly.support.checks import real_number
from kiddfly.support.pickling import Pickled
from kiddfly.support.text import listed


@dataclass(frozen=True, eq=False, repr=False)
class EntityNetwork(TrainedPolicy, Pickled):
    """An EntityNetwork is a policy that plays its game on any deck or components, with any options.

    It values the result of each action, from the game's description of it, in compiled code. Get
    one from `load_policy("baseline", game)` or `kiddfly train`. The guide is docs/baselines.md.

    Args:
        game: A Game with the id and the number of players that it is for, or a game's id.
        encoders: For each kind of entity, the `[64, columns]` weights of the layer that reads one.
        layers: The `(weight, bias)` pairs that follow. The first takes 64 sums for each group of
            entities, and the last gives each head a value for each player.
        heads: For each kind of reward that it values: the options that ask for that, the size of a
            typical return, and a bound on the values.
        temperature: The softmax temperature at which it samples an action. With 0 it plays the one
            whose result it values most.
        command: A free-form note of how the network was made, such as the training command.
    """

    game: Game
    encoders: Mapping[str, NDArray[np.float32]]
    layers: tuple[Layer, ...]
    heads: tuple[Head, ...]
    temperature: float
    command: str

    has_values = True
    """It always has values."""
    pooled = True
    """It always plays on other decks or components."""
    any_limit = True
    """It always plays under any turn limit."""

    def __init__(
        self,
        game: GameOrPool,
        encoders: Mapping[str, Any],
        layers: Iterable[Any],
        heads: Iterable[Any],
        *,
        temperature: float = 0.0,
        command: str = "",
    ) -> None:
        self._set_up(game, temperature, command, pooled=True, any_limit=True)
        if not (kinds := self.game.rules.description):
            raise InputError(f"{self.game.id} has no description for an entity network to read")
        with blaming("encoders"):
            exact_fields(encoders, [kind.name for kind in kinds])
        encoders = {
            k.name: finite_floats(
                f"the encoder of {k.name}", encoders[k.name], (LANES, len(k.columns))
            )
            for k in kinds
        }
        for weight in encoders.values():
            weight.flags.writeable = False
        heads = tuple(map(_checked_head, heads))
        layers = checked_layers(layers, LANES * sum(kind.groups for kind in kinds))
        outputs, wanted = len(layers[-1][1]) if layers else 0, len(heads) * self.game.num_players
        if not 0 < outputs == wanted <= LANES:
            raise InputError(
                f"the last layer must have an output for each head and player, here {wanted} and "
                f"at most {LANES}, not {outputs}"
            )
        _require_bounded(kinds, encoders, layers)
        vars(self).update(encoders=encoders, layers=layers, heads=heads)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "EntityNetwork":
        """Read and check the file at `path`."""
        arguments = read_entity_network(checked_path(path))
        with blaming(path):
            return cls(**arguments)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write its file to `path` atomically."""
        write_entity_network(checked_path(path), **self._arguments())

    def replace(self, **changes: Any) -> Self:
        """Return a copy with `changes` to the constructor's arguments, such as `temperature=1`."""
        require_same_setup(self.game, as_pool(changes.get("game", self.game))[0])
        own = self._arguments()
        if unknown := [name for name in changes if name not in own]:
            raise KeywordError(f"an EntityNetwork has no {unknown[0]}; it has {listed(own)}")
        return type(self)(**own | changes)

    def fitted(self, pool: Pool) -> Self:
        """Return it as the games of a `pool` need it. They may be of a variant of its own game."""
        game = as_variant(self.game, pool[0], reads_observation=False)
        require_same_setup(game, pool[0])
        for each in pool:
            head_for(self.heads, each)
        arguments: dict[str, Any] = self._arguments() | {"game": game}
        return self if game is self.game else type(self)(**arguments)

    @property
    def value_unit(self) -> dict[str, Any]:
        """Return an empty dict, as its values count the rewards of whichever game it plays."""
        return {}

    def typical_return(self, pool: Pool) -> float:
        """Return the size of a typical return in a `pool`, whose games must all pay alike."""
        first, *others = np.unique(self.as_model.rewards_in(pool)["head"]).tolist()
        if others:
            raise InputError("a search needs the same kind of reward in all the games of a pool")
        return float(self.heads[first].typical)

    @cached_property
    def as_model(self) -> EntityModel:
        """Return the compiled model, with which it both plays and guides a search."""
        return EntityModel(self.game, self.encoders, self.layers, self.heads)

    def digest(self) -> str:
        """Return a digest of all that decides its play, which saving it again does not change."""
        if not self.is_built_in:  # a subclass has code of its own
            return super().digest()
        read = [weight[:, weight.any(axis=0)] for weight in self.encoders.values()]
        arrays = [*read, *itertools.chain(*self.layers)]
        return digest_of_weights([self.temperature, self.heads], arrays)

    def _arguments(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(EntityNetwork)}

    def _to_pickle(self) -> dict[str, Any]:
        columns = {kind.name: kind.columns for kind in self.game.rules.description}
        return self._arguments() | {"heads": list(map(tuple, self.heads)), "columns": columns}

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        game, stored = contents["game"], contents.pop("encoders")
        columns = contents.pop("columns").items()
        encoders = {name: in_order_of(game, name, own, stored[name]) for name, own in columns}
        EntityNetwork.__init__(self, encoders=encoders, **contents)

    def __repr__(self) -> str:
        weights = sum(
            each.size for each in [*self.encoders.values(), *itertools.chain(*self.layers)]
        )
        players = self.game.num_players
        return f"<EntityNetwork of {weights:,} weights for {self.game.id}(players={players})>"


def _require_bounded(
    kinds: Sequence[Entities], encoders: Mapping[str, NDArray[Any]], layers: Sequence[Layer]
) -> None:
    """No description can then make a sum overflow, which a search would not notice."""
    sums = [128 * kind.members * abs(encoders[kind.name]).sum(1, float) for kind in kinds]
    largest = np.hstack(
        [np.tile(each, kind.groups) for each, kind in zip(sums, kinds, strict=True)]
    )
    if not all(len(bias) for _, bias in layers):
        raise InputError("each layer needs at least one output")
    if may_overflow(largest, layers):
        raise NotFiniteError("the network's weights are too large for sums in float32")


def _checked_head(head: Any) -> Head:
    try:
        unit, typical, bound = head
        unit = json.loads(json.dumps(dict(unit)))  # as a file would hold it
    except (TypeError, ValueError):
        raise InputError(
            f"a head is its options, a typical return and a bound, not {head!r}"
        ) from None
    bound = bound if bound == math.inf else real_number("a head's bound", bound, 1e-12, 1e30)
    return Head(unit, real_number("a head's typical return", typical, 1e-12, 1e12), bound)
