"""A model of one node, short enough for a table: `NodeCase("Conv", (1, 4, 9, 9), (6, 2, 3, 3), group=2)`."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from support.compare import Array, assert_outputs_close
from support.oracles import run_onnxruntime
from support.toolkit import Toolkit

# A shape to fill with seeded random numbers, the values themselves, or None for an omitted input.
Input = tuple[int, ...] | Array | None


def floats(*values: float) -> Array:
    return np.array(values, np.float32)


def integers(*values: int) -> Array:
    return np.array(values, np.int64)


class NodeCase:
    """The keywords after `dtype`, the type of the random inputs, are the node's attributes, or its `domain`."""

    def __init__(
        self, op: str, *inputs: Input, opset: int = 21, outputs: int = 1, dtype: DTypeLike = "f4", **attributes: Any
    ) -> None:
        self.opset = opset
        self.inputs: dict[str, Array] = {}
        random = np.random.default_rng(0)
        is_float = np.issubdtype(dtype, np.floating)
        names = ["" if given is None else f"x{index}" for index, given in enumerate(inputs)]
        for name, given in zip(names, inputs, strict=True):
            if isinstance(given, tuple):
                values = random.standard_normal(given) if is_float else random.integers(-128, 128, given)
                self.inputs[name] = values.astype(dtype)
            elif given is not None:
                self.inputs[name] = given
        self.node = helper.make_node(op, names, [f"y{index}" for index in range(outputs)], "node", **attributes)
        words = [f"{op}{opset}", *(f"{array.dtype}{list(array.shape)}" for array in self.inputs.values())]
        self.label = "-".join(words + [f"{key}={value}" for key, value in attributes.items()]).replace(" ", "")

    def __str__(self) -> str:
        return self.label

    def save(self, folder: Path, constants: bool = True) -> tuple[Path, dict[str, Array]]:
        """The model and what to feed it: only the first input, if the others are to be constants."""
        fed = {name: array for name, array in self.inputs.items() if name == "x0" or not constants}
        graph = helper.make_graph(
            [self.node],
            "case",
            [
                helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
                for n, a in fed.items()
            ],
            [onnx.ValueInfoProto(name=name) for name in self.node.output],
            [numpy_helper.from_array(array, name) for name, array in self.inputs.items() if name not in fed],
        )
        path = folder / "case.onnx"
        versions = {self.node.domain: 1, "": self.opset}
        opsets = [helper.make_opsetid(domain, version) for domain, version in versions.items()]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
        return path, fed

    def run(self, toolkit: Toolkit, folder: Path) -> list[Array]:
        return toolkit.run(*self.save(folder))

    def run_onnxruntime(self, folder: Path) -> list[Array]:
        return run_onnxruntime(*self.save(folder, constants=False))

    def check(
        self, toolkit: Toolkit, folder: Path, expected: list[Array] | None = None, tolerance: float = 1e-5
    ) -> None:
        """Compares with `expected`, by default ONNX Runtime's outputs: the plan with the later inputs fed, the plan
        with them as constants, and the reference kernel."""
        expected = expected or self.run_onnxruntime(folder)
        model, fed = self.save(folder, constants=False)
        assert_outputs_close(toolkit.run(model, fed, {"JUMAR_BACKEND": "reference"}), expected, tolerance)
        assert_outputs_close(toolkit.run(model, fed), expected, tolerance)
        if len(fed) > 1:
            assert_outputs_close(self.run(toolkit, folder), expected, tolerance)

    def error(self, toolkit: Toolkit, folder: Path) -> str:
        """What `jumar run` says as it refuses the model, which must name the node."""
        model, fed = self.save(folder)
        np.save(folder / "x0.npy", fed["x0"])
        arguments = ["--input", f"x0={folder / 'x0.npy'}", "--output", folder / "outputs"]
        message = toolkit.jumar("run", model, *arguments, status=1).stderr
        assert "'node'" in message
        return message
