"""Each rewrite leaves the expected operators, and ONNX Runtime's result for the original model."""

import re

import numpy as np
import pytest

from support import assert_outputs_close, run_onnxruntime
from support.onnx_models import parse_model, random, save_model

X = random(2, 4, 6, 5)
WEIGHTS = {
    "w": random(4, 4, 3, 3),
    "grouped": random(4, 2, 3, 3),
    "b": random(4, seed=1),
    "gamma": random(4, seed=2),
    "beta": random(4, seed=3),
    "mean": random(4, seed=4),
    "variance": random(4, low=0.5, high=2),
    "s": random(4, 1, 1, low=0.5, high=2),
    "t": random(1, 4, 1, 1),
    "along_width": random(3),
    "deeper": random(1, 1, 4, 1, 1),
    "far_from_zero": np.full(4, 40, np.float32),
    "half": np.array(0.5, np.float32),
    "zero": np.array(0, np.float32),
    "tall": random(120, 4),
    "wide": random(4, 120),
    "last": random(5, 4),
    "rows": random(2, 1),
    "around": np.array([0, 0, 1, 2, 0, 0, 3, 0]),
    "channels": np.array([0, 1, 0, 0, 0, -1, 0, 0]),
    "amounts": np.array([2, 1]),
    "axes": np.array([-1]),
}
NORM = "BatchNormalization<epsilon=0.01>(c, gamma, beta, mean, variance)"

# name: (nodes, the operators that remain)
CASES = {
    "conv_norm": (f"c = Conv(x, w, b) y = {NORM}", "1 Conv"),
    "conv_without_bias": (f"c = Conv<group=2>(x, grouped) n = {NORM} m = Mul(s, n) y = Add(m, t)", "1 Conv"),
    "sub_and_div": ("c = Conv(x, w, b) d = Sub(t, c) e = Div(d, s) y = Sub(e, half)", "1 Conv"),
    "transposed": (f"c = ConvTranspose<group=2, strides=[2,2]>(x, grouped, b) y = {NORM}", "1 ConvTranspose"),
    "gemm": (f"f = Flatten(x) c = Gemm<alpha=2.0, beta=3.0>(f, tall, b) y = {NORM}", "1 Flatten, 1 Gemm"),
    "gemm_transposed": (f"f = Flatten(x) c = Gemm<transB=1>(f, wide) y = {NORM}", "1 Flatten, 1 Gemm"),
    "gemm_bias_by_row": ("f = Flatten(x) c = Gemm(f, tall, rows) y = Mul(c, b)", "1 Flatten, 1 Gemm, 1 Mul"),
    "matmul": ("c = MatMul(x, last) d = Add(c, b) y = Mul(d, gamma)", "1 Add, 1 MatMul"),
    "matmul_scalar": ("c = MatMul(x, last) y = Div(c, half)", "1 MatMul"),
    "matmul_norm_on_other_axis": (f"c = MatMul(x, last) y = {NORM}", "1 Add, 1 MatMul, 1 Mul"),
    "shared_weights": (
        f"c = Conv(x, w) n = {NORM} r = Relu(x) d = Conv(r, w) y = Add(n, d)",
        "1 Add, 2 Conv, 1 Relu",
    ),
    "tapped_conv": (f"c = Conv(x, w) n = {NORM} y = Max(n, c)", "1 Add, 1 Conv, 1 Max, 1 Mul"),
    "norm_alone": (f"c = Relu(x) y = {NORM}", "1 Add, 1 Mul, 1 Relu"),
    "norm_and_scale": (f"c = Relu(x) n = {NORM} m = Mul(n, s) y = Add(s, m)", "1 Add, 1 Mul, 1 Relu"),
    "norm_and_wider_scale": (f"c = Relu(x) n = {NORM} m = Mul(n, deeper) y = Add(m, s)", "2 Add, 2 Mul, 1 Relu"),
    "scale_along_width": ("c = Conv(x, w) y = Mul(c, along_width)", "1 Conv, 1 Mul"),
    "scale_that_adds_an_axis": ("c = Conv(x, w) y = Mul(c, deeper)", "1 Conv, 1 Mul"),
    "divisor_is_computed": ("c = Conv(x, w, far_from_zero) y = Div(s, c)", "1 Conv, 1 Div"),
    "division_by_zero": ("c = Conv(x, w) y = Div(c, zero)", "1 Conv, 1 Div"),
    "pad": ("p = Pad(x, around) y = Conv<pads=[1,0,0,1]>(p, w)", "1 Conv"),
    "pad_with_axes": ('p = Pad(x, amounts, zero, axes) y = Conv<auto_pad="VALID">(p, w)', "1 Conv"),
    "pad_with_value": ("p = Pad(x, around, half) y = Conv(p, w)", "1 Conv, 1 Pad"),
    "pad_reflects": ('p = Pad<mode="reflect">(x, around) y = Conv(p, w)', "1 Conv, 1 Pad"),
    "pad_shifts_channels": ("p = Pad(x, channels) y = Conv(p, w)", "1 Conv, 1 Pad"),
    "pad_before_same": ('p = Pad(x, around) y = Conv<auto_pad="SAME_UPPER">(p, w)', "1 Conv, 1 Pad"),
    "dropout": ("d, mask = Dropout(x, half) y = Relu(d)", "1 Relu"),
    "duplicates": ("a = Softmax<axis=1>(x) c = Softmax<axis=1>(x) y = Add(a, c)", "1 Add, 1 Softmax"),
    "not_duplicates": ("a = Softmax<axis=1>(x) c = Softmax<axis=2>(x) y = Add(a, c)", "1 Add, 2 Softmax"),
    "constants_and_dead_nodes": ("k = Exp(s) unused = Sin(x) y = Max(x, k)", "1 Max"),
    "explicit_rounding": ("h = Cast<to=10>(x) y = Cast<to=1>(h)", "2 Cast"),
}


