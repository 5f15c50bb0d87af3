"""examples/pipeline, built with its own CMake project and checked against ONNX Runtime."""

import re

import numpy as np
import onnx
import pytest
from PIL import Image

from support import run_onnxruntime
from support.programs import in_toolkit_shell
from tools.models.builder import Builder

SHAPE = (1, 3, 16, 16)
# Photos of one colour, which no way of resizing changes.
COLOURS = np.random.default_rng(0).integers(0, 256, (11, 3), np.uint8)


@pytest.fixture(scope="module")
def folder(toolkit, tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("pipeline example")
    source = pytestconfig.rootpath / "examples" / "pipeline"
    in_toolkit_shell(toolkit, "cmake", "-S", source, "-B", folder, "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror")
    in_toolkit_shell(toolkit, "cmake", "--build", folder)

    net = Builder(SHAPE)
    weights = np.random.default_rng(1).normal(0, 0.04, (np.prod(SHAPE), 20)).astype(np.float32)
    net.node("MatMul", net.node("Flatten", net.input), net.constant(weights))
    onnx.save(net.finish("scores", (1, 20)), folder / "net.onnx")
    toolkit.convert(folder / "net.onnx", folder / "net")
    for index, colour in enumerate(COLOURS):
        Image.new("RGB", (40, 30), tuple(colour.tolist())).save(folder / f"{index}.png")
    return folder


@pytest.mark.parametrize("strict", ["0", "1"])
def test_prints_each_result_in_order(toolkit, folder, strict):
    photos = [folder / f"{index}.png" for index in range(len(COLOURS))]
    env = {"JUMAR_STRICT": strict, "JUMAR_THREADS": "2"}
    result = in_toolkit_shell(toolkit, folder / "pipeline", folder / "net.om", *photos, env=env)
    assert result.stderr == ""
    rows = re.findall(r"(.*): class (\d+), score (.*)", result.stdout)
    for (path, best, score), photo, colour in zip(rows, photos, COLOURS, strict=True):
        pixel = (colour / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        pixels = np.broadcast_to(pixel.reshape(3, 1, 1), SHAPE).astype(np.float32)
        scores = run_onnxruntime(folder / "net.onnx", {"input": pixels})[0][0]
        assert (path, int(best)) == (str(photo), scores.argmax())
        assert float(score) == pytest.approx(scores.max(), abs=2e-4)


def test_goes_on_after_a_photo_that_cannot_be_read(toolkit, folder):
    photos = [folder / "0.png", folder / "absent.png", folder / "1.png"]
    result = in_toolkit_shell(toolkit, folder / "pipeline", folder / "net.om", *photos, status=1)
    assert "absent.png" in result.stderr
    assert len(result.stdout.splitlines()) == 2
