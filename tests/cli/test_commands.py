"""jumar run, inspect and bench, and what all commands share."""

import io
import json

import ml_dtypes
import numpy as np
import pytest
from onnx import helper

from support.classifiers import save_model

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def copier(folder, shape=X.shape, dtype=np.float32, names=("x",), op="Identity"):
    """A model that applies `op` to each of its inputs."""
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    nodes = [helper.make_node(op, [name], [f"out {name}"], name=f"node {name}") for name in names]
    inputs = [helper.make_tensor_value_info(name, element, shape) for name in names]
    outputs = [helper.make_tensor_value_info(f"out {name}", element, shape) for name in names]
    return save_model(folder / "model.onnx", nodes, inputs, outputs)


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def run(toolkit, model, content, status=0):
    (model.parent / "a=b.npy").write_bytes(content)
    return toolkit.jumar("run", model, "--input", "a=b.npy", "--output", "out/put", status=status, cwd=model.parent)


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefd", ml_dtypes.bfloat16])
def test_every_type(toolkit, tmp_path, dtype):
    array = X.astype(dtype)
    run(toolkit, copier(tmp_path, dtype=dtype), npy(array))
    ours, numpys = np.load(tmp_path / "out/put/0.npy"), np.load(io.BytesIO(npy(array)))
    assert (ours.dtype, ours.shape, ours.tobytes()) == (numpys.dtype, numpys.shape, numpys.tobytes())


@pytest.mark.parametrize(
    ("array", "version"),
    [
        (X, (2, 0)),
        (X, (3, 0)),
        (np.asfortranarray(X), None),
        (X.astype(">f4"), None),
        (np.array(X[1, 1, 1]), None),
        (X[0, 0], None),
        (X[:, :0], None),
    ],
)
def test_forms_of_npy(toolkit, tmp_path, array, version):
    run(toolkit, copier(tmp_path, [None] * array.ndim), npy(array, version))
    np.testing.assert_array_equal(np.load(tmp_path / "out/put/0.npy"), array.astype("<f4"), strict=True)


BAD = {
    "empty": (b"", "not a .npy"),
    "archive": (b"PK\3\4", "numpy.save"),
    "cut header": (npy(X)[:40], "cut short"),
    "cut data": (npy(X)[:-1], "cut short"),
    "false size": (npy(X).replace(b"4), }      ", b"4000000), }"), "cut short"),
    "negative size": (npy(X).replace(b" 3,", b"-3,"), "damaged"),
    "complex": (npy(X.astype(np.complex64)), "<c8"),
    "type": (npy(X.astype(np.float64)), "must be float32[2,3,4], but 'a=b.npy' holds float64[2,3,4]"),
    "shape": (npy(X[0]), "must be float32[2,3,4], but 'a=b.npy' holds float32[3,4]"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_leaves_no_output(toolkit, tmp_path, name):
    content, cause = BAD[name]
    assert cause in run(toolkit, copier(tmp_path), content, status=1).stderr
    assert not (tmp_path / "out").exists()


def test_input_names(toolkit, tmp_path):
    inputs = {"a": X, "a=b": X + 1, "输入:0": X + 2}
    model = copier(tmp_path, names=list(inputs))
    np.testing.assert_array_equal(toolkit.run(model, dict(reversed(inputs.items()))), list(inputs.values()))

    np.save(tmp_path / "x.npy", X)
    for flags, cause in [("c=x.npy", "no input named 'c'"), ("a=x.npy", "'a=b' is missing"), ("x.npy", "NAME=")]:
        message = toolkit.jumar("run", model, "--input", flags, "--output", "out", status=1, cwd=tmp_path).stderr
        assert cause in message and "'输入:0' float32[2,3,4]" in message


def test_output_that_cannot_be_written(toolkit, tmp_path):
    (tmp_path / "out").write_text("mine")
    assert "out/put" in run(toolkit, copier(tmp_path), npy(X), status=1).stderr
    assert (tmp_path / "out").read_text() == "mine"


def test_inspect(toolkit, tmp_path):
    model = copier(tmp_path, [None, 3], names=['"odd"\\@'], op="Relu")
    model.write_bytes(model.read_bytes().replace(b"\\@", b"\\\xff"))
    report = json.loads(toolkit.jumar("inspect", model, "--json").stdout)
    assert report["inputs"] == [{"name": '"odd"\\\ufffd', "type": "float32", "shape": [-1, 3]}]
    assert report["steps"] is None
    assert "--input_shape" in toolkit.jumar("inspect", model).stdout

    model = copier(tmp_path, [None, 3], op="Relu")
    report = json.loads(toolkit.jumar("inspect", model, "--input_shape", "x:5,3", "--json").stdout)
    assert report["outputs"][0]["shape"] == [5, 3]
    [step] = report["steps"]
    assert step["nodes"] == ["node x"]
    assert step["kernel"] in toolkit.jumar("inspect", model, "--input_shape", "x:5,3").stdout


def test_bench(toolkit, tmp_path):
    model = copier(tmp_path, [None, 3, 4], op="Relu")
    assert "--input_shape" in toolkit.jumar("bench", model, status=1).stderr
    flags = ["--input_shape", "x:7,3,4", "--runs", 9, "--threads", 3, "--steps"]
    report = json.loads(toolkit.jumar("bench", model, *flags, "--json").stdout)
    assert (report["runs"], report["threads"]) == (9, 3)
    assert report["min_ms"] <= report["p10_ms"] <= report["median_ms"] <= report["p90_ms"] <= report["max_ms"]
    assert [step["inputs"][0]["shape"] for step in report["steps"]] == [[7, 3, 4]]

    np.save(tmp_path / "x.npy", X)
    text = toolkit.jumar("bench", model, "--input", tmp_path / "x.npy", "--seconds", 0, "--steps").stdout
    assert "2x3x4 > 2x3x4" in text and "median" in text

    report = json.loads(toolkit.jumar("bench", model, *flags[:-1], "--clients", 4, "--json").stdout)
    assert (report["runs"], report["clients"]) == (36, 4)
    assert report["runs_per_s"] > 0 and report["p90_ms"] <= report["p99_ms"] <= report["max_ms"]
    assert "--steps" in toolkit.jumar("bench", model, *flags, "--clients", 4, status=2).stderr


@pytest.mark.parametrize("command", ["classify", "run", "inspect", "bench"])
def test_help_and_usage(toolkit, command):
    assert f"Example: jumar {command} " in " ".join(toolkit.jumar(command, "--help").stdout.split())
    assert "MODEL" in toolkit.jumar(command, status=2).stderr


def test_exit_status(toolkit):
    assert toolkit.jumar("--version").stdout.startswith("jumar ")
    assert "classify" in toolkit.jumar(status=2).stderr
    assert "clasify" in toolkit.jumar("clasify", status=2).stderr
    assert "--input_shape" in toolkit.jumar("bench", "m.om", "--input_shape", "x", status=2).stderr
    assert "missing.om" in toolkit.jumar("inspect", "missing.om", status=1).stderr
