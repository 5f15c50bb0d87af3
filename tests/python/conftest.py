"""These tests use the installed package, which ./dev test builds as a wheel and puts into its environment."""

import pytest

from support.onnx_models import parse_model, random, save_model


@pytest.fixture
def net(tmp_path):
    """A convolution with a variable batch, two inputs and two outputs."""
    text = """(float[n,3,16,16] x, int64[1] shift) => (float[n,8,14,14] y, int64[1] next) {
        c = Conv(x, w) y = Relu(c) next = Add(shift, shift) }"""
    return save_model(parse_model(text, {"w": random(8, 3, 3, 3)}), tmp_path)
