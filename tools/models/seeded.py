"""Networks with seeded random weights, for architectures whose trained weights are not at hand."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper

from tools.models.builder import Array, Builder, make_model, window


class SeededBuilder(Builder):
    """Runs each node on a sample as it is added, and scales each layer's weights to give outputs near one.

    Unscaled, activations would die out into denormals or grow without bound, and both times and errors would mislead.
    Layers have a bias and no BatchNormalization, as in a model exported for inference.
    """

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__(shape)
        self.random = np.random.default_rng(0)
        self.samples = {self.input: self.normal(*shape)}

    def normal(self, *shape: int) -> Array:
        return self.random.standard_normal(shape, np.float32)

    def channels(self, x: str) -> int:
        return int(self.samples[x].shape[1])

    def constant(self, array: Array, name: str = "") -> str:
        name = super().constant(array, name)
        self.samples[name] = array
        return name

    def node_with_outputs(
        self, count: int, operator: str, *inputs: str, name: str = "", **attributes: Any
    ) -> list[str]:
        outputs = super().node_with_outputs(count, operator, *inputs, name=name, **attributes)
        results = _evaluate(operator, [self.samples.get(value) for value in inputs], count, attributes)
        self.samples.update(zip(outputs, results, strict=True))
        return outputs

    def convolution(self, x: str, channels: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> str:
        weights = self.normal(channels, self.channels(x) // groups, kernel, kernel)
        return self._layer("Conv", x, weights, {**window(kernel, stride), "group": groups})

    def classifier(self, x: str) -> str:
        x = self.node("Flatten", self.node("GlobalAveragePool", x), axis=1)
        return self._layer("Gemm", x, self.normal(1000, self.channels(x)), {"transB": 1})

    def silu(self, x: str) -> str:
        return self.node("Mul", x, self.node("Sigmoid", x))

    def _layer(self, operator: str, x: str, weights: Array, attributes: dict[str, Any]) -> str:
        (unscaled,) = _evaluate(operator, [self.samples[x], weights], 1, attributes)
        weights = weights / np.sqrt(np.mean(np.square(unscaled)))
        bias = self.normal(len(weights)) / 10
        return self.node(operator, x, self.constant(weights), self.constant(bias), **attributes)


def _evaluate(operator: str, arrays: Sequence[Array | None], count: int, attributes: dict[str, Any]) -> list[Array]:
    names = ["" if array is None else f"in{index}" for index, array in enumerate(arrays)]
    feeds = {name: array for name, array in zip(names, arrays, strict=True) if array is not None}
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in feeds.items()
    ]
    outputs = [f"out{index}" for index in range(count)]
    node = helper.make_node(operator, names, outputs, **attributes)
    graph = helper.make_graph([node], operator, inputs, list(map(helper.make_empty_tensor_value_info, outputs)))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return list(onnxruntime.InferenceSession(make_model(graph).SerializeToString(), options).run(None, feeds))
