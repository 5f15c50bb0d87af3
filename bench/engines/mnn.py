"""MNN's module interface at high precision, which is fp32."""

from importlib import metadata
from pathlib import Path

import MNN
import numpy as np

from bench.engines import Array, BaseRunner, Shapes, Task


class Runner(BaseRunner):
    @classmethod
    def convert(cls, model: Path, folder: Path, shapes: Shapes) -> Path:
        # The converter itself: the mnnconvert command around it reports each use to its maker.
        import _tools

        converted = folder / "model.mnn"
        files = ["--modelFile", str(model), "--MNNModel", str(converted)]
        _tools.mnnconvert(["mnnconvert", "--framework", "ONNX", *files, "--bizCode", "bench"])
        if not converted.exists():
            raise RuntimeError("MNN cannot convert the model")
        return converted

    def __init__(self, file: Path, task: Task) -> None:
        self.runtime = MNN.nn.create_runtime_manager(({"backend": 0, "numThread": task.threads, "precision": "high"},))
        self.module = MNN.nn.load_module_from_file(
            str(file),
            list(task.inputs),
            list(task.outputs),
            runtime_manager=self.runtime,
            shape_mutable=False,
            rearrange=True,
        )
        self.inputs = [_variable(array) for array in task.inputs.values()]

    def run(self) -> None:
        self.results = [MNN.expr.convert(result, MNN.expr.NCHW) for result in self.module.forward(self.inputs)]
        self.arrays = [result.read() for result in self.results]

    def outputs(self) -> list[Array]:
        return [np.array(array) for array in self.arrays]

    @staticmethod
    def version() -> str:
        return metadata.version("MNN")


def _variable(array: Array) -> object:
    dtype, kind = (np.int32, MNN.expr.int) if array.dtype.kind in "iu" else (np.float32, MNN.expr.float)
    return MNN.expr.const(array.astype(dtype).ravel(), list(array.shape), MNN.expr.NCHW, kind)
