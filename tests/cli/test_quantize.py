"""jumar quantize."""

import json

import numpy as np
import pytest
from PIL import Image

import jumar
from support import run_onnxruntime
from support.onnx_models import parse_model, random, save_model

# A stem, a pool and a residual block, whose middle channels differ 100 times in size.
SIZES = np.geomspace(0.1, 10, 16, dtype="f")
NET = """(float[n,3,16,16] x) => (float[n,10] y) {
    [stem] a = Conv<pads=[1,1,1,1]>(x, w0) b = Relu(a) c = MaxPool<kernel_shape=[2,2], strides=[2,2]>(b)
    [first] d = Conv<pads=[1,1,1,1]>(c, w1, b1) e = Relu(d)
    [second] f = Conv<pads=[1,1,1,1], group=16>(e, w2) g = Add(f, c) h = Relu(g)
    i = Flatten(h) [head] j = MatMul(i, w3) y = Add(j, b3) }"""
WEIGHTS = {
    "w0": random(16, 3, 3, 3),
    "w1": random(16, 16, 3, 3) * SIZES[:, None, None, None] / 8,
    "b1": random(16) * SIZES,
    "w2": random(16, 1, 3, 3) / SIZES[:, None, None, None],
    "w3": random(1024, 10),
    "b3": random(10),
}


def save_samples(folder, make, count=12):
    folder.mkdir(parents=True)
    for index in range(count):
        np.save(folder / f"{index}.npy", make(index))


def error_of(folder, inputs):
    (wanted,), (actual,) = run_onnxruntime(folder / "model.onnx", inputs), jumar.Model(folder / "out.om").run(inputs)
    return np.linalg.norm(actual - wanted) / np.linalg.norm(wanted)


@pytest.fixture
def quantize(toolkit, tmp_path):
    def run(*flags, status=0, model="model.onnx"):
        flags = model, "--calibration=samples", "--output=out.om", "--json", *flags
        result = toolkit.jumar("quantize", *flags, status=status, cwd=tmp_path)
        return result.stderr if status else json.loads(result.stdout)

    return run


def test_a_network_runs_on_bytes_with_the_error_that_is_reported(quantize, tmp_path):
    save_model(parse_model(NET, WEIGHTS), tmp_path)
    save_samples(tmp_path / "samples", lambda index: random(2, 3, 16, 16, seed=index))
    report = quantize()
    assert (report["samples"], report["held_out"], report["quantized"], report["kept"]) == (12, 3, 4, [])
    x = random(5, 3, 16, 16, seed=99)
    error = error_of(tmp_path, {"x": x})
    assert error < 0.025 and error == pytest.approx(report["outputs"][0]["relative_error"], rel=0.5)
    steps = jumar.Model(tmp_path / "out.om").profile(x, seconds=0.01)["steps"]
    assert [step["kernel"] for step in steps].count("integer_product") == 4
    assert [step["op"] for step in steps].count("QuantizeLinear") <= 2


def test_a_sensitive_layer_stays_in_floats(quantize, tmp_path):
    """It takes the difference of two large numbers."""
    text = """(float[64,2] p, float[64,32] q) => (float[64,32] y) {
        [fragile] a = MatMul(p, u) [sturdy] b = MatMul(q, v) y = Add(a, b) }"""
    save_model(parse_model(text, {"u": np.float32([[1], [-1]]) * random(1, 32), "v": random(32, 32)}), tmp_path)

    def pair(index):
        return 1000 * random(64, 1, seed=index) + random(64, 2, seed=index)

    save_samples(tmp_path / "samples/p", pair)
    save_samples(tmp_path / "samples/q", lambda index: random(64, 32, seed=index))
    assert quantize()["kept"] == ["fragile"]
    assert error_of(tmp_path, {"p": pair(99), "q": random(64, 32, seed=99)}) < 0.01
    assert "no layer can be quantised within a relative error of 0.0001" in quantize("--tolerance=1e-4", status=1)
    assert error_of(tmp_path, {"p": pair(99), "q": random(64, 32, seed=99)}) < 0.01  # the file is as it was
    (tmp_path / "samples/q/3.npy").unlink()
    assert "q/3.npy" in quantize(status=1)


def test_pictures_and_gears(quantize, tmp_path):
    file = save_model(parse_model(NET, WEIGHTS), tmp_path)
    jumar.compile(file, input_shape="x:-1,3,16,16", dynamic_batch_size="2,4")
    (tmp_path / "samples").mkdir()
    for index in range(5):
        Image.fromarray(random(20, 20, 3, low=0, high=255, seed=index).astype("u1")).save(
            tmp_path / f"samples/{index}.png"
        )
    report = quantize("--resize=16x16", "--mean=0.5", "--std=0.3", model="model.om")
    assert (report["samples"], report["held_out"]) == (3, 0)
    assert error_of(tmp_path, {"x": random(4, 3, 16, 16, seed=99)}) < 0.05
    with pytest.raises(jumar.Error, match="2; 4"):
        jumar.Model(tmp_path / "out.om").run(random(3, 3, 16, 16))
    (tmp_path / "samples/2.png").write_bytes(b"broken")
    assert "2.png" in quantize(model="model.om", status=1)


def test_mistakes_are_named_and_lose_nothing(quantize, toolkit, tmp_path):
    file = save_model(parse_model("(float[4] x) => (float[4] y) { y = Relu(x) }"), tmp_path)
    assert "no folder" in quantize(status=1)
    save_samples(tmp_path / "samples", lambda index: random(4, seed=index))
    assert "no convolution or matrix product" in quantize(status=1)
    np.save(tmp_path / "samples/0.npy", np.ones(4))
    assert "0.npy' holds float64[4]" in quantize(status=1)
    assert not (tmp_path / "out.om").exists()

    np.save(tmp_path / "samples/0.npy", np.float32([np.nan, np.inf, 0, 1]))
    file = save_model(parse_model("(float[4] x) => (float[4] y) { y = MatMul(x, w) }", {"w": random(4, 4)}), tmp_path)
    assert quantize()["quantized"] == 1
    content = file.read_bytes()
    toolkit.jumar("quantize", file, "--calibration", tmp_path / "samples", "--output", file, status=1)
    assert file.read_bytes() == content
