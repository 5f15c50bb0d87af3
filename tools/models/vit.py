"""ViT-B/16 with Google's trained ImageNet weights (Apache-2.0), in the operators that PyTorch exports at opset 17."""

import math

import numpy as np
import onnx

from tools.models.builder import Builder
from tools.models.downloads import trained_weights

WIDTH = 768
HEADS = 12
LAYERS = 12
TOKENS = 14 * 14 + 1


def vit_b16() -> onnx.ModelProto:
    """The input is RGB from -1 to 1."""
    net = Transformer([1, 3, 224, 224], trained_weights("google/vit-base-patch16-224"))
    patches = net.parameters("vit.embeddings.patch_embeddings.projection")
    x = net.node("Conv", net.input, *patches, kernel_shape=[16, 16], strides=[16, 16])
    x = net.node("Transpose", net.node("Reshape", x, net.integers(1, WIDTH, -1)), perm=[0, 2, 1])
    x = net.node("Concat", net.weight("vit.embeddings.cls_token"), x, axis=1)
    x = net.node("Add", x, net.weight("vit.embeddings.position_embeddings"))
    for layer in (f"vit.encoder.layer.{index}" for index in range(LAYERS)):
        x = net.node("Add", net.attention(net.normalise(x, f"{layer}.layernorm_before"), f"{layer}.attention"), x)
        y = net.gelu(net.dense(net.normalise(x, f"{layer}.layernorm_after"), f"{layer}.intermediate.dense"))
        x = net.node("Add", net.dense(y, f"{layer}.output.dense"), x)
    x = net.node("Gather", net.normalise(x, "vit.layernorm"), net.constant(np.array(0, np.int64)), axis=1)
    net.node("Gemm", x, *net.parameters("classifier"), transB=1)
    return net.finish("logits", [1, 1000])


class Transformer(Builder):
    def parameters(self, name: str) -> list[str]:
        return [self.weight(f"{name}.weight"), self.weight(f"{name}.bias")]

    def normalise(self, x: str, name: str) -> str:
        return self.node("LayerNormalization", x, *self.parameters(name), axis=-1, epsilon=1e-12)

    def dense(self, x: str, name: str) -> str:
        product = self.node("MatMul", x, self.constant(self.weights[f"{name}.weight"].T, f"{name}.weight"))
        return self.node("Add", self.weight(f"{name}.bias"), product)

    def gelu(self, x: str) -> str:
        gate = self.node("Add", self.node("Erf", self.node("Div", x, self.scalar(math.sqrt(2)))), self.scalar(1))
        return self.node("Mul", self.node("Mul", x, gate), self.scalar(0.5))

    def attention(self, x: str, name: str, inner: str = "attention", tokens: int = TOKENS) -> str:
        def heads(part: str, order: list[int]) -> str:
            shape = self.integers(1, tokens, HEADS, WIDTH // HEADS)
            split = self.node("Reshape", self.dense(x, f"{name}.{inner}.{part}"), shape)
            return self.node("Transpose", split, perm=order)

        scores = self.node("MatMul", heads("query", [0, 2, 1, 3]), heads("key", [0, 2, 3, 1]))
        shares = self.node("Softmax", self.node("Div", scores, self.scalar(math.sqrt(WIDTH // HEADS))), axis=-1)
        mixed = self.node("Transpose", self.node("MatMul", shares, heads("value", [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        return self.dense(self.node("Reshape", mixed, self.integers(1, tokens, WIDTH)), f"{name}.output.dense")
