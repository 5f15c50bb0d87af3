"""If, Loop, Scan, sequences and optionals, against ONNX Runtime: as they are, on reference kernels, and through atc."""

import json

import numpy as np
import pytest

from support.compare import assert_outputs_close
from support.onnx_models import parse_model, random, save_model
from support.oracles import run_onnxruntime

X = random(3, 4)
YES, NO = np.array(True), np.array(False)


def count(value):
    return np.array(value, np.int64)


class Model:
    def __init__(self, toolkit, folder):
        self.toolkit, self.folder = toolkit, folder

    def __call__(self, text, opset=18, **weights):
        self.path = save_model(parse_model(text, weights, opset), self.folder)
        return self

    def check(self, expected=None, tolerance=1e-5, **inputs):
        expected = expected or run_onnxruntime(self.path, inputs)
        compiled = self.toolkit.convert(self.path, self.folder / "compiled")
        assert_outputs_close(self.toolkit.run(self.path, inputs, {"JUMAR_BACKEND": "reference"}), expected, tolerance)
        assert_outputs_close(self.toolkit.run(self.path, inputs), expected, tolerance)
        assert_outputs_close(self.toolkit.run(compiled, inputs), expected, tolerance)

    def error(self, **inputs):
        with pytest.raises(AssertionError) as failure:
            self.toolkit.run(self.path, inputs)
        return str(failure.value)

    def inspect(self):
        return json.loads(self.toolkit.jumar("inspect", self.path, "--json").stdout)

    def steps(self):
        return [(step["op"], step["kernel"]) for step in self.inspect()["steps"]]

    def is_planned(self):
        return all(kernel != "dynamic" for _, kernel in self.steps())


@pytest.fixture
def model(toolkit, tmp_path):
    return Model(toolkit, tmp_path)


def branches(then, otherwise):
    return f"<then_branch = a () => (float[] t) {{ {then} }}, else_branch = b () => (float[] e) {{ {otherwise} }}>"


def if_model(then, otherwise):
    return f"(bool c, float[3,4] x) => (float[] y) {{ r = Relu(x) i = If(c) {branches(then, otherwise)} y = Neg(i) }}"


@pytest.mark.parametrize("condition", [YES, NO])
def test_if_whose_branches_agree_is_planned(model, condition):
    model(if_model("t = MatMul(r, w)", "e = Add(x, r)"), w=random(4, 4)).check(c=condition, x=X)
    assert model.is_planned()


@pytest.mark.parametrize("condition", [YES, NO])
def test_if_whose_branches_differ(model, condition):
    model(if_model("t = Transpose(r)", "e = Identity(w)"), w=random(5)).check(c=condition, x=X)


def test_branch_that_does_not_fit_fails_only_when_taken(model):
    model(if_model("t = Abs(x)", '["bad"] e = MatMul(x, w)'), w=random(5, 5))
    model.check([-np.abs(X)], c=YES, x=X)
    assert "If node 'If_1': MatMul node 'bad'" in model.error(c=NO, x=X)


def loop_model(body, inputs="n, c"):
    return f"""(int64 n, bool c, float[3,4] x) => (float[] y, float[] all) {{
        s = Sigmoid(x)
        y, all = Loop({inputs}, x) <body = g (int64 i, bool go, float[] v) => (bool on, float[] next, float[] out) {{
            {body}
        }}>
    }}"""


RECURRENCE = "p = MatMul(v, w) f = Cast<to = 1>(i) q = Mul(s, f) next = Add(p, q) out = Tanh(next)"


@pytest.mark.parametrize("inputs", ["n, c", 'n, ""', '"", c', "five, c"])
@pytest.mark.parametrize("trips", [1, 3, 9])
def test_loop_stops_at_the_count_or_the_condition(model, inputs, trips):
    text = loop_model(f"{RECURRENCE} on = Less(i, five)", inputs)
    model(text, w=random(4, 4), five=count(5)).check(n=count(trips), c=YES, x=X)


def test_counted_loop_is_planned(model):
    text = loop_model(f"{RECURRENCE} on = Identity(go)", "five, yes")
    model(text, w=random(4, 4), five=count(5), yes=YES).check(n=count(0), c=YES, x=X)
    assert model.is_planned()


@pytest.mark.parametrize(("trips", "condition"), [(0, YES), (-1, YES), (4, NO)])
def test_loop_that_never_runs(model, trips, condition):
    model(loop_model(f"{RECURRENCE} on = Identity(go)"), w=random(4, 4))
    model.check([X, np.zeros((0, 3, 4), np.float32)], n=count(trips), c=condition, x=X)


