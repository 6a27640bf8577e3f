"""An ONNX file, and what kiddfly adds to it. docs/networks.md gives the format.

Protobuf merges messages that follow one another, so the metadata is written after the graph's own
bytes. The checksum comes last, and is of all the bytes before it.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from typing import Any

from kiddfly.core.game import Game
from kiddfly.core.records import game_from_data
from kiddfly.errors import InputError, blaming
from kiddfly.storage.files import user_path, write_atomically
from kiddfly.storage.stored import Header, checked_format, parse_json, parsed
from kiddfly.support.checks import missing_extra
from kiddfly.support.version import __version__

KIND, FORMAT = "kiddfly model", 1
MAX_BYTES = 1_000_000_000

_ABOUT, _CHECKSUM = "kiddfly", "kiddfly.sha256"
_SETTINGS = ("temperature", "command", "pooled", "any_limit")


class _About(Header):
    game: str
    options: dict[str, Any]
    value_unit: dict[str, Any]
    temperature: float
    command: str
    pooled: bool
    any_limit: bool


def libraries() -> tuple[Any, Any]:
    """The modules onnx and onnxruntime. Call this before anything else can import the second."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports to its maker as it loads
    try:
        import onnx
        import onnxruntime
    except ImportError:
        raise missing_extra("onnx", "an ONNX file") from None
    if os.environ["ORT_DISABLE_TELEMETRY"] == "1":  # it may have been imported before
        onnxruntime.disable_telemetry_events()
    return onnx, onnxruntime


def is_onnx(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith(".onnx")


def messages_in(message: Any) -> Iterator[Any]:
    """A protobuf message and all those inside it, such as the tensors of a loop's body."""
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from messages_in(inner)


def parsed_graph(contents: bytes) -> Any:
    """The ModelProto, if it is whole in itself."""
    onnx, _ = libraries()
    _require_size(len(contents))
    try:
        proto = onnx.ModelProto.FromString(contents)
    except Exception:  # which protobuf's several implementations name differently
        proto = onnx.ModelProto()
    if not (proto.graph.output and proto.opset_import):
        raise InputError("it is cut short, damaged or not an ONNX model")
    for part in messages_in(proto):
        if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location):
            raise InputError(
                f"its tensor {part.name!r} is kept in another file, and only one is read; export "
                "it again with the weights inside, as torch does with external_data=False"
            )
    return proto


def _require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it is over {MAX_BYTES // 10**9} GB, the limit for an ONNX file")


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        _require_size((file := user_path(path)).stat().st_size)
        if not file.is_file():
            raise InputError("cannot be read: it is not a plain file")
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None


def without_metadata(contents: bytes) -> bytes:
    """The graph alone. An exporter's own notes go too, as torch's name its user's files."""
    proto = parsed_graph(contents)
    for part in messages_in(proto):
        for name in {"metadata_props", "doc_string"}.intersection(part.DESCRIPTOR.fields_by_name):
            part.ClearField(name)
    return bytes(proto.SerializeToString())


def _entry(key: str, value: str) -> bytes:
    return bytes(
        libraries()[0].ModelProto(metadata_props=[{"key": key, "value": value}]).SerializeToString()
    )


def _checksum_of(contents: bytes) -> bytes:
    return _entry(_CHECKSUM, hashlib.sha256(contents).hexdigest())


def write_onnx(path: str | os.PathLike[str], game: Game, graph: bytes, **settings: Any) -> None:
    about = {"kind": KIND, "format": FORMAT, "kiddfly": __version__}
    about |= {"game": game.id, "options": game.plain_options, **settings}
    contents = graph + _entry(_ABOUT, json.dumps(about))
    write_atomically(path, [contents, _checksum_of(contents)])


def read_onnx(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The arguments of an `OnnxNetwork`. If the file has no metadata, that is only its graph."""
    with blaming(path):
        contents = read_bytes(path)
        metadata = {entry.key: entry.value for entry in parsed_graph(contents).metadata_props}
        if not metadata.keys() & {_ABOUT, _CHECKSUM}:
            return {"graph": contents}
        end = -len(_checksum_of(b""))
        if contents[end:] != _checksum_of(contents[:end]):
            raise InputError(
                "it is damaged, or was changed after it was saved. If you changed it, as by "
                "quantising, save it again with OnnxNetwork(game, path).save(path)"
            )
        checked_format(found := parse_json(metadata.get(_ABOUT, ""), "its metadata"), KIND, FORMAT)
        about = parsed(found, _About)
        settings = {name: getattr(about, name) for name in _SETTINGS}
        return {"game": game_from_data(about.game, about.options), "graph": contents, **settings}
