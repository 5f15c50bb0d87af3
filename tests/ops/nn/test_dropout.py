"""Dropout, beyond ONNX's node tests."""

import numpy as np
import pytest

from support.node_case import NodeCase

TRAINING = np.array(True)


@pytest.mark.parametrize(("opset", "mask_type"), [(7, "f4"), (10, "?")])
def test_inference_keeps_everything(toolkit, tmp_path, opset, mask_type):
    case = NodeCase("Dropout", (2, 3), ratio=0.5, opset=opset, outputs=2)
    case.check(toolkit, tmp_path, [case.inputs["x0"], np.ones((2, 3), mask_type)])


def test_training_without_a_seed_draws_a_new_mask_each_time(toolkit, tmp_path):
    case = NodeCase("Dropout", (10000,), np.array(0.75, "f4"), TRAINING, outputs=2)
    y, mask = case.run(toolkit, tmp_path)
    np.testing.assert_array_equal(y, case.inputs["x0"] * mask * 4)
    assert 0.2 < mask.mean() < 0.3
    assert (mask != case.run(toolkit, tmp_path)[1]).any()


def test_ratio_of_one_is_refused(toolkit, tmp_path):
    assert "the ratio is 1" in NodeCase("Dropout", (4,), np.array(1, "f4"), TRAINING).error(toolkit, tmp_path)