@pytest.mark.parametrize(
    "readers", ["out = ReduceSum(next)", "a = Exp(next) b = Neg(a) d = Tanh(b) e = Abs(d) out = ReduceSum(e)"]
)
def test_carried_shape_grows_past_the_cache_whatever_the_body_declares(model, readers):
    text = loop_model(f"next = Concat<axis = 0>(v, s) {readers} on = Identity(go)")
    expected = run_onnxruntime(model(text).path, {"n": count(40), "c": YES, "x": X})
    model(text.replace("float[] v", "float[3,4] v").replace("float[] next", "float[3,4] next"))
    model.check(expected, n=count(40), c=YES, x=X)


def test_stacked_output_must_keep_its_shape(model):
    model(loop_model("next = Concat<axis = 0>(v, s) out = Identity(next) on = Identity(go)"))
    assert "Loop node 'Loop_1': float32[6,4] and float32[9,4]" in model.error(n=count(2), c=YES, x=X)


def test_nested_bodies_capture_from_every_level(model):
    choice = branches("t = Add(v, s)", "e = MatMul(v, w)")
    text = loop_model(f"early = Less(i, two) next = If(early) {choice} out = Neg(v) on = Identity(go)")
    model(text, w=random(4, 4), two=count(2)).check(n=count(4), c=YES, x=X)


SCAN = """(float[{state}] h, float[{shape}] a, float[{shape}] b{more}) => (float[] last, float[] y, float[] z) {{
    last, y, z = Scan({lengths}h, a, b) <num_scan_inputs = 2, {attributes}
        body = g (float[] old, float[] p, float[] q) => (float[] new, float[] u, float[] v) {{
            m = MatMul(old, w) k = Mul(p, q) new = Add(m, k) u = Tanh(new) v = Neg(p)
        }}>
}}"""


@pytest.mark.parametrize(
    ("shape", "attributes"),
    [
        ((5, 3, 4), ""),
        ((5, 3, 4), "scan_input_directions = [1, 0], scan_output_directions = [0, 1],"),
        ((3, 5, 4), "scan_input_axes = [1, -2], scan_output_axes = [-1, 1],"),
    ],
)
def test_scan(model, shape, attributes):
    text = SCAN.format(state="3,4", shape=str(shape)[1:-1], more="", lengths="", attributes=attributes)
    model(text, w=random(4, 4)).check(h=X, a=random(*shape), b=random(*shape, seed=1))
    assert model.is_planned()


def test_scan_of_nothing(model):
    model(SCAN.format(state="3,4", shape="0,3,4", more="", lengths="", attributes=""), w=random(4, 4))
    empty = random(0, 3, 4)
    model.check([X, empty, empty], h=X, a=empty, b=empty)


def test_scan_of_opset_8_pads_short_entries(model):
    text = SCAN.format(
        state="2,3,4", shape="2,5,3,4", more=", int64[2] n", lengths="n, ", attributes="directions = [0, 1],"
    )
    inputs = {"h": random(2, 3, 4), "a": random(2, 5, 3, 4), "b": random(2, 5, 3, 4, seed=1)}
    model(text, 8, w=random(4, 4)).check(**inputs, n=count([5, 2]))
    assert "a length of 6" in model.error(**inputs, n=count([6, 2]))


SEQUENCES = [
    "s = SplitToSequence<axis = 1, keepdims = 0>(x) y = SequenceAt(s, p)",
    "s = SplitToSequence<axis = -1>(x, three) y = ConcatFromSequence<axis = 1>(s)",
    "s = SplitToSequence(x, sizes) t = SequenceErase(s, p) y = ConcatFromSequence<axis = 0>(t)",
    "n = Neg(x) s = SequenceConstruct(x, x) t = SequenceInsert(s, n, p)"
    " y = ConcatFromSequence<axis = -1, new_axis = 1>(t)",
    "s = SequenceEmpty() t = SequenceInsert(s, x) u = SequenceInsert(t, x) v = SequenceErase(u)"
    " n = SequenceLength(v) f = Cast<to = 1>(n) y = Add(x, f)",
]


@pytest.mark.parametrize("nodes", SEQUENCES)
def test_sequences_with_constant_arguments_dissolve(model, nodes):
    text = f"(float[3,4] x) => (float[] y) {{ {nodes} }}"
    model(text, p=count(-2), three=count(3), sizes=count([1, 0, 2])).check(x=X)
    assert model.is_planned()


@pytest.mark.parametrize("nodes", SEQUENCES)
def test_sequences_with_computed_arguments(model, nodes):
    text = f"(float[3,4] x, int64 p, int64 three, int64[3] sizes) => (float[] y) {{ {nodes} }}"
    model(text).check(x=X, p=count(-2), three=count(3), sizes=count([1, 0, 2]))


