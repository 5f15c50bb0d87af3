"""NonMaxSuppression against ONNX Runtime, on more boxes than ONNX's node tests have."""

import numpy as np
import pytest

from support.node_case import NodeCase, floats, integers
from support.onnx_models import parse_model, save_model

RANDOM = np.random.default_rng(1)
BOXES = RANDOM.uniform(0, 1, (2, 400, 4)).astype("f4")
TIED_SCORES = RANDOM.integers(0, 8, (2, 3, 400)).astype("f4")
ALL = integers(2**63 - 1)


@pytest.mark.parametrize(
    "case",
    [
        NodeCase("NonMaxSuppression", BOXES, (2, 3, 400), ALL, floats(0.5), floats(0.1)),
        NodeCase("NonMaxSuppression", BOXES, (2, 3, 400), integers(40), floats(0.3), center_point_box=1, opset=10),
        NodeCase("NonMaxSuppression", BOXES, TIED_SCORES, ALL, floats(0.4), floats(3)),
        NodeCase("NonMaxSuppression", BOXES.round(), (2, 1, 400), ALL),
        NodeCase("NonMaxSuppression", BOXES, (2, 1, 400)),
        NodeCase("NonMaxSuppression", BOXES, (2, 2, 400), ALL, floats(0.5), floats(99)),
        NodeCase("NonMaxSuppression", (1, 0, 4), (1, 4, 0), ALL, floats(0.5)),
    ],
    ids=str,
)
def test_matches_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (NodeCase("NonMaxSuppression", (1, 5, 4), (1, 5, 2), ALL), "[batch,classes,boxes]"),
        (NodeCase("NonMaxSuppression", (1, 5, 4), (1, 2, 5), ALL, floats(45)), "'iou_threshold' is 45"),
    ],
    ids=str,
)
def test_refusals(toolkit, tmp_path, case, message):
    assert message in case.error(toolkit, tmp_path)


def test_nothing_selected_is_gathered(toolkit, tmp_path):
    text = """(float[2,400,4] boxes, float[2,3,400] scores) => (float[2,N,4] y) {
        kept = NonMaxSuppression(boxes, scores, most, overlap, least)
        positions = Gather<axis=1>(kept, column)
        y = Gather<axis=1>(boxes, positions)
    }"""
    constants = {"most": ALL, "overlap": floats(0.5), "least": floats(99), "column": np.array(2)}
    [y] = toolkit.run(save_model(parse_model(text, constants), tmp_path), {"boxes": BOXES, "scores": TIED_SCORES})
    assert y.shape == (2, 0, 4)
