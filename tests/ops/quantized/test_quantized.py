"""The quantised operators against ONNX Runtime, in the cases that ONNX's node tests miss."""

import numpy as np
import onnx
import pytest

from support.compare import assert_outputs_close
from support.node_case import NodeCase, floats
from support.oracles import run_onnxruntime


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def byte(value):
    return np.array(value, "u1")


def quantization(scale, zero, dtype="u1"):
    return np.array(scale, "f4"), np.array(zero, dtype)


def tensor(*shape, scale=0.031, zero=117, dtype="u1"):
    return integers(dtype, *shape), *quantization(scale, zero, dtype)


HALVES = np.arange(-300, 301, dtype="f4") / 2
OUT = quantization(0.047, 101)
WIDE = quantization(0.93, 101)
CHANNELS = np.linspace(0.01, 0.02, 6, dtype="f4")
FILTERS = integers("i1", 6, 2, 3, 3) // 2, CHANNELS, np.zeros(6, "i1")  # halved, or ONNX Runtime's AVX2 saturates
MATRIX = integers("i1", 9, 6) // 2, CHANNELS, np.zeros(6, "i1")
BIAS = integers("i2", 6).astype("i4") // 8

STANDARD = [
    NodeCase("QuantizeLinear", HALVES, *quantization(1, 3), opset=10),
    NodeCase("QuantizeLinear", HALVES * 0.3, *quantization(0.3, -5, "i1")),
    NodeCase("QuantizeLinear", HALVES, *quantization(0.002, 7, "i2")),
    NodeCase("QuantizeLinear", (2, 6, 3), CHANNELS, integers("i1", 6), axis=-2),
    NodeCase("QuantizeLinear", (2, 7), CHANNELS.reshape(2, 3), integers("u1", 2, 3), block_size=3),
    NodeCase("DequantizeLinear", *tensor(67, zero=-3, dtype="i1")),
    NodeCase("DequantizeLinear", BIAS, CHANNELS, axis=0, opset=13),
    NodeCase("DequantizeLinear", integers("u2", 5, 2), CHANNELS.reshape(3, 2), axis=0, block_size=2),
    NodeCase("DynamicQuantizeLinear", (3, 67), outputs=3),
    NodeCase("DynamicQuantizeLinear", np.zeros(5, "f4"), outputs=3),
    NodeCase("ConvInteger", integers("u1", 2, 4, 7, 6), integers("u1", 6, 2, 3, 3), byte(7), byte(99), group=2),
    NodeCase("MatMulInteger", integers("u1", 2, 5, 9), integers("u1", 9, 6), byte(200), integers("u1", 6)),
    NodeCase("MatMulInteger", integers("u1", 2, 5, 9), integers("u1", 2, 9, 3)),
    NodeCase("QLinearConv", *tensor(1, 4, 7, 6), *FILTERS, *WIDE, BIAS, group=2, pads=[1, 0, 2, 1]),
    NodeCase("QLinearMatMul", *tensor(2, 5, 9), *MATRIX, *WIDE),
    NodeCase("QLinearMatMul", *tensor(2, 5, 9), *tensor(2, 9, 4), *WIDE),
]

MICROSOFT = [
    NodeCase("QLinearAdd", *tensor(2, 35), *tensor(35, scale=0.02, zero=3), *OUT),
    NodeCase("QLinearMul", *tensor(2, 35), *tensor(2, 1, scale=0.02), *OUT),
    NodeCase("QLinearSigmoid", *tensor(70), *quantization(1 / 256, 0)),
    NodeCase("QLinearLeakyRelu", *tensor(70, zero=0, dtype="i1"), *quantization(0.047, -9, "i1"), alpha=0.2),
    NodeCase("QLinearGlobalAveragePool", *tensor(1, 5, 3, 7), *OUT, channels_last=1),
    NodeCase("QLinearAveragePool", *tensor(1, 2, 7, 7), *OUT, kernel_shape=[3, 3], strides=[2, 2]),
    NodeCase("QLinearConcat", *OUT, *tensor(2, 3), *tensor(2, 5, scale=0.07), axis=1),
    NodeCase("QLinearWhere", integers("u1", 9) > 99, *tensor(9), *tensor(9, scale=0.07), *OUT),
    NodeCase("QGemm", *tensor(5, 9), *MATRIX, BIAS, *WIDE, alpha=0.5),
    NodeCase("QGemm", *tensor(5, 9), MATRIX[0].T.copy(), *MATRIX[1:], BIAS, transB=1),
    NodeCase("DynamicQuantizeMatMul", (2, 5, 9), *MATRIX, CHANNELS),
    NodeCase("MatMulIntegerToFloat", integers("u1", 5, 9), MATRIX[0], floats(0.1), CHANNELS, byte(9), MATRIX[2]),
    NodeCase("QuantizeLinear", HALVES, *quantization(0.002, 7, "u2")),
    NodeCase("DequantizeLinear", *tensor(9, dtype="i2")),
]


