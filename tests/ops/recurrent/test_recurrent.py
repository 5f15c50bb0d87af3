"""RNN, GRU and LSTM."""

import numpy as np
import onnx
import pytest

from support.compare import assert_outputs_close
from support.node_case import NodeCase
from support.oracles import run_onnxruntime

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def operands(op, steps=5, batch=3, size=6, directions=1, lengths=None):
    random = np.random.default_rng(1)
    width = GATES[op] * size
    state = (directions, batch, size)
    shapes = [(steps, batch, 4), (directions, width, 4), (directions, width, size), (directions, 2 * width), state]
    shapes += [state, (directions, 3 * size)] if op == "LSTM" else []
    arrays = [random.standard_normal(shape).astype("f4") for shape in shapes]
    arrays[2] /= np.float32(np.sqrt(size))
    return [*arrays[:4], None if lengths is None else np.array(lengths, "i4"), *arrays[4:]]


def layer(op, steps=5, batch=3, size=6, lengths=None, given=8, **attributes):
    directions = 2 if attributes.get("direction") == "bidirectional" else 1
    inputs = operands(op, steps, batch, size, directions, lengths)[:given]
    return NodeCase(op, *inputs, outputs=3 if op == "LSTM" else 2, hidden_size=size, **attributes)


CASES = [
    *(layer(op, given=3, opset=7) for op in GATES),
    *(layer(op, direction=way, lengths=[2, 5, 1]) for op in GATES for way in ("forward", "reverse", "bidirectional")),
    *(layer(op, lengths=[3, 0, 4], direction="bidirectional") for op in GATES),
    *(layer(op, clip=0.4, opset=22) for op in GATES),
    *(layer(op, batch=1, size=260) for op in GATES),
    layer("GRU", linear_before_reset=1, direction="bidirectional", clip=0.8),
    layer("GRU", linear_before_reset=1, given=3),
    layer("LSTM", input_forget=1),
    layer("RNN", activations=["Relu", "Tanh"]),
    layer("RNN", activations=["Relu", "Sigmoid"], direction="bidirectional"),
    layer("GRU", activations=["HardSigmoid", "LeakyRelu"], activation_alpha=[0.3, 0.1], activation_beta=[0.4]),
    layer("GRU", activations=["sigmoid", "softsign"]),
    layer("LSTM", activations=["HardSigmoid", "Tanh", "Relu"], activation_alpha=[0.2], activation_beta=[0.5]),
    layer(
        "LSTM",
        direction="bidirectional",
        activations=["Sigmoid", "ScaledTanh", "Elu", "Softplus", "Affine", "ThresholdedRelu"],
        activation_alpha=[1.5, 0.7, 0.2, 0.1],
        activation_beta=[0.6, 0.3],
        clip=2.0,
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path)


@pytest.mark.parametrize("op", GATES)
def test_batch_first_is_the_transposed_problem(toolkit, tmp_path, op):
    """ONNX Runtime refuses layout=1, so it is given the other."""
    y, *states = layer(op, direction="bidirectional", lengths=[2, 5, 4]).run_onnxruntime(tmp_path)
    inputs = operands(op, directions=2, lengths=[2, 5, 4])
    inputs = [array.swapaxes(0, 1).copy() if index in (0, 5, 6) else array for index, array in enumerate(inputs)]
    case = NodeCase(op, *inputs, outputs=1 + len(states), direction="bidirectional", layout=1)
    case.check(toolkit, tmp_path, [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)])


@pytest.mark.parametrize("wanted", range(3))
def test_any_output_may_be_the_only_one(toolkit, tmp_path, wanted):
    path, fed = layer("LSTM").save(tmp_path)
    model = onnx.load(path)
    for index in sorted({0, 1, 2} - {wanted}, reverse=True):
        model.graph.node[0].output[index] = ""
        del model.graph.output[index]
    onnx.save(model, path)
    assert_outputs_close(toolkit.run(path, fed), run_onnxruntime(path, fed), 1e-5)


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (layer("LSTM", lengths=[1, 6, 1]), "sequence_lens holds 6"),
        (layer("GRU", lengths=[1, -1, 1]), "sequence_lens holds -1"),
        (layer("GRU", lengths=[1]), "sequence_lens is int32[1]"),
        (layer("GRU", activations=["Sigmoid"]), "must have 2"),
        (layer("RNN", activations=["Swish"]), "'Swish'"),
        (layer("RNN", clip=-1.0), "'clip'"),
        (layer("RNN", layout=2), "'layout'"),
        (NodeCase("RNN", (2, 1, 3), (1, 4, 3), (1, 4, 4), hidden_size=5), "'hidden_size'"),
        (NodeCase("LSTM", (2, 1, 3), (1, 4, 3), (1, 4, 4)), "W is float32[1,4,3], but must be float32[1,16,3]"),
        (NodeCase("RNN", (2, 3), (1, 4, 3), (1, 4, 4)), "three axes"),
    ],
    ids=str,
)
def test_refused(toolkit, tmp_path, case, cause):
    assert cause in case.error(toolkit, tmp_path)
