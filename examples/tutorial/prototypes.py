"""Times an operator's NumPy prototype, and writes NAME.onnx and, in the folder NAME, its input and its result."""

import argparse
import statistics
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

Array = NDArray[Any]


def sobel(picture: Array) -> Array:
    """min(255, |gx| + |gy|) of a grey picture, whose borders are repeated."""
    p = np.pad(picture, 1, mode="edge").astype(np.int16)
    smooth = p[:-2] + 2 * p[1:-1] + p[2:]
    rise = p[2:] - p[:-2]
    gx = smooth[:, 2:] - smooth[:, :-2]
    gy = rise[:, :-2] + 2 * rise[:, 1:-1] + rise[:, 2:]
    return np.asarray(np.minimum(abs(gx) + abs(gy), 255), np.uint8)


def depthwise(x: Array, w: Array) -> Array:
    """Each channel has a 3x3 filter of its own."""
    height, width = x.shape[2:]
    p = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    y = np.zeros_like(x)
    for i, j in np.ndindex(3, 3):
        y += p[:, :, i : i + height, j : j + width] * w[:, 0, i, j, None, None]
    return y


def conv3d(x: Array, w: Array) -> Array:
    """One matrix product for each of the 27 taps."""
    depth, height, width = x.shape[2:]
    p = np.pad(x[0], [(0, 0), (1, 1), (1, 1), (1, 1)])
    y = np.zeros((1, len(w), depth, height, width), np.float32)
    for i, j, k in np.ndindex(3, 3, 3):
        y += np.tensordot(w[:, :, i, j, k], p[:, i : i + depth, j : j + height, k : k + width], 1)
    return y


def save(name: str, prototype: Callable[..., Array], graph: str, x: Array, *weights: Array) -> None:
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 18, "tutorial" : 1]> {name} {graph}')
    model.graph.node[0].name = name
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w, "w") for w in weights)
    onnx.save(model, f"{name}.onnx")
    Path(name).mkdir(exist_ok=True)
    np.save(f"{name}/x.npy", x)
    np.save(f"{name}/y.npy", prototype(x, *weights))
    seconds = timeit.repeat(lambda: prototype(x, *weights), number=1, repeat=15)
    print(f"NumPy: median {statistics.median(seconds) * 1e3:.3f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["sobel", "depthwise", "conv3d"])
    name = parser.parse_args().name
    random = np.random.default_rng(0)

    if name == "sobel":
        # Squares give edges that saturate, and noise gives all the values below.
        rows, columns = np.indices((1080, 1920))
        picture = ((rows // 50 + columns // 70) % 2 * 200 + random.integers(0, 56, rows.shape)).astype(np.uint8)
        save(name, sobel, "(uint8[1080,1920] x) => (uint8[1080,1920] y) { y = tutorial.Sobel(x) }", picture)
        picture.tofile("picture.bin")
    elif name == "depthwise":
        graph = "(float[1,144,56,56] x) => (float[1,144,56,56] y) { y = Conv<group=144, pads=[1,1,1,1]>(x, w) }"
        x, w = (random.standard_normal(shape, np.float32) for shape in [(1, 144, 56, 56), (144, 1, 3, 3)])
        save(name, depthwise, graph, x, w)
    else:
        graph = "(float[1,32,8,28,28] x) => (float[1,32,8,28,28] y) { y = Conv<pads=[1,1,1,1,1,1]>(x, w) }"
        x, w = (random.standard_normal(shape, np.float32) for shape in [(1, 32, 8, 28, 28), (32, 32, 3, 3, 3)])
        save(name, conv3d, graph, x, w)


if __name__ == "__main__":
    main()
