"""GridSample, AffineGrid and DeformConv, beyond ONNX's node tests."""

import numpy as np
import pytest

from support.node_case import NodeCase, integers

CASES = [
    *(
        NodeCase("GridSample", (2, 3, 6, 5), (2, 9, 7, 2), mode=mode, padding_mode=padding, align_corners=corners)
        for mode in ("linear", "nearest", "cubic")
        for padding in ("zeros", "border", "reflection")
        for corners in (0, 1)
    ),
    NodeCase("GridSample", (1, 2, 4, 4), (1, 3, 3, 2), opset=16),
    NodeCase("GridSample", (1, 2, 4, 4), (1, 3, 3, 2), mode="bicubic", opset=16),
    NodeCase("GridSample", (2, 2, 3, 4, 5), (2, 4, 3, 2, 3), padding_mode="reflection"),
    NodeCase("GridSample", (1, 2, 4, 4), (1, 3, 3, 2), dtype="f8"),
    NodeCase("AffineGrid", (2, 2, 3), integers(2, 3, 5, 7)),
    NodeCase("AffineGrid", (2, 3, 4), integers(2, 1, 3, 4, 5), align_corners=1),
    NodeCase("DeformConv", (2, 4, 7, 6), (6, 4, 3, 3), (2, 18, 7, 6), (6,), (2, 9, 7, 6), pads=[1, 1, 1, 1], opset=19),
    NodeCase(
        "DeformConv", (2, 12, 9, 8), (4, 6, 2, 3), (2, 36, 4, 4), None, (2, 18, 4, 4),
        group=2, offset_group=3, strides=[2, 1], dilations=[1, 2], opset=22,
    ),
]  # fmt: skip


@pytest.mark.parametrize("case", CASES, ids=str)
def test_matches_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path)


def test_zero_padding_is_zero_beside_infinities(toolkit, tmp_path):
    image = np.full((1, 1, 2, 2), -np.inf, "f4")
    grid = np.float32([[[[9, 0], [0, -1e30], [np.inf, 0]]]])
    NodeCase("GridSample", image, grid).check(toolkit, tmp_path, [np.zeros((1, 1, 1, 3), "f4")])


def test_undeformed_convolution_in_three_dimensions(toolkit, tmp_path):
    plain = NodeCase("Conv", (1, 2, 4, 5, 3), (3, 2, 2, 3, 1))
    deformed = NodeCase("DeformConv", *plain.inputs.values(), np.zeros((1, 18, 3, 3, 3), "f4"))
    deformed.check(toolkit, tmp_path, plain.run_onnxruntime(tmp_path))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (NodeCase("GridSample", (1, 1, 4, 4), (1, 2, 2, 3)), "the grid is [1,2,2,3]"),
        (NodeCase("GridSample", (1, 1, 0, 4), (1, 2, 2, 2)), "nothing to sample"),
        (NodeCase("AffineGrid", (1, 3, 3), integers(1, 1, 2, 2)), "theta is [1,3,3]"),
        (NodeCase("DeformConv", (1, 2, 4, 4), (1, 2, 3, 3), (1, 9, 2, 2)), "must be [1,18,2,2]"),
    ],
    ids=str,
)
def test_refusals(toolkit, tmp_path, case, message):
    assert message in case.error(toolkit, tmp_path)
