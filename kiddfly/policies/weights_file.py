"""The weights file: NumPy arrays in a zip, with no pickle. docs/networks.md gives the format."""

import itertools
import os
from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from kiddfly.errors import InputError, blaming
from kiddfly.files.archives import ArchiveKind, open_archive, pack
from kiddfly.files.stored import checked_format, exact_fields
from kiddfly.files.writing import write_atomically
from kiddfly.game import Game
from kiddfly.policies.features import FEATURE_ARRAYS, Features
from kiddfly.records import game_from_data
from kiddfly.support.version import __version__

KIND, FORMAT = "kiddfly weights", 2
MAX_UNPACKED_BYTES = 1_000_000_000

_SETTINGS = ("activation", "temperature", "command")
_FLAGS = ("pooled", "any_limit")  # of format 2
_VALUE_HEAD = ("value_weight", "value_bias")  # of format 2
_ARCHIVE = ArchiveKind("weights", "a weights file is the .npz that Network.save writes")


def write_weights(
    path: str | os.PathLike[str],
    game: Game,
    layers: Iterable[tuple[NDArray[Any], NDArray[Any]]],
    features: Features,
    value_head: tuple[NDArray[Any], NDArray[Any]] | None,
    **settings: Any,
) -> None:
    """Only what needs format 2 is written in it, so that older releases can read the rest."""
    flags = {name: True for name in _FLAGS if settings.pop(name)}
    about = {"kind": KIND, "format": FORMAT if flags or value_head else 1, "kiddfly": __version__}
    about |= settings | flags
    about |= {"game": game.id, "options": game.internal.plain_options}
    arrays = {name: getattr(features, name) for name in FEATURE_ARRAYS}
    for number, (weight, bias) in enumerate(layers):
        arrays |= {f"weight_{number}": weight, f"bias_{number}": bias}
    arrays |= dict(zip(_VALUE_HEAD, value_head or (), strict=False))
    write_atomically(path, [pack(about, arrays)])


def read_weights(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The arguments of a `Network`, which checks them further."""
    with blaming(path):
        with open_archive(path, _ARCHIVE) as archive:
            about = archive.about()
            if archive.unpacked_bytes > MAX_UNPACKED_BYTES:
                raise InputError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB")
            arrays = archive.arrays()
        checked_format(about, KIND, FORMAT)
        optional = ["kiddfly", *_FLAGS] if about["format"] > 1 else ["kiddfly"]
        about = exact_fields(about, ["kind", "format", "game", "options", *_SETTINGS], optional)
        game = game_from_data(about["game"], about["options"])
        depth = max(sum(name.startswith("weight_") for name in arrays), 1)
        pairs = [(f"weight_{number}", f"bias_{number}") for number in range(depth)]
        head = _VALUE_HEAD if about["format"] > 1 and arrays.keys() & _VALUE_HEAD else ()
        arrays = exact_fields(arrays, [*FEATURE_ARRAYS, *itertools.chain(*pairs), *head])
        return {
            "game": game,
            "layers": [(arrays[weight], arrays[bias]) for weight, bias in pairs],
            "value_head": [arrays[name] for name in head] or None,
            "features": Features(
                game.observation_shape[0], *[arrays[name] for name in FEATURE_ARRAYS]
            ),
            **{name: about[name] for name in _SETTINGS},
            **{name: about.get(name, False) for name in _FLAGS},
        }
