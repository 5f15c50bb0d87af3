"""BERT-base with Google's trained weights (Apache-2.0), from its embeddings on: the twelve layers of its encoder."""

import onnx

from tools.models.downloads import trained_weights
from tools.models.vit import WIDTH, Transformer

LAYERS = 12
TOKENS = 128


def bert_base() -> onnx.ModelProto:
    stored = trained_weights("google-bert/bert-base-uncased")
    weights = {name.replace(".gamma", ".weight").replace(".beta", ".bias"): array for name, array in stored.items()}
    net = Transformer([1, TOKENS, WIDTH], weights)
    x = net.normalise(net.input, "bert.embeddings.LayerNorm")
    for layer in (f"bert.encoder.layer.{index}" for index in range(LAYERS)):
        y = net.attention(x, f"{layer}.attention", "self", TOKENS)
        x = net.normalise(net.node("Add", y, x), f"{layer}.attention.output.LayerNorm")
        y = net.dense(net.gelu(net.dense(x, f"{layer}.intermediate.dense")), f"{layer}.output.dense")
        x = net.normalise(net.node("Add", y, x), f"{layer}.output.LayerNorm")
    return net.finish("states", [1, TOKENS, WIDTH])
