"""jumar compare, against the reference tier and against ONNX Runtime's tensors."""

import shutil

import numpy as np
import onnx
import pytest

from support import run_opencv
from support.caffe_files import caffe_input, caffe_layer, write_caffe
from support.layer_tensors import WEIGHTS, X, compare, save_named, save_onnxruntime_tensors
from support.onnx_models import random


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_named(tmp_path_factory.mktemp("compare") / "model.onnx")


@pytest.fixture(scope="module")
def tensors(model):
    return save_onnxruntime_tensors(model, model.with_name("tensors"), X)


@pytest.fixture
def own_tensors(tensors, tmp_path):
    return shutil.copytree(tensors, tmp_path / "tensors")


def by_tensor(report):
    return {layer["tensor"]: layer for layer in report["layers"]}


def test_the_plan_agrees_with_the_reference_tier(toolkit, model):
    report = compare(toolkit, model)
    assert report["first_divergence"] is None and report["first_nan"] is None
    layers = by_tensor(report)
    assert layers["relu"]["nodes"] == ["node stem", "node norm", "node relu"]
    assert layers["relu"]["kernel"] not in ("", "reference")
    assert 0 < layers["relu"]["relative_error"] < 1e-5  # two different computations
    assert [name for layer in report["layers"] for name in layer["nodes"]] == [
        node.name for node in onnx.load(model).graph.node
    ]


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_the_plan_agrees_with_onnxruntime(toolkit, model, tensors, backend):
    report = compare(toolkit, model, "--against", tensors, "--tolerance", 1e-5, env={"JUMAR_BACKEND": backend})
    # `left` and `right` lie inside `joined`, and all but the last two have their channels last.
    assert {"relu", "residual", "left", "right", "joined", "moved", "dense", "y"} <= set(by_tensor(report))


def test_unfused_has_every_tensor(toolkit, model, tensors):
    fused, unfused = (by_tensor(compare(toolkit, model, "--against", tensors, *flag)) for flag in ([], ["--unfused"]))
    assert not {"depthwise", "pointwise", "wave"} & set(fused)
    assert set(unfused) == {file.stem for file in tensors.iterdir()} - {"x", "stem"}  # folded into `norm` by atc


@pytest.mark.parametrize("layer", ["depthwise", "pointwise", "left", "right", "scaled", "moved", "dense"])
def test_it_names_the_layer_whose_weights_were_changed(toolkit, tensors, tmp_path, layer):
    changed = WEIGHTS[f"{layer}_w"].copy()
    changed.flat[5] += 0.25
    model = save_named(tmp_path / "changed.onnx", weights={**WEIGHTS, f"{layer}_w": changed})
    first = compare(toolkit, model, "--against", tensors, status=1)["first_divergence"]
    assert (first["tensor"], first["nodes"], first["only_when_fused"]) == (layer, [f"node {layer}"], False)


def test_a_changed_om_file_in_text(toolkit, tensors, tmp_path):
    model = save_named(tmp_path / "changed.onnx", weights={**WEIGHTS, "stem_w": WEIGHTS["stem_w"] * 1.01})
    text = toolkit.jumar("compare", toolkit.convert(model, tmp_path / "m"), "--against", tensors, status=1).stdout
    assert "First divergence: tensor 'norm', from nodes node stem, node norm: relative error" in text


def test_a_layer_inside_a_chain_of_convolutions(toolkit, tmp_path):
    text = """(float[1,8,384,384] x) => (float[1,8,384,384] y) {
        wide = Conv(x, a)  middle = Conv<group=32, pads=[1,1,1,1]>(wide, b)  y = Conv(middle, c) }"""
    weights = {"a": random(32, 8, 1, 1), "b": random(32, 1, 3, 3), "c": random(8, 32, 1, 1)}
    model = save_named(tmp_path / "model.onnx", text, weights)
    tensors = save_onnxruntime_tensors(model, tmp_path / "tensors", random(1, 8, 384, 384))
    save_named(model, text, {**weights, "b": weights["b"] * 1.01})
    report = compare(toolkit, model, "--against", tensors, "--threads", 1, status=1, env={"JUMAR_BACKEND": "cpu"})
    assert list(by_tensor(report)) == ["y"]
    assert report["first_divergence"]["nodes"] == ["node middle"]


