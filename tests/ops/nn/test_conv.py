"""Conv and ConvTranspose, beyond ONNX's node tests."""

import numpy as np
import pytest

from support.node_case import NodeCase

AUTO_PADS = ["SAME_UPPER", "SAME_LOWER", "VALID"]

CASES = [
    NodeCase("Conv", (2, 3, 17), (5, 3, 4), (5,), strides=[3], pads=[2, 1], dilations=[2]),
    NodeCase("Conv", (2, 6, 9, 11), (9, 2, 3, 2), (9,), group=3, pads=[0, 1, 2, 0], strides=[2, 1], opset=7),
    NodeCase("Conv", (1, 5, 9, 8), (10, 1, 3, 3), group=5, dilations=[2, 3], pads=[2, 3, 2, 3]),
    NodeCase("Conv", (1, 7, 5, 5), (3, 7, 1, 1), (3,), strides=[2, 2], pads=[3, 3, 3, 3]),
    NodeCase("Conv", (1, 2, 2, 1), (3, 2, 5, 5), pads=[2, 2, 2, 2], kernel_shape=[5, 5]),
    NodeCase("Conv", (2, 4, 5, 6, 7), (6, 2, 2, 3, 3), (6,), group=2, strides=[1, 2, 3], pads=[1, 0, 1, 0, 1, 2]),
    NodeCase("Conv", (0, 3, 5, 5), (2, 3, 3, 3)),
    *(NodeCase("Conv", (1, 3, 8, 9), (4, 3, 4, 3), strides=[3, 2], auto_pad=pad) for pad in AUTO_PADS),
    NodeCase("ConvTranspose", (2, 3, 7), (3, 4, 3), (4,), strides=[2], pads=[1, 2], dilations=[2], opset=7),
    NodeCase("ConvTranspose", (2, 6, 4, 5), (6, 2, 3, 2), (6,), group=3, strides=[2, 3], output_padding=[1, 2]),
    NodeCase("ConvTranspose", (1, 4, 5, 5), (4, 1, 4, 4), group=4, strides=[2, 2], pads=[1, 1, 1, 1]),
    NodeCase("ConvTranspose", (1, 2, 3, 4, 2), (2, 3, 2, 3, 2), (3,), strides=[2, 1, 3], pads=[0, 1, 0, 1, 0, 0]),
    NodeCase("ConvTranspose", (1, 2, 4, 4), (2, 3, 3, 3), strides=[2, 2], output_shape=[8, 6]),
    NodeCase("ConvTranspose", (1, 2, 4, 4), (2, 3, 3, 3), strides=[2, 2], output_shape=[8, 6], auto_pad="SAME_UPPER"),
    NodeCase("ConvTranspose", (1, 2, 4, 4), (2, 3, 3, 3), (3,), strides=[3, 3], output_shape=[14, 13]),
    *(NodeCase("ConvTranspose", (1, 2, 4, 5), (2, 3, 3, 4), strides=[2, 2], auto_pad=pad) for pad in AUTO_PADS),
]

BAD = [
    (NodeCase("Conv", (1, 3, 8, 8), (4, 2, 3, 3)), "has 3 channels, but the weights [4,2,3,3]"),
    (NodeCase("Conv", (1, 4, 8, 8), (3, 2, 3, 3), group=2), "'group' is 2"),
    (NodeCase("Conv", (1, 4, 8, 8), (4, 4, 3, 3), group=0), "'group' is 0"),
    (NodeCase("Conv", (1, 3, 8, 8), (4, 3, 3)), "as many axes"),
    (NodeCase("Conv", (1, 3), (4, 3)), "at least one spatial axis"),
    (NodeCase("Conv", (1, 3, 8, 8), (4, 3, 3, 3), (5,)), "the bias is [5]"),
    (NodeCase("Conv", (1, 3, 8, 8), np.ones((4, 3, 3, 3))), "input 1 is float64"),
    (NodeCase("Conv", (1, 3, 8, 8), (4, 3, 3, 3), kernel_shape=[5, 5]), "'kernel_shape' is [5,5]"),
    (NodeCase("Conv", (1, 3, 2, 2), (4, 3, 3, 3)), "larger than the padded input"),
    (NodeCase("Conv", (1, 3, 8, 8), (4, 3, 3, 3), strides=[0, 1]), "'strides' is [0,1]"),
    (NodeCase("Conv", (1, 3, 8, 8), (4, 3, 3, 3), pads=[1, 1]), "must have 4 entries"),
    (NodeCase("Conv", (1, 3, 8, 8), (4, 3, 3, 3), dilations=[2**62, 1]), "'dilations'"),
    (NodeCase("Conv", (1, 3, 8, 8), (4, 3, 3, 3), auto_pad="SAME"), "'auto_pad' is 'SAME'"),
    (NodeCase("ConvTranspose", (1, 3, 4, 4), (2, 3, 3, 3)), "has 3 channels, but the weights [2,3,3,3]"),
    (NodeCase("ConvTranspose", (1, 2, 2, 2), (2, 3, 3, 3), pads=[3, 0, 3, 0]), "larger than the output"),
    (NodeCase("ConvTranspose", (1, 2, 2, 2), (2, 3, 3, 3), output_shape=[4]), "'output_shape' is [4]"),
    (NodeCase("ConvTranspose", (1, 2, 2, 2), (2, 3, 3, 3), strides=[2**30, 2**30]), "more than 2^40 elements"),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path)


@pytest.mark.parametrize(("case", "cause"), BAD, ids=str)
def test_bad_node_is_refused(toolkit, tmp_path, case, cause):
    assert cause in case.error(toolkit, tmp_path)


def test_same_padding_covers_the_dilated_kernel(toolkit, tmp_path):
    """ONNX Runtime refuses this combination, so it gets the pads written out."""
    shapes = (1, 2, 8, 7), (3, 2, 3, 2)
    expected = NodeCase("Conv", *shapes, dilations=[2, 3], pads=[2, 1, 2, 2]).run_onnxruntime(tmp_path)
    NodeCase("Conv", *shapes, dilations=[2, 3], auto_pad="SAME_UPPER").check(toolkit, tmp_path, expected)


def test_same_padding_is_never_negative(toolkit, tmp_path):
    """As in ONNX's shape inference and in TensorFlow. ONNX Runtime would skip the first row and column."""
    shapes = (1, 3, 8, 8), (4, 3, 1, 1)
    expected = NodeCase("Conv", *shapes, strides=[4, 4]).run_onnxruntime(tmp_path)
    NodeCase("Conv", *shapes, strides=[4, 4], auto_pad="SAME_UPPER").check(toolkit, tmp_path, expected)


@pytest.mark.parametrize(("op", "weights"), [("Conv", (2, 0, 1, 1)), ("ConvTranspose", (0, 2, 1, 1))])
def test_no_input_channels_gives_the_bias(toolkit, tmp_path, op, weights):
    case = NodeCase(op, (1, 0, 3, 3), weights, (2,))
    case.check(toolkit, tmp_path, [np.broadcast_to(case.inputs["x2"][:, None, None], (1, 2, 3, 3))])


def test_empty_weights_with_a_huge_kernel_give_the_bias(toolkit, tmp_path):
    case = NodeCase("Conv", (1, 0, 2**30, 2), (2, 0, 2**30, 2), (2,))
    case.check(toolkit, tmp_path, [case.inputs["x2"].reshape(1, 2, 1, 1)])
