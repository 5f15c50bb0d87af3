"""A whole AscendCL program: its results against ONNX Runtime's, what it logs, and how it may end."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from support import assert_close, run_onnxruntime
from support.programs import in_toolkit_shell
from tools.models.builder import Builder, window

SHAPE = (1, 3, 18, 18)


@pytest.fixture(scope="module")
def folder(toolkit, tmp_path_factory):
    """Holds the program, a small network as net.onnx, and input.bin."""
    folder = tmp_path_factory.mktemp("client")
    flags = [f"-I{toolkit.prefix}/runtime/include", f"-L{toolkit.prefix}/runtime/lib64/stub", "-lascendcl", "-pthread"]
    source = Path(__file__).with_name("client.cpp")
    in_toolkit_shell(toolkit, "c++", "-std=c++11", "-Wall", "-Werror", source, *flags, "-o", folder / "client")

    random = np.random.default_rng(0)
    net = Builder(SHAPE)
    value = net.input
    for channels in (3, 32):
        weights = net.constant(random.normal(0, 0.1, (32, channels, 3, 3)).astype(np.float32))
        value = net.node("Relu", net.node("Conv", value, weights, **window(3, 1)))
    net.node("GlobalAveragePool", value, name="pool")
    onnx.save(net.finish("scores", (1, 32, 1, 1)), folder / "net.onnx")
    random.normal(size=SHAPE).astype(np.float32).tofile(folder / "input.bin")
    toolkit.convert(folder / "net.onnx", folder / "net")
    return folder


def run(toolkit, folder, output, ending="tidy", model="net.om", data="input.bin", **options):
    return in_toolkit_shell(toolkit, folder / "client", folder / model, folder / data, output, ending, **options)


def expected(folder, pixels):
    return run_onnxruntime(folder / "net.onnx", {"input": pixels.astype(np.float32).reshape(SHAPE)})[0].ravel()


@pytest.mark.parametrize("ending", ["tidy", "abrupt", "late"])
def test_gives_the_right_result_and_ends_in_silence(toolkit, folder, tmp_path, ending):
    result = run(toolkit, folder, tmp_path / "out", ending, env={"JUMAR_THREADS": "2", "MALLOC_PERTURB_": "165"})
    assert result.stderr == ""
    assert result.stdout == "Ascend310 pool:0:scores 0\n" * (2 if ending == "late" else 1)
    pixels = np.fromfile(folder / "input.bin", np.float32)
    assert_close(np.fromfile(tmp_path / "out", np.float32), expected(folder, pixels))


def test_half_precision_input(toolkit, folder, tmp_path):
    model = toolkit.convert(folder / "net.onnx", tmp_path / "half", "--input_fp16_nodes=input", "-output_type=FP32")
    pixels = np.fromfile(folder / "input.bin", np.float32).astype(np.float16)
    pixels.tofile(tmp_path / "half.bin")
    run(toolkit, folder, tmp_path / "out", model=model, data=tmp_path / "half.bin")
    assert_close(np.fromfile(tmp_path / "out", np.float32), expected(folder, pixels))


def test_follows_the_environment(toolkit, folder, tmp_path):
    result = run(toolkit, folder, tmp_path / "out", env={"JUMAR_SOC": "Ascend910B", "JUMAR_LOG": "info"})
    assert result.stdout.startswith("Ascend910B ")
    assert "work: loaded model 1\n" in result.stderr


def test_failures_are_logged_with_the_call_and_the_cause(toolkit, folder, tmp_path):
    result = run(toolkit, folder, tmp_path / "out", model="absent.om", status=1)
    assert result.stderr.startswith("jumar: error: aclmdlQuerySize: ")
    assert "absent.om" in result.stderr
    assert "aclInit: JUMAR_THREADS" in run(toolkit, folder, "", env={"JUMAR_THREADS": "many"}, status=1).stderr
    assert run(toolkit, folder, "", model="absent.om", env={"JUMAR_LOG": "off"}, status=1).stderr == ""