def test_a_fault_that_only_a_fused_step_has(toolkit, tmp_path):
    # Fused, the addend is the bias on which the sum starts, and 1e8 swallows each product.
    text = "(float[8,64] x) => (float[8,32] y) { product = MatMul(x, w)  y = Add(product, bias) }"
    weights = {"w": np.ones((64, 32), "f4"), "bias": np.full(32, 1e8, "f4")}
    model = save_named(tmp_path / "model.onnx", text, weights)
    tensors = save_onnxruntime_tensors(model, tmp_path / "tensors", np.ones((8, 64), "f4"))
    first = compare(toolkit, model, "--against", tensors, "--tolerance", 0, status=1)["first_divergence"]
    assert (first["tensor"], first["only_when_fused"]) == ("y", True)


def test_the_figures_are_numpys(toolkit, model, own_tensors):
    ours = np.load(own_tensors / "joined.npy").astype("f8")
    theirs = ours + random(*ours.shape)
    np.save(own_tensors / "joined.npy", theirs)
    first = compare(toolkit, model, "--against", own_tensors, status=1)["first_divergence"]
    assert first["tensor"] == "joined"
    cosine = np.vdot(ours, theirs) / np.linalg.norm(ours) / np.linalg.norm(theirs)
    assert first["cosine"] == pytest.approx(cosine, 1e-5)
    assert first["max_error"] == pytest.approx(abs(ours - theirs).max(), 1e-4)
    assert first["relative_error"] == pytest.approx(abs(ours - theirs).max() / abs(theirs).max(), 1e-4)
    compare(toolkit, model, "--against", own_tensors, "--tolerance", first["relative_error"] * 1.01)


def test_tiny_tensors_are_held_to_an_absolute_error(toolkit, tmp_path):
    model = save_named(tmp_path / "model.onnx", "(float[4] x) => (float[4] y) { y = Sigmoid(x) }", {})
    np.save(tmp_path / "x.npy", np.full(4, -30, "f4"))
    for theirs, status in (1e-7, 0), (2e-6, 1):
        np.save(tmp_path / "y.npy", np.full(4, theirs, "f4"))
        assert compare(toolkit, model, "--against", tmp_path, status=status)["layers"][0]["relative_error"] > 0.9


def test_the_first_nan(toolkit, tmp_path):
    text = "(float[4] x) => (float[4] y) { a = Neg(x)  root = Sqrt(a)  y = Exp(root) }"
    model = save_named(tmp_path / "model.onnx", text, {})
    np.save(tmp_path / "x.npy", np.array([-1, 2, -3, 4], "f4"))
    report = compare(toolkit, model, "--input", tmp_path / "x.npy", status=1)
    assert report["first_divergence"] is None  # the reference has the same NaNs
    assert (report["first_nan"]["nodes"], report["first_nan"]["nans"]) == (["node root"], 2)

    np.save(tmp_path / "x.npy", np.array([-1, np.nan, -3, -4], "f4"))
    text = toolkit.jumar("compare", model, "--input", tmp_path / "x.npy", status=1).stdout
    assert "First NaN: input 'x': 1 of 4 elements" in text


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_on_their_side_diverges(toolkit, model, own_tensors, value):
    theirs = np.load(own_tensors / "residual.npy")
    theirs.flat[7] = value
    np.save(own_tensors / "residual.npy", theirs)
    report = compare(toolkit, model, "--against", own_tensors, "--tolerance", 1e6, status=1)
    assert report["first_divergence"]["tensor"] == "residual" and report["first_nan"] is None


def test_another_input_is_named(toolkit, model, tensors, tmp_path):
    np.save(tmp_path / "other.npy", -X)
    text = toolkit.jumar("compare", model, "--against", tensors, "--input", tmp_path / "other.npy", status=1).stdout
    assert "First divergence: input 'x'" in text


def test_shapes(toolkit, model, own_tensors):
    np.save(own_tensors / "y.npy", np.load(own_tensors / "y.npy")[0])
    np.save(own_tensors / "left.npy", np.load(own_tensors / "left.npy").transpose(0, 2, 3, 1))
    assert {"y", "left"} <= set(by_tensor(compare(toolkit, model, "--against", own_tensors)))
    np.save(own_tensors / "dense.npy", np.zeros((2, 5), "f4"))
    text = toolkit.jumar("compare", model, "--against", own_tensors, status=1).stdout
    assert "it is float32[1,10], but float32[2,5] was expected" in text


