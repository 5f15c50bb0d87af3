"""examples/minimal and examples/library, built with their own CMake projects."""

import subprocess
import sys

import numpy as np
import pytest

from support import run_onnxruntime
from support.onnx_models import parse_model, random, save_model
from support.programs import in_toolkit_shell


@pytest.fixture
def build(toolkit, tmp_path, pytestconfig):
    def build(name):
        source = pytestconfig.rootpath / "examples" / name
        in_toolkit_shell(toolkit, "cmake", "-S", source, "-B", tmp_path, "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror")
        in_toolkit_shell(toolkit, "cmake", "--build", tmp_path)
        return source

    return build


def test_minimal(toolkit, build, tmp_path):
    assert len((build("minimal") / "main.cpp").read_text().splitlines()) < 10
    text = "(float[1,3,224,224] x) => (float[1,20,1,1] y) { mean = GlobalAveragePool(x) y = Conv(mean, w) }"
    model = save_model(parse_model(text, {"w": random(20, 3, 1, 1)}), tmp_path)
    [scores] = run_onnxruntime(model, {"x": np.full((1, 3, 224, 224), 0.5, np.float32)})
    output = in_toolkit_shell(toolkit, tmp_path / "minimal", toolkit.convert(model, tmp_path / "out")).stdout
    assert output == f"class {scores.argmax()}\n"


def test_library(toolkit, build, tmp_path):
    subprocess.run([sys.executable, build("library") / "model.py", tmp_path], check=True)
    model = toolkit.convert(tmp_path / "model.onnx", tmp_path / "model")
    (tmp_path / "lines").write_text("espresso\ngolden retriever\ngoldfish\nLabrador retriever\n")

    def embed(text):
        letters = np.frombuffer(f"  {text} ".encode(), np.uint8).astype(np.int64)
        hashes = (letters[:-2] * 257 + letters[1:-1]) * 257 + letters[2:]
        return run_onnxruntime(tmp_path / "model.onnx", {"hashes": hashes})[0]

    command = [tmp_path / "search", model, tmp_path / "lines", "goldn retreiver"]
    for strict in "01":
        output = in_toolkit_shell(toolkit, *command, env={"JUMAR_STRICT": strict}).stdout
        matches = [line.split("  ") for line in output.splitlines()]
        assert len(matches) == 3 and matches[0][1] == "golden retriever"
        for similarity, text in matches:
            assert float(similarity) == pytest.approx(embed(text) @ embed("goldn retreiver"), abs=1e-4)
    assert "absent.om" in in_toolkit_shell(toolkit, command[0], "absent.om", *command[2:], status=1).stderr
