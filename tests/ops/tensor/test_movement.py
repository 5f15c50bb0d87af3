"""Views and copies, beyond ONNX's node tests: old opsets, every width, empty tensors, extreme bounds and bad nodes."""

import numpy as np
import pytest

from support.node_case import NodeCase, floats, integers

LOWEST, HIGHEST = -(2**63), 2**63 - 1
WIDTHS = ["i1", "f2", "i4", "f8"]

CASES = [
    NodeCase("Reshape", (2, 3, 4), integers(0, -1), opset=7),
    NodeCase("Reshape", (1, 1), integers()),
    NodeCase("Reshape", (0, 2, 3), integers(-1, 6)),
    NodeCase("Reshape", (3, 0), integers(0, 5), allowzero=1),
    *(NodeCase("Flatten", shape, axis=axis) for shape, axis in [((2, 3), 2), ((2, 0, 3), 2), ((), 0)]),
    NodeCase("Squeeze", (1, 3, 1, 1), opset=7),
    NodeCase("Squeeze", (1, 3, 1, 1), opset=11, axes=[-1, 0]),
    NodeCase("Unsqueeze", (3, 0), opset=11, axes=[-1, 0]),
    NodeCase("Unsqueeze", (), integers(1, 0)),
    NodeCase("Shape", (2, 0, 3), start=-100, end=HIGHEST),
    NodeCase("Shape", ()),
    NodeCase("Size", (2, 0)),
    *(NodeCase("Transpose", (2, 3, 1, 5), perm=[3, 0, 2, 1], dtype=dtype) for dtype in WIDTHS),
    *(NodeCase("Transpose", shape) for shape in [(), (2, 0, 3), (2, 3, 2, 3, 2, 3, 2)]),
    NodeCase("DepthToSpace", (2, 18, 2, 3), blocksize=3, opset=7),
    NodeCase("DepthToSpace", (2, 18, 2, 3), blocksize=3, mode="CRD"),
    NodeCase("SpaceToDepth", (2, 2, 6, 9), blocksize=3),
    NodeCase("Concat", (2, 0, 3), (2, 4, 3), (2, 1, 3), axis=-2),
    NodeCase("Concat", (2, 3), (2, 1), axis=1, dtype="?", opset=7),
    NodeCase("Split", (2, 7), outputs=3, axis=1, split=[3, 0, 4], opset=7),
    NodeCase("Split", (6, 2), outputs=3, opset=11),
    NodeCase("Split", (2, 7, 3), outputs=3, axis=-2, num_outputs=3, dtype="i8"),
    NodeCase("Slice", (4, 5), starts=[1], ends=[HIGHEST], axes=[1], opset=9),
    NodeCase("Slice", (4, 5), starts=[-3, 1], ends=[-1, 4], opset=7),
    *(
        NodeCase("Slice", (3, 7, 2), integers(start), integers(end), integers(-2), integers(step))
        for start, end, step in [
            (2, HIGHEST, 1),
            (LOWEST, HIGHEST, 3),
            (HIGHEST, LOWEST, -1),
            (-1, LOWEST + 1, -2),
            (5, 2, 1),
            (2, 5, -1),
            (7, 9, 1),
            (1, 7, 100),
        ]
    ),
    NodeCase("Slice", (0, 3), integers(-1), integers(LOWEST), None, integers(-1)),
    NodeCase("Slice", (4, 5), *(np.array(values, "i4") for values in ([1], [2**31 - 1], [1])), dtype="u1"),
    NodeCase("Pad", (2, 3), pads=[1, 0, 2, 3], value=1.5, opset=7),
    NodeCase("Pad", (4, 5), pads=[1, 2, 3, 0], mode="reflect", opset=10),
    *(NodeCase("Pad", (2, 5, 6), integers(0, -1, 2, 0, 2, -2), mode=mode) for mode in ["constant", "edge", "reflect"]),
    NodeCase("Pad", (2, 3), integers(4, 7), None, integers(-1), mode="wrap"),
    NodeCase("Pad", (0, 2), integers(1, 0, 1, 1), np.array(7, "f4")),
    NodeCase("Pad", integers(1, 2), integers(1, 1), np.array(2**53, "i8")),
    NodeCase("CenterCropPad", (7, 4, 3), integers(7, 4), axes=[1, 0]),
    *(NodeCase("Expand", (3, 1), shape) for shape in [integers(2, 1, 4), integers(), integers(1, 0)]),
    *(NodeCase("Tile", (2, 1, 3), integers(2, 3, 2), dtype=dtype) for dtype in ["u1", "f8"]),
    NodeCase("Tile", (2, 3), integers(0, 2)),
    *(NodeCase("Trilu", (2, 3, 4), np.array(k, "i8"), upper=upper) for k in (-9, -1, 2, 9) for upper in (0, 1)),
    NodeCase("ReverseSequence", (4, 3, 2), integers(1, 4, 3)),
]

