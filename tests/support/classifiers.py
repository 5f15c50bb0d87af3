"""Tiny ONNX models that show through `jumar classify` exactly what numbers a picture became."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from support.compare import Array
from support.toolkit import Toolkit

CLASSES = 8
UNCHANGED = ("--scale", "1", "--mean", "0", "--std", "1")


def save_model(
    path: Path,
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[onnx.ValueInfoProto],
    **constants: Array,
) -> Path:
    tensors = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, tensors)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)
    return path


class Probe:
    """Its scores are random signed sums of its input. For whole pixels they are exact, so any change in one shows."""

    def __init__(
        self, toolkit: Toolkit, folder: Path, shape: Sequence[int | None], element: int = onnx.TensorProto.FLOAT
    ) -> None:
        self.toolkit = toolkit
        count = int(np.prod([size or 224 for size in shape[1:]]))
        self.signs = np.random.default_rng(1).choice([-1.0, 1.0], (count, CLASSES)) / 2**14
        nodes = [
            helper.make_node("Cast", ["x"], ["floats"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Flatten", ["floats"], ["row"]),
            helper.make_node("MatMul", ["row", "signs"], ["y"]),
        ]
        x = helper.make_tensor_value_info("x", element, shape)
        y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [shape[0], CLASSES])
        self.model = save_model(folder / "probe.onnx", nodes, [x], [y], signs=self.signs.astype(np.float32))

    def classify(self, *arguments: object, status: int = 0) -> Any:
        """The JSON entry of each picture."""
        result = self.toolkit.jumar("classify", self.model, *arguments, "--json", "--top", CLASSES, status=status)
        return json.loads(result.stdout)["pictures"]

    def assert_saw(self, entry: Any, expected: Array, tolerance: float = 1e-6) -> None:
        """`tolerance` bounds the error of a sum of the input's elements."""
        logs = np.log([guess["probability"] for guess in sorted(entry["top"], key=lambda guess: guess["index"])])
        scores = expected.astype(np.float64).ravel() @ self.signs
        np.testing.assert_allclose(logs - logs[0], scores - scores[0], 0, tolerance / 2**14, err_msg=entry["path"])
