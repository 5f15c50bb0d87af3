"""jumar.State, against ONNX Runtime with the same outputs fed back by hand."""

import numpy as np
import onnx
import onnxruntime
import pytest

import jumar
from support import assert_outputs_close
from support.onnx_models import parse_model, random, save_model

GROUPED = """(float[n,s,64] x, int32[n] last, int64[n,t] mask, float[n,1,{p},16] keys, float[n,1,{p},16] values)
    => (float[] y, float[] more_keys, float[] more_values) {{
    shape = Shape<start=1>(mask) length = Squeeze(shape) total = Cast<to=6>(length)
    y, more_keys, more_values = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1, do_rotary=1>(
        x, , , keys, values, last, total, cosines, sines) }}"""
LINKS = {"keys": "more_keys", "values": "more_values"}


def grouped(folder, places="p"):
    model = parse_model(GROUPED.format(p=places), {"cosines": random(700, 8), "sines": random(700, 8, seed=1)})
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return save_model(model, folder)


def tokens(count, length, batch=1):
    """`length` counts the new ones too."""
    last, mask = np.full(batch, length - 1, np.int32), np.ones((batch, length), np.int64)
    return {"x": random(batch, count, 64, seed=length), "last": last, "mask": mask}


def empty(batch=1, places=0):
    return dict.fromkeys(LINKS, np.zeros((batch, 1, places, 16), np.float32))


class ByHand:
    def __init__(self, path, cache):
        self.session, self.cache = onnxruntime.InferenceSession(path), cache

    def run(self, inputs):
        y, *cache = self.session.run(None, inputs | self.cache)
        self.cache = dict(zip(LINKS, cache, strict=True))
        return [y]


@pytest.mark.parametrize(("batch", "places"), [(1, "p"), (2, "p"), (2, 600)])
def test_a_cache_outgrows_its_buffers(tmp_path, batch, places):
    path, initial = grouped(tmp_path, places), empty(batch, 0 if places == "p" else places)
    state, oracle = jumar.State(jumar.Model(path), LINKS, initial), ByHand(path, initial)
    assert [port.name for port in state.inputs + state.outputs] == ["x", "last", "mask", "y"]
    for inputs in [tokens(250, 250, batch), *(tokens(1, length, batch) for length in range(251, 520))]:
        assert_outputs_close(state.run(inputs), oracle.run(inputs), 1e-5)
    assert not initial["keys"].any()


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_sequences_are_apart_and_can_go_back(tmp_path, backend):
    model = jumar.Model(grouped(tmp_path), backend=backend)
    first, second = (jumar.State(model, LINKS, empty()) for _ in range(2))
    start = first.run(tokens(5, 5))
    second.run(tokens(9, 9))
    after = first.run(tokens(3, 8))
    first.truncate(5)
    second.run(tokens(1, 10))
    assert_outputs_close(first.run(tokens(3, 8)), after, 1e-6)
    first.reset()
    assert_outputs_close(first.run(tokens(5, 5)), start, 1e-6)


def test_a_run_that_skips_tokens_fails_and_changes_nothing(tmp_path):
    path = grouped(tmp_path)
    state, oracle = jumar.State(jumar.Model(path), LINKS, empty()), ByHand(path, empty())
    for runner in (state, oracle):
        runner.run(tokens(5, 5))
    with pytest.raises(jumar.Error, match="the cache is too short: it has 5 places"):
        state.run(tokens(1, 9))
    with pytest.raises(jumar.Error, match="cannot be cut back to 6 places, since it has 5"):
        state.truncate(6)
    assert_outputs_close(state.run(tokens(1, 6)), oracle.run(tokens(1, 6)), 1e-5)


def test_any_output_can_be_carried(tmp_path):
    text = """(float[2,n] x, float[2,p] past, float[1] sum) => (float[] all, float[] y, float[1] more) {
        all = Concat<axis=1>(past, x) y = Identity(all) own = ReduceSum<keepdims=0>(x) more = Add(sum, own) }"""
    model = jumar.Model(save_model(parse_model(text, {}), tmp_path))
    x, nothing, zero = random(2, 3), np.zeros((2, 0), np.float32), np.zeros(1, np.float32)
    growing = jumar.State(model, {"past": "all"}, {"past": nothing})
    growing.run([x, zero])[0][:] = 0
    growing.truncate(2)
    np.testing.assert_array_equal(growing.run([x, zero])[0], np.hstack([x[:, :2], x]))

    adding = jumar.State(model, {"sum": "more"}, {"sum": zero})
    adding.run([x, nothing])
    with pytest.raises(jumar.Error, match="'sum' cannot be cut back, since it has not grown"):
        adding.truncate(0)


@pytest.mark.parametrize(
    ("links", "initial", "message"),
    [
        ({"key": "more_keys"}, {}, "no input 'key'"),
        ({"keys": "z"}, {}, "no output 'z'"),
        (LINKS, {"keys": empty()["keys"]}, "input 'values' is missing"),
        ({"keys": "more_keys", "values": "more_keys"}, empty(), "'more_keys' is given two inputs"),
    ],
)
def test_wrong_links(tmp_path, links, initial, message):
    with pytest.raises(jumar.Error, match=message):
        jumar.State(jumar.Model(grouped(tmp_path)), links, initial)