def test_file_names_with_other_punctuation(toolkit, tmp_path):
    model = onnx.load(save_named(tmp_path / "model.onnx", "(float[4] x) => (float[4] y) { y = Neg(x) }", {}))
    model.graph.node[0].output[0] = model.graph.output[0].name = "/head/Neg:0"
    onnx.save(model, tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", random(4))
    np.save(tmp_path / "_head_Neg_0.npy", -random(4))
    assert list(by_tensor(compare(toolkit, tmp_path / "model.onnx", "--against", tmp_path))) == ["/head/Neg:0"]
    np.save(tmp_path / "head.Neg.0.npy", random(4))
    message = toolkit.jumar("compare", tmp_path / "model.onnx", "--against", tmp_path, status=1).stderr
    assert "such as %2Fhead%2FNeg%3A0.npy" in message


def test_tensors_that_atc_has_rescaled_are_not_taken_for_the_models(toolkit, tmp_path):
    text = """(float[4,8] x) => (float[4,8] y) {
        a = MatMul(x, w)  b = Mul(a, u)  c = Add(b, v)  d = Relu(c)
        e = Mul(d, u)  f = Add(e, v)  g = Mul(f, v)  y = Add(g, u) }"""
    model = save_named(tmp_path / "model.onnx", text, {"w": random(8, 8), "u": random(8), "v": random(8, seed=1)})
    tensors = save_onnxruntime_tensors(model, tmp_path / "tensors", random(4, 8))
    assert list(by_tensor(compare(toolkit, model, "--against", tensors, "--unfused"))) == ["c", "d", "y"]


def test_variable_shapes_and_shapes_from_data(toolkit, tmp_path):
    text = "(float[n] x) => (float[1,m] y) { kept = Relu(x)  places = NonZero(kept)  y = Cast<to=1>(places) }"
    model = save_named(tmp_path / "model.onnx", text, {})
    tensors = save_onnxruntime_tensors(model, tmp_path / "tensors", random(9))
    geared = toolkit.convert(model, tmp_path / "geared", "--input_shape=x:-1", "--dynamic_dims=4;9")
    for file in model, geared:
        assert list(by_tensor(compare(toolkit, file, "--against", tensors))) == ["kept", "places", "y"]


def test_caffes_blob_is_what_its_last_layer_in_place_leaves(toolkit, tmp_path):
    layers = caffe_layer("TanH", tops="blob", name="tanh") + caffe_layer("ReLU", "", "blob", "blob", "relu")
    model = write_caffe(tmp_path, caffe_input("x", X.shape) + layers + caffe_layer("Sigmoid", "", "blob"))
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "blob.npy", run_opencv(model, {"x": X}, ["relu"])[0])
    assert "add --unfused" in toolkit.jumar("compare", model, "--against", tmp_path, status=1).stderr
    assert by_tensor(compare(toolkit, model, "--against", tmp_path, "--unfused"))["blob"]["nodes"] == ["tanh", "relu"]
    assert list(by_tensor(compare(toolkit, model, "--unfused"))) == ["blob#1", "blob", "y"]


def test_bad_folders(toolkit, model, own_tensors, tmp_path):
    def message(folder):
        return toolkit.jumar("compare", model, "--against", folder, status=1).stderr

    assert "cannot read the folder" in message(tmp_path / "absent")
    (tmp_path / "empty").mkdir()
    assert "holds no .npy files" in message(tmp_path / "empty")
    assert "2 folders: name one" in message(tmp_path)
    (own_tensors / "relu.npy").write_bytes(b"nonsense")
    assert "relu.npy" in message(own_tensors)
    np.save(own_tensors / "x.npy", X.astype("f8"))
    assert "input 'x' must be float32[1,3,16,16]" in message(own_tensors)
    (own_tensors / "x.npy").unlink()
    assert "input 'x' is missing" in message(own_tensors)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("yolox-nano", (1, 3, 416, 416)),
        ("ultraface", (1, 3, 240, 320)),
        ("yunet", (1, 3, 160, 160)),
        ("super-resolution", (1, 1, 224, 224)),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--unfused"]])
def test_no_false_alarm_on_trained_models(toolkit, corpus, tmp_path, name, shape, flags):
    (model,) = (corpus / "onnx" / name).glob("*.onnx")
    tensors = save_onnxruntime_tensors(model, tmp_path / "tensors", random(*shape))
    assert len(compare(toolkit, model, "--against", tensors, *flags)["layers"]) >= 4
