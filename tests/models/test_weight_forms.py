"""Wherever an exporter puts the weights, they are folded, fused and packed as initializers are."""

import onnx
import pytest
from onnx import helper

from support import assert_outputs_close, run_onnxruntime
from support.onnx_models import parse_model, random, save_model
from support.plans import planned_steps

NET = """(float[1,8,6,6] x) => (float[1,5] y) {
    c = Conv<pads=[1,1,1,1]>(x, w)
    n = BatchNormalization(c, gamma, beta, mean, variance)
    r = Relu(n)
    p = GlobalAveragePool(r)
    f = Flatten(p)
    t = Transpose(dense)
    m = MatMul(f, t)
    y = Add(m, bias)
}"""
WEIGHTS = {
    "w": random(16, 8, 3, 3),
    **{name: random(16, low=0.5, seed=seed) for seed, name in enumerate(["gamma", "beta", "mean", "variance"])},
    "dense": random(5, 16),
    "bias": random(5),
}
INPUTS = {"x": random(1, 8, 6, 6)}


def list_as_inputs(model):
    for weight in model.graph.initializer:
        model.graph.input.append(helper.make_tensor_value_info(weight.name, weight.data_type, weight.dims))


def list_as_inputs_of_version_3(model):
    """This version demands it."""
    list_as_inputs(model)
    model.ir_version = 3


def hold_in_constant_nodes(model):
    constants = [helper.make_node("Constant", [], [weight.name], value=weight) for weight in model.graph.initializer]
    nodes = [*constants, *model.graph.node]
    model.graph.CopyFrom(onnx.GraphProto(name="net", node=nodes, input=model.graph.input, output=model.graph.output))


@pytest.mark.parametrize("move_weights", [list_as_inputs, list_as_inputs_of_version_3, hold_in_constant_nodes])
def test_the_plan_is_that_of_initializers(toolkit, tmp_path, move_weights):
    def plan_of(model):
        steps = planned_steps(toolkit, save_model(model, tmp_path), INPUTS)
        return [(step["op"], step["kernel"], step["note"]) for step in steps]

    model = parse_model(NET, WEIGHTS, opset=9)
    expected = run_onnxruntime(save_model(model, tmp_path), INPUTS)
    usual = plan_of(model)
    assert [op for op, *_ in usual] == ["Transpose", "nhwc.Conv", "ReduceMean", "jumar.Linear"]
    move_weights(model)
    assert plan_of(model) == usual
    assert_outputs_close(toolkit.run(save_model(model, tmp_path), INPUTS), expected)
