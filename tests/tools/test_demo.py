"""The demo's trained ResNet-50, from the files that the tools write to the label that `jumar classify` prints."""

import numpy as np
import onnx
import pytest

from support import assert_close, run_onnxruntime, run_opencv
from tools.demo import demo_files
from tools.models.pictures import caffe_input, onnx_input

ESPRESSO = 967


@pytest.fixture(scope="module")
def files():
    return demo_files()


@pytest.fixture(scope="module")
def logits(files):
    return run_onnxruntime(files.onnx, {"input": onnx_input(files.photo)})[0]


@pytest.fixture(scope="module")
def compiled(toolkit, files, tmp_path_factory):
    return toolkit.convert(files.onnx, tmp_path_factory.mktemp("demo") / "resnet50")


def softmax(logits):
    powers = np.exp(logits - logits.max())
    return powers / powers.sum()


def top_five(scores):
    return np.argsort(-scores.ravel())[:5].tolist()


def test_the_written_onnx_model_is_valid_and_knows_the_photo(files, logits):
    onnx.checker.check_model(files.onnx, full_check=True)
    assert top_five(logits)[0] == ESPRESSO
    assert files.labels.read_text().splitlines()[ESPRESSO] == "espresso"


def test_the_written_caffe_model_is_the_same_function(files, logits):
    (probabilities,) = run_opencv(files.prototxt, {"data": caffe_input(files.photo)})
    assert_close(np.log(probabilities), np.log(softmax(logits)), 1e-5)


@pytest.mark.parametrize("threads", ["1", "2"])
def test_logits_agree_with_onnxruntime(toolkit, files, compiled, logits, threads):
    (ours,) = toolkit.run(compiled, {"input": onnx_input(files.photo)}, env={"JUMAR_THREADS": threads})
    assert_close(ours, logits, 1e-4)
    assert top_five(ours) == top_five(logits)


def test_the_caffe_form_gives_the_same_top_five(toolkit, files, logits, tmp_path):
    model = toolkit.convert(files.prototxt, tmp_path / "resnet50")
    (probabilities,) = toolkit.run(model, {"data": caffe_input(files.photo)})
    assert top_five(probabilities) == top_five(logits)
    # Logarithms, so that all thousand classes count and not the winner alone.
    assert_close(np.log(probabilities), np.log(softmax(logits)), 1e-4)


def test_classify_prints_the_right_class_first(toolkit, files, compiled, logits):
    printed = toolkit.jumar("classify", compiled, files.photo, "--labels", files.labels, "--top", 5).stdout
    labels = files.labels.read_text().splitlines()
    first, second = (printed.index(labels[index]) for index in top_five(logits)[:2])
    assert first < second
