"""Other engines, whose results ours are checked against."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import onnxruntime

from support.compare import Array


def run_onnxruntime(model: Path, inputs: Mapping[str, Array]) -> list[Array]:
    """The model's outputs in order. The graph runs as written: fusions would change what quantised models compute."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    # Some exporters give every variable size one name, and ONNX Runtime would then share buffers of different sizes.
    options.enable_mem_reuse = False
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
    return list(session.run(None, dict(inputs)))


def run_opencv(prototxt: Path, inputs: Mapping[str, Array], layers: Sequence[str] = ()) -> list[Array]:
    """The outputs of `layers` (by default those that nothing reads), with the .caffemodel of the same name."""
    net = cv2.dnn.readNetFromCaffe(str(prototxt), str(prototxt.with_suffix(".caffemodel")))
    net.enableWinograd(False)
    for name, array in inputs.items():
        net.setInput(array, name)
    return list(net.forward(list(layers or net.getUnconnectedOutLayersNames())))
