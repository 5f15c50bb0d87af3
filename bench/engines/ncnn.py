"""ncnn, on a model converted by pnnx. Winograd, packed layouts and flushing of denormals are on by default."""

import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

import ncnn
import numpy as np
import onnx

from bench.engines import Array, BaseRunner, Shapes, Task


class Runner(BaseRunner):
    @classmethod
    def convert(cls, model: Path, folder: Path, shapes: Shapes) -> Path:
        # pnnx writes beside its input. Its program is called directly, since its Python wrapper loads PyTorch.
        source = onnx.load(model)
        _replace_strided_slices(source.graph)
        onnx.save(source, folder / "model.onnx")
        pnnx = str(metadata.distribution("pnnx").locate_file("pnnx/pnnx"))
        status = subprocess.run([pnnx, "model.onnx", "fp16=0"], cwd=folder).returncode
        if status != 0:
            raise RuntimeError(f"pnnx ended with status {status}")
        for file in folder.iterdir():
            if not file.name.startswith("model.ncnn."):
                file.unlink()
        return folder / "model.ncnn.param"

    def __init__(self, file: Path, task: Task) -> None:
        self.net = ncnn.Net()
        options = self.net.opt
        options.num_threads = task.threads
        options.use_vulkan_compute = options.use_bf16_storage = False
        options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
        if self.net.load_param(str(file)) != 0 or self.net.load_model(str(file.with_suffix(".bin"))) != 0:
            raise RuntimeError("ncnn cannot load what pnnx wrote")
        self.inputs = [_matrix(array) for array in task.inputs.values()]
        self.output_names = [f"out{index}" for index in range(len(task.outputs))]

    def run(self) -> None:
        with self.net.create_extractor() as extractor:
            for index, matrix in enumerate(self.inputs):
                extractor.input(f"in{index}", matrix)
            self.results = [extractor.extract(name) for name in self.output_names]

    def outputs(self) -> list[Array]:
        if any(status != 0 for status, _ in self.results):
            raise RuntimeError("ncnn cannot run what pnnx wrote")
        return [np.array(matrix) for _, matrix in self.results]

    @staticmethod
    def version() -> str:
        return metadata.version("ncnn")


def _matrix(array: Array) -> object:
    if array.shape[:1] != (1,):
        raise RuntimeError("an input is not a batch of one, which is all that this runner gives to ncnn")
    item = np.ascontiguousarray(array[0], np.int32 if array.dtype.kind in "iu" else np.float32)
    return ncnn.Mat(item).clone()


def _replace_strided_slices(graph: onnx.GraphProto) -> None:
    """ncnn has no strided slice, and YOLOX opens by stacking a picture's four phases. So does a 2x2 convolution."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    constants |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    slices = {node.output[0]: node for node in graph.node if node.op_type == "Slice" and len(node.input) == 5}
    picture = graph.input[0]

    def phase(value: str) -> dict[int, int]:
        """The first index on each axis, if `value` is every second row and column of the picture."""
        starts: dict[int, int] = {}
        while value in slices and constants.keys() >= set(slices[value].input[1:]):
            value, *operands = slices[value].input
            firsts, _, axes, steps = (onnx.numpy_helper.to_array(constants[name]).tolist() for name in operands)
            starts |= {axis: first for axis, first, step in zip(axes, firsts, steps, strict=True) if step == 2}
        return starts if value == picture.name and starts.keys() == {2, 3} else {}

    for node in graph.node:
        if node.op_type == "Concat" and all(phases := [phase(value) for value in node.input]):
            channels = picture.type.tensor_type.shape.dim[1].dim_value
            weights = np.zeros((len(phases), channels, channels, 2, 2), np.float32)
            for block, starts in zip(weights, phases, strict=True):
                block[:, :, starts[2], starts[3]] = np.eye(channels)
            name = f"{node.output[0]}.phases"
            graph.initializer.append(onnx.numpy_helper.from_array(np.concatenate(weights), name))
            sizes: dict[str, Any] = {"kernel_shape": [2, 2], "strides": [2, 2]}
            node.CopyFrom(onnx.helper.make_node("Conv", [picture.name, name], list(node.output), **sizes))
