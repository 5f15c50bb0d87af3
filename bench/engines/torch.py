"""PyTorch in eager mode with channels last. It reads no ONNX, so the graph is replayed as the calls a model would make.

BatchNormalization is folded and activations work in place. This is not torch.compile, and GELU and attention stay in
the separate steps that the file spells out. The operators are those of the models that tools/models writes.
"""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch.nn import functional

from bench.engines import Array, BaseRunner, Shapes, Task
from tools.models.rewrite import folded


def _padding(pads: list[int] | None) -> list[int] | int:
    if pads and pads[: len(pads) // 2] != pads[len(pads) // 2 :]:
        raise RuntimeError("uneven padding has no PyTorch form here")
    return pads[: len(pads) // 2] if pads else 0


def _convolution(given: dict[str, Any], x: Any, weights: Any, bias: Any = None) -> Any:
    convolve = getattr(functional, f"conv{weights.dim() - 2}d")
    padding = _padding(given.get("pads"))
    return convolve(
        x, weights, bias, given.get("strides", 1), padding, given.get("dilations", 1), given.get("group", 1)
    )


def _space_to_depth(given: dict[str, Any], x: Any) -> Any:
    blocks = functional.pixel_unshuffle(x, given["blocksize"]).unflatten(1, (x.shape[1], -1))
    return blocks.transpose(1, 2).flatten(1, 2).contiguous(memory_format=torch.channels_last)


def _gather(given: dict[str, Any], x: Any, indices: int | list[int]) -> Any:
    return x[(slice(None),) * given.get("axis", 0) + (indices,)]


# Each takes the node's attributes and then its inputs. Small constants that are not weights come as Python values.
# An attribute that is not read here shows up as a wrong output, which the benchmark rejects.
OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": lambda _, x, y: x + y,
    "Clip": lambda _, x, low, high: functional.hardtanh(x, low, high),
    "ClipInPlace": lambda _, x, low, high: functional.hardtanh_(x, low, high),
    "Concat": lambda given, *parts: torch.cat(parts, given["axis"]),
    "Conv": _convolution,
    "Div": lambda _, x, y: x / y,
    "Erf": lambda _, x: x.erf(),
    "Flatten": lambda given, x: x.flatten(given.get("axis", 1)),
    "Gather": _gather,
    "Gemm": lambda given, x, y, bias: functional.linear(x, y if given.get("transB") else y.t(), bias),
    "GlobalAveragePool": lambda _, x: functional.adaptive_avg_pool2d(x, 1),
    "LayerNormalization": lambda given, x, scale, bias: torch.layer_norm(x, scale.shape, scale, bias, given["epsilon"]),
    "MatMul": lambda _, x, y: x @ y,
    "MaxPool": lambda given, x: functional.max_pool2d(
        x, given["kernel_shape"], given.get("strides", 1), _padding(given.get("pads"))
    ),
    "Mul": lambda _, x, y: x * y,
    "Relu": lambda _, x: x.relu(),
    "ReluInPlace": lambda _, x: x.relu_(),
    "Reshape": lambda _, x, shape: x.reshape(shape),
    "Resize": lambda _, x, *rest: functional.interpolate(x, scale_factor=rest[-1].tolist()[2:]),
    "Sigmoid": lambda _, x: x.sigmoid(),
    "Silu": lambda _, x: functional.silu(x),
    "Softmax": lambda given, x: x.softmax(given.get("axis", -1)),
    "SpaceToDepth": _space_to_depth,
    "Split": lambda given, x, sizes: x.split(sizes, given.get("axis", 0)),
    "Sub": lambda _, x, y: x - y,
    "Transpose": lambda given, x: x.permute(given["perm"]),
}


def _tensor(array: Array) -> Any:
    tensor = torch.tensor(array)
    return tensor.contiguous(memory_format=torch.channels_last) if array.ndim == 4 else tensor


def _fuse_activations(graph: onnx.GraphProto) -> None:
    readers = Counter([name for node in graph.node for name in node.input] + [value.name for value in graph.output])
    read_once = {node.output[0]: node for node in graph.node if readers[node.output[0]] == 1}
    for node in list(graph.node):
        first, last = read_once.get(node.input[0]), read_once.get(node.input[-1])
        if node.op_type in ("Relu", "Clip") and first and first.op_type in ("Add", "Conv"):
            node.op_type += "InPlace"
        elif node.op_type == "Mul" and last and last.op_type == "Sigmoid" and last.input[0] == node.input[0]:
            node.op_type = "Silu"
            del node.input[1]
            graph.node.remove(last)


def _constant(initializer: onnx.TensorProto) -> Any:
    array = onnx.numpy_helper.to_array(initializer)
    return array.tolist() if array.dtype == np.int64 or array.ndim == 0 else _tensor(array)


class Runner(BaseRunner):
    @classmethod
    def convert(cls, model: Path, folder: Path, shapes: Shapes) -> Path:
        source = folded(onnx.load(model))
        graph = source.graph
        if missing := {node.op_type for node in graph.node} - OPERATORS.keys():
            raise RuntimeError(f"the benchmark has no PyTorch form of {', '.join(sorted(missing))}")
        _fuse_activations(graph)
        last_reader = {name: node.output[0] for node in graph.node for name in node.input}
        for value in graph.output:
            last_reader.pop(value.name, None)
        steps = [
            (
                node.op_type,
                {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute},
                list(node.input),
                list(node.output),
                [name for name in set(node.input) if last_reader.get(name) == node.output[0]],
            )
            for node in graph.node
        ]
        constants = {initializer.name: _constant(initializer) for initializer in graph.initializer}
        torch.save((steps, constants), folder / "model.pt")
        return folder / "model.pt"

    def __init__(self, file: Path, task: Task) -> None:
        torch.set_num_threads(task.threads)
        torch.set_flush_denormal(True)
        self.steps, constants = torch.load(file)
        self.given = {"": None} | constants | {name: _tensor(array) for name, array in task.inputs.items()}
        self.output_names = task.outputs

    def run(self) -> None:
        values = dict(self.given)
        with torch.inference_mode():
            for operator, attributes, inputs, outputs, finished in self.steps:
                result = OPERATORS[operator](attributes, *(values[name] for name in inputs))
                values.update(zip(outputs, result if len(outputs) > 1 else [result], strict=True))
                for name in finished:
                    del values[name]
        self.results = [values[name] for name in self.output_names]

    def outputs(self) -> list[Array]:
        return [result.numpy() for result in self.results]

    @staticmethod
    def version() -> str:
        return str(torch.__version__).partition("+")[0]
