"""examples/detect, built with its own CMake project and checked against OpenCV and ONNX Runtime."""

import re

import cv2
import numpy as np
import pytest
from onnx import TensorProto, helper
from PIL import Image

from support import run_onnxruntime
from support.classifiers import save_model
from support.programs import in_toolkit_shell
from support.videos import H264, H265, decoded, make_video, probe, require_video

SIDE = 128
CELLS = 16 * 16 + 8 * 8 + 4 * 4
WIDTH, HEIGHT = 256, 144
# Centre, size, and the chances of three classes. The second is the first again, and the last is too faint.
CANDIDATES = np.array([[40, 36, 32, 24, 0, 0.9, 0], [42, 36, 32, 24, 0, 0.8, 0], [100, 40, 20, 40, 0, 0, 0.2]])
FOUND = "bicycle 90% at 48,48 to 112,96"


@pytest.fixture(scope="module")
def source(pytestconfig):
    return pytestconfig.rootpath / "examples" / "detect"


@pytest.fixture(scope="module")
def detect(toolkit, source, tmp_path_factory):
    require_video(toolkit)
    folder = tmp_path_factory.mktemp("detect example")
    flags = ("-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror", "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0")
    in_toolkit_shell(toolkit, "cmake", "-S", source, "-B", folder, *flags)
    in_toolkit_shell(toolkit, "cmake", "--build", folder)

    def run(model, given, output, status=0):
        command = (folder / "detect", model, source / "coco.txt", given, output)
        return in_toolkit_shell(toolkit, *command, status=status, env={"JUMAR_STRICT": "1"})

    return run


def convert(toolkit, source, model, folder):
    return toolkit.convert(model, folder / "yolo", f"--insert_op_conf={source / 'aipp.cfg'}")


def fixed_model(toolkit, source, folder, family):
    """It sees CANDIDATES in any picture."""
    rows = np.zeros((3 * CELLS if family == "v5" else CELLS, 7), np.float32)
    rows[:3] = CANDIDATES
    if family == "x":
        rows[:3, :2] = rows[:3, :2] / 8 - [[0, 0], [1, 0], [2, 0]]
        rows[:3, 2:4] = np.log(rows[:3, 2:4] / 8)
    output = (rows.T if family == "v8" else np.insert(rows, 4, 1, axis=1))[None]
    nodes = [
        helper.make_node("ReduceMin", ["x"], ["least"], keepdims=0),
        helper.make_node("Min", ["least", "zero"], ["nothing"]),
        helper.make_node("Add", ["fixed", "nothing"], ["y"]),
    ]
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, SIDE, SIDE])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, output.shape)
    return convert(
        toolkit, source, save_model(folder / "m.onnx", nodes, [x], [y], fixed=output, zero=np.zeros((), "f")), folder
    )


def assert_has_box(picture):
    """Yellow along the box's edges, and still grey inside and outside."""
    edges = np.concatenate([picture[60:90, 48], picture[60:90, 111], picture[95, 55:105]]).astype(int)
    assert (edges[:, 0] - edges[:, 2] > 80).all()
    np.testing.assert_allclose([picture[72, 80], picture[120, 200]], 128, atol=4)


@pytest.mark.parametrize(("family", "name"), [("x", "a.jpg"), ("v5", "a.png"), ("v8", "a.jpg")])
def test_photo(toolkit, source, detect, tmp_path, family, name):
    Image.new("RGB", (WIDTH, HEIGHT), "gray").save(tmp_path / name)
    result = detect(fixed_model(toolkit, source, tmp_path, family), tmp_path / name, tmp_path / "out.jpg")
    assert (result.stdout, result.stderr) == (FOUND + "\n", "")
    assert_has_box(np.asarray(Image.open(tmp_path / "out.jpg")))


@pytest.mark.parametrize(("name", "flags", "output"), [("a.mp4", H264, "out.mkv"), ("a.h265", H265, "out.mp4")])
def test_video(toolkit, source, detect, tmp_path, name, flags, output):
    grey = ("-vf", "drawbox=color=gray:thickness=fill")
    video = make_video(tmp_path / name, *grey, *flags, size=f"{WIDTH}x{HEIGHT}", frames=5)
    result = detect(fixed_model(toolkit, source, tmp_path, "x"), video, tmp_path / output)
    assert (result.stdout, result.stderr) == ("".join(f"frame {index}: {FOUND}\n" for index in range(5)), "")
    assert probe(tmp_path / output, "streams")[0]["r_frame_rate"] == "25/1"
    for frame in np.frombuffer(decoded(tmp_path / output, "rgb24"), np.uint8).reshape(5, HEIGHT, WIDTH, 3):
        assert_has_box(frame)


def test_trained_model_finds_what_onnxruntime_does(toolkit, source, detect, corpus, tmp_path):
    model = corpus / "onnx" / "yolox-nano" / "yolox_nano.onnx"
    photo = corpus / "media" / "photos-cc0" / "chelsea.png"
    picture = cv2.imread(str(photo))
    scale = 416 / picture.shape[1]
    small = cv2.resize(picture, None, fx=scale, fy=scale)
    padded = np.pad(small, ((0, 416 - len(small)), (0, 0), (0, 0)), constant_values=114)
    [rows] = run_onnxruntime(model, {"images": padded.transpose(2, 0, 1)[None].astype(np.float32)})[0]
    scores = rows[:, 4:5] * rows[:, 5:]
    best, label = np.unravel_index(scores.argmax(), scores.shape)
    x, y, stride = [(x, y, step) for step in (8, 16, 32) for y in range(416 // step) for x in range(416 // step)][best]
    centre, size = (rows[best, :2] + (x, y)) * stride / scale, np.exp(rows[best, 2:4]) * stride / scale
    expected = np.clip([centre - size / 2, centre + size / 2], 0, picture.shape[1::-1]).ravel()

    line = detect(convert(toolkit, source, model, tmp_path), photo, tmp_path / "out.jpg").stdout.splitlines()[0]
    assert label == 15 and line.startswith("cat ")
    percent, *corners = map(int, re.findall(r"\d+", line))
    assert abs(percent - 100 * scores.max()) < 5
    np.testing.assert_allclose(corners, expected, atol=5)


def test_names_the_cause_of_a_failure(toolkit, source, detect, tmp_path):
    model = fixed_model(toolkit, source, tmp_path, "x")
    photo, output = tmp_path / "a.jpg", tmp_path / "out.jpg"
    Image.effect_noise((64, 64), 50).save(photo)
    (tmp_path / "cut.jpg").write_bytes(photo.read_bytes()[:1000])
    assert "cut short" in detect(model, tmp_path / "cut.jpg", output, 1).stderr
    assert "absent.png" in detect(model, tmp_path / "absent.png", output, 1).stderr
    assert "as a video" in detect(model, source / "aipp.cfg", output, 1).stderr
    assert "replace the input" in detect(model, photo, photo, 1).stderr
    assert "aipp.cfg" in detect(toolkit.convert(tmp_path / "m.onnx", tmp_path / "plain"), photo, output, 1).stderr
