"""jumar.run_operator, jumar.operator and jumar.onnx_backend."""

import unittest
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import onnx
import pytest
from onnx.backend.test import BackendTest

import jumar
from jumar import onnx_backend
from support import assert_close
from support.onnx_models import parse_model, random, save_model


def test_single_operators():
    x = random(3, 9)
    values, indices = jumar.run_operator("TopK", x, np.array([2]), outputs=2, largest=False)
    assert_close(values, np.sort(x)[:, :2], 0)
    assert_close(indices, np.argsort(x)[:, :2])
    assert_close(jumar.run_operator("Clip", x, None, np.float32(0.5))[0], np.minimum(x, 0.5), 0)
    assert_close(jumar.run_operator("ReduceSum", x, opset=11, axes=[1], keepdims=0)[0], x.sum(1))
    for alpha in (0.5, np.float32(0.25)):
        assert_close(jumar.run_operator("LeakyRelu", x, alpha=alpha)[0], np.where(x > 0, x, x * alpha), 0)
    filled = jumar.run_operator("ConstantOfShape", np.array([2]), value=np.array([7], np.int8))
    assert_close(filled[0], np.array([7, 7], np.int8))
    picture = (random(9, 11, 3, low=0) * 255).astype(np.uint8)
    [blurred] = jumar.run_operator("ai.jumar.GaussianBlur", picture[None], kernel_shape=(3, 3))
    assert_close(blurred[0], cv2.GaussianBlur(picture, (3, 3), 0))


@pytest.mark.parametrize(
    ("name", "attributes", "message"),
    [
        ("Relux", {}, "Relux: this operator is not supported"),
        ("Softmax", {"axes": 1}, "attribute 'axes' is not supported"),
        ("Softmax", {"axis": 5}, "axis 5"),
        ("Softmax", {"axis": {}}, "attribute 'axis' must be a number"),
        ("Add", {}, "needs at least 2 inputs"),
        ("nhwc.Conv", {}, "only Jumar's planner"),
    ],
)
def test_a_wrong_call(name, attributes, message):
    with pytest.raises(jumar.Error, match=message):
        jumar.run_operator(name, random(2, 2), **attributes)


def test_a_numpy_function_in_a_model(tmp_path):
    text = """(float[n,4] x) => (float[n,4] y, int64 count) {
        doubled = Add(x, x) kept, count = local.Keep<above=0.5, order=[1,0,3,2]>(doubled) y = Neg(kept) }"""
    path, x = save_model(parse_model(text), tmp_path), random(5, 4)
    with pytest.raises(jumar.Error, match=r"local\.Keep"):
        jumar.Model(path)

    @jumar.operator("local.Keep")
    def keep(x, unused=None, *, above, order):
        x[x <= above] = 0
        return x[:, order], np.count_nonzero(x)

    model = jumar.Model(jumar.compile(path))
    expected, count = keep(2 * x, above=0.5, order=[1, 0, 3, 2])
    with ThreadPoolExecutor(4) as pool:
        for y, found in pool.map(model.run, [x] * 20):
            assert_close(y, -expected, 0)
            assert found == count


def test_redefining_and_failing():
    jumar.operator("local.Try")(lambda x: x + 1)
    assert jumar.run_operator("local.Try", 1)[0] == 2
    with pytest.raises(jumar.Error, match=r"returned 1 array\(s\), but the node has 2"):
        jumar.run_operator("local.Try", 1, outputs=2)
    jumar.operator("local.Try")(lambda x, *, by=0: int(x) // by)
    assert jumar.run_operator("local.Try", 6, by=2)[0] == 3
    with pytest.raises(ZeroDivisionError):
        jumar.run_operator("local.Try", 6)
    jumar.operator("local.Try")(lambda x: None)
    with pytest.raises(jumar.Error, match="no element type object"):
        jumar.run_operator("local.Try", 6)
    with pytest.raises(jumar.Error, match="built-in operator"):
        jumar.operator("Relu")(lambda x: x)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # from ONNX's own cases
def test_onnxs_runner():
    """The whole node suite runs in tests/ops. This takes the cases that came from PyTorch, and one family of nodes."""
    cases = BackendTest(onnx_backend, __name__).include(r"test_(Conv[123]d|Linear|Embedding|lstm|if_cpu).*")
    result = unittest.TestResult()
    cases.test_suite.run(result)
    assert result.failures == result.errors == []
    assert result.testsRun - len(result.skipped) >= 30


def test_one_node_and_other_devices():
    node, x = onnx.helper.make_node("Clip", ["x", "", "high"], ["y"]), random(3)
    assert_close(onnx_backend.run_node(node, [x, np.float32(0)])["y"], np.minimum(x, 0), 0)
    model = parse_model("(float[2] x) => (float[2] y) { y = Relu(x) }")
    assert onnx_backend.is_compatible(model) and not onnx_backend.is_compatible(model, "CUDA")
