"""A model that onnxruntime runs, on its caller's thread. docs/networks.md gives its inputs."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.episodes import first_episodes
from kiddfly.core.game import Game, Places, Pool
from kiddfly.engine.kernels import shared_kernel
from kiddfly.errors import InputError
from kiddfly.models.fit import retime_all, retiming
from kiddfly.models.interface import (
    ObservationModel,
    description_shapes,
    finite_outputs,
    split_description,
)
from kiddfly.models.onnx_file import libraries
from kiddfly.support.arrays import byte_rows
from kiddfly.support.checks import whole_number
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.text import listed

OBSERVATION, LOGITS, VALUES = "observation", "logits", "values"

_ROWS_PER_CALL = 256  # which bounds the memory of the layers' outputs, and keeps them in the cache
_MOST_FIXED_ROWS = 4096
_FATAL_ONLY = 4  # the log's level, as each error is raised too
_PROBES = 3


def _cause_in(error: Exception) -> str:
    return " ".join(str(error).rpartition(" : ")[2].split())


@lru_cache(maxsize=4)  # a worker is sent the same policies with each of its jobs
def _session_of(graph: bytes) -> Any:
    _, runtime = libraries()
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, _FATAL_ONLY
    options.add_session_config_entry("session.load_model_format", "ONNX")  # as was checked
    try:
        return runtime.InferenceSession(graph, options, ["CPUExecutionProvider"], enable_fallback=0)
    except Exception as error:  # its errors have no class in common
        raise InputError(f"onnxruntime cannot load it: {_cause_in(error)}") from None


def _input_types(session: Any, game: Game) -> dict[str, np.dtype[Any]]:
    onnx, _ = libraries()
    shapes: dict[str, tuple[int, ...]] = {OBSERVATION: game.observation_shape}
    shapes |= {name: constant.shape for name, constant in game.constants.items()}
    shapes |= description_shapes(game)
    types = {}
    for each in session.get_inputs():
        if each.name not in shapes:
            raise InputError(
                f"it has an input {each.name!r}; those of {game.id} are {listed(shapes)}"
            )
        wanted = shapes[each.name]
        found = [size if isinstance(size, int) else None for size in each.shape[1:]]
        if each.shape and (  # which a file need not declare
            len(found) != len(wanted)
            or any(a not in (None, b) for a, b in zip(found, wanted, strict=True))
        ):
            raise InputError(
                f"its input {each.name} has the shape {each.shape}, but {game.id} needs "
                f"[{listed(['n', *wanted])}]"
            )
        kind = each.type.removeprefix("tensor(").removesuffix(")").upper()
        if kind not in onnx.TensorProto.DataType.keys():  # noqa: SIM118
            raise InputError(f"its input {each.name} must be a tensor, not {each.type}")
        types[each.name] = onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, kind))
    if OBSERVATION not in types:
        raise InputError(f"it has no input named {OBSERVATION}")
    return types


def _fixed_rows(session: Any) -> int | None:
    """The size of its batch, if that cannot vary."""
    sizes = [
        size for each in session.get_inputs() for size in each.shape[:1] if isinstance(size, int)
    ]
    return whole_number("its batch's size", sizes[0], 1, _MOST_FIXED_ROWS) if sizes else None


class OnnxModel(ObservationModel):
    """The `graph` has passed `parsed_graph`. `limit` is as for a `DenseModel`."""

    def __init__(self, graph: bytes, game: Game, limit: int | None) -> None:
        self._session, self._limit = _session_of(graph), limit
        self._types, self._fixed = _input_types(self._session, game), _fixed_rows(self._session)
        described = description_shapes(game)
        self.reads_description = bool(described.keys() & self._types)
        further = sum(map(math.prod, described.values())) * self.reads_description
        self._size = (game.observation_shape[0] + further,)
        if LOGITS not in (names := [each.name for each in self._session.get_outputs()]):
            raise InputError(f"it needs an output named {LOGITS}, and has only {listed(names)}")
        self.has_values = VALUES in names
        self._widths = {LOGITS: game.num_distinct_actions()}
        self._widths |= {VALUES: game.num_players} if self.has_values else {}

    def probe(self, game: Game) -> None:
        """Run it, so that a fault shows before play. Only then are its outputs' shapes known."""
        first = first_episodes(pool := Pool([game]), 0, np.arange(_PROBES))
        seen = self.extended(byte_rows(first.report.views), first.states(first.everyone))
        rows = seen, pool, np.zeros(_PROBES, np.int64)
        if not np.array_equal(self.read(*rows), self.read(*rows)):
            raise InputError(
                "its outputs are random, so no seed could repeat its games; export it without "
                "dropout or sampling"
            )

    def read(self, observation: NDArray[Any], pool: Pool, places: Places) -> NDArray[np.float32]:
        if observation.shape != (wanted := (len(places), *self._size)):  # compiled code retimes it
            raise InputError(f"observations must have shape {wanted}, not {observation.shape}")
        count, step, how = len(places), self._fixed or _ROWS_PER_CALL, retiming(self._limit, pool)
        if self._fixed and count % step:
            padded = np.arange(count + -count % step) % count
            observation, places = observation[padded], places[padded]
        outputs = np.empty((len(places), sum(self._widths.values())), np.float32)
        for first in range(0, count, step):
            checkpoint()
            rows = slice(first, first + step)
            seen = observation[rows].astype(np.float32, order="C")
            if how.usual:
                shared_kernel(retime_all)(seen, places[rows], how)
            np.concatenate(self._run(seen, pool, places[rows]), axis=1, out=outputs[rows])
        return finite_outputs(outputs[:count], self._widths[LOGITS])

    def _run(self, seen: NDArray[np.float32], pool: Pool, places: Places) -> list[NDArray[Any]]:
        observation, own = split_description(pool[0], seen)
        own[OBSERVATION] = observation
        inputs = {
            name: np.ascontiguousarray(
                own[name] if name in own else pool.constants[name][places], kind
            )
            for name, kind in self._types.items()
        }
        try:
            found: list[Any] = self._session.run(list(self._widths), inputs)
        except Exception as error:
            raise InputError(f"onnxruntime cannot run the model: {_cause_in(error)}") from None
        for (name, width), output in zip(self._widths.items(), found, strict=True):
            if not isinstance(output, np.ndarray) or output.dtype.kind != "f":
                raise InputError(f"the model's {name} must be a tensor of floats")
            if output.shape != (len(seen), width):
                raise InputError(
                    f"for {len(seen)} positions, the model's {name} must have the shape "
                    f"{[len(seen), width]}, not {list(output.shape)}"
                )
        return found
