"""The entity network's file, a zip of arrays with no pickle. docs/baselines.md gives the format."""

import itertools
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.game import Game
from kiddfly.core.records import game_from_data
from kiddfly.errors import InputError, blaming
from kiddfly.models.dense import Layer
from kiddfly.models.entity import Head
from kiddfly.models.weights_file import (
    ARCHIVE,
    ENTITY_KIND,
    layer_names_in,
    layers_by_name,
    read_archive,
)
from kiddfly.models.weights_file import KIND as DENSE_KIND
from kiddfly.storage.files import write_atomically
from kiddfly.storage.stored import (
    Header,
    Schema,
    checked_format,
    exact_fields,
    open_archive,
    pack,
    parsed,
)
from kiddfly.support.arrays import finite_floats

KIND, FORMAT = ENTITY_KIND, 1


class _Head(Schema):
    unit: dict[str, Any]
    typical: float
    bound: float | None


class _About(Header):
    game: str
    options: dict[str, Any]
    temperature: float
    command: str
    columns: dict[str, list[str]]
    heads: list[_Head]


def is_entity_file(path: str | os.PathLike[str]) -> bool:
    """A file that cannot be read is none, and the reader of weights then says why."""
    try:
        with open_archive(path, ARCHIVE) as archive:
            about = archive.about()
    except InputError:
        return False
    return isinstance(about, Mapping) and about.get("kind") == KIND


def write_entity_network(
    path: str | os.PathLike[str],
    game: Game,
    encoders: Mapping[str, NDArray[Any]],
    layers: Iterable[Layer],
    heads: Sequence[Head],
    **settings: Any,
) -> None:
    about = settings | {"game": game.id, "options": game.plain_options}
    about["columns"] = {kind.name: kind.columns for kind in game.rules.description}
    about["heads"] = [  # JSON has no infinity
        head._asdict() | ({} if math.isfinite(head.bound) else {"bound": None}) for head in heads
    ]
    arrays = {f"encoder_{name}": weight for name, weight in encoders.items()}
    arrays |= layers_by_name(layers)
    write_atomically(path, [pack(KIND, FORMAT, about, arrays)])


def read_entity_network(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The arguments of an `EntityNetwork`, which checks them further."""
    with blaming(path):
        about, arrays = read_archive(path)
        if isinstance(about, dict) and about.get("kind") == DENSE_KIND:
            raise InputError("it holds a Network; read it with load_policy(path, game)")
        checked_format(about, KIND, FORMAT)
        about = parsed(about, _About)
        game = game_from_data(about.game, about.options)
        pairs = layer_names_in(arrays)
        names = [f"encoder_{name}" for name in about.columns]
        arrays = exact_fields(arrays, [*names, *itertools.chain(*pairs)])
        return {
            "game": game,
            "encoders": {
                name: in_order_of(game, name, columns, arrays[f"encoder_{name}"])
                for name, columns in about.columns.items()
            },
            "layers": [(arrays[weight], arrays[bias]) for weight, bias in pairs],
            "heads": [
                Head(head.unit, head.typical, math.inf if head.bound is None else head.bound)
                for head in about.heads
            ],
            "temperature": about.temperature,
            "command": about.command,
        }


def in_order_of(game: Game, name: str, columns: list[str], weight: Any) -> NDArray[np.float32]:
    """Features are known by name, so a game may add to them. The network ignores those."""
    own = next((kind.columns for kind in game.rules.description if kind.name == name), [])
    if lacking := [column for column in columns if column not in own]:
        raise InputError(f"it reads {name}.{lacking[0]}, which {game.id} does not describe")
    if repeated := [column for column in columns if columns.count(column) > 1]:
        raise InputError(f"it lists {name}.{repeated[0]} twice")
    weight = finite_floats(f"the encoder of {name}", weight, (None, len(columns)))
    ordered = np.zeros((len(weight), len(own)), np.float32)
    ordered[:, list(map(own.index, columns))] = weight
    return ordered
