"""MatMul and Gemm, beyond ONNX's node tests."""

import numpy as np
import pytest

from support.node_case import NodeCase, integers

SHAPES = [
    ((7,), (7,)),
    ((7,), (2, 7, 3)),
    ((2, 3, 7), (7,)),
    ((2, 3, 19), (19, 17)),
    ((5, 7), (2, 3, 7, 4)),
    ((2, 1, 3, 5, 7), (4, 1, 7, 2)),
    ((0, 3, 7), (7, 2)),
    ((3, 0), (0, 2)),
]

CASES = [
    *(NodeCase("MatMul", a, b) for a, b in SHAPES),
    *(NodeCase("MatMul", (2, 3, 5), (5, 4), dtype=dtype) for dtype in ("f8", "i4", "i8", "u4", "u8")),
    NodeCase("MatMul", integers(2**53 + 1, 1), integers(3, -1)),
    *(NodeCase("Gemm", (5, 7), (7, 3), c, alpha=0.5, beta=-2.0) for c in [(), (3,), (1, 3), (5, 1), (5, 3), None]),
    NodeCase("Gemm", (7, 5), (3, 7), (3,), transA=1, transB=1, opset=7),
    NodeCase("Gemm", (1, 33), (19, 33), (19,), transB=1, opset=9),
    NodeCase("Gemm", (2, 3), (3, 2), np.full(2, np.nan, "f4"), beta=0.0),
    NodeCase("Gemm", (2, 0), (0, 3), (3,)),
]

BAD = [
    (NodeCase("MatMul", (2, 3), (4, 5)), "cannot multiply [2,3] by [4,5]"),
    (NodeCase("MatMul", (), (4, 5)), "at least one axis"),
    (NodeCase("MatMul", (2, 3, 4), (3, 4, 5)), "broadcast"),
    (NodeCase("MatMul", (2,), integers(1, 2)), "input 1 is int64"),
    (NodeCase("Gemm", (2, 3), (3, 5), transB=1), "transB=1"),
    (NodeCase("Gemm", (1, 2, 3), (3, 5)), "must be matrices"),
    (NodeCase("Gemm", (1, 3), (3, 5), (2, 5)), "C is [2,5]"),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path)


@pytest.mark.parametrize(("case", "cause"), BAD, ids=str)
def test_bad_node_is_refused(toolkit, tmp_path, case, cause):
    assert cause in case.error(toolkit, tmp_path)


def test_integer_gemm_is_exact(toolkit, tmp_path):
    a, b, c = np.array([[2**53 + 1, 1]]), np.array([[3], [-1]]), integers(5)
    NodeCase("Gemm", a, b, c, alpha=-2.0, beta=3.0).check(toolkit, tmp_path, [-2 * (a @ b) + 3 * c])
