"""What a model should compute, and how much arithmetic that is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime

from bench.engines import Array


@dataclass(frozen=True)
class Reference:
    outputs: dict[str, Array]
    gflop: float

    def distance(self, outputs: Sequence[Array]) -> float:
        """The worst output's relative L2 distance: infinite for a wrong size or a NaN."""
        if [output.size for output in outputs] != [output.size for output in self.outputs.values()]:
            return math.inf
        worst = 0.0
        for output, expected in zip(outputs, self.outputs.values(), strict=True):
            wanted = expected.astype(np.float64).ravel()
            distance = float(np.linalg.norm(output.ravel() - wanted) / (np.linalg.norm(wanted) or 1.0))
            worst = max(worst, math.inf if math.isnan(distance) else distance)
        return worst


PRODUCTS = ("Conv", "ConvInteger", "ConvTranspose", "Gemm", "MatMul", "MatMulInteger")


def reference(model: onnx.ModelProto, inputs: Mapping[str, Array]) -> Reference:
    """ONNX Runtime's outputs for the graph as written, with no optimisation. Adds outputs to `model`."""
    graph = model.graph
    names = [output.name for output in graph.output]
    products = [node for node in graph.node if node.op_type in PRODUCTS]
    # Shapes are read off a run, since inference cannot follow those that the graph computes.
    values = {value for node in products for value in (*node.input[:2], node.output[0])}
    probes = {value: f"bench shape of {value}" for value in values}
    for value, probe in probes.items():
        graph.node.append(onnx.helper.make_node("Shape", [value], [probe]))
        graph.output.append(onnx.helper.make_empty_tensor_value_info(probe))

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    results = session.run([*names, *probes.values()], dict(inputs))
    shapes = {value: shape.tolist() for value, shape in zip(probes, results[len(names) :], strict=True)}
    work = sum(_multiplications(node, shapes) for node in products)
    return Reference(dict(zip(names, results[: len(names)], strict=True)), 2e-9 * work)


def _multiplications(node: onnx.NodeProto, shapes: Mapping[str, list[int]]) -> int:
    """By the plain algorithm: an engine that needs fewer, as with Winograd, can pass 100% of the peak."""
    left, right, output = shapes[node.input[0]], shapes[node.input[1]], shapes[node.output[0]]
    match node.op_type:
        case "Conv" | "ConvInteger":
            return math.prod(output) * math.prod(right[1:])
        case "ConvTranspose":
            return math.prod(left) * math.prod(right[1:])
        case "Gemm":
            return math.prod(left) * output[1]
        case _:
            return math.prod(output) * left[-1]
