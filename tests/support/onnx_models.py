"""Small ONNX models for tests, written in ONNX's text syntax."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from support.compare import Array


def random(*shape: int, low: float = -1, high: float = 1, seed: int = 0) -> Array:
    """float32 numbers that depend only on the arguments."""
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape).astype(np.float32)


def parse_model(text: str, weights: Mapping[str, Array] | None = None, opset: int = 18) -> onnx.ModelProto:
    """`text` is a graph without its name, `(float[2] x) => (float[2] y) { y = Relu(x) }`, and then any functions."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]> test {text}')
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in (weights or {}).items())
    return model


def save_model(model: onnx.ModelProto, folder: Path) -> Path:
    path = folder / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return path
