"""jumar classify: preparing the input, choosing the pictures, labels and the report."""

import json
import os

import numpy as np
import pytest
from onnx import TensorProto, helper
from PIL import Image

from support.caffe_files import caffe_input, caffe_layer, write_caffe
from support.classifiers import CLASSES, UNCHANGED, Probe, save_model

PIXELS = np.random.default_rng(1).integers(0, 256, (6, 5, 3), np.uint8)
IMAGENET = (PIXELS / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
CAFFE = PIXELS[..., ::-1] - (103.939, 116.779, 123.68)
PLANAR = (1, 3, 6, 5)
WHOLE = ("--resize", "5x6")


@pytest.fixture
def picture(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a picture.png")
    return tmp_path / "a picture.png"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", IMAGENET),
        ("--bgr", IMAGENET[..., ::-1]),
        ("--preset caffe", CAFFE),
        ("--preset caffe --rgb", CAFFE[..., ::-1]),
        ("--scale 0.5 --mean 1,2,3 --std 4", (PIXELS / 2 - (1, 2, 3)) / 4),
    ],
)
def test_normalisation(toolkit, tmp_path, picture, flags, expected):
    probe = Probe(toolkit, tmp_path, PLANAR)
    probe.assert_saw(probe.classify(picture, *WHOLE, *flags.split())[0], expected.transpose(2, 0, 1), 1e-3)


@pytest.mark.parametrize(
    ("shape", "element", "flags", "expected"),
    [
        ((1, 6, 5, 3), TensorProto.FLOAT16, UNCHANGED, PIXELS),
        ((1, 6, 5, 3), TensorProto.UINT8, (), PIXELS),
        ((1, 1, 6, 5), TensorProto.FLOAT, UNCHANGED, np.asarray(Image.fromarray(PIXELS).convert("L"))),
    ],
)
def test_kinds_of_input(toolkit, tmp_path, picture, shape, element, flags, expected):
    probe = Probe(toolkit, tmp_path, shape, element)
    probe.assert_saw(probe.classify(picture, *WHOLE, *flags)[0], expected)


def test_unknown_sizes_are_imagenets(toolkit, tmp_path, picture):
    probe = Probe(toolkit, tmp_path, (None, None, None, 3), TensorProto.UINT8)
    expected = Image.fromarray(PIXELS).resize((256, 307), Image.BILINEAR).crop((16, 42, 240, 266))
    probe.assert_saw(probe.classify(picture)[0], np.asarray(expected))


def test_caffe_models_get_the_caffe_preset_and_no_second_softmax(toolkit, tmp_path, picture):
    text = caffe_input("x", PLANAR) + caffe_layer("Pooling", "pooling_param { pool: AVE global_pooling: true }")
    model = write_caffe(tmp_path, text + caffe_layer("Softmax", "", "y", "prob", "prob"))
    powers = np.exp(CAFFE.mean((0, 1)))
    for form in (model, toolkit.convert(model, tmp_path / "net")):
        top = json.loads(toolkit.jumar("classify", form, picture, *WHOLE, "--json").stdout)["pictures"][0]["top"]
        np.testing.assert_allclose([guess["probability"] for guess in top], np.sort(powers / powers.sum())[::-1], 1e-4)


@pytest.mark.parametrize("batch", [1, 3])
def test_folder_with_a_bad_file(toolkit, tmp_path, batch):
    folder = tmp_path / "照片"
    (folder / "inner").mkdir(parents=True)
    names = ["0.PNG", "2.png", "inner/3.png", os.fsdecode(b"not UTF-8 \xff.png")]
    for level, name in enumerate(names):
        Image.fromarray(PIXELS // (level + 1)).save(folder / name)
    for name in ("1.jpg", "notes.txt", "._0.jpg"):
        (folder / name).write_text("no picture")
    probe = Probe(toolkit, tmp_path, (batch, 6, 5, 3))

    entries = probe.classify(folder, *WHOLE, *UNCHANGED, status=1)
    assert "1.jpg" in entries.pop(1)["error"]
    assert len(entries) == len(names)
    for level, entry in enumerate(entries):
        probe.assert_saw(entry, PIXELS // (level + 1))
    result = toolkit.jumar("classify", probe.model, folder, status=1)
    assert result.stdout.count("inference") == len(names)
    assert all(words in result.stderr for words in ("1.jpg", "5/5", "1 of 5", "skipping 1 file"))


NAMES = ["tench, Tinca tinca", "金鱼", "3 wheeler", "potter's wheel", "e", "f", "g", "h"]
LABEL_FILES = {
    "lines": "\n".join(NAMES).encode(),
    "Notepad": ("\r\n".join(NAMES) + "\r\n\r\n").encode("utf-8-sig"),
    "PowerShell": "\r\n".join(NAMES).encode("utf-16"),
    "synsets": "".join(f"n0144076{n} {name}\n" for n, name in enumerate(NAMES)).encode(),
    "numbered": "".join(f"{n}: {name}\n" for n, name in enumerate(NAMES, 1)).encode(),
    "Python": ("{" + ",\n ".join(f"{n}: {name!r}" for n, name in enumerate(NAMES)) + "}").encode(),
    "JSON list": json.dumps(NAMES).encode(),
    "Keras": json.dumps({n: ["n01440764", name] for n, name in enumerate(NAMES)}).encode(),
    "config.json": json.dumps({"depths": [3], "id2label": dict(reversed(list(enumerate(NAMES))))}).encode(),
}


@pytest.mark.parametrize("form", LABEL_FILES)
def test_labels(toolkit, tmp_path, picture, form):
    (tmp_path / "labels").write_bytes(LABEL_FILES[form])
    [entry] = Probe(toolkit, tmp_path, PLANAR).classify(picture, "--labels", tmp_path / "labels")
    assert {guess["index"]: guess["label"] for guess in entry["top"]} == dict(enumerate(NAMES))


def test_text_report(toolkit, tmp_path, picture):
    probe = Probe(toolkit, tmp_path, PLANAR)
    (tmp_path / "labels").write_bytes(LABEL_FILES["lines"])
    best = probe.classify(picture)[0]["top"][0]
    lines = toolkit.jumar(
        "classify", probe.model, picture, "--top", 2, "--labels", tmp_path / "labels"
    ).stdout.splitlines()
    assert len(lines) == 4
    assert f"{best['probability']:.2%}" in lines[1] and lines[1].endswith(NAMES[best["index"]])


def test_refusals(toolkit, tmp_path, picture):
    def message(model, *arguments, status=1):
        return toolkit.jumar("classify", model, *arguments, status=status).stderr

    model = Probe(toolkit, tmp_path, PLANAR).model
    (tmp_path / "labels").write_text("cat\ndog\n")
    (tmp_path / "nothing").mkdir()
    assert f"2 labels, but the model has {CLASSES}" in message(model, picture, "--labels", tmp_path / "labels")
    assert "holds no" in message(model, tmp_path / "nothing")
    assert "missing.jpg" in message(model, "missing.jpg")
    assert "smaller than" in message(model, picture, "--resize", 4)
    for flag in ("--top=0", "--mean=1,2", "--std=0", "--resize=big", "--preset=other"):
        assert flag.partition("=")[0] in message(model, picture, flag, status=2)

    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, PLANAR) for name in "xy")
    save_model(model, [helper.make_node("Relu", ["x"], ["y"])], [x], [y])
    assert "one score for each class" in message(model, picture)
