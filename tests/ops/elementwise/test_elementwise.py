"""The element-wise operators, beyond ONNX's node tests: old opsets, every type, extreme values and bad nodes."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from support.node_case import NodeCase, floats, integers

INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
FLOATS = ["f2", "f4", "f8"]
LOWEST, HIGHEST = -(2**63), 2**63 - 1
SPECIAL = floats(np.nan, np.inf, -np.inf, 0, -0.0, 1, -1, 0.5, -2.5, 20, -20)
LARGE = floats(-1e4, -200, -90, 90, 200, 1e4)


def single(value, dtype="f4"):
    return np.array(value, dtype)


def extremes(dtype):
    limits = np.iinfo(dtype)
    return np.array([limits.min, limits.min + 1, 0, 1, 2, 7, limits.max // 2, limits.max - 1, limits.max], dtype)


CASES = [
    *(
        NodeCase(op, SPECIAL)
        for op in ["Abs", "Neg", "Ceil", "Floor", "Round", "Sqrt", "Reciprocal", "Exp", "Log", "Tanh", "Erf", "Asin"]
    ),
    *(NodeCase(op, SPECIAL) for op in ["Acosh", "Atanh", "IsNaN", "IsInf", "Relu", "LeakyRelu", "Sigmoid", "Softplus"]),
    *(NodeCase(op, LARGE) for op in ["Sigmoid", "Softplus", "Mish", "Gelu", "Elu", "Selu", "HardSwish", "Softsign"]),
    NodeCase("Gelu", LARGE, approximate="tanh"),
    NodeCase("Celu", (37,), alpha=0.3),
    NodeCase("HardSigmoid", (37,), opset=7, alpha=0.4, beta=0.1),
    NodeCase("Relu", (37,), dtype="i1"),
    NodeCase("Shrink", (37,), dtype="i4", lambd=20.0, bias=3.0),
    NodeCase("PRelu", (2, 3, 4, 5), (3, 1, 1), opset=7),
    NodeCase("Clip", (37,), opset=7, min=-0.5, max=0.25),
    NodeCase("Clip", (37,), opset=10, max=0.25),
    NodeCase("Clip", (37,), None, single(0.25), opset=11),
    NodeCase("Clip", SPECIAL, single(0), single(6)),
    NodeCase("Clip", integers(LOWEST, 0, HIGHEST), single(LOWEST + 1, "i8"), single(HIGHEST - 1, "i8")),
    *(NodeCase("Sub", a, b, opset=7) for a, b in [((), ()), ((), (3,)), ((2, 1, 3), (4, 1)), ((0, 3), (1, 3))]),
    *(NodeCase(op, (2, 1, 3), (4, 1), (), opset=8) for op in ["Sum", "Mean", "Max", "Min"]),
    *(NodeCase(op, SPECIAL[:, None], SPECIAL) for op in ["Max", "Min", "Div", "Equal", "LessOrEqual", "Greater"]),
    NodeCase("Pow", SPECIAL[:, None], SPECIAL),
    *(NodeCase("Pow", SPECIAL, single(exponent)) for exponent in (0.5, 2, 3)),
    NodeCase("Pow", (5,), integers(0, 1, 2, 3, -2)),
    NodeCase("Pow", integers(2, 9, 10), floats(3, 0.5, -1)),
    NodeCase("Mod", floats(5.5, -5.5, 5.5, -5.5), floats(2, 2, -2, -2), fmod=1),
    NodeCase("Where", np.array([[True], [False]]), integers(HIGHEST, 1, 2), single(LOWEST, "i8"), opset=9),
    NodeCase("Where", np.zeros((0, 1), bool), (3,), ()),
    NodeCase("Cast", SPECIAL, to=TensorProto.BOOL),
    NodeCase("Cast", floats(65504, 65520, 1e-7, 2049, 2051), to=TensorProto.FLOAT16, opset=7),
    NodeCase("CastLike", (2, 3), np.zeros(7, "f8")),
]


def truncating_divide(a, b):
    return (a - np.fmod(a, b)) // b


# NumPy is the oracle here, because ONNX Runtime lacks many of the types and traps on some of the values.
BINARY = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": truncating_divide,
    "Mod": np.mod,
    "Max": np.maximum,
    "Less": np.less,
    "Equal": np.equal,
    "BitwiseXor": np.bitwise_xor,
}

STATED = [
    (NodeCase("Div", integers(LOWEST, 7, 0, -7), integers(-1, 0, 0, 2)), integers(LOWEST, 0, 0, -3)),
    (NodeCase("Div", single([-(2**31), 7], "i4"), single([-1, 0], "i4")), single([-(2**31), 0], "i4")),
    (NodeCase("Mod", integers(LOWEST, 7, -7), integers(-1, 0, 2), fmod=1), integers(0, 0, -1)),
    (NodeCase("Pow", integers(3, 2, -1, -1, 0), integers(39, -1, -3, -2, 0)), integers(3**39, 0, -1, 1, 1)),
    (NodeCase("Abs", integers(LOWEST, -HIGHEST, 3)), integers(LOWEST, HIGHEST, 3)),
    (NodeCase("Neg", integers(LOWEST, HIGHEST)), integers(LOWEST, -HIGHEST)),
    (NodeCase("Sign", integers(LOWEST, 0, HIGHEST)), integers(-1, 0, 1)),
    (
        NodeCase("BitShift", single([1, 1, 3], "u8"), single([63, 64, 200], "u8"), direction="LEFT"),
        single([2**63, 0, 0], "u8"),
    ),
    (NodeCase("Clip", SPECIAL[:4], single(-1)), floats(np.nan, np.inf, -1, 0)),
    (NodeCase("Mean", single([60000], "f2"), single([60000], "f2")), single([60000], "f2")),
]

BAD = [
    (NodeCase("Add", (2, 3), (4,)), "[2,3] and [4] cannot be broadcast"),
    (NodeCase("Add", (2,), integers(1, 2)), "float32 and int64"),
    (NodeCase("Sum", (2,), None, (2,)), "input 1 is missing"),
    (NodeCase("Sqrt", integers(4)), "its input is int64"),
    (NodeCase("And", (2,), (2,)), "bool"),
    (NodeCase("PRelu", (3,), (2, 3)), "the slope [2,3]"),
    (NodeCase("Clip", (3,), (2,)), "single value"),
    (NodeCase("Clip", (3,), (), max=1.0), "both as attributes and as inputs"),
    (NodeCase("Where", np.array([True]), (1,), integers(1)), "input 2 is int64"),
    (NodeCase("Gelu", (3,), approximate="fast"), "none|tanh"),
    (NodeCase("BitShift", (3,), (3,), dtype="u1"), "direction"),
    (NodeCase("Cast", (3,), to=TensorProto.STRING), "string"),
    (NodeCase("Cast", (3,), to=1000), "1000"),
    (NodeCase("BitCast", (3,), to=TensorProto.INT64, opset=26), "same width"),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("op", BINARY)
def test_integers_are_exact_and_wrap(toolkit, tmp_path, op, dtype):
    a, b = extremes(dtype)[:, None], extremes(dtype)
    with np.errstate(divide="ignore"):
        NodeCase(op, a, b).check(toolkit, tmp_path, [BINARY[op](a, b)])


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats_are_rounded_once(toolkit, tmp_path, dtype):
    case = NodeCase("Div", (5, 1), (7,), dtype=dtype)
    case.check(toolkit, tmp_path, [np.divide(*case.inputs.values())], tolerance=0)


@pytest.mark.parametrize("dtype", [*INTEGERS, *FLOATS, "?"])
def test_cast_to_and_from_every_type(toolkit, tmp_path, dtype):
    wide = integers(0, 1, -1, 127, 128, 255, 256, -129, 2049, 40000)
    narrow = wide.astype(dtype)
    NodeCase("Cast", wide, to=helper.np_dtype_to_tensor_dtype(narrow.dtype)).check(toolkit, tmp_path, [narrow], 0)
    NodeCase("Cast", narrow, to=TensorProto.FLOAT).check(toolkit, tmp_path, [narrow.astype("f4")], 0)


@pytest.mark.parametrize(("case", "expected"), STATED, ids=[str(case) for case, _ in STATED])
def test_corner_has_the_stated_result(toolkit, tmp_path, case, expected):
    case.check(toolkit, tmp_path, [expected])


@pytest.mark.parametrize(("case", "cause"), BAD, ids=str)
def test_bad_node_is_refused(toolkit, tmp_path, case, cause):
    assert cause in case.error(toolkit, tmp_path)
