"""Writes model.onnx to the given folder. It needs no training: texts that share trigrams sum the same random rows."""

import sys
from pathlib import Path

import numpy as np
import onnx

ROWS, WIDTH = 4093, 256
TEXT = f"""<ir_version: 10, opset_import: ["" : 18]>
embed (int64[length] hashes) => (float[{WIDTH}] vector) <int64 rows = {{{ROWS}}}, int64[1] axes = {{0}}> {{
    buckets = Mod(hashes, rows)
    found = Gather(table, buckets)
    total = ReduceSum<keepdims=0>(found, axes)
    length = ReduceL2(total)
    vector = Div(total, length)
}}"""

model = onnx.parser.parse_model(TEXT)
table = np.random.default_rng(0).normal(size=(ROWS, WIDTH)).astype(np.float32)
model.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
onnx.save(model, Path(sys.argv[1]) / "model.onnx")
