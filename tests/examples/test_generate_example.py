"""examples/generate on trained weights."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from tools.files import ROOT
from tools.models.genai import built_smollm2

pytestmark = pytest.mark.slow
QUESTION = "Why is the sky blue?"


def answer_of(folder):
    command = [sys.executable, ROOT / "examples/generate/generate.py", folder, QUESTION, "--tokens=30"]
    return subprocess.check_output(command, text=True).removesuffix("\n")


def test_float32_gives_onnxruntimes_tokens():
    folder = built_smollm2("fp32")
    tokenizer = pytest.importorskip("tokenizers").Tokenizer.from_file(str(folder / "tokenizer.json"))
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    cache = {port.name: np.zeros((1, 3, 0, 64), np.float32) for port in session.get_inputs()[2:]}
    tokens = tokenizer.encode(f"<|im_start|>user\n{QUESTION}<|im_end|>\n<|im_start|>assistant\n").ids
    for _ in range(30):
        inputs = {"input_ids": np.array([tokens]), "attention_mask": np.ones((1, len(tokens)), np.int64)}
        tokens.append(int(session.run(["logits"], inputs | cache)[0][0, -1].argmax()))
    assert answer_of(folder) == tokenizer.decode(tokens[-30:])


def test_4_bits_know_the_answer():
    assert "scatter" in answer_of(built_smollm2("int4"))
