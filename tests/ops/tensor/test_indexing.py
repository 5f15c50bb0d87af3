"""The operators that read indices or make tensors, beyond ONNX's node tests."""

import numpy as np
import pytest
from onnx import numpy_helper

from support.node_case import NodeCase, floats, integers

LOWEST, HIGHEST = -(2**63), 2**63 - 1
PAIRS = np.array([[0, -1], [1, 0], [0, 2]])
COLUMNS = np.array([[0, 2, 0], [-1, 1, 1]])


def range_of(start, limit, delta, dtype="i8"):
    return NodeCase("Range", *(np.array(value, dtype) for value in (start, limit, delta)))


def no_indices(*shape):
    return np.zeros(shape, "i8")


CASES = [
    NodeCase("Gather", (2, 3, 4), np.array(-1), axis=1, opset=7),
    NodeCase("Gather", (2, 3, 4), COLUMNS.astype("i4"), axis=-1, dtype="i1"),
    NodeCase("Gather", (5, 4), integers()),
    NodeCase("Gather", (0, 4), no_indices(0, 2)),
    NodeCase("GatherElements", (4, 3), COLUMNS, axis=1, dtype="f2"),
    NodeCase("GatherElements", (3, 5), COLUMNS),
    NodeCase("GatherND", (2, 3, 4), PAIRS, opset=11),
    NodeCase("GatherND", (2, 3, 4), COLUMNS[..., None], batch_dims=1, dtype="f8"),
    NodeCase("GatherND", (2, 3, 4), no_indices(0, 2)),
    NodeCase("Scatter", (3, 3), np.array([[2, 0], [1, 2]]), (2, 2), axis=1, opset=9),
    NodeCase("ScatterND", (2, 3), no_indices(0, 1), (0, 3)),
    *(NodeCase("ScatterElements", (4, 3), COLUMNS, (2, 3), axis=1, reduction=r) for r in ["add", "mul", "max", "min"]),
    *(NodeCase("ScatterND", (2, 3, 4), PAIRS, (3, 4), dtype="i8", reduction=r) for r in ["add", "mul", "max", "min"]),
    NodeCase("Compress", (2, 4), np.array([False, True, True]), axis=-1),
    NodeCase("Compress", (2, 4), np.zeros(5, bool), opset=9),
    NodeCase("NonZero", floats(0, -0.0, np.nan, 1e-30, 0, 2).reshape(1, 2, 3)),
    NodeCase("NonZero", np.zeros((2, 3), bool)),
    NodeCase("NonZero", (0, 3)),
    NodeCase("ConstantOfShape", integers()),
    NodeCase("ConstantOfShape", integers(2, 3), value=numpy_helper.from_array(integers(HIGHEST)), opset=9),
    *(range_of(*bounds) for bounds in [(0, 10, 3), (10, 0, -5), (3, 3, 1), (0, 1, -1), (5, 0, 2)]),
    range_of(0, 1, 0.125, "f4"),
    range_of(-30000, 30000, 7000, "i2"),
    *(NodeCase("EyeLike", (3, 5), k=k) for k in (-4, -1, 3)),
    NodeCase("OneHot", np.array([[0, -1], [4, -5]]), np.array(4), floats(-1, 7), axis=1),
    NodeCase("OneHot", floats(1.7, 0), floats(3), floats(0, 1), axis=0, opset=9),
]

STATED = [
    (range_of(LOWEST, HIGHEST, HIGHEST), integers(LOWEST, -1, HIGHEST - 1)),
    (range_of(HIGHEST - 2, HIGHEST, 1), integers(HIGHEST - 2, HIGHEST - 1)),
    (NodeCase("EyeLike", (2, 2), k=HIGHEST), np.zeros((2, 2), "f4")),
]

BAD = [
    (NodeCase("Gather", (3,), integers(3)), "index 3 is out of range"),
    (NodeCase("Gather", (3,), integers(LOWEST)), "out of range"),
    (NodeCase("Gather", (0, 2), integers(0)), "size 0"),
    (NodeCase("Gather", (3,), floats(0)), "input 1 is float32"),
    (NodeCase("GatherElements", (2, 2), COLUMNS), "do not fit"),
    (NodeCase("GatherElements", (2, 3), COLUMNS), "index 2 is out of range"),
    (NodeCase("GatherND", (2,), PAIRS), "do not fit"),
    (NodeCase("GatherND", (2, 2), PAIRS), "index 2 is out of range"),
    (NodeCase("GatherND", (2, 3, 4), PAIRS, batch_dims=1), "1 batch axes"),
    (NodeCase("GatherND", (2,), np.array(0)), "do not fit"),
    (NodeCase("ScatterElements", (3, 3), COLUMNS, (2, 2)), "updates must be float32[2,3]"),
    (NodeCase("ScatterND", (2, 2), PAIRS, (3,)), "index 2 is out of range"),
    (NodeCase("Compress", (2,), np.ones(3, bool)), "index 2 is out of range"),
    (NodeCase("ConstantOfShape", integers(2, -1)), "negative"),
    (NodeCase("ConstantOfShape", integers(2**30, 2**30)), "2^40"),
    (range_of(0, 1, 0), "delta must not be 0"),
    (range_of(0, HIGHEST, 1), "2^40"),
    (range_of(0, np.nan, 1, "f4"), "nan"),
    (NodeCase("EyeLike", (2,)), "matrix"),
    (NodeCase("EyeLike", (2, 2), k=0.5), "'k'"),
    (NodeCase("OneHot", integers(0), np.array(0), floats(0, 1)), "depth is 0"),
    (NodeCase("OneHot", integers(0), np.array(2), floats(1)), "an off and an on value"),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path, tolerance=1e-6)


@pytest.mark.parametrize(("case", "expected"), STATED, ids=[str(case) for case, _ in STATED])
def test_corner_has_the_stated_result(toolkit, tmp_path, case, expected):
    case.check(toolkit, tmp_path, [expected])


@pytest.mark.parametrize(("case", "cause"), BAD, ids=str)
def test_bad_node_is_refused(toolkit, tmp_path, case, cause):
    assert cause in case.error(toolkit, tmp_path)
