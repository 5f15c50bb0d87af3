"""ncnn, on a model converted by pnnx. Winograd, packed layouts and flushing of denormals are on by default."""

import subprocess
from importlib import metadata
from pathlib import Path

import ncnn
import numpy as np

from bench.engines import Array, BaseRunner, Task


class Runner(BaseRunner):
    @staticmethod
    def convert(model: Path, folder: Path) -> Path:
        # pnnx writes beside its input. Its program is called directly, since its Python wrapper loads PyTorch.
        (folder / "model.onnx").symlink_to(model)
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
