"""For the tests of `jumar compare` and of dumps: a network with fusions and changes of layout, and its tensors."""

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from support.compare import Array
from support.onnx_models import parse_model, random
from support.toolkit import Environment, Toolkit

SAVE_TENSORS = Path(__file__).parents[2] / "examples" / "compare" / "save_tensors.py"

# Its images are as high and wide as they have channels, so that a wrong layout has the right shape.
NETWORK = """
(float[1,3,16,16] x) => (float[1,10] y) {
    stem = Conv<pads=[1,1,1,1]>(x, stem_w)
    norm = BatchNormalization(stem, gain, shift, mean, variance)
    relu = Relu(norm)
    depthwise = Conv<group=16, pads=[1,1,1,1]>(relu, depthwise_w)
    gate = Sigmoid(depthwise)
    swish = Mul(depthwise, gate)
    pointwise = Conv(swish, pointwise_w)
    residual = Add(pointwise, relu)
    left = Conv(residual, left_w)
    right = Conv(residual, right_w)
    joined = Concat<axis=1>(left, right)
    turned = Transpose<perm=[0,1,3,2]>(joined)
    scaled = Mul(turned, scaled_w)
    wave = Sin(scaled)
    moved = Add(wave, moved_w)
    pooled = MaxPool<kernel_shape=[4,4], strides=[4,4]>(moved)
    flat = Flatten(pooled)
    dense = Gemm<transB=1>(flat, dense_w, dense_b)
    y = Softmax(dense)
}
"""
WEIGHTS = {
    "stem_w": random(16, 3, 3, 3),
    "gain": random(16, seed=1),
    "shift": random(16, seed=2),
    "mean": random(16, seed=3),
    "variance": random(16, low=0.5, high=2),
    "depthwise_w": random(16, 1, 3, 3),
    "pointwise_w": random(16, 16, 1, 1),
    "left_w": random(8, 16, 1, 1, seed=1) / 4,
    "right_w": random(8, 16, 1, 1, seed=2) / 4,
    "scaled_w": random(16, 1, 1, seed=1),
    "moved_w": random(16, 1, 1, seed=2),
    "dense_w": random(10, 256) / 8,
    "dense_b": random(10),
}
X = random(1, 3, 16, 16)


def save_named(path: Path, text: str = NETWORK, weights: Mapping[str, Array] = WEIGHTS) -> Path:
    """Each node is called "node " and the name of its output."""
    model = parse_model(text, weights)
    for node in model.graph.node:
        node.name = f"node {node.output[0]}"
    onnx.save(model, path)
    return path


def save_onnxruntime_tensors(model: Path, folder: Path, *inputs: Array) -> Path:
    files = [folder.with_name(f"{folder.name}.input{index}.npy") for index in range(len(inputs))]
    for file, array in zip(files, inputs, strict=True):
        np.save(file, array)
    subprocess.run([sys.executable, SAVE_TENSORS, model, folder, *files], check=True)
    return folder


def compare(toolkit: Toolkit, model: Path, *flags: object, status: int = 0, env: Environment = None) -> Any:
    return json.loads(toolkit.jumar("compare", model, "--json", *flags, status=status, env=env).stdout)
