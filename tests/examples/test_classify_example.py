"""examples/classify, built with its own CMake project and checked against Pillow and ONNX Runtime."""

import numpy as np
import onnx
import pytest
from PIL import Image

from support import run_onnxruntime
from support.programs import in_toolkit_shell
from tools.models.builder import Builder

SIDE = 28
CLASSES = 10


@pytest.fixture(scope="module")
def folder(toolkit, tmp_path_factory, pytestconfig):
    """Holds the program, labels, and a linear classifier to which every pixel matters."""
    folder = tmp_path_factory.mktemp("classify example")
    source = pytestconfig.rootpath / "examples" / "classify"
    in_toolkit_shell(toolkit, "cmake", "-S", source, "-B", folder, "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror")
    in_toolkit_shell(toolkit, "cmake", "--build", folder)

    net = Builder((1, 3, SIDE, SIDE))
    weights = np.random.default_rng(0).normal(0, 0.04, (3 * SIDE * SIDE, CLASSES)).astype(np.float32)
    net.node("MatMul", net.node("Flatten", net.input), net.constant(weights))
    onnx.save(net.finish("logits", (1, CLASSES)), folder / "net.onnx")
    toolkit.convert(folder / "net.onnx", folder / "net")
    (folder / "labels.txt").write_text("".join(f"类 {index}\r\n" for index in range(CLASSES)), encoding="utf-8-sig")
    return folder


def classify(toolkit, folder, picture, model="net.om", status=0):
    return in_toolkit_shell(toolkit, folder / "classify", folder / model, folder / "labels.txt", picture, status=status)


@pytest.mark.parametrize("name", ["photo.jpg", "photo.png"])
def test_prints_the_top_five(toolkit, folder, tmp_path, name):
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (64, 90, 3), np.uint8)).save(tmp_path / name)
    planes = np.asarray(Image.open(tmp_path / name), np.float32).transpose(2, 0, 1)
    box = (17, 4, 73, 60)  # the central square with 7/8 of the shorter side
    small = np.stack([Image.fromarray(plane).resize((SIDE, SIDE), Image.Resampling.BILINEAR, box) for plane in planes])
    pixels = (small / 255 - np.reshape([0.485, 0.456, 0.406], (3, 1, 1))) / np.reshape([0.229, 0.224, 0.225], (3, 1, 1))
    scores = np.exp(run_onnxruntime(folder / "net.onnx", {"input": pixels[None].astype(np.float32)})[0][0])
    best = np.argsort(-scores)[:5]

    rows = [line.split("%  ") for line in classify(toolkit, folder, tmp_path / name).stdout.splitlines()]
    assert [label for _, label in rows] == [f"类 {index}" for index in best]
    np.testing.assert_allclose([float(share) for share, _ in rows], 100 * scores[best] / scores.sum(), atol=0.01)


def test_names_the_cause_of_a_failure(toolkit, folder, tmp_path):
    Image.effect_noise((64, 64), 50).save(tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:1000])
    assert "damaged" in classify(toolkit, folder, tmp_path / "cut.jpg", status=1).stderr
    assert "absent.png" in classify(toolkit, folder, tmp_path / "absent.png", status=1).stderr
    assert "JPEG or PNG" in classify(toolkit, folder, folder / "labels.txt", status=1).stderr
    assert "absent.om" in classify(toolkit, folder, tmp_path / "whole.jpg", model="absent.om", status=1).stderr
