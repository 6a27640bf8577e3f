"""The weights file: NumPy arrays in a zip, with no pickle. docs/networks.md gives the format."""

import hashlib
import itertools
import json
import os
from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from kiddfly.core.game import Game
from kiddfly.core.records import game_from_data
from kiddfly.errors import InputError, blaming
from kiddfly.models.features import FEATURE_ARRAYS, Features
from kiddfly.storage.files import write_atomically
from kiddfly.storage.migrations import fly_v0
from kiddfly.storage.stored import (
    ArchiveKind,
    Header,
    checked_format,
    exact_fields,
    open_archive,
    pack,
    parsed,
)

KIND, FORMAT = "kiddfly weights", 3
ENTITY_KIND = "kiddfly entity network"
MAX_UNPACKED_BYTES = 1_000_000_000

_SETTINGS = ("activation", "temperature", "command", "pooled", "any_limit")
_VALUE_HEAD = ("value_weight", "value_bias")
ARCHIVE = ArchiveKind("weights", "a weights file is the .npz that Network.save writes")


class _About(Header):
    game: str
    options: dict[str, Any]
    activation: str
    temperature: float
    command: str
    pooled: bool = False
    any_limit: bool = False
    observation_size: int | None = None


def layers_by_name(layers: Iterable[tuple[NDArray[Any], NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    arrays: dict[str, NDArray[Any]] = {}
    for number, (weight, bias) in enumerate(layers):
        arrays |= {f"weight_{number}": weight, f"bias_{number}": bias}
    return arrays


def layer_names_in(arrays: Iterable[str]) -> list[tuple[str, str]]:
    """Those that each layer's weight and bias must have, in a file with these arrays."""
    depth = max(sum(name.startswith("weight_") for name in arrays), 1)
    return [(f"weight_{number}", f"bias_{number}") for number in range(depth)]


def write_weights(
    path: str | os.PathLike[str],
    game: Game,
    layers: Iterable[tuple[NDArray[Any], NDArray[Any]]],
    features: Features,
    value_head: tuple[NDArray[Any], NDArray[Any]] | None,
    **settings: Any,
) -> None:
    about = settings | {"game": game.id, "options": game.plain_options}
    about |= {"observation_size": features.observation_size}
    arrays = {name: getattr(features, name) for name in FEATURE_ARRAYS}
    arrays |= layers_by_name(layers)
    arrays |= dict(zip(_VALUE_HEAD, value_head or (), strict=False))
    write_atomically(path, [pack(KIND, FORMAT, about, arrays)])


def read_archive(path: str | os.PathLike[str]) -> tuple[Any, dict[str, NDArray[Any]]]:
    with open_archive(path, ARCHIVE) as archive:
        about = archive.about()
        if archive.unpacked_bytes > MAX_UNPACKED_BYTES:
            raise InputError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB")
        return about, archive.arrays()


def read_weights(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The arguments of a `Network`, which checks them further."""
    with blaming(path):
        about, arrays = read_archive(path)
        if isinstance(about, dict) and about.get("kind") == ENTITY_KIND:
            raise InputError("it holds an EntityNetwork; read it with load_policy(path, game)")
        checked_format(about, KIND, FORMAT)
        about = parsed(about, _About)
        game = game_from_data(about.game, about.options)
        pairs = layer_names_in(arrays)
        head = _VALUE_HEAD if arrays.keys() & _VALUE_HEAD else ()
        arrays = exact_fields(arrays, [*FEATURE_ARRAYS, *itertools.chain(*pairs), *head])
        size = about.observation_size or fly_v0.stored_size(about.game, game, arrays["entries"])
        return {
            "game": game,
            "layers": [(arrays[weight], arrays[bias]) for weight, bias in pairs],
            "value_head": [arrays[name] for name in head] or None,
            "features": Features(size, *[arrays[name] for name in FEATURE_ARRAYS]),
            **{name: getattr(about, name) for name in _SETTINGS},
        }


def digest_of_weights(settings: list[Any], arrays: list[NDArray[Any]]) -> str:
    """Results files hold these, so it never changes. The arrays' types do not matter."""
    digest = hashlib.sha256(json.dumps([settings, [array.shape for array in arrays]]).encode())
    for array in arrays:
        digest.update(array.astype("<f8").tobytes())
    return f"sha256:{digest.hexdigest()}"
