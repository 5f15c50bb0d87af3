"""The toolkit on CPUs that this machine is not, under qemu."""

import json
import platform
import shutil

import cv2
import numpy as np
import pytest

from support import Toolkit, assert_outputs_close, run_onnxruntime
from support.onnx_models import parse_model, random, save_model
from tools.demo import demo_files
from tools.files import ROOT

NETWORK = """(float[1, 3, 24, 24] x) => (float[1, 10] y) {
    a = Conv<pads = [1, 1, 1, 1]>(x, first)
    b = Relu(a)
    c = Conv<pads = [1, 1, 1, 1], group = 16>(b, depthwise)
    d = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(c)
    e = Conv<pads = [1, 1, 1, 1]>(d, second)
    f = Sigmoid(e)
    g = GlobalAveragePool(f)
    h = Flatten(g)
    i = MatMul(h, last)
    y = Softmax(i)
}"""


@pytest.mark.parametrize(("cpu", "isa"), [("qemu64", "scalar"), ("Nehalem", "sse4"), ("IvyBridge", "sse4")])
def test_the_x86_build_runs_without_avx2(toolkit, tmp_path, cpu, isa):
    """qemu refuses an instruction that its CPU model lacks, so one that strays from its kernel crashes here."""
    if platform.machine() != "x86_64" or toolkit.emulator or not shutil.which("qemu-x86_64"):
        pytest.skip("needs a toolkit for x86-64, and qemu-x86_64")
    old = Toolkit(toolkit.prefix, ("qemu-x86_64", "-cpu", cpu))
    shapes = {"first": (16, 3, 3, 3), "depthwise": (16, 1, 3, 3), "second": (32, 16, 3, 3), "last": (32, 10)}
    source = save_model(parse_model(NETWORK, {name: random(*shape) / 3 for name, shape in shapes.items()}), tmp_path)
    model = old.convert(source, tmp_path / "model")
    assert json.loads(old.jumar("inspect", model, "--json").stdout)["isa"] == isa
    inputs = {"x": random(1, 3, 24, 24)}
    assert_outputs_close(old.run(model, inputs), run_onnxruntime(source, inputs), 1e-5)

    cv2.imwrite(str(tmp_path / "noise.png"), random(150, 201, 3, low=0, high=255).astype(np.uint8))
    pictures = []
    for index, kit in enumerate([old, toolkit]):
        kit.jumar("image", tmp_path / "noise.png", "--resize", "96x64", "-o", tmp_path / f"{index}.jpg")
        kit.jumar("image", tmp_path / f"{index}.jpg", "-o", tmp_path / f"{index}.npy")
        pictures.append(np.load(tmp_path / f"{index}.npy"))
    np.testing.assert_array_equal(*pictures)


@pytest.mark.parametrize("backend", ["cpu", "arm_compute"])
def test_a_model_made_on_x86_gives_the_same_top_five_on_arm(toolkit, tmp_path, backend):
    if not toolkit.emulator:
        pytest.skip("needs toolkits for both: runs with ./dev test --arm")
    x86 = Toolkit(ROOT / "build" / "toolkit")
    files = demo_files()
    model = x86.convert(files.onnx, tmp_path / "resnet50")

    def top_five(kit, chosen):
        printed = kit.jumar("classify", model, files.photo, "--top", 5, "--json", env={"JUMAR_BACKEND": chosen}).stdout
        return {guess["index"]: guess["probability"] for guess in json.loads(printed)["pictures"][0]["top"]}

    expected, actual = top_five(x86, "cpu"), top_five(toolkit, backend)
    assert len(actual) == 5 and list(actual) == list(expected)
    assert actual == pytest.approx(expected, rel=1e-3)
