"""Jumar behind `onnx.backend`, as ONNX's test runner expects it. It needs the package `onnx`.

onnx.backend.test.BackendTest(jumar.onnx_backend, __name__)
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
from onnx.backend import base

from jumar import Error, Model
from jumar._arrays import Array, dense

__all__ = ["is_compatible", "prepare", "run_model", "run_node", "supports_device"]


class _Prepared(base.BackendRep):
    def __init__(self, model: Model) -> None:
        self._model = model
        self._outputs = base.namedtupledict("Outputs", [port.name for port in model.outputs])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Array, ...]:
        outputs: tuple[Array, ...] = self._outputs(*self._model.run(inputs))
        return outputs


def supports_device(device: str) -> bool:
    return device.partition(":")[0] == "CPU"


def prepare(model: onnx.ModelProto, device: str = "CPU", **options: Any) -> base.BackendRep:
    """Loads the model. Of the options, it takes `threads` and `backend`; the runner passes its own too."""
    if not supports_device(device):
        raise Error(f"the device is {device!r}, but Jumar runs on 'CPU'")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        return _Prepared(Model(path, threads=options.get("threads"), backend=options.get("backend")))


def is_compatible(model: onnx.ModelProto, device: str = "CPU", **options: Any) -> bool:
    try:
        prepare(model, device, **options)
    except Error:
        return False
    return True


def run_model(model: onnx.ModelProto, inputs: Any, device: str = "CPU", **options: Any) -> tuple[Array, ...]:
    return prepare(model, device, **options).run(inputs)


def run_node(
    node: onnx.NodeProto, inputs: Sequence[Any], device: str = "CPU", outputs_info: object = None, **options: Any
) -> tuple[Array, ...]:
    """`inputs` has an array for each input that the node names."""
    helper = onnx.helper
    arrays = dict(zip(filter(None, node.input), map(dense, inputs), strict=True))
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in arrays.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    version = options.get("opset_version", 1 if node.domain else onnx.defs.onnx_opset_version())
    graph = helper.make_graph([node], node.op_type, ports, results)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(node.domain, version)])
    return run_model(model, arrays, device, **options)
