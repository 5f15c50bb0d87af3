"""ONNX Runtime's own operators: one by one, and as its optimiser leaves them in a model."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper, parser

from support.compare import assert_outputs_close
from support.node_case import NodeCase
from support.oracles import run_onnxruntime


def contrib(op, *inputs, **attributes):
    return NodeCase(op, *inputs, domain="com.microsoft", **attributes)


def ids(*rows):
    return np.array(rows, np.int32)


IMAGE = (1, 4, 6, 5), (6, 2, 3, 3), (6,)
X = (2, 3, 8)
PROJECTED = X, (8, 24), (24,)
MASK = ids([1, 1, 0], [1, 1, 1])
WORDS = ids([4, 0, 2], [1, 1, 3])

CASES = [
    contrib("FusedConv", *IMAGE, (1, 6, 4, 3), group=2, activation="Relu"),
    contrib("FusedConv", *IMAGE[:2], group=2, pads=[1, 0, 1, 2], activation="Clip", activation_params=[-1.0, 2.0]),
    contrib("FusedConv", *IMAGE, group=2, activation="HardSigmoid", activation_params=[0.1, 0.4]),
    contrib("FusedGemm", (3, 4), (5, 4), (5,), transB=1, alpha=0.5, activation="LeakyRelu", activation_alpha=0.3),
    contrib("FusedGemm", (4, 3), (4, 5), transA=1, activation="Selu", activation_alpha=1.2, activation_gamma=0.7),
    contrib("FusedMatMul", (2, 4, 3), (5, 4), transA=1, transB=1, alpha=0.25),
    contrib("FusedMatMul", (3, 2, 6, 4), (5, 2, 6, 4), transBatchA=1, transBatchB=1, transB=1),
    contrib("FusedMatMul", (4,), (4, 5), transA=1),
    contrib("Gelu", X),
    contrib("BiasGelu", X, (8,)),
    contrib("FastGelu", X),
    contrib("FastGelu", X, (8,)),
    contrib("QuickGelu", X),
    NodeCase("SimplifiedLayerNormalization", X, (3, 8), axis=1, epsilon=0.1, outputs=2),
    contrib("SkipLayerNormalization", X, X, (8,)),
    contrib("SkipLayerNormalization", X, (3, 8), (8,), (8,), (8,), epsilon=0.1),
    contrib("SkipSimplifiedLayerNormalization", X, X, (8,), (8,)),
    contrib("EmbedLayerNormalization", WORDS, MASK, (5, 8), (4, 8), (2, 8), (8,), (8,), MASK, outputs=3),
    contrib("EmbedLayerNormalization", WORDS, None, (5, 8), (4, 8), None, (8,), (8,), None, ids([3, 1, 2]), outputs=2),
    *(
        contrib("Attention", *PROJECTED, mask, num_heads=2)
        for mask in (None, ids(2, 3), ids(3, 2, 1, 0), MASK, np.tril(np.ones((2, 3, 3), np.int32)))
    ),
    contrib("Attention", *PROJECTED, None, (2, 2, 2, 5, 4), num_heads=2, unidirectional=1, outputs=2),
    contrib("Attention", *PROJECTED, MASK, None, (1, 2, 3, 3), num_heads=2, qkv_hidden_sizes=[6, 6, 12], scale=0.1),
    contrib("MultiHeadAttention", X, (2, 5, 8), (2, 5, 6), (22,), ids(4, 5), (2, 1, 3, 5), num_heads=2),
    contrib("MultiHeadAttention", X, (2, 2, 5, 4), (2, 2, 5, 4), (24,), num_heads=2),
    contrib(
        "MultiHeadAttention", X, X, X, *[None] * 3, (2, 2, 5, 4), (2, 2, 5, 4), num_heads=2, unidirectional=1, outputs=3
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path)


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (contrib("FusedConv", *IMAGE, group=2, activation="Clip"), "needs 2 'activation_params'"),
        (contrib("FusedGemm", (3, 4), (4, 5), activation="Shape"), "'activation' is 'Shape'"),
        (contrib("SkipLayerNormalization", (3, 8), X, (8,)), "skip is"),
        (contrib("EmbedLayerNormalization", WORDS), "is missing"),
        (contrib("Attention", *PROJECTED, num_heads=2, do_rotary=1), "'do_rotary' is not supported"),
        (contrib("Attention", *PROJECTED, num_heads=2, qkv_hidden_sizes=[8, 8]), "do not split"),
        (contrib("MultiHeadAttention", (2, 3, 2, 3, 4), num_heads=2), "packed"),
    ],
    ids=str,
)
def test_refused(toolkit, tmp_path, case, cause):
    assert cause in case.error(toolkit, tmp_path)


NETWORK = """
<ir_version: 9, opset_import: ["" : 17]>
network (float[1,3,6,6] x) => (float[8,16] y)
<float root = {1.4142135}, float one = {1}, float half = {0.5}, float quick = {1.702},
 int64[3] tokens = {1,8,16}, int64[2] rows = {8,16}>
{
    convolved = Conv(x, filters)
    features = Relu(convolved)
    a = Reshape(features, tokens)
    turned = Transpose<perm = [0,2,1]>(a)
    scores = MatMul(a, turned)
    scaled = Mul(scores, half)
    projected = MatMul(scaled, narrow)
    b = Add(projected, bias)
    divided = Div(b, root)
    error = Erf(divided)
    raised = Add(error, one)
    gated = Mul(b, raised)
    c = Mul(gated, half)
    sum = Add(c, a)
    d = LayerNormalization(sum, gamma, bias)
    steep = Mul(d, quick)
    gate = Sigmoid(steep)
    e = Mul(d, gate)
    matrix = Reshape(e, rows)
    logits = Gemm(matrix, square, bias)
    y = Tanh(logits)
}
"""


def test_a_model_that_onnxruntime_optimised(toolkit, tmp_path):
    random = np.random.default_rng(0)
    model = parser.parse_model(NETWORK)
    weights = {"filters": (8, 3, 3, 3), "narrow": (8, 16), "square": (16, 16), "bias": (16,), "gamma": (16,)}
    for name, shape in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(random.normal(0, 0.3, shape).astype("f4"), name))
    plain, optimised = tmp_path / "plain.onnx", tmp_path / "optimised.onnx"
    onnx.save(model, plain)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(optimised)
    onnxruntime.InferenceSession(str(plain), options)
    fused = {node.op_type for node in onnx.load(optimised).graph.node if node.domain == "com.microsoft"}
    assert fused >= {"FusedConv", "FusedMatMul", "Gelu", "SkipLayerNormalization", "QuickGelu", "FusedGemm"}

    fed = {"x": random.standard_normal((1, 3, 6, 6)).astype("f4")}
    assert_outputs_close(toolkit.run(optimised, fed), run_onnxruntime(plain, fed), 1e-5)
