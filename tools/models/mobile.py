"""MobileNetV2 and EfficientNet-B0: the papers' layer tables, with seeded weights."""

from collections.abc import Callable

import onnx

from tools.models.seeded import SeededBuilder

# A stage is its expansion, output channels, blocks, first stride and kernel.
Stage = tuple[int, int, int, int, int]

MOBILENET_V2: list[Stage] = [
    (1, 16, 1, 1, 3),
    (6, 24, 2, 2, 3),
    (6, 32, 3, 2, 3),
    (6, 64, 4, 2, 3),
    (6, 96, 3, 1, 3),
    (6, 160, 3, 2, 3),
    (6, 320, 1, 1, 3),
]
EFFICIENTNET_B0: list[Stage] = [
    (1, 16, 1, 1, 3),
    (6, 24, 2, 2, 3),
    (6, 40, 2, 2, 5),
    (6, 80, 3, 2, 3),
    (6, 112, 3, 1, 5),
    (6, 192, 4, 2, 5),
    (6, 320, 1, 1, 3),
]


def mobilenet_v2() -> onnx.ModelProto:
    net = SeededBuilder([1, 3, 224, 224])
    return _network(net, MOBILENET_V2, lambda x: net.node("Clip", x, net.scalar(0), net.scalar(6)), excite=False)


def efficientnet_b0() -> onnx.ModelProto:
    net = SeededBuilder([1, 3, 224, 224])
    return _network(net, EFFICIENTNET_B0, net.silu, excite=True)


def _network(net: SeededBuilder, stages: list[Stage], activate: Callable[[str], str], excite: bool) -> onnx.ModelProto:
    x = activate(net.convolution(net.input, 32, 3, 2))
    for expansion, channels, blocks, stride, kernel in stages:
        for block in range(blocks):
            wide = net.channels(x) * expansion
            y = activate(net.convolution(x, wide)) if expansion > 1 else x
            y = activate(net.convolution(y, wide, kernel, stride if block == 0 else 1, groups=wide))
            if excite:
                squeezed = activate(net.convolution(net.node("GlobalAveragePool", y), net.channels(x) // 4))
                y = net.node("Mul", net.node("Sigmoid", net.convolution(squeezed, wide)), y)
            y = net.convolution(y, channels)
            x = net.node("Add", x, y) if block > 0 else y
    net.classifier(activate(net.convolution(x, 1280)))
    return net.finish("logits", [1, 1000])
