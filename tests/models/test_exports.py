"""Large models, as published or as PyTorch's two exporters write them, against ONNX Runtime. One .om file serves each
set of input shapes, none of which is the one that the model was exported with."""

import numpy as np
import pytest

from support import assert_outputs_close, relative_l2, run_onnxruntime
from support.plans import large_reference_steps
from support.samples import normalized, photos, vowel
from tools.files import MODELS
from tools.models import downloads

pytestmark = pytest.mark.slow

MINILM = "Xenova/all-MiniLM-L6-v2"
SENTENCES = ["A climber's ascender slides up a rope and grips when it is pulled down.", "It needs no chip."]


def pictures(width, height, batch=1):
    files = [downloads.photo(name, MODELS) for name in downloads.PHOTO_CREDITS]
    return normalized(photos(width, height, *(2 * files)[:batch]))


def tokens(repository, sentences):
    """Padded to the longest sentence."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(downloads.hub_file(repository, "tokenizer.json")))
    tokenizer.enable_padding()
    encodings = tokenizer.encode_batch(sentences)
    return {
        "input_ids": np.array([encoding.ids for encoding in encodings]),
        "attention_mask": np.array([encoding.attention_mask for encoding in encodings]),
    }


def texts(repository):
    return [tokens(repository, sentences) for sentences in (SENTENCES, [" ".join(5 * SENTENCES)], ["Rope"])]


def spectrogram():
    from transformers import WhisperFeatureExtractor

    return WhisperFeatureExtractor()(vowel(48000, 16000), sampling_rate=16000, return_tensors="np").input_features


SAMPLES = {
    "vit": lambda: [{"pixel_values": pictures(224, 224, batch)} for batch in (1, 3)],
    "detr": lambda: [{"pixel_values": pictures(*size)} for size in [(480, 320), (213, 171, 2)]],
    "whisper": lambda: [{"input_features": spectrogram()}],
    "gpt2": lambda: texts("openai-community/gpt2"),
    "yolov8": lambda: [{"pictures": pictures(*size)} for size in [(640, 640), (320, 224, 3)]],
}


def check(toolkit, source, samples, folder):
    model = toolkit.convert(source, folder / "model")
    try:
        for inputs in samples:
            assert_outputs_close(toolkit.run(model, inputs), run_onnxruntime(source, inputs))
        assert large_reference_steps(toolkit, model, samples[0]) == []
    finally:
        model.unlink()  # pytest keeps its folders, and these files come to gigabytes


def minilm_samples():
    return [inputs | {"token_type_ids": np.zeros_like(inputs["input_ids"])} for inputs in texts(MINILM)]


def test_minilm_as_published(toolkit, tmp_path):
    check(toolkit, downloads.hub_file(MINILM, "onnx/model.onnx"), minilm_samples(), tmp_path)


def test_minilm_in_int8(toolkit):
    """A softmax that differs in its last bit rounds some activations to the next level, so two right engines differ by
    some of the quantisation's own noise. Each must then be about as far from the float32 model as the other."""
    exact, quantized = (downloads.hub_file(MINILM, f"onnx/{name}.onnx") for name in ("model", "model_quantized"))
    for inputs in minilm_samples():
        [original], [theirs] = run_onnxruntime(exact, inputs), run_onnxruntime(quantized, inputs)
        [ours] = toolkit.run(quantized, inputs)
        noise = relative_l2(theirs, original)
        assert relative_l2(ours, theirs) < noise / 2
        assert relative_l2(ours, original) < 1.1 * noise


def test_piper_as_published(toolkit, tmp_path):
    """Text to speech, with its noise turned off. The length of the sound depends on the data."""
    source = downloads.hub_file("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    phonemes = np.array([[1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 2]])
    inputs = {"input": phonemes, "input_lengths": np.array([phonemes.size]), "scales": np.array([0, 1, 0], np.float32)}
    check(toolkit, source, [inputs], tmp_path)


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
@pytest.mark.parametrize("name", SAMPLES)
def test_pytorch_export(toolkit, tmp_path, name, exporter):
    from support.torch_exports import exported  # PyTorch is installed for the slow tests alone

    check(toolkit, exported(name, exporter), SAMPLES[name](), tmp_path)
