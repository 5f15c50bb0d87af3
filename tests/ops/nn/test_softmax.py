"""Softmax, LogSoftmax and Hardmax, whose meaning changed at opset 13."""

import numpy as np
import pytest

from support.node_case import NodeCase, floats

OPS = ["Softmax", "LogSoftmax", "Hardmax"]

CASES = [
    *(NodeCase(op, (2, 3, 5), opset=opset) for op in OPS for opset in (7, 12, 13)),
    *(NodeCase(op, (2, 3, 4, 5), opset=opset, axis=axis) for op in OPS for opset in (11, 13) for axis in (0, -2)),
    *(NodeCase(op, floats(1e4, -np.inf, 1e4 - 1, -1e4)) for op in OPS),
    NodeCase("Softmax", (2, 0)),
    NodeCase("Softmax", (3, 7), dtype="f8"),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path)


def test_before_opset_13_the_later_axes_are_one(toolkit, tmp_path):
    [y] = NodeCase("Softmax", (2, 3, 4), opset=11, axis=1).run(toolkit, tmp_path)
    np.testing.assert_allclose(y.sum(axis=(1, 2)), [1, 1], rtol=1e-6)


@pytest.mark.parametrize("case", [NodeCase("Softmax", (2, 3), axis=2), NodeCase("Hardmax", (), opset=11)], ids=str)
def test_bad_axis_is_refused(toolkit, tmp_path, case):
    assert "axis" in case.error(toolkit, tmp_path)
