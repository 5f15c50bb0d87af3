"""What the Python tests share: running the toolkit, running the oracles and comparing the two."""

from support.compare import assert_close, assert_outputs_close, relative_l2
from support.oracles import run_onnxruntime, run_opencv
from support.toolkit import Toolkit

__all__ = ["Toolkit", "assert_close", "assert_outputs_close", "relative_l2", "run_onnxruntime", "run_opencv"]