# Where ONNX Runtime refuses or overflows, NumPy is the oracle.
AS_NUMPY = [
    (NodeCase("Reshape", (0, 2, 3), integers(0, -1)), lambda x: x.reshape(0, 6)),
    (NodeCase("Slice", (5,), integers(1), integers(HIGHEST), None, integers(HIGHEST)), lambda x: x[1:2]),
    (NodeCase("Slice", (5,), integers(3), integers(LOWEST), None, integers(LOWEST)), lambda x: x[3:4]),
    (NodeCase("Pad", (3, 1), integers(7, 2, 8, 1), mode="reflect"), lambda x: np.pad(x, [(7, 8), (2, 1)], "reflect")),
    (NodeCase("Pad", (3,), integers(-5, 4)), lambda x: np.zeros_like(x[:2])),
    (NodeCase("Pad", integers(1), integers(1, 0), np.array(HIGHEST)), lambda x: np.append(HIGHEST, x)),
    (NodeCase("Trilu", (3, 4), np.array(HIGHEST), upper=0), lambda x: x),
]

BAD = [
    (NodeCase("Reshape", (2, 3), integers(4, -1)), "cannot reshape [2,3] to [4,-1]"),
    (NodeCase("Reshape", (2, 3), integers(-1, -1)), "more than one -1"),
    (NodeCase("Reshape", (2, 3), integers(-2, -3)), "negative"),
    (NodeCase("Reshape", (2, 3), integers(2**62, 4, -1)), "2^40"),
    (NodeCase("Reshape", (6,), integers(6, 0)), "copies axis 1"),
    (NodeCase("Reshape", (0, 3), integers(0, -1), allowzero=1), "both 0 and -1"),
    (NodeCase("Reshape", (6,), floats(6)), "input 1 is float32"),
    (NodeCase("Flatten", (2, 3), axis=3), "axis 3"),
    (NodeCase("Squeeze", (2, 1), integers(0)), "not of size 1"),
    (NodeCase("Squeeze", (2, 1), integers(1), axes=[1]), "both as an attribute and as input 1"),
    (NodeCase("Unsqueeze", (2,), integers(0, -3)), "named twice"),
    (NodeCase("Unsqueeze", (2,)), "needs 'axes'"),
    (NodeCase("Unsqueeze", (2,), np.arange(20)), "rank 21"),
    (NodeCase("Transpose", (2, 3), perm=[0, 0]), "named twice"),
    (NodeCase("Transpose", (2, 3), perm=[0]), "rank 2"),
    (NodeCase("DepthToSpace", (1, 6, 2, 2), blocksize=2), "6 channels"),
    (NodeCase("SpaceToDepth", (1, 1, 2, 2), blocksize=0), "blocksize is 0"),
    (NodeCase("Concat", (2, 3), (3, 3), axis=1), "cannot be joined"),
    (NodeCase("Concat", (2, 3), (2,), axis=1), "cannot be joined"),
    (NodeCase("Concat", (2,), integers(1), axis=0), "one type"),
    (NodeCase("Split", (5,), outputs=2, opset=13), "2 equal parts"),
    (NodeCase("Split", (5,), integers(7, -2), outputs=2), "does not split into [7,-2]"),
    (NodeCase("Split", (5,), integers(HIGHEST, HIGHEST, 7), outputs=3), "does not split"),
    (NodeCase("Split", (5,), integers(5), outputs=2), "2 outputs"),
    (NodeCase("Split", (6,), outputs=2, num_outputs=3), "num_outputs is 3"),
    (NodeCase("Slice", (5,), integers(0), integers(5), None, integers(0)), "step must not be 0"),
    (NodeCase("Slice", (5, 5), integers(0, 0), integers(5)), "equally long"),
    (NodeCase("Slice", (5,), integers(0, 0), integers(5, 5)), "axis 1"),
    (NodeCase("Pad", (2, 2), integers(1, 1)), "two for each of 2 axes"),
    (NodeCase("Pad", (2,), integers(-2, -1)), "crop more"),
    (NodeCase("Pad", (2,), integers(HIGHEST, 1)), "too large"),
    (NodeCase("Pad", (0,), integers(1, 1), mode="edge"), "empty axis 0"),
    (NodeCase("CenterCropPad", (2, 2), integers(LOWEST, 1)), "negative"),
    (NodeCase("Expand", (3,), integers(2)), "cannot be broadcast"),
    (NodeCase("Expand", (1,), integers(-1)), "negative"),
    (NodeCase("Tile", (4,), integers(2**62)), "2^40"),
    (NodeCase("Tile", (4, 2), integers(2)), "do not fit"),
    (NodeCase("Trilu", (4,)), "two axes"),
    (NodeCase("ReverseSequence", (4, 2), integers(1, 5)), "length of 5"),
    (NodeCase("ReverseSequence", (4, 2), integers(1)), "batch's 2"),
    (NodeCase("TensorScatter", (1, 4, 2), (1, 2, 2), integers(3), opset=24), "from position 3"),
    (NodeCase("TensorScatter", (1, 4, 2), (1, 5, 2), opset=24), "does not fit the cache"),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path, tolerance=0)


@pytest.mark.parametrize(("case", "oracle"), AS_NUMPY, ids=[str(case) for case, _ in AS_NUMPY])
def test_agrees_with_numpy(toolkit, tmp_path, case, oracle):
    case.check(toolkit, tmp_path, [oracle(case.inputs["x0"])], tolerance=0)


@pytest.mark.parametrize(("case", "cause"), BAD, ids=str)
def test_bad_node_is_refused(toolkit, tmp_path, case, cause):
    assert cause in case.error(toolkit, tmp_path)
