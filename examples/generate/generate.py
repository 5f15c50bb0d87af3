"""Answers a question with a language model from ONNX Runtime GenAI's builder, taking the likeliest token each time."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

import jumar


def generate(model: jumar.Model, head_size: int, prompt: list[int]) -> Iterator[int]:
    caches = [port for port in model.inputs if port.name.startswith("past_key_values")]
    links = {port.name: port.name.replace("past_key_values", "present") for port in caches}
    empty = {port.name: np.zeros((1, port.shape[1], 0, head_size), port.dtype) for port in caches if port.shape}
    state = jumar.State(model, links, empty)
    tokens, length = prompt, 0
    while True:
        length += len(tokens)
        [logits] = state.run({"input_ids": np.array([tokens]), "attention_mask": np.ones((1, length), np.int64)})
        tokens = [int(logits[0, -1].argmax())]
        yield tokens[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what the builder wrote")
    parser.add_argument("question")
    parser.add_argument("--tokens", type=int, default=100, help="the longest answer (100)")
    arguments = parser.parse_args()

    settings = json.loads((arguments.folder / "genai_config.json").read_bytes())["model"]
    tokenizer = Tokenizer.from_file(str(arguments.folder / "tokenizer.json"))
    # ChatML, as SmolLM2 and Qwen expect it.
    prompt = tokenizer.encode(f"<|im_start|>user\n{arguments.question}<|im_end|>\n<|im_start|>assistant\n").ids
    model = jumar.Model(arguments.folder / "model.onnx")
    answer: list[int] = []
    for token in generate(model, settings["decoder"]["head_size"], prompt):
        if token in np.atleast_1d(settings["eos_token_id"]) or len(answer) >= arguments.tokens:
            break
        answer.append(token)
    print(tokenizer.decode(answer))


if __name__ == "__main__":
    main()
