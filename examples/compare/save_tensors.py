"""Runs a model in ONNX Runtime, and saves its inputs and all its tensors for `jumar compare --against FOLDER`."""

import argparse
from pathlib import Path
from urllib.parse import quote

import numpy as np
import onnx
import onnxruntime


def file_name(tensor: str) -> str:
    name = quote(tensor, safe="") if tensor not in (".", "..") else "%2E" * len(tensor)
    if len(name) > 200:
        digest = 0xCBF29CE484222325  # FNV-1a
        for byte in tensor.encode():
            digest = (digest ^ byte) * 0x100000001B3 % 2**64
        name = f"{name[:183]}+{digest:016x}"
    return name + ".npy"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("inputs", type=Path, nargs="*", metavar="INPUT.npy", help="in the model's order")
    arguments = parser.parse_args()

    model = onnx.load(arguments.model)
    known = {"", *(output.name for output in model.graph.output)}
    inner = [name for node in model.graph.node if node.op_type != "Constant" for name in node.output]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner if name not in known)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])

    names = [port.name for port in session.get_inputs()]
    if len(names) != len(arguments.inputs):
        parser.error(f"give one .npy file for each of the inputs {names}")
    tensors = {name: np.load(path) for name, path in zip(names, arguments.inputs, strict=True)}
    tensors.update(zip((port.name for port in session.get_outputs()), session.run(None, tensors), strict=True))
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, tensor in tensors.items():
        if isinstance(tensor, np.ndarray):  # not a sequence
            np.save(arguments.folder / file_name(name), tensor)


if __name__ == "__main__":
    main()
