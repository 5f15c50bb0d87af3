"""Writes model.onnx, which uses the plug-in's operator, and x.npy, an input for it, into the folder that is named."""

import sys
from pathlib import Path

import numpy as np
import onnx

MODEL = """
<ir_version: 10, opset_import: ["" : 18, "com.example" : 1]>
example (float[1, positions, 8] x) => (float[1, positions, 8] y) {
    turned = com.example.Rotary<base = 100.0, pairs = "adjacent">(x)
    y = Relu(turned)
}
"""

folder = Path(sys.argv[1])
onnx.save(onnx.parser.parse_model(MODEL), folder / "model.onnx")
np.save(folder / "x.npy", np.random.default_rng(0).normal(size=(1, 5, 8)).astype(np.float32))
