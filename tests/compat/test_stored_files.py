"""Files that release 0.1.0 wrote. They are kept for good, and never written anew.

NAME.npz has NAME.om's inputs by name, and its outputs as 0, 1 and so on. The outputs are ONNX Runtime's on the source
model, OpenCV's for the Caffe model, and NumPy's for AIPP and the single operator.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest

from support import assert_outputs_close

FOLDER = Path(__file__).with_name("format1")
NAMES = ["aipp", "caffe_ssd", "control_flow", "conv", "gears", "half", "int8", "ranges", "single_op"]


def case(name):
    arrays = dict(np.load(FOLDER / f"{name}.npz"))
    outputs = [arrays.pop(key) for key in sorted(arrays) if key.isdigit()]
    return arrays, outputs


@pytest.mark.parametrize("name", NAMES)
def test_om_files_of_format_1(toolkit, name):
    inputs, expected = case(name)
    assert (FOLDER / f"{name}.om").read_bytes()[8:12] == bytes([1, 0, 0, 0])
    assert_outputs_close(toolkit.run(FOLDER / f"{name}.om", inputs), expected, 2e-3 if name == "half" else 1e-5)


def test_a_pickled_model():
    inputs, expected = case("conv")
    assert_outputs_close(pickle.loads((FOLDER / "conv.pickle").read_bytes()).run(inputs), expected, 1e-5)
