"""RoiAlign and MaxRoiPool against ONNX Runtime, with regions that are inverted or leave the image."""

import numpy as np
import pytest

from support.node_case import NodeCase, integers

X = (2, 3, 13, 11)
RANDOM = np.random.default_rng(2)
CORNERS = RANDOM.uniform(-8, 20, (12, 2))
BOXES = np.hstack([CORNERS, CORNERS + RANDOM.uniform(0, 25, (12, 2))]).astype("f4")
IMAGES = RANDOM.integers(0, 2, 12)
REGIONS = np.column_stack([IMAGES, BOXES]).astype("f4")
SIZE = {"output_height": 3, "output_width": 2, "spatial_scale": 0.5}


@pytest.mark.parametrize(
    "case",
    [
        NodeCase("RoiAlign", X, BOXES, IMAGES, **SIZE),
        NodeCase("RoiAlign", X, BOXES, IMAGES, **SIZE, opset=10),
        NodeCase("RoiAlign", X, BOXES[:, ::-1].copy(), IMAGES, **SIZE, sampling_ratio=2),
        NodeCase("RoiAlign", X, BOXES, IMAGES, **SIZE, mode="max", coordinate_transformation_mode="output_half_pixel"),
        NodeCase("RoiAlign", X, BOXES[:0], IMAGES[:0], **SIZE),
        NodeCase("MaxRoiPool", X, REGIONS, pooled_shape=[3, 2], spatial_scale=0.5),
        NodeCase("MaxRoiPool", X, REGIONS, pooled_shape=[7, 7], opset=7),
    ],
    ids=str,
)
def test_matches_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (NodeCase("RoiAlign", X, BOXES[:1], integers(2)), "image 2, but the batch has 2"),
        (NodeCase("RoiAlign", X, np.float32([[0, 0, 1e30, 1]]), integers(0)), "too large"),
        (NodeCase("MaxRoiPool", X, np.float32([[-1, 0, 0, 1, 1]]), pooled_shape=[1, 1]), "image -1"),
    ],
    ids=str,
)
def test_refusals(toolkit, tmp_path, case, message):
    assert message in case.error(toolkit, tmp_path)
