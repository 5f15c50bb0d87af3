"""Writes an ONNX graph node by node."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]

OPSET = 17
IR_VERSION = 8


def float_value(name: str, shape: Sequence[int] | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def make_model(graph: onnx.GraphProto) -> onnx.ModelProto:
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="jumar tools")


class Builder:
    """A graph with one float input, named "input". Values are passed around by name."""

    input = "input"

    def __init__(self, shape: Sequence[int], weights: Mapping[str, Array] | None = None) -> None:
        self.weights = weights or {}
        self.graph = helper.make_graph([], "network", [float_value(self.input, shape)], [])

    def constant(self, array: Array, name: str = "") -> str:
        name = name or f"constant{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def scalar(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def weight(self, name: str) -> str:
        return self.constant(self.weights[name], name)

    def node(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        """Adds a node with one output, which takes the node's name."""
        return self.node_with_outputs(1, operator, *inputs, name=name, **attributes)[0]

    def node_with_outputs(
        self, count: int, operator: str, *inputs: str, name: str = "", **attributes: Any
    ) -> list[str]:
        name = name or f"{operator.lower()}{len(self.graph.node)}"
        outputs = [name] if count == 1 else [f"{name}.{index}" for index in range(count)]
        self.graph.node.append(helper.make_node(operator, inputs, outputs, name, **attributes))
        return outputs

    def finish(self, output: str, shape: Sequence[int]) -> onnx.ModelProto:
        """The model, in which the last node's output is renamed to `output`."""
        self.graph.node[-1].output[0] = output
        self.graph.output.append(float_value(output, shape))
        return make_model(self.graph)


def window(kernel: int, stride: int, rank: int = 2) -> dict[str, Any]:
    """The attributes of a convolution or pooling that is padded by half its kernel."""
    return {"kernel_shape": [kernel] * rank, "strides": [stride] * rank, "pads": [kernel // 2] * (2 * rank)}