def simplify(toolkit, path):
    """The .om file and atc's count of its operators."""
    output = path.with_suffix("")
    result = toolkit.atc(f"--model={path}", "--framework=5", f"--output={output}", "--log=info")
    return output.with_suffix(".om"), re.search(r"simplified to \d+ nodes: (.*)", result.stderr)[1]


@pytest.mark.parametrize("dims", ["2,4,6,5", "n,4,h,w"])
@pytest.mark.parametrize("name", CASES)
def test_rewrite(toolkit, tmp_path, name, dims):
    nodes, expected = CASES[name]
    path = save_model(parse_model(f"(float[{dims}] x) => (float[] y) {{ {nodes} }}", WEIGHTS), tmp_path)
    om, operators = simplify(toolkit, path)
    assert operators == expected
    assert_outputs_close(toolkit.run(om, {"x": X}), run_onnxruntime(path, {"x": X}), 1e-5)


def test_an_output_between_conv_and_norm_keeps_its_value(toolkit, tmp_path):
    text = f"(float[2,4,6,5] x) => (float[] y, float[] c) {{ c = Conv(x, w) y = {NORM} }}"
    path = save_model(parse_model(text, WEIGHTS), tmp_path)
    assert_outputs_close(toolkit.run(path, {"x": X}), run_onnxruntime(path, {"x": X}))


def test_pad_by_attributes(toolkit, tmp_path):
    text = "(float[2,4,6,5] x) => (float[] y) { p = Pad<pads=[0,0,1,2,0,0,3,0]>(x) y = Conv(p, w) }"
    path = save_model(parse_model(text, WEIGHTS, opset=9), tmp_path)
    om, operators = simplify(toolkit, path)
    assert operators == "1 Conv"
    assert_outputs_close(toolkit.run(om, {"x": X}), run_onnxruntime(path, {"x": X}))


@pytest.mark.parametrize("dims", ["3", "n"])
def test_float16_model_computes_in_float32(toolkit, tmp_path, dims):
    # In float16, the product overflows.
    text = f"(float16[{dims}] x) => (float16[{dims}] y) {{ p = Mul(x, big) y = Div(p, big) }}"
    path = save_model(parse_model(text, {"big": np.array(1024, np.float16)}), tmp_path)
    x = np.array([100, -3000, 0.5], np.float16)
    om, operators = simplify(toolkit, path)
    assert operators == "1 Div, 1 Mul"  # it is widened when it is loaded
    assert_outputs_close(toolkit.run(om, {"x": x}), [x], 0)


@pytest.mark.parametrize("cast", ["Cast<to=10>(x)", "CastLike(x, one)"])
def test_cast_to_float16_rounds_in_a_widened_model(toolkit, tmp_path, cast):
    text = f"(float[n] x) => (float[n] y, float16[n] h) {{ h = {cast} p = Mul(h, one) y = Cast<to=1>(p) }}"
    path = save_model(parse_model(text, {"one": np.array(1, np.float16)}), tmp_path)
    x = random(9)
    rounded = x.astype(np.float16)
    assert_outputs_close(toolkit.run(path, {"x": x}), [rounded.astype(np.float32), rounded], 0)
