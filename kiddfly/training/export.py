"""A torch module as an ONNX graph, and the weights of such a graph back in the module."""

import io
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import torch
from torch import Tensor, nn

from kiddfly.errors import InputError
from kiddfly.models.interface import DESCRIPTION
from kiddfly.models.onnx_file import libraries, messages_in, parsed_graph, without_metadata
from kiddfly.models.onnx_model import LOGITS, OBSERVATION, VALUES


def _tensors_of(module: nn.Module) -> dict[str, Tensor]:
    """By the names that the exporter gives them."""
    parameters = module.named_parameters(remove_duplicate=False)
    return dict([*parameters, *module.named_buffers(remove_duplicate=False)])


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter reports each step, and prints whole graphs when one fails."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            redirect_stdout(said := io.StringIO()),
            redirect_stderr(said),
        ):
            yield
    finally:
        logging.disable(level)


class Export:
    """Exporting takes seconds, so it is done once, and later weights are written into the graph."""

    def __init__(
        self, module: nn.Module, observation: Tensor, constants: Mapping[str, Tensor]
    ) -> None:
        self._onnx, _ = libraries()
        rows = {0: torch.export.Dim("n")}  # which the exporter fixes, if the model needs that
        with _quietly():
            program = torch.onnx.export(
                module,
                kwargs={OBSERVATION: observation, "constants": dict(constants)},
                input_names=[OBSERVATION, *constants],
                output_names=[LOGITS, VALUES],
                dynamic_shapes={OBSERVATION: rows, "constants": dict.fromkeys(constants, rows)},
                dynamo=True,
                optimize=False,  # which would merge weights. onnxruntime does so as it loads.
                verbose=False,
            )
        assert program is not None
        self._proto = parsed_graph(without_metadata(program.model_proto.SerializeToString()))
        graph = self._proto.graph
        nodes = [part for part in messages_in(graph) if isinstance(part, self._onnx.NodeProto)]
        read = {OBSERVATION}.union(*[node.input for node in nodes])
        read |= {name for name in constants if name.startswith(DESCRIPTION)}  # as training sends it
        for unread in [each for each in graph.input if each.name not in read]:
            graph.input.remove(unread)

    def with_weights_of(self, module: nn.Module) -> bytes:
        tensors = _tensors_of(module)
        for stored in self._proto.graph.initializer:
            if stored.name in tensors:
                array = tensors[stored.name].numpy(force=True)
                stored.CopyFrom(self._onnx.numpy_helper.from_array(array, stored.name))
        return bytes(self._proto.SerializeToString())


@torch.no_grad()
def load_weights(module: nn.Module, graph: bytes) -> None:
    """A weight that the outputs do not depend on is not in the graph, and stays as it is."""
    tensors, (onnx, _) = _tensors_of(module), libraries()
    for stored in parsed_graph(graph).graph.initializer:
        if (tensor := tensors.get(stored.name)) is not None:
            if list(tensor.shape) != list(stored.dims):
                raise InputError(
                    f"its {stored.name} has the shape {list(stored.dims)}, and the model's "
                    f"{list(tensor.shape)}"
                )
            tensor.copy_(torch.tensor(onnx.numpy_helper.to_array(stored)))
