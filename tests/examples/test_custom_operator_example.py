"""examples/custom_operator, built with its own CMake project and run through atc, jumar and libascendcl."""

import subprocess
import sys

import numpy as np
import pytest

from support import assert_close
from support.programs import in_toolkit_shell
from support.single_op import in_new_process


@pytest.fixture(scope="module")
def folder(toolkit, tmp_path_factory, pytestconfig):
    """Holds the plug-in, the model as .onnx and .om, and its input."""
    folder = tmp_path_factory.mktemp("custom 算子")
    source = pytestconfig.rootpath / "examples" / "custom_operator"
    in_toolkit_shell(toolkit, "cmake", "-S", source, "-B", folder, "-DCMAKE_C_FLAGS=-Wall -Wextra -pedantic -Werror")
    in_toolkit_shell(toolkit, "cmake", "--build", folder)
    subprocess.run([sys.executable, source / "model.py", folder], check=True)
    flags = ["--model=model.onnx", "--framework=5", "--output=model", "--input_shape=x:1,5,8", "--plugin=librotary.so"]
    toolkit.atc(*flags, cwd=folder)
    return folder


def expected(folder):
    """Adjacent features are the parts of a complex number."""
    pairs = np.load(folder / "x.npy").view(np.complex64)
    turned = pairs * np.exp(1j * np.arange(5)[:, None] / 100 ** (np.arange(4) / 4))
    return np.maximum(turned.astype(np.complex64).view(np.float32), 0)


@pytest.mark.parametrize("model", ["model.om", "model.onnx"])
def test_jumar_run(toolkit, folder, tmp_path, model):
    toolkit.jumar("run", "--plugin", "librotary.so", model, "--input", "x.npy", "--output", tmp_path, cwd=folder)
    assert_close(np.load(tmp_path / "0.npy"), expected(folder), 1e-6)


def test_an_ascendcl_program(toolkit, folder, tmp_path, pytestconfig):
    flags = [f"-I{toolkit.prefix}/include", f"-L{toolkit.prefix}/lib64", "-lascendcl", "-pthread"]
    in_toolkit_shell(toolkit, "c++", pytestconfig.rootpath / "tests/api/client.cpp", *flags, "-o", tmp_path / "client")
    np.load(folder / "x.npy").tofile(tmp_path / "x.bin")
    command = [tmp_path / "client", folder / "model.om", tmp_path / "x.bin", tmp_path / "y.bin"]

    for ending in ("tidy", "late"):
        in_toolkit_shell(toolkit, *command, ending, env={"JUMAR_PLUGINS": str(folder / "librotary.so")})
        assert_close(np.fromfile(tmp_path / "y.bin", np.float32).reshape(1, 5, 8), expected(folder), 1e-6)

    message = in_toolkit_shell(toolkit, *command, "tidy", status=1).stderr
    assert "com.example.Rotary" in message and "JUMAR_PLUGINS" in message
    message = in_toolkit_shell(toolkit, *command, "tidy", status=1, env={"JUMAR_PLUGINS": "absent.so"}).stderr
    assert "aclInit" in message and "JUMAR_PLUGINS: cannot load the plug-in 'absent.so'" in message


def test_the_model_file_does_not_name_the_library(folder):
    assert b"librotary" not in (folder / "model.om").read_bytes()


def test_the_plugin_needs_no_library_of_ours(folder):
    assert "ascendcl" not in subprocess.check_output(["readelf", "-d", folder / "librotary.so"], text=True)


def test_as_single_operators(toolkit, folder, pytestconfig):
    flags = [f"--singleop={pytestconfig.rootpath}/examples/custom_operator/add_dsl.json", "--output=op_models"]
    assert "--plugin" in toolkit.atc(*flags, cwd=folder, status=1).stderr
    toolkit.atc(*flags, "--plugin=libadd_dsl.so", cwd=folder)
    script = """
        for kind in "f2", "f4", "i4":
            a, b = np.arange(6, dtype=kind).reshape(2, 3, 1), np.arange(10, 50, 10, dtype=kind)
            np.testing.assert_array_equal(device.run("AddDsl", [a, b], [a + b])[0], a + b)
        np.testing.assert_raises_regex(AclError, "3 and 4 do not broadcast", device.run, "AddDsl", [b[:3], b], [b])
        x = np.array([[1, 0], [1, 0]], "f4")
        (turned,) = device.run("com.example.Rotary", [x], [x], base=100.0, pairs="adjacent")
        np.testing.assert_allclose(turned, [[1, 0], [np.cos(1), np.sin(1)]], 1e-6)
    """
    in_new_process(toolkit.prefix, script, {"JUMAR_PLUGINS": f"{folder}/libadd_dsl.so:{folder}/librotary.so"})