def test_position_outside_a_sequence(model):
    model(f"(float[3,4] x, int64 p) => (float[] y) {{ {SEQUENCES[0]} }}")
    assert "SequenceAt node 'SequenceAt_1': position 4 is outside" in model.error(x=X, p=count(4))


def test_loop_carries_and_captures_sequences(model):
    text = """(float[3,4] x) => (float[] y) {
        rows = SplitToSequence(x) n = SequenceLength(rows) none = SequenceEmpty()
        all = Loop(n, "", none) <body = g (int64 i, bool go, seq(float[]) old) => (bool on, seq(float[]) new) {
            row = SequenceAt(rows, i) e = Exp(row) new = SequenceInsert(old, e, first) on = Identity(go)
        }>
        y = ConcatFromSequence<axis = 1>(all)
    }"""
    model(text, first=count(0)).check(x=X)


def test_sequence_map(model):
    text = """(float[3,4] x, float[4] b) => (float[] y, float[] z) {
        rows = SplitToSequence(x, sizes) n = Neg(b)
        s, t = SequenceMap(rows, b, rows) <body = g (float[] p, float[] q, float[] r) => (float[] u, float[] v) {
            u = Add(p, q) k = Mul(r, n) v = MatMul(k, w)
        }>
        y = ConcatFromSequence<axis = 0>(s) z = ConcatFromSequence<axis = 0>(t)
    }"""
    model(text, sizes=count([1, 2]), w=random(4, 2)).check(x=X, b=random(4))


@pytest.mark.parametrize("condition", [YES, NO])
def test_optional(model, condition):
    text = f"""(bool c, float[3,4] x) => (bool has, float[] y) {{
        o = If(c) <then_branch = a () => (optional(float[3,4]) p) {{ p = Optional(x) }},
                   else_branch = b () => (optional(float[3,4]) q) {{ q = Optional<type: type_proto = float[3,4]>() }}>
        has = OptionalHasElement(o)
        y = If(has) {branches("t = OptionalGetElement(o)", "e = Neg(x)")}
    }}"""
    model(text).check(c=condition, x=X)


@pytest.mark.parametrize("condition", [YES, NO])
def test_passes_rewrite_the_inside_of_branches(model, condition):
    then = """p = Pad(x, pads) k = Conv(p, w) n = BatchNormalization(k, s, b, b, v) d = Dropout(n)
              r = Relu(d) again = Relu(d) t = Add(r, again)"""
    otherwise = "k = Conv(x, w) m = Mul(k, channels) e = Add(m, channels)"  # another reader of w, scaled otherwise
    text = f"(bool c, float[1,4,6,6] x) => (float[] y) {{ y = If(c) {branches(then, otherwise)} }}"
    weights = {"s": random(4), "b": random(4, seed=1), "v": random(4, low=0.5), "channels": random(4, 1, 1)}
    model(text, w=random(4, 4, 3, 3), pads=count([0, 0, 1, 1] * 2), **weights)
    model.check(c=condition, x=random(1, 4, 6, 6))


def test_float16_loop(model):
    text = loop_model("p = MatMul(v, w) next = Add(p, s) out = Tanh(next) on = Identity(go)")
    model(text.replace("float[", "float16["), w=random(4, 4).astype("f2"))
    model.check(tolerance=2e-3, n=count(3), c=YES, x=X.astype("f2"))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("y = Loop(n, c, x, x) <body = g (int64 i, bool b, float[] v) => (bool b, float[] v) {}>", "takes 3 inputs"),
        ("y = Loop(n, c, x) <body = g (int64 i, bool b, float[] v) => (bool b) {}>", "must give the condition and 1"),
        ("y = Scan(x) <num_scan_inputs = 2, body = g (float[] v) => (float[] v) {}>", "num_scan_inputs is 2"),
        ("y = Scan(n) <num_scan_inputs = 1, body = g (float[] v) => (float[] v) {}>", "axis 0"),
        (f"y = If(x) {branches('t = Abs(x)', 'e = Neg(x)')}", "a single value"),
        (f"z, y = If(c) {branches('t = Abs(x)', 'e = Neg(x)')}", "2 outputs, but can give 1"),
        ("s = SequenceConstruct(x) y = Abs(s)", "is a sequence"),
        ("s = SequenceEmpty() y = ConcatFromSequence<axis = 0>(s)", "no tensors to join"),
    ],
)
def test_malformed_nodes_are_refused(model, node, message):
    model(f"(int64 n, bool c, float[3,4] x) => (float[] y) {{ {node} }}")
    assert message in model.error(n=count(2), c=YES, x=X)
