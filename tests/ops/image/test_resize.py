"""Resize and Upsample, beyond ONNX's node tests."""

import numpy as np
import pytest

from support import assert_outputs_close
from support.node_case import NodeCase, floats, integers

IMAGE = (2, 3, 10, 7)
SCALES = floats(1, 1, 0.7, 2.3)
SIZES = integers(2, 3, 23, 3)
RULES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
MODES = [
    *({"nearest_mode": rounding} for rounding in ROUNDINGS),
    {"mode": "linear"},
    {"mode": "cubic"},
]


def resize(shape=IMAGE, roi=None, scales=None, sizes=None, rule="half_pixel", **options):
    return NodeCase("Resize", shape, roi, scales, sizes, coordinate_transformation_mode=rule, **options)


CASES = [
    *(resize(scales=SCALES, rule=rule, **mode) for rule in RULES for mode in MODES if rule != "align_corners"),
    resize(scales=floats(1, 1, 0.7, 2), rule="align_corners", mode="linear"),
    *(resize(sizes=SIZES, rule=rule, **mode) for rule in RULES for mode in MODES),
    *(resize(sizes=integers(2, 3, 1, 1), rule=rule, mode="linear") for rule in RULES),
    *(resize(sizes=SIZES, mode=mode, antialias=1) for mode in ("linear", "cubic")),
    resize(sizes=SIZES, mode="cubic", antialias=1, exclude_outside=1, cubic_coeff_a=-0.5),
    resize(scales=SCALES, mode="cubic", exclude_outside=1, cubic_coeff_a=-0.5),
    resize(roi=floats(), scales=floats(), sizes=SIZES, rule="tf_half_pixel_for_nn", nearest_mode="floor", opset=11),
    resize(
        roi=floats(0, 0, -0.2, 0.9, 1, 1, 0.7, 0.1),
        sizes=SIZES,
        rule="tf_crop_and_resize",
        mode="linear",
        extrapolation_value=9.0,
    ),
    resize(sizes=integers(5, 6), axes=[3, 2], keep_aspect_ratio_policy="not_larger", mode="linear"),
    resize(sizes=integers(5, 6), axes=[2, 3], keep_aspect_ratio_policy="not_smaller"),
    resize(scales=floats(2, 0.5), axes=[-1, -2]),
    resize((1, 4, 5, 3), scales=floats(1, 2, 3, 1), mode="linear"),
    resize((1, 2, 3, 4, 5), scales=floats(1, 1, 2, 0.5, 1.5), mode="linear"),
    resize((2, 3, 5), scales=floats(2, 0.5, 3)),
    resize((0, 3, 4, 4), scales=floats(1, 1, 2, 2)),
    resize(scales=floats(1, 1, 1.05, 1.05), mode="linear"),
    resize(scales=SCALES, dtype="u1"),
    *(NodeCase("Resize", IMAGE, SCALES, mode=mode, opset=10) for mode in ("nearest", "linear")),
    *(NodeCase("Upsample", IMAGE, scales=[1.0, 1.0, 2.0, 1.5], mode=mode, opset=7) for mode in ("nearest", "linear")),
    *(NodeCase("Upsample", IMAGE, floats(1, 1, 3, 2.5), mode=mode, opset=9) for mode in ("nearest", "linear")),
]

BAD = [
    (resize(), "either 'scales' or 'sizes'"),
    (resize(scales=SCALES, sizes=SIZES), "either 'scales' or 'sizes'"),
    (resize(scales=floats(2, 2)), "must be a list of 4 floats"),
    (resize(scales=floats(1, 1, 0, 1)), "must be positive"),
    (resize(scales=floats(1, 1, np.nan, 1)), "must be positive"),
    (resize(scales=floats(1, 1, 1e30, 1)), "would have"),
    (resize(sizes=integers(2, 3, -1, 4)), "cannot resize axis 2 from 10 to -1"),
    (resize((1, 0), sizes=integers(1, 4)), "cannot resize axis 1 from 0 to 4"),
    (resize(sizes=integers(4, 4), axes=[2, -2]), "repeats the axis 2"),
    (resize(sizes=SIZES, rule="tf_crop_and_resize"), "needs the input 'roi'"),
    (resize(sizes=SIZES, mode="area"), "'mode' is 'area'"),
    (NodeCase("Upsample", IMAGE, opset=7), "scales"),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path)


@pytest.mark.parametrize(("case", "cause"), BAD, ids=str)
def test_bad_node_is_refused(toolkit, tmp_path, case, cause):
    assert cause in case.error(toolkit, tmp_path)


def test_nearest_keeps_large_integers_exact(toolkit, tmp_path):
    x = integers(2**62 + 1, -(2**62) - 1)
    resize(x, scales=floats(2)).check(toolkit, tmp_path, [x.repeat(2)])


def test_cubic_overshoot_saturates(toolkit, tmp_path):
    edge = np.array([[0, 0, 255, 255]], "u1")
    [exact] = resize(edge.astype("f4"), scales=floats(1, 3), mode="cubic").run_onnxruntime(tmp_path)
    assert exact.min() < -1 and exact.max() > 256
    resize(edge, scales=floats(1, 3), mode="cubic").check(toolkit, tmp_path, [exact.round().clip(0, 255).astype("u1")])


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_aligned_corners_of_a_fractional_length(toolkit, tmp_path, mode):
    """PyTorch exports this with constant scales. With fed ones it is ambiguous."""
    case = resize(scales=SCALES, rule="align_corners", **mode)
    assert_outputs_close(case.run(toolkit, tmp_path), case.run_onnxruntime(tmp_path), 1e-5)
    with pytest.raises(AssertionError, match="Give 'sizes' in place of 'scales'"):
        toolkit.run(*case.save(tmp_path, constants=False))
