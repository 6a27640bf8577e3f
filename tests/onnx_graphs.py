"""ONNX graphs that are built without torch."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

node = helper.make_node


def floats(name, shape=None):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def model_of(nodes, inputs, outputs, **arrays):
    weights = [numpy_helper.from_array(np.asarray(each), name) for name, each in arrays.items()]
    graph = helper.make_graph(nodes, "test", inputs, list(map(floats, outputs)), weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


def graph_of(network):
    """The same function as a `Network` with ReLU and a value head."""
    features, (*trunk, policy) = network.features, network.layers
    arrays = {"entries": features.entries, "mean": features.mean, "scale": features.scale}
    nodes = [node("Gather", ["observation", "entries"], ["kept"], axis=1)]
    nodes += [node("Sub", ["kept", "mean"], ["centred"]), node("Mul", ["centred", "scale"], ["0"])]

    def dense(layer, source, target):
        arrays.update(
            {f"{name} {target}": part.astype("f4") for name, part in zip("wb", layer, strict=True)}
        )
        nodes.append(node("Gemm", [source, f"w {target}", f"b {target}"], [target], transB=1))

    for depth, layer in enumerate(trunk):
        dense(layer, str(depth), f"sum {depth}")
        nodes.append(node("Relu", [f"sum {depth}"], [str(depth + 1)]))
    dense(policy, str(len(trunk)), "logits")
    dense(network.value_head, str(len(trunk)), "values")
    seen = floats("observation", ["n", features.observation_size])
    return model_of(nodes, [seen], ["logits", "values"], **arrays).SerializeToString()


def linear(size=170, actions=54, rows="n", source="observation", target="logits", then=(), fill=1):
    """One matrix product. The nodes in `then` make the `target` from its result, "sum"."""
    nodes = [node("MatMul", [source, "w"], ["sum" if then else target]), *then]
    weight = np.random.default_rng(0).normal(size=(size, actions)).astype("f4") * fill / 100
    return model_of(nodes, [floats(source, [rows, size])], [target], w=weight)
