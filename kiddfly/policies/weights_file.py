"""The weights file: NumPy arrays in a zip, with no pickle. docs/networks.md gives the format."""

import io
import json
import os
import zipfile
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.format import read_array
from numpy.typing import NDArray

from kiddfly.errors import InputError, blaming
from kiddfly.files.reading import user_path
from kiddfly.files.stored import checked_format, exact_fields
from kiddfly.files.writing import write_atomically
from kiddfly.game import Game
from kiddfly.policies.features import Features
from kiddfly.records import game_from_data
from kiddfly.support.text import listed
from kiddfly.support.version import __version__

KIND, FORMAT = "kiddfly weights", 1
MAX_UNPACKED_BYTES = 1_000_000_000

_SETTINGS = ("activation", "temperature", "command")
_FEATURES = ("entries", "mean", "scale")
_HINT = "a weights file is the .npz that Network.save writes"


def write_weights(
    path: str | os.PathLike[str],
    game: Game,
    layers: Iterable[tuple[NDArray[Any], NDArray[Any]]],
    features: Features,
    **settings: Any,
) -> None:
    about = {"kind": KIND, "format": FORMAT, "kiddfly": __version__, **settings}
    about |= {"game": game.id, "options": game.internal.plain_options}
    arrays = {"about": np.array(json.dumps(about))}
    arrays |= {name: getattr(features, name) for name in _FEATURES}
    for number, (weight, bias) in enumerate(layers):
        arrays |= {f"weight_{number}": weight, f"bias_{number}": bias}
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)  # type: ignore[arg-type]
    write_atomically(path, [packed.getvalue()])


def read_weights(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The arguments of a `Network`, which checks them further."""
    with blaming(path):
        arrays = _read_arrays(path)
        try:
            about = json.loads(str(arrays.pop("about")))
        except (ValueError, RecursionError) as error:
            raise InputError(f"about is not valid JSON: {error}") from None
        checked_format(about, KIND, FORMAT)
        about = exact_fields(about, ["kind", "format", "game", "options", *_SETTINGS], ["kiddfly"])
        game = game_from_data(about["game"], about["options"])
        depth = max(sum(name.startswith("weight_") for name in arrays), 1)
        pairs = [(f"weight_{number}", f"bias_{number}") for number in range(depth)]
        arrays = exact_fields(arrays, [*_FEATURES, *[name for pair in pairs for name in pair]])
        return {
            "game": game,
            "layers": [(arrays[weight], arrays[bias]) for weight, bias in pairs],
            "features": Features(game.observation_shape[0], *[arrays[name] for name in _FEATURES]),
            **{name: about[name] for name in _SETTINGS},
        }


def _read_arrays(path: str | os.PathLike[str]) -> dict[str, NDArray[Any]]:
    try:
        file = open(user_path(path), "rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}; {_HINT}") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            if "about.npy" not in (names := archive.namelist()):
                raise InputError(f"it holds {listed(names[:3]) or 'nothing'} but no about; {_HINT}")
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB")
            # Read whole, so that each member's checksum is checked.
            members = {name.removesuffix(".npy"): io.BytesIO(archive.read(name)) for name in names}
        return {name: read_array(member, allow_pickle=False) for name, member in members.items()}
    except InputError:
        raise
    except Exception as error:  # zipfile and NumPy report damaged bytes in any number of ways
        raise InputError(f"it is cut short, damaged or not weights ({error}); {_HINT}") from None