@pytest.mark.parametrize("case", STANDARD, ids=str)
def test_agrees_with_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path)


@pytest.mark.parametrize("case", MICROSOFT, ids=str)
def test_onnxruntimes_own_operators(toolkit, tmp_path, case):
    path, fed = case.save(tmp_path)
    model = onnx.load(path)
    model.graph.node[0].domain = "com.microsoft"
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    onnx.save(model, path)
    expected = run_onnxruntime(path, fed)
    for backend in ("reference", "auto"):
        assert_outputs_close(toolkit.run(path, fed, {"JUMAR_BACKEND": backend}), expected, 1e-6)


def quantized_lstm(weights, scales, zeros, **attributes):
    states = (4, 2, 5), *weights, None, np.array([4, 2], "i4"), None, None, None
    quantizations = scales[0], zeros[0], scales[1], zeros[1]
    return NodeCase("DynamicQuantizeLSTM", *states, *quantizations, domain="com.microsoft", outputs=3, **attributes)


@pytest.mark.parametrize(("dtype", "each"), [("u1", (2,)), ("i1", (2, 12))])
def test_an_lstm_with_byte_weights(toolkit, tmp_path, dtype, each):
    attributes = {"hidden_size": 3, "direction": "bidirectional"}
    weights = [integers(dtype, 2, depth, 12) // 2 for depth in (5, 3)]
    scales = [np.linspace(least, 0.01, np.prod(each), dtype="f4").reshape(each) for least in (0.002, 0.005)]
    zeros = [np.full(each, zero * (dtype == "u1"), dtype) for zero in (60, 70)]
    plain = [
        (numbers.transpose(0, 2, 1).astype("f4") - zero.reshape(2, -1, 1)) * scale.reshape(2, -1, 1)
        for numbers, scale, zero in zip(weights, scales, zeros, strict=True)
    ]
    lstm = NodeCase("LSTM", (4, 2, 5), *plain, None, np.array([4, 2], "i4"), outputs=3, **attributes)
    expected = lstm.run_onnxruntime(tmp_path)
    case = quantized_lstm(weights, scales, zeros, **attributes)
    case.check(toolkit, tmp_path, expected)
    # ONNX Runtime's own operator reads the weights alike, but rounds the inputs to bytes too.
    assert_outputs_close(run_onnxruntime(*case.save(tmp_path)), expected, 2e-2)
    scales[1] = np.ones(3, "f4")
    assert "each direction" in quantized_lstm(weights, scales, zeros, **attributes).error(toolkit, tmp_path)


@pytest.mark.parametrize("isa", ["scalar", "sse4", "avx2", "avx512", "neon"])
def test_products_of_the_largest_bytes_do_not_saturate(toolkit, tmp_path, isa):
    case = NodeCase("MatMulInteger", np.full((1, 4), 255, "u1"), np.full((4, 1), 127, "i1"))
    (sums,) = toolkit.run(*case.save(tmp_path), {"JUMAR_ISA": isa})
    assert sums.tolist() == [[129_540]]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (NodeCase("QuantizeLinear", (2, 5), CHANNELS), "needs [5]"),
        (NodeCase("QuantizeLinear", (2, 5), floats(1), output_dtype=onnx.TensorProto.INT4), "int4"),
        (NodeCase("QuantizeLinear", (2, 5), floats(1), output_dtype=onnx.TensorProto.FLOAT8E5M2), "float8"),
        (NodeCase("DequantizeLinear", integers("u1", 6), CHANNELS, byte(0), axis=0), "shape of the scale"),
        (NodeCase("MatMulInteger", integers("u1", 2, 3), integers("i1", 3, 4), None, integers("i1", 3)), "zero point"),
    ],
    ids=str,
)
def test_refusals(toolkit, tmp_path, case, words):
    assert words in case.error(toolkit, tmp_path).lower()
