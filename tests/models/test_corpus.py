"""Trained ONNX models from several exporters, converted by atc with their shapes left open, against ONNX Runtime."""

from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support import assert_close, assert_outputs_close, relative_l2, run_onnxruntime
from support.plans import large_reference_steps
from support.samples import digit, normalized, page_of_text, photos, vowel


def text_file(path):
    """Magika reads the first and the last 1,024 bytes of a file."""
    content = path.read_bytes()
    return list(content[:1024] + content[-1024:])


def speech(batch, rate):
    samples = 576 * rate // 16000
    sound = np.stack([vowel(samples, rate, pitch=110 + 40 * index) for index in range(batch)])
    return {"input": sound, "state": np.zeros((2, batch, 128), np.float32), "sr": np.array(rate)}


# For each folder of the corpus, some sets of inputs. `photo(width, height, batch)` gives RGB from 0 to 255.
FLOAT32 = {
    "magika": lambda photo: [
        {"bytes": np.array([text_file(Path(__file__)), text_file(Path(__file__).parents[2] / "LICENSE")], np.int32)}
    ],
    "mnist-external": lambda photo: [{"input": (digit(value) / 255 - 0.1307) / 0.3081} for value in (2, 7)],
    "ppocr-det": lambda photo: [{"x": normalized(page_of_text(*size))} for size in [(448, 224), (320, 352)]],
    "silero-vad": lambda photo: [speech(1, 16000), speech(3, 8000)],
    "super-resolution": lambda photo: [{"input": photo(224, 224, 2, mode="L") / 255}],
    "ultraface": lambda photo: [{"input": (photo(320, 240) - 127) / 128}],
    "yolox-nano": lambda photo: [{"images": photo(416, 416)[:, ::-1].copy()}],
    "yunet": lambda photo: [{"input": photo(*size)[:, ::-1].copy()} for size in [(320, 320, 1), (224, 160, 2)]],
}
OTHERS = {
    "int8-dynamic-antispoof": lambda photo: [{"input": photo(128, 128, batch) / 255} for batch in (1, 3)],
    "squeezenet-fp16": lambda photo: [{"data_0": normalized(photo(224, 224, first=1)).astype(np.float16)}],
}


@pytest.fixture(scope="module")
def prepared(toolkit, corpus, tmp_path_factory):
    """Gives a model's ONNX file, its .om file and its sets of inputs."""
    files = [corpus / "media/photos-cc0" / name for name in ("astronaut.png", "chelsea.png", "coffee.png")]

    def photo(width, height, batch=1, first=0, mode="RGB"):
        return photos(width, height, *files[first : first + batch], mode=mode)

    @cache
    def prepare(name):
        [source] = (corpus / "onnx" / name).glob("*.onnx")
        return source, toolkit.convert(source, tmp_path_factory.mktemp(name) / "model"), (FLOAT32 | OTHERS)[name](photo)

    return prepare


def test_every_model_of_the_corpus_is_tested(corpus):
    assert {path.parent.name for path in corpus.glob("onnx/*/*.onnx")} == set(FLOAT32 | OTHERS)


def with_sigmoids_spelled_out(source, path):
    """ONNX Runtime's Sigmoid is off by up to 1e-7 however small the result. YuNet's scores at a scale where there is no
    face are all so small that this alone comes to 2e-4 of them. Its Exp has no such error."""
    model = onnx.load(source)
    nodes = []
    for node in model.graph.node:
        if node.op_type != "Sigmoid":
            nodes.append(node)
            continue
        [x], [y] = node.input, node.output
        steps = [("Neg", [x]), ("Exp", [f"{y}/Neg"]), ("Add", [f"{y}/Exp", "one"])]
        nodes += [helper.make_node(op, inputs, [f"{y}/{op}"]) for op, inputs in steps]
        nodes.append(helper.make_node("Reciprocal", [f"{y}/Add"], [y]))
    weights = [*model.graph.initializer, numpy_helper.from_array(np.array(1, np.float32), "one")]
    model.graph.CopyFrom(helper.make_graph(nodes, "spelled out", model.graph.input, model.graph.output, weights))
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("name", FLOAT32)
def test_float32(toolkit, prepared, tmp_path, name):
    source, model, samples = prepared(name)
    if name == "yunet":
        source = with_sigmoids_spelled_out(source, tmp_path / "oracle.onnx")
    for inputs in samples:
        assert_outputs_close(toolkit.run(model, inputs), run_onnxruntime(source, inputs))


def test_the_text_detector_sees_text(toolkit, prepared):
    """Its output on a picture without text is all but zero, and would compare as anything."""
    _, model, samples = prepared("ppocr-det")
    assert 0.03 < (toolkit.run(model, samples[0])[0] > 0.5).mean() < 0.5


def test_the_voice_detector_carries_its_state(toolkit, prepared):
    source, model, _ = prepared("silero-vad")
    ours = theirs = np.zeros((2, 1, 128), np.float32)
    sound = vowel(64 + 8 * 512, 16000)[None]
    for start in range(0, 8 * 512, 512):
        inputs = {"input": sound[:, start : start + 576], "sr": np.array(16000)}
        likelihood, ours = toolkit.run(model, inputs | {"state": ours})
        expected, theirs = run_onnxruntime(source, inputs | {"state": theirs})
        assert_outputs_close([likelihood, ours], [expected, theirs])


def in_float32(source, path):
    """The float16 model with the same weights in float32."""
    model = onnx.load(source)
    for weight in model.graph.initializer:
        if weight.data_type == TensorProto.FLOAT16:
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype(np.float32), weight.name))
    for value in [*model.graph.input, *model.graph.output, *model.graph.value_info]:
        if value.type.tensor_type.elem_type == TensorProto.FLOAT16:
            value.type.tensor_type.elem_type = TensorProto.FLOAT
    onnx.save(model, path)
    return path


def test_float16(toolkit, prepared, tmp_path):
    """Jumar computes in float32 and rounds the result once, by at most 2^-11 of each value. Where another engine rounds
    the values in between is its own affair, so it is only expected within 1e-2: 20 such roundings."""
    source, model, [inputs] = prepared("squeezenet-fp16")
    [ours] = toolkit.run(model, inputs)
    [exact] = run_onnxruntime(in_float32(source, tmp_path / "wide.onnx"), {"data_0": inputs["data_0"].astype("f4")})
    assert relative_l2(ours, exact) <= 2**-11 + 1e-4
    assert_close(ours, run_onnxruntime(source, inputs)[0], 1e-2)


def test_dynamic_int8(toolkit, prepared):
    """Integer products are exact, and the scaling between them rounds as the model spells it, so float32's bound holds.
    No bound in between would mean anything: one value that rounds to the next of its 256 levels moves these outputs by
    2% or more, as ONNX Runtime's own do when the picture changes by a millionth."""
    source, model, samples = prepared("int8-dynamic-antispoof")
    for inputs in samples:
        assert_outputs_close(toolkit.run(model, inputs), run_onnxruntime(source, inputs))


@pytest.mark.parametrize("name", FLOAT32 | OTHERS)
def test_no_large_step_is_left_to_a_reference_kernel(toolkit, prepared, name):
    _, model, samples = prepared(name)
    assert large_reference_steps(toolkit, model, samples[0]) == []
