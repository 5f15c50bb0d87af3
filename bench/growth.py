"""Measures how the time and the memory of conversion and of loading grow with a model."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from bench.engines.jumar import TOOLKIT

SHAPE = (1, 8, 4, 4)
# The time for each node may be this many times that at the size before, and the memory too.
MOST_GROWTH = 2.5

Part = onnx.NodeProto | onnx.TensorProto
node = helper.make_node


def _weights(name: str, *shape: int) -> onnx.TensorProto:
    values = np.random.default_rng(list(name.encode())).uniform(-0.1, 0.1, shape)
    return numpy_helper.from_array(values.astype(np.float32), name)


def _residual(count: int) -> Iterator[Part]:
    for i in range(count // 4):
        yield from (_weights(f"w{i}", 8, 8, 3, 3), _weights(f"s{i}", 8, 1, 1))
        yield node("Conv", [f"v{i}", f"w{i}"], [f"c{i}"], pads=[1] * 4)
        yield node("Mul", [f"c{i}", f"s{i}"], [f"m{i}"])
        yield node("Add", [f"m{i}", f"v{i}"], [f"a{i}"])
        yield node("Relu", [f"a{i}"], [f"v{i + 1}"])


def _attention(count: int) -> Iterator[Part]:
    for i in range(count // 8):
        yield from (_weights(f"w{i}", 4, 4), _weights(f"g{i}", 4))
        yield node("LayerNormalization", [f"v{i}", f"g{i}"], [f"n{i}"])
        yield node("MatMul", [f"n{i}", f"w{i}"], [f"q{i}"])
        yield node("Transpose", [f"n{i}"], [f"k{i}"], perm=[0, 1, 3, 2])
        yield node("MatMul", [f"q{i}", f"k{i}"], [f"s{i}"])
        yield node("Softmax", [f"s{i}"], [f"p{i}"])
        yield node("MatMul", [f"p{i}", f"n{i}"], [f"o{i}"])
        yield node("Gelu", [f"o{i}"], [f"e{i}"])
        yield node("Add", [f"e{i}", f"v{i}"], [f"v{i + 1}"])


def _elementwise(count: int) -> Iterator[Part]:
    for i in range(count):
        yield node(["Tanh", "Neg", "Sin"][i % 3], [f"v{i}"], [f"v{i + 1}"])


def _wide(count: int) -> Iterator[Part]:
    """Every value is live at once."""
    for i in range(count - 1):
        yield from (_weights(f"w{i}", 4, 4), node("MatMul", ["v0", f"w{i}"], [f"b{i}"]))
    yield node("Concat", [f"b{i}" for i in range(count - 1)], ["joined"], axis=1)


def _save(parts: list[Part], shape: tuple[int, ...], path: Path) -> Path:
    nodes = [part for part in parts if isinstance(part, onnx.NodeProto)]
    weights = [part for part in parts if isinstance(part, onnx.TensorProto)]
    source = helper.make_tensor_value_info("v0", TensorProto.FLOAT, shape)
    graph = helper.make_graph(nodes, "growth", [source], [onnx.ValueInfoProto(name=nodes[-1].output[0])], weights)
    path.write_bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]).SerializeToString())
    return path


def _onnx(make: Callable[[int], Iterator[Part]]) -> Callable[[int, Path], Path]:
    return lambda count, folder: _save(list(make(count)), SHAPE, folder / "model.onnx")


def _caffe(count: int, folder: Path) -> Path:
    kinds = ['"Pooling" pooling_param { kernel_size: 3 pad: 1 }', '"TanH"']
    layers = (f'layer {{ name: "l{i}" bottom: "v{i}" top: "v{i + 1}" type: {kinds[i % 2]} }}\n' for i in range(count))
    (folder / "model.prototxt").write_text(f'input: "v0" input_shape {{ dim: {list(SHAPE)} }}\n' + "".join(layers))
    (folder / "model.caffemodel").write_bytes(b"\n\3net")
    return folder / "model.prototxt"


def _heavy(megabytes: int, folder: Path) -> Path:
    """Products of 64 MB each, whose weights are external data."""
    parts: list[Part] = []
    with (folder / "weights").open("wb") as file:
        for i in range(megabytes // 64):
            tensor = TensorProto(
                name=f"w{i}", data_type=TensorProto.FLOAT, dims=[4096] * 2, data_location=TensorProto.EXTERNAL
            )
            tensor.external_data.add(key="location", value="weights")
            tensor.external_data.add(key="offset", value=str(file.tell()))
            ((np.random.default_rng(i).random((4096, 4096), np.float32) - 0.5) / 18).tofile(file)
            parts += [tensor, node("MatMul", [f"v{i}", f"w{i}"], [f"v{i + 1}"])]
    return _save(parts, (1, 4096), folder / "model.onnx")


COUNTS = [1_000, 10_000, 100_000]
# How to write the model, its sizes, and its input's shape.
FAMILIES = {
    "residual": (_onnx(_residual), COUNTS, SHAPE),
    "attention": (_onnx(_attention), COUNTS, SHAPE),
    "elementwise": (_onnx(_elementwise), COUNTS, SHAPE),
    "wide": (_onnx(_wide), COUNTS, SHAPE),
    "caffe": (_caffe, COUNTS, SHAPE),
    "megabytes": (_heavy, [256, 2560], (1, 4096)),
}


def _cost(program: str, *arguments: object) -> list[float]:
    """Seconds on the CPU, which leave out the wait for the disk, and the peak resident megabytes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    # A direct child would start with this process's peak.
    words = ["/usr/bin/time", "-f", "%M", TOOLKIT / "bin" / program, *arguments]
    result = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, env={**os.environ, "JUMAR_THREADS": "1"}
    )
    if result.returncode != 0:
        sys.exit(f"error: {result.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return [seconds, int(result.stderr.splitlines()[-1]) / 1024]


def main() -> int:
    parser = argparse.ArgumentParser("./dev bench growth", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=list(FAMILIES), default=list(FAMILIES))
    print(f"{'model':12} {'size':>7}   atc: seconds     MB   load and run: seconds     MB")
    too_steep = False
    for name in parser.parse_args().models:
        write, sizes, shape = FAMILIES[name]
        before = None
        for size in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                model = write(size, Path(scratch))
                np.save(f"{scratch}/x.npy", np.ones(shape, np.float32))
                framework = 5 if model.suffix == ".onnx" else 0
                costs = _cost("atc", f"--model={model}", f"--framework={framework}", f"--output={scratch}/m")
                costs += _cost("jumar", "run", f"{scratch}/m.om", "--input", f"{scratch}/x.npy", "--output", scratch)
            shares = np.array(costs) / size
            steep = before is not None and bool((shares > MOST_GROWTH * before).any())
            print(
                "{:12} {:7}   {:12.2f} {:6.0f}   {:21.2f} {:6.0f}".format(name, size, *costs),
                "too steep" * steep,
                flush=True,
            )
            before, too_steep = shares, too_steep or steep
    return int(too_steep)


if __name__ == "__main__":
    sys.exit(main())
